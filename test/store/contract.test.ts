import { memoryStore, postgresStore, sqliteStore } from 'toolcrib/store';
import { expect, test } from 'vitest';
import { hashOf, times, write } from '../support/records.ts';
import { collect, DAY, onEveryStore, travel } from '../support/stores.ts';

const seqsOf = async (records) => (await collect(records)).map(({ seq }) => seq);

onEveryStore((setUp) => {
  test('processes that race on rows lose no change, and make one chain', async () => {
    const { store } = await setUp();
    const processes = times(6, () => store());
    const add = (each, ids) =>
      each.transact(ids, (transaction) => {
        const counts = ids.map((id) => Number(transaction.get(id)?.value ?? 0) + 1);
        for (const [i, id] of ids.entries())
          transaction.set(id, { value: `${counts[i]}`, expiresAt: transaction.now + DAY });
        const time = new Date(transaction.now).toISOString();
        transaction.record({ time, kind: 'call', outcome: 'ok', caller: 'ann', tool: 'add', key: `${counts[0]}` });
      });
    await Promise.all(
      processes.map(async (each, i) => {
        for (let round = 0; round < 15; round++) await add(each, i % 2 ? ['a "\\', 'b'] : ['b', 'a "\\']);
      }),
    );
    const [first] = processes;
    expect([(await first.get('a "\\')).value, (await first.get('b')).value]).toEqual(['90', '90']);
    expect((await collect(first.records({}, 'oldest'))).map(({ key }) => key)).toEqual(times(90, (i) => `${i + 1}`));
    expect(await first.verify()).toMatchObject({ ok: true, records: 90 });
  });

  test('a record can be checked by the documented method, and equal fields have different salts', async () => {
    const store = (await setUp()).store();
    await write(
      store,
      ...times(2, () => ({ args: { b: [1, 'é\0'], a: null }, tenant: 'acme', durationMs: 0.5, novel: 1 })),
    );
    const records = await collect(store.records({}, 'oldest'));
    expect(records.map(hashOf)).toEqual(records.map(({ hash }) => hash));
    expect(Object.keys(records[0].salts)).toEqual(['args', 'caller', 'key', 'novel', 'tenant']);
    expect(new Set(records.flatMap(({ salts }) => Object.values(salts))).size).toBe(10);
  });

  test('every mix of filters gives the records that match, in either order, across many pages', async () => {
    const store = (await setUp()).store();
    const entries = times(5000, (i) => ({
      caller: i % 2 ? 'ann' : 'bob',
      tool: i % 1700 === 3 ? 'rare' : 'look',
      tenant: i > 2500 ? 'acme' : undefined,
      kind: i % 3 ? 'call' : 'intent',
      result: i === 2600 ? 'x'.repeat(40_000) : undefined,
    }));
    await write(store, ...entries);
    for (const { after = 0, before = 9999, ...equal } of [
      { caller: 'ann', tool: 'rare' },
      { caller: 'bob', tool: 'look', tenant: 'acme' },
      { kind: 'call', after: 10, before: 4500 },
      { kind: 'intent', caller: 'ann', after: 2000 },
      { tenant: 'other' },
      { after: 4999 },
      { after: 5000 },
    ]) {
      const matches = (entry, seq) =>
        seq > after && seq < before && Object.keys(equal).every((key) => entry[key] === equal[key]);
      const expected = entries.flatMap((entry, i) => (matches(entry, i + 1) ? i + 1 : []));
      expect(await seqsOf(store.records({ ...equal, after, before }, 'oldest'))).toEqual(expected);
      expect(await seqsOf(store.records({ ...equal, after, before }, 'newest'))).toEqual(expected.reverse());
    }
    await expect(collect(store.records({ after: '7' }, 'oldest'))).rejects.toThrow('are numbers');
  });

  test('statistics give percentiles within a tenth, and count one tenant', async () => {
    const store = (await setUp()).store();
    await write(store, { outcome: 'denied' });
    expect((await store.stats({})).latency).toBeUndefined();
    await write(store, ...times(1000, (i) => ({ durationMs: i + 1, tenant: 'acme' })), {
      tool: 'slow',
      durationMs: 60_000,
    });
    const { latency, tools } = await store.stats({ tenant: 'acme' });
    expect(tools).toEqual([{ tool: 'look', calls: 1000, wrong: 0 }]);
    for (const percent of [50, 95, 99]) expect(Math.abs(latency[`p${percent}`] / (10 * percent) - 1)).toBeLessThan(0.1);
    expect((await store.stats({})).latency).toMatchObject({ calls: 1001, tools: [{ tool: 'slow' }, { tool: 'look' }] });
  });

  test('waiting ends at a record from any process, at an abort, and at close', async () => {
    const { store } = await setUp();
    const [reader, writer] = [store(), store()];
    expect(await reader.waitForRecords(-1)).toBe(0);
    const [first, second] = [reader.waitForRecords(0), reader.waitForRecords(1)];
    await write(writer, {});
    expect(await first).toBe(1);
    await write(reader, {});
    expect(await second).toBe(2);

    const stop = new AbortController();
    const [aborted, closed] = [reader.waitForRecords(2, stop.signal), reader.waitForRecords(2)];
    await reader.transact([], () => {});
    stop.abort();
    expect(await aborted).toBe(2);
    await reader.close();
    expect(await closed).toBe(2);
  });

  test('a scan gives every live row, however large, and a list only its own', async () => {
    const store = (await setUp()).store();
    const ids = times(300, (i) => `row "${i}"`);
    await store.transact(ids, (transaction) => {
      for (const [i, id] of ids.entries()) {
        const expiresAt = transaction.now + (i === 0 ? DAY : 9 * DAY);
        transaction.set(id, { value: '7'.repeat(i === 1 ? 50_000 : 1), expiresAt, list: i < 280 ? 'some' : undefined });
      }
    });
    travel(2 * DAY);
    const rows = new Map(await collect(store.scan()));
    expect([...rows.keys()].sort()).toEqual(ids.slice(1).sort());
    expect(rows.get(ids[1])).toMatchObject({ list: 'some', value: '7'.repeat(50_000) });
    expect(await collect(store.list('some'))).toHaveLength(279);
  });

  test('changes that are too large for one commit all get through, in order', async () => {
    const store = (await setUp()).store();
    await Promise.all(times(12, (i) => write(store, { key: `${i}`, result: 'x'.repeat(1_000_000) })));
    expect((await collect(store.records({}, 'oldest'))).map(({ key }) => key)).toEqual(times(12, (i) => `${i}`));
  });
});

test('a store refuses an option that it does not know', () => {
  expect(() => memoryStore({ maxRow: 1 })).toThrow('Did you mean "maxRows"?');
  expect(() => sqliteStore('crib.db', { batch: 1 })).toThrow('sqliteStore has the unknown field "batch"');
  expect(() => postgresStore({ connect() {} }, { schema: 'a' })).toThrow(
    'postgresStore has the unknown field "schema"',
  );
});
