import pg from 'pg';
import { createToolbox } from 'toolcrib';
import { postgresStore } from 'toolcrib/store';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HAS_PGBOUNCER, startPgBouncer } from '../support/pgbouncer.ts';
import { eraseAll, times, write } from '../support/records.ts';
import { ALLOW_ALL, DAY, latch, onStores, POSTGRES, spyTool, travel } from '../support/stores.ts';

function storeOn(options, wrap = (pool) => pool) {
  const pool = new pg.Pool(options.host ? options : { connectionString: POSTGRES, ...options });
  const store = postgresStore(wrap(pool));
  onTestFinished(() => store.close().then(() => pool.end()));
  return store;
}
const onPath = (path, settings = '') => ({ options: `-c search_path=${path} ${settings}` });

/** A pool on which `before` is awaited ahead of each query. */
const intercepting = (before) => (pool) =>
  pool.on('connect', (client) => {
    const query = client.query.bind(client);
    client.query = async (config) => {
      await before(config);
      return query(config);
    };
  });

const increment = (store, id) =>
  store.transact([id], (transaction) => {
    transaction.set(id, { value: `${Number(transaction.get(id)?.value ?? 0) + 1}`, expiresAt: transaction.now + DAY });
  });

onStores(['postgres'], (setUp) => {
  test('an application keeps to the first schema of its search_path', async () => {
    const [a, b] = [await setUp(), await setUp()];
    await write(a.store(), {});
    const store = storeOn(onPath(`${b.schema},${a.schema}`));
    await write(store, {}, {});
    expect([(await a.store().verify()).records, (await b.store().verify()).records]).toEqual([1, 2]);
    await expect(storeOn(onPath(`misspelt,${a.schema}`)).transact([], () => {})).rejects.toThrow(
      'its first schema does not exist',
    );
  });

  test('a store stays in its schema when other code changes the search_path of the pool', async () => {
    const [a, b] = [await setUp(), await setUp()];
    await write(b.store(), {});
    let pool = null;
    const store = storeOn({ ...onPath(a.schema), max: 1 }, (made) => (pool = made));
    await store.transact([], () => {});
    await pool.query(`SET search_path = ${b.schema}`);
    await write(store, {}, {});
    await eraseAll(store, {});
    expect([(await store.verify()).records, (await b.store().verify()).records]).toEqual([3, 1]);
  });

  test.each([31 * DAY, -31 * DAY])('a machine whose clock is off by %i ms expires no key', async (skew) => {
    const { schema } = await setUp();
    const pay = spyTool('pay', 'write');
    const call = (key) =>
      createToolbox({ tools: [pay], rules: ALLOW_ALL, store: storeOn(onPath(schema)) }).call({ name: 'pay' }, { key });
    await call('a');
    travel(skew);
    for (const key of ['a', 'b']) await call(key);
    travel(-skew);
    for (const key of ['a', 'b']) expect((await call(key)).status).toBe('ok');
    expect(pay.runs).toHaveLength(2);
  });

  test('a client that stops between any two of its messages holds up no commit on other rows', async () => {
    const { schema, store } = await setUp();
    const other = store();
    await increment(other, 'shared');
    let messages = 0;
    const slow = storeOn(
      onPath(schema),
      intercepting(async ({ text }) => {
        // The first of these makes the slow client lose its race, so that it takes the way with locks too.
        if (text.includes('toolcrib_commit') && messages++ === 0) await increment(other, 'shared');
        await write(other, {});
        await increment(other, 'apart');
      }),
    );
    await increment(slow, 'shared');
    expect([messages > 1, (await other.get('shared')).value]).toEqual([true, '3']);
  });

  test('a commit is one round trip if its rows were just seen, and its data is never in the text of a query', async () => {
    const { schema } = await setUp();
    const texts = [];
    // The database's clock stands still too, so a slow machine makes no decision stale.
    const stopped = (config) =>
      texts.push(
        Object.assign(config, { text: config.text.replaceAll('clock_timestamp()', 'to_timestamp(1e9)') }).text,
      );
    const store = storeOn(onPath(schema), intercepting(stopped));
    await store.transact([], () => {});
    const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now());
    onTestFinished(() => clock.mockRestore());
    texts.length = 0;
    await Promise.all([store.get('private-id'), store.get('another')]);
    for (const _ of [1, 2]) await increment(store, 'private-id');
    await write(store, { result: 'private-text' });
    expect(texts).toHaveLength(4);
    expect(texts.join()).not.toContain('private');
  });

  test('races end well where transactions are serializable by default', async () => {
    const { schema } = await setUp();
    const stores = times(4, () => storeOn(onPath(schema, '-c default_transaction_isolation=serializable')));
    await Promise.all(
      stores.map(async (store) => {
        for (let i = 0; i < 10; i++) await Promise.all([increment(store, 'n'), write(store, {})]);
      }),
    );
    expect([(await stores[0].get('n')).value, (await stores[0].verify()).records]).toEqual(['40', 40]);
  });

  test.each(['LOCK TABLE toolcrib_audit IN SHARE MODE', 'SELECT FROM toolcrib_head FOR UPDATE'])(
    'no read runs during %s',
    async (statement) => {
      const { toolbox, pool, sql, schema } = await setUp();
      const look = spyTool('look', 'read');
      const box = toolbox({ tools: [look] });
      await box.call({ name: 'look' });
      const locker = await pool.connect();
      onTestFinished(() => locker.release(true));
      await locker.query(`BEGIN; ${statement}`);
      const calling = box.call({ name: 'look' });
      const blocked = `SELECT FROM pg_stat_activity WHERE application_name = '${schema}' AND wait_event_type = 'Lock'`;
      await vi.waitUntil(async () => (await sql(blocked)).length > 0, { timeout: 20_000, interval: 5 });
      expect(look.runs).toHaveLength(1);
      await locker.query('ROLLBACK');
      expect((await calling).status).toBe('ok');
    },
  );

  test('a role that may only read can verify, and is not ready to write', async () => {
    const { store, schema } = await setUp();
    await write(store(), {});
    const auditor = storeOn(onPath(schema, '-c default_transaction_read_only=on'));
    expect((await auditor.verify()).records).toBe(1);
    await expect(auditor.transact([], () => {})).rejects.toThrow('read-only');
  });

  test('a waiter is woken by a notification, with no timer', async () => {
    const { store, schema } = await setUp();
    vi.useFakeTimers({ toFake: ['setInterval'] });
    onTestFinished(() => vi.useRealTimers());
    const lookedAgain = latch();
    let sawListen = false;
    const reader = storeOn(
      onPath(schema),
      intercepting(({ text }) => {
        if (sawListen) lookedAgain.resolve();
        sawListen ||= text.includes('LISTEN');
      }),
    );
    const waiting = reader.waitForRecords(1);
    await lookedAgain;
    const writer = store();
    for (const _ of [1, 2]) await write(writer, {});
    expect(await waiting).toBe(2);
  });

  test('a pool of one connection is enough to wait and to write', async () => {
    const { store, schema } = await setUp();
    const reader = storeOn({ ...onPath(schema), max: 1 });
    const waiting = reader.waitForRecords(1);
    await write(reader, {});
    await write(store(), {});
    expect(await waiting).toBe(2);
  });

  test.skipIf(!HAS_PGBOUNCER)('all of it works behind PgBouncer in transaction mode', async () => {
    const { schema, sql } = await setUp();
    const bouncer = await startPgBouncer(POSTGRES, schema);
    onTestFinished(bouncer.stop);
    const texts = [];
    const stores = times(6, () =>
      storeOn(
        bouncer.options,
        intercepting(({ text }) => texts.push(text)),
      ),
    );
    const waiting = stores[0].waitForRecords(60);
    await Promise.all(
      stores.map(async (store) => {
        for (let i = 0; i < 10; i++) await Promise.all([increment(store, 'n'), write(store, {})]);
      }),
    );
    expect(await eraseAll(stores[1], {})).toBe(60);
    expect(await waiting).toBe(61);
    expect(await stores[2].verify()).toMatchObject({ ok: true, records: 61 });
    expect(await sql('SELECT value FROM toolcrib_state')).toEqual([{ value: '60' }]);
    expect(texts.join()).not.toContain('LISTEN');
  });
});
