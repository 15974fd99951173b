import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { eraseAll, hashOf, times, write } from '../support/records.ts';
import { collect, DAY, onEveryStore, onStores } from '../support/stores.ts';

const all = (store, filter = {}) => collect(store.records(filter, 'oldest'));
const daysAgo = (days) => new Date(Date.now() - days * DAY).toISOString();
const prune = (store, days, options) => store.prune({ before: daysAgo(days), entry: { caller: 'dpo' }, ...options });

onEveryStore((setUp) => {
  test('an erasure blanks in batches, and the chain and its checkpoints hold', async () => {
    const store = (await setUp()).store();
    await write(
      store,
      ...times(900, (i) => ({ caller: i % 2 ? 'bob' : 'ann', args: { n: i }, novel: 'x', rule: 'all' })),
    );
    const { checkpoint } = await store.verify();
    expect(await eraseAll(store, { caller: 'ann' }, { dryRun: true })).toBe(450);
    expect((await store.verify()).checkpoint).toEqual(checkpoint);

    expect(await eraseAll(store, { caller: 'ann' })).toBe(450);
    const after = await store.verify(checkpoint);
    expect(after).toMatchObject({ ok: true, erasures: [{ seq: 901, by: 'dpo', reason: 'Asked.', records: 450 }] });
    expect((await store.verify(after.checkpoint)).erasures).toEqual([]);
    const [first, second] = await all(store);
    expect(first).toMatchObject({ caller: '', key: '', tool: 'look', rule: 'all', salts: {}, erasedBy: 901 });
    expect([Object.keys(first.erased), first.args, first.novel]).toEqual([
      ['args', 'caller', 'key', 'novel'],
      undefined,
      undefined,
    ]);
    expect([hashOf(first), second.args]).toEqual([first.hash, { n: 1 }]);
    expect(await all(store, { caller: 'ann' })).toEqual([]);
  });

  test('erasures that run at once, on different fields of the same records, both hold', async () => {
    const { store } = await setUp();
    const [a, b] = [store(), store()];
    await write(a, ...times(300, () => ({ args: { n: 1 }, result: 'r' })));
    await Promise.all([eraseAll(a, {}, { fieldsOf: () => ['args'] }), eraseAll(b, {}, { fieldsOf: () => ['result'] })]);
    expect((await all(a, { kind: 'call' })).filter(({ args, result, caller }) => args || result || !caller)).toEqual(
      [],
    );
    expect((await a.verify()).ok).toBe(true);
  });

  test('a prune drops the oldest records, and says when a checkpoint went with them', async () => {
    const store = (await setUp()).store();
    const checkpoints = [];
    for (const days of [9, 8, 1]) {
      await write(store, ...times(days === 9 ? 1200 : 1, () => ({ time: daysAgo(days) })));
      checkpoints.push((await store.verify()).checkpoint);
    }
    await eraseAll(store, { after: 1200 });
    expect(await prune(store, 5, { dryRun: true })).toEqual({ records: 1201 });
    expect(await prune(store, 5)).toEqual({ records: 1201 });
    expect((await all(store)).map(({ seq, kind }) => `${seq} ${kind}`)).toEqual([
      '1202 call',
      '1203 erasure',
      '1204 prune',
    ]);
    expect((await store.stats({})).tools).toMatchObject([{ calls: 1 }]);
    expect((await store.verify(checkpoints[0])).problem).toContain('was pruned');
    expect((await store.verify({ ...checkpoints[1], hash: 'other' })).ok).toBe(false);
    for (const kept of checkpoints.slice(1))
      expect(await store.verify(kept)).toMatchObject({ ok: true, records: 3, dropped: 1201 });

    expect(await prune(store, 5)).toEqual({ records: 0 });
    expect(await prune(store, -1)).toEqual({ records: 3 });
    await write(store, {});
    expect(await store.verify()).toMatchObject({ ok: true, records: 2, checkpoint: { seq: 1206 } });
  });

  test("a prune passes a follower's cursor only when it is forced", async () => {
    const store = (await setUp()).store();
    await write(store, ...times(5, () => ({ time: daysAgo(9) })));
    const cursor = { value: '{"name":"slack","seq":2}', list: 'followers', expiresAt: Date.now() + DAY };
    await store.transact(['cursor'], (transaction) => transaction.set('cursor', cursor));
    expect(await prune(store, 5)).toEqual({ records: 2, heldBy: 'slack' });
    expect(await prune(store, 5, { force: true })).toEqual({ records: 3 });
  });

  test('verify passes while an erasure and a prune are under way', async () => {
    const { store } = await setUp();
    const [worker, auditor] = [store(), store()];
    await write(worker, ...times(2500, () => ({ time: daysAgo(9) })));
    const removing = Promise.all([eraseAll(worker, { after: 2000 }), prune(store(), 5)]);
    for (let i = 0; i < 3; i++) expect(await auditor.verify()).toMatchObject({ ok: true });
    await removing;
    expect(await auditor.verify()).toMatchObject({ ok: true, dropped: 2500 });
  });
});

onStores(['sqlite', 'postgres'], (setUp) => {
  async function withAnErasure() {
    const database = await setUp();
    const store = database.store();
    await write(store, ...['ann', 'bob', 'cy'].map((caller) => ({ caller, args: { n: 1 }, rule: 'all' })));
    await eraseAll(store, { caller: 'ann' }, { fieldsOf: () => ['args'] });
    return { sql: database.sql, store };
  }
  const editing = (seq, from, to) =>
    `UPDATE toolcrib_audit SET body = replace(body, '${from}', '${to}') WHERE seq = ${seq}`;

  test.each([
    ['an edit of a field that is never erased', editing(1, '"all"', '"none"'), 1],
    ['an edit of a field that remains', editing(1, '"key":"k"', '"key":"j"'), 1],
    ['a value put in place of an erased one', editing(1, '{"caller":"ann"', '{"args":{},"caller":"ann"'), 1],
    ['an erasure that is disowned', 'UPDATE toolcrib_audit SET erased_by = NULL', 1],
    ["an edit of the erasure's record", editing(4, 'Asked', 'Other'), 1],
  ])('after an erasure, verify finds %s', async (_, statement, seq) => {
    const { sql, store } = await withAnErasure();
    await sql(statement);
    expect(await store.verify()).toMatchObject({ ok: false, seq });
  });

  test.each(['NULL', '4'])('verify finds a field that was blanked by hand, with erased_by %s', async (erasedBy) => {
    const { sql, store } = await withAnErasure();
    const [{ body }] = await sql('SELECT body FROM toolcrib_audit WHERE seq = 2');
    const {
      args,
      caller,
      salts: { args: salt, ...salts },
      ...rest
    } = JSON.parse(body);
    const erased = { args: createHash('sha256').update(`${salt}\n{"n":1}`).digest('hex') };
    const { time, tool, ...between } = rest;
    const forged = JSON.stringify({ caller, erased, ...between, salts, time, tool });
    await sql(`UPDATE toolcrib_audit SET body = '${forged}', erased_by = ${erasedBy} WHERE seq = 2`);
    const problem = expect.stringContaining(erasedBy === '4' ? 'no erasure on the record' : 'edited');
    expect(await store.verify()).toMatchObject({ ok: false, seq: 2, problem });
  });

  test('an erasure does not cover up an edit', async () => {
    const { sql, store } = await withAnErasure();
    await sql(editing(2, '"n":1', '"n":2'));
    await eraseAll(store, { caller: 'bob' });
    expect([(await all(store))[1].args, (await store.verify()).seq]).toEqual([undefined, 2]);
  });

  test('a new record can not pass for a blanked one of 0.1.0, even with a forged erasure', async () => {
    const { sql, store } = await withAnErasure();
    const { seq, prev, hash, time } = (await all(store))[1];
    const body = JSON.stringify({ erased: {}, kind: 'call', outcome: 'denied', time });
    const digest = createHash('sha256').update([seq, prev, hash, body].join('\n')).digest('hex').slice(0, 32);
    await write(store, { kind: 'erasure', outcome: 'erased', erasure: { id: 'forged', blanked: { 2: digest } } });
    await sql(
      `UPDATE toolcrib_audit SET body = '${body}', caller = '', tool = '', outcome = 'denied', erased_by = 5 WHERE seq = 2`,
    );
    expect(await store.verify()).toMatchObject({ ok: false, seq: 2 });
  });

  test.each([
    ['an erasure', `"erasure" :{"id":"x","blanked":{"2":"DIGEST"}}`],
    ['an erasure with an escaped name', `"\\u0065rasure":{"id":"x","blanked":{"2":"DIGEST"}}`],
  ])('%s that is forged in the format of 0.1.0 vouches for nothing', async (_, field) => {
    const { sql, store } = await withAnErasure();
    const { checkpoint } = await store.verify();
    // A true erasure gives the blanked body. Its record is then replaced by one that `verify` would not list.
    await eraseAll(store, { caller: 'bob' });
    const { time, prev, erasure } = (await all(store))[4];
    const entry = `"time":"${time}","kind":"erasure","outcome":"erased","caller":"dpo","tool":"","key":""`;
    const body = `{${entry},${field.replace('DIGEST', erasure.blanked[2])}}`;
    const hash = createHash('sha256').update(`5\n${prev}\n${body}`).digest('hex');
    await sql(`UPDATE toolcrib_audit SET body = '${body}', hash = '${hash}' WHERE seq = 5`);
    await sql(`UPDATE toolcrib_head SET hash = '${hash}'`);
    expect(await store.verify(checkpoint)).toMatchObject({ ok: false, seq: 2 });
  });

  test('after a prune, verify finds that more is gone than was pruned', async () => {
    const database = await setUp();
    const store = database.store();
    await write(store, { time: daysAgo(9) }, {}, {});
    await prune(store, 5);
    await database.sql('DELETE FROM toolcrib_audit WHERE seq = 2');
    expect(await store.verify()).toMatchObject({ ok: false, seq: 2, problem: expect.stringContaining('missing') });
  });
});
