import { copyFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createToolbox } from 'toolcrib';
import { postgresStore, sqliteStore } from 'toolcrib/store';
import { expect, onTestFinished, test, vi } from 'vitest';
import { project } from '../support/cli.ts';
import { hashOf } from '../support/records.ts';
import { ALLOW_ALL, DATABASES, DAY, latch, onStores, spyTool, travel } from '../support/stores.ts';

const look = { name: 'look' };

onStores(['sqlite', 'postgres'], (setUp, name) => {
  async function withFiveRecords(options) {
    const database = await setUp();
    const tools = [spyTool('look', 'read'), spyTool('pay', 'write')];
    const box = database.toolbox({ tools, rules: ALLOW_ALL, ...options });
    for (const amount of [1, 2, 3, 4, 5]) await box.call({ ...look, arguments: { amount } });
    return { ...database, tools, box, checkpoint: (await box.audit.verify()).checkpoint };
  }

  test.each([
    [
      'an edit',
      `UPDATE toolcrib_audit SET body = replace(body, '"amount":3', '"amount":30') WHERE seq = 3`,
      3,
      'edited',
    ],
    ['a body that is no JSON', "UPDATE toolcrib_audit SET body = 'x' WHERE seq = 3", 3, 'edited'],
    ['a repeated key', `UPDATE toolcrib_audit SET body = '{"args":1,' || substr(body, 2) WHERE seq = 3`, 3, 'edited'],
    ['a hidden tenant', "UPDATE toolcrib_audit SET tenant = 'other' WHERE seq = 2", 2, 'tenant column'],
    ['an edited column', "UPDATE toolcrib_audit SET caller = 'other' WHERE seq = 2", 2, 'caller column'],
    ['a removal', 'DELETE FROM toolcrib_audit WHERE seq = 3', 3, 'missing'],
    ['a removed start', 'DELETE FROM toolcrib_audit WHERE seq = 1', 1, 'missing'],
    [
      'a swap',
      'UPDATE toolcrib_audit SET seq = -seq WHERE seq IN (2, 3); UPDATE toolcrib_audit SET seq = 5 + seq WHERE seq < 0',
      2,
      'moved',
    ],
    ['a cut tail', 'DELETE FROM toolcrib_audit WHERE seq > 3', 4, 'tail was cut'],
    [
      'a head that was moved back',
      'UPDATE toolcrib_head SET seq = 2, hash = (SELECT hash FROM toolcrib_audit WHERE seq = 2)',
      5,
      'not the last',
    ],
  ])('verify finds %s', async (_, statement, seq, problem) => {
    const { box, sql } = await withFiveRecords();
    await sql(statement);
    expect(await box.audit.verify()).toMatchObject({ ok: false, seq, problem: expect.stringContaining(problem) });
  });

  test('verify finds a record that was edited and hashed anew', async () => {
    const { box, sql } = await withFiveRecords();
    const [record] = await box.audit.list({ before: 4, limit: 1 });
    const hash = hashOf({ ...record, args: { amount: 30 } });
    await sql(
      `UPDATE toolcrib_audit SET body = replace(body, '"amount":3', '"amount":30'), hash = '${hash}' WHERE seq = 3`,
    );
    expect(await box.audit.verify()).toMatchObject({ ok: false, seq: 4 });
  });

  test('only a checkpoint shows a tail that was cut with care, also after it has grown again', async () => {
    const { box, sql, checkpoint } = await withFiveRecords();
    await sql(
      'DELETE FROM toolcrib_audit WHERE seq > 3; UPDATE toolcrib_head SET seq = 3, hash = (SELECT hash FROM toolcrib_audit WHERE seq = 3)',
    );
    expect((await box.audit.verify()).ok).toBe(true);
    expect((await box.audit.verify({ checkpoint })).problem).toBe('The tail was cut: the chain ends at 3, not at 5.');
    for (const _ of [1, 2, 3]) await box.call(look);
    expect((await box.audit.verify({ checkpoint })).problem).toContain('rewritten');
  });

  test('a newer schema is refused, by a running process too', async () => {
    const { box, sql, toolbox, tools } = await withFiveRecords();
    await sql('UPDATE toolcrib_head SET version = 99');
    const message = expect.stringContaining(
      'The store has schema version 99, and this toolcrib knows only up to 2. Upgrade toolcrib.',
    );
    for (const each of [box, toolbox({ tools })])
      expect(await each.call(look)).toMatchObject({ status: 'not_run', error: { message } });
    expect(tools[0].runs).toHaveLength(5);
  });

  test('a store that takes no records runs no write, and works again once it does', async () => {
    const { box, sql, tools } = await withFiveRecords();
    await sql('ALTER TABLE toolcrib_audit RENAME TO elsewhere');
    expect((await box.call({ name: 'pay' }, { key: 'k' })).status).toBe('not_run');
    expect((await box.call(look)).status).toBe('not_run');
    await sql('ALTER TABLE elsewhere RENAME TO toolcrib_audit');
    expect((await box.call({ name: 'pay' }, { key: 'k' })).status).toBe('ok');
    expect([tools[1].runs.length, (await box.audit.verify()).ok]).toEqual([1, true]);
  });

  test('expired claims and counters are deleted, once the clock has shown that for a day', async () => {
    const { box, sql } = await withFiveRecords({ limits: [{ tools: 'pay', max: 9, every: '1h' }] });
    await box.call({ name: 'pay' });
    expect(await sql('SELECT id FROM toolcrib_state')).toHaveLength(2);
    for (const days of [31, 1.5]) {
      travel(days * DAY);
      await box.call(look);
    }
    expect(await sql('SELECT id FROM toolcrib_state')).toEqual([]);
  });

  test('a clock that jumps a year ahead, and is put right the same day, loses no key, approval or count', async () => {
    const { toolbox } = await setUp();
    const [pay, refund] = [spyTool('pay', 'write'), spyTool('refund', 'write')];
    const rules = [{ tools: 'pay', action: 'allow' }];
    const limits = [{ tools: 'pay', max: 1, every: '7d' }];
    const start = () => toolbox({ tools: [spyTool('look', 'read'), pay, refund], rules, limits });
    const box = start();
    await box.call({ name: 'pay' }, { key: 'k' });
    const { approvalId } = await box.call({ name: 'refund' });
    for (const days of [365, 0.5]) {
      travel(days * DAY);
      for (const each of [box, start()]) expect((await each.call(look)).status).toBe('ok');
    }
    travel(-365 * DAY);
    expect((await box.call({ name: 'pay' }, { key: 'k' })).status).toBe('ok');
    expect((await box.call({ name: 'pay' }, { key: 'new' })).status).toBe('rate_limited');
    expect([pay.runs.length, (await box.approvals.get(approvalId)).status]).toEqual([1, 'pending']);
  });

  test('a change that throws fails alone, and leaves nothing', async () => {
    const store = (await setUp()).open();
    const set = (id, fail) =>
      store.transact([id], (transaction) => {
        transaction.set(id, { value: '1', expiresAt: Date.now() + DAY });
        if (fail) throw new Error('no');
      });
    await Promise.allSettled([set('a'), set('b', true), set('c')]);
    expect((await Promise.all(['a', 'b', 'c'].map(store.get))).map(Boolean)).toEqual([true, false, true]);
    await store.close();
  });

  if (name === 'postgres') {
    test('connections that the server drops are replaced', async () => {
      const { box, sql, schema } = await withFiveRecords();
      await Promise.all([sql('SELECT 1'), sql('SELECT 1')]);
      await sql(
        `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '${schema}' AND pid <> pg_backend_pid()`,
      );
      await vi.waitUntil(async () => (await box.call(look)).status === 'ok', { interval: 5, timeout: 20_000 });
      expect((await box.audit.verify()).ok).toBe(true);
    });
  }
});

test.skipIf(process.platform === 'win32')("SQLite's files are private to their owner", async () => {
  const { open, path } = await DATABASES.sqlite();
  const toolbox = createToolbox({ tools: [spyTool('look', 'read')], store: open() });
  await toolbox.call(look);
  const modes = readdirSync(dirname(path)).map((file) => statSync(join(dirname(path), file)).mode & 0o777);
  expect(modes).toEqual([0o600, 0o600, 0o600]);
  await toolbox.close();
});

test('once it is closed, the SQLite file is whole without its log', async () => {
  const { open, path } = await DATABASES.sqlite();
  const toolbox = createToolbox({ tools: [spyTool('look', 'read')], store: open() });
  await toolbox.call(look);
  await toolbox.close();
  copyFileSync(path, `${path}.copy`);
  const copy = createToolbox({ tools: [], store: sqliteStore(`${path}.copy`) });
  expect(await copy.audit.verify()).toMatchObject({ ok: true, records: 1 });
  await copy.close();
});

test('a file that is no database is named, and left as it is', async () => {
  const path = join(project(), 'notes.txt');
  writeFileSync(path, 'My notes. '.repeat(100));
  const outcome = await createToolbox({ tools: [spyTool('look', 'read')], store: sqliteStore(path) }).call(look);
  expect(outcome).toMatchObject({
    status: 'not_run',
    error: { message: expect.stringContaining(`Can't open the store at ${path}: file is not a database`) },
  });
  expect(statSync(path).size).toBe(1000);
});

test('a pool with no connection to give is a store that is down, and gets back one that comes late', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const [asked, connection, release] = [latch(), latch(), vi.fn()];
  const pool = { connect: () => asked.resolve() ?? connection, on() {}, removeListener() {} };
  const tool = spyTool('look', 'read');
  const calling = createToolbox({ tools: [tool], store: postgresStore(pool) }).call({ name: 'look' });
  await asked;
  let outcome = null;
  calling.then((ended) => (outcome = ended));
  while (!outcome) await vi.advanceTimersByTimeAsync(10_000);
  expect(outcome).toMatchObject({ status: 'not_run', error: { message: expect.stringContaining('no connection') } });
  expect(tool.runs).toEqual([]);
  connection.resolve({ release });
  await vi.advanceTimersByTimeAsync(0);
  expect(release).toHaveBeenCalled();
});
