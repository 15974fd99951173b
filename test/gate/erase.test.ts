import { execFileSync } from 'node:child_process';
import { dirname } from 'node:path';
import * as toolcrib from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test } from 'vitest';
import { openBank } from '../store/fixtures/bank.js';
import { fillAsOf010 } from '../support/old-database.ts';
import { collect, DAY, latch, onEveryStore, onStores, spyTool, travel } from '../support/stores.ts';

const ann = { id: 'ann-archer', name: 'Ann Archer' };
const bob = { id: 'bob' };
const by = { id: 'dpo' };
const EMAIL = 'ann.archer@example.com';
const inputSchema = { type: 'object', properties: { to: { type: 'string' } }, additionalProperties: false };

/** All that a store holds, as text. In SQLite that is the bytes of its files, which another process must read. */
async function contentOf(store, path) {
  if (path) return execFileSync('sh', ['-c', 'cat *'], { cwd: dirname(path), maxBuffer: 1e8 }).toString('latin1');
  return JSON.stringify([
    await collect(store.scan()),
    await collect(store.records({}, 'oldest')),
    await store.stats({}),
  ]);
}

onEveryStore((setUp) => {
  async function office({ run = ({ to }) => ({ sent: to }), rules = [], ...options } = {}) {
    const database = await setUp();
    const store = database.store();
    const [send, refund, look] = [
      ['send', 'write'],
      ['refund', 'write'],
      ['look', 'read'],
    ].map(([name, effect]) => spyTool(name, effect, { inputSchema, run }));
    const box = database.toolbox({
      tools: [send, refund, look],
      rules: [{ name: 'sending', tools: 'send', action: 'allow' }, ...rules],
      limits: [{ tools: 'send', max: 2, every: '1d' }],
      store,
      ...options,
    });
    const call = (name, to, caller, more) =>
      box.call({ name, arguments: { to } }, { caller, conversationId: `chat-${caller.id}`, ...more });
    return { box, call, send, refund, content: () => contentOf(store, database.path) };
  }

  test.each([
    [{ caller: ann.id }, undefined],
    [{ caller: ann.id }, 'k'],
    [{ conversationId: 'chat-ann-archer' }, undefined],
    [{ containing: 'archer' }, undefined],
  ])('erasing %j also covers a read that is running, with the key %s', async (target, key) => {
    const [started, gate] = [latch(), latch()];
    const rules = [{ tools: 'send', action: 'deny', uses: ['history'], when: () => false }];
    let count = 0;
    const run = async ({ to }) => (++count === 2 && started.resolve()) || (await gate) || to;
    const { box, call, content } = await office({ run, rules });
    const reads = [call('look', EMAIL, ann, { key }), call('look', 'a baker', bob)];
    await started;
    await box.audit.erase(target, { by });
    gate.resolve();
    expect((await Promise.all(reads)).map(({ result }) => result)).toEqual([EMAIL, 'a baker']);
    expect(await content()).not.toMatch(/archer/i);
    expect((await box.audit.list({ caller: 'bob' }))[0].result).toBe('a baker');
    await call('look', 'again', ann);
    expect(await box.audit.list({ caller: ann.id })).toHaveLength(1);
  });

  test.each([[{ caller: ann.id }], [{ caller: ann }], [{ conversationId: 'chat-ann-archer' }]])(
    'erasing %j leaves nothing of her, and all that protects others',
    async (target) => {
      const { box, call, send, refund, content } = await office();
      await call('send', EMAIL, ann, { key: 'archer-1' });
      await call('send', 'a shop', ann);
      await call('send', 'a baker', bob, { key: 'k' });
      const waiting = await call('refund', EMAIL, ann, { key: 'archer-2' });
      const approved = await call('refund', 'Archer Street', ann);
      await box.approvals.approve(approved.approvalId, { by: bob, args: { to: 'Archer Road' } });
      const { checkpoint } = await box.audit.verify();

      const expected = { records: 7, calls: 4, cancelled: 2 };
      expect(await box.audit.erase(target, { by, dryRun: true })).toMatchObject(expected);
      expect([await content(), (await box.audit.verify()).checkpoint]).toEqual([
        expect.stringContaining(EMAIL),
        checkpoint,
      ]);
      expect(await box.audit.erase(target, { by, reason: 'Request 12.' })).toMatchObject(expected);
      expect(await content()).not.toMatch(/archer|a shop/i);
      expect(await box.audit.verify({ checkpoint })).toMatchObject({
        ok: true,
        erasures: [{ by: 'dpo', reason: 'Request 12.', records: 7 }],
      });
      expect(await box.audit.list({ outcome: 'cancelled' })).toMatchObject([{ approver: 'dpo' }, { approver: 'dpo' }]);
      expect((await box.approvals.get(waiting.approvalId)).status).toBe('cancelled');
      expect((await box.approvals.approve(waiting.approvalId, { by: bob })).ok).toBe(false);

      const repeat = await call('send', EMAIL, ann, { key: 'archer-1' });
      expect(repeat).toMatchObject({ status: 'ok', key: 'archer-1', text: expect.stringContaining('erased') });
      expect((await call('send', 'another', ann)).status).toBe('rate_limited');
      expect((await call('refund', EMAIL, ann, { key: 'archer-2' })).status).toBe('not_run');
      expect((await call('refund', 'Archer Street', ann)).status).toBe('pending');
      expect((await call('send', 'a baker', bob, { key: 'k' })).text).toBe('{"sent":"a baker"}');
      expect([send.runs.length, refund.runs.length]).toEqual([3, 0]);
    },
  );

  test('erasing a text finds it in any spelling and any field, and keeps who did what', async () => {
    const name = 'Zoë "Z" O\'Neil';
    const spellings = [
      name.toUpperCase(),
      name.normalize('NFD'),
      JSON.stringify(JSON.stringify(name)),
      encodeURIComponent(name).replace("'", '%27'),
    ];
    const { box, call, content } = await office({ run: ({ to }) => ({ who: spellings[to], phone: '555-0199' }) });
    for (const i of spellings.keys()) await call('look', `${i}`, bob, { key: `k${i}` });
    await box.call({ name }, { caller: bob });
    await box.call({ name: 'look', arguments: { [name]: 1 } }, { caller: bob });
    await box.approvals.reject((await call('refund', 'someone', bob)).approvalId, { by, reason: `Ask ${name}.` });

    const erased = await box.audit.erase({ containing: name }, { by, reason: `${name} wrote to us.` });
    expect(erased).toMatchObject({ records: 7, calls: 5, cancelled: 0 });
    expect(await content()).not.toMatch(/neil|555-0199/i);
    const records = await collect(box.audit.records());
    expect(records[0]).toMatchObject({ caller: 'bob', tool: 'look', key: 'k0', outcome: 'ok' });
    expect(records.slice(-3)).toMatchObject([
      { args: { to: 'someone' } },
      { approver: 'dpo' },
      { reason: '[erased] wrote to us.' },
    ]);
    expect((await box.audit.verify()).ok).toBe(true);
    expect(await box.audit.erase({ containing: 'handlerKey' }, { by })).toMatchObject({ records: 0, calls: 0 });
  });

  test('someone who erases themselves is not named on the record', async () => {
    const { box, call, content } = await office();
    await call('refund', 'x', ann);
    await box.audit.erase({ caller: ann }, { by: ann, reason: 'ann-archer closed the account.' });
    expect(await content()).not.toMatch(/archer/i);
  });

  test("an erasure keeps to one tenant, and asks which if it can't tell", async () => {
    const { box, call } = await office();
    for (const tenant of ['acme', 'other', undefined]) await call('refund', EMAIL, { id: 'ann', tenant });
    const left = async () => [
      (await box.approvals.list()).map(({ caller }) => caller.tenant).sort(),
      (await box.audit.list({ caller: 'ann', kind: 'call' })).filter(({ args }) => args).length,
    ];
    await expect(box.audit.erase({ caller: 'ann' }, { by })).rejects.toThrow('more than one tenant');
    await expect(
      box.audit.erase({ caller: 'ann', tenant: 'other' }, { by: { ...by, tenant: 'acme' } }),
    ).rejects.toThrow('only the data of that tenant');
    await box.audit.erase({ containing: EMAIL }, { by: { ...by, tenant: 'acme' } });
    expect(await left()).toEqual([['other', undefined], 2]);
    await box.audit.erase({ caller: 'ann', tenant: null }, { by });
    expect(await left()).toEqual([['other'], 1]);
    await box.audit.erase({ caller: { id: 'ann', tenant: 'other' } }, { by });
    expect(await left()).toEqual([[], 0]);
  });

  test.each([{ caller: ann.id }, { conversationId: 'chat-ann-archer' }])(
    'erasing %j takes the names that her model made up out of the statistics, and leaves the counts',
    async (target) => {
      const { box, call, content } = await office();
      for (const caller of [ann, ann, bob]) {
        const options = { caller, conversationId: `chat-${caller.id}` };
        await box.call({ name: 'look', arguments: { to: 1, ...(caller === ann && { [EMAIL]: 1 }) } }, options);
        await call(caller === ann ? EMAIL : 'fly', 'x', caller);
      }
      const total = ({ timeline }) => timeline.reduce((sum, { calls }) => sum + calls, 0);
      await box.audit.erase(target, { by });
      expect(await content()).not.toContain(EMAIL);
      for (const period of ['minute', 'hour', 'day']) {
        const stats = await box.audit.stats({ by: period, since: 0 });
        expect([total(stats), stats.fields]).toEqual([6, [{ tool: 'look', field: 'to', wrong: 1 }]]);
        expect(stats.tools.map(({ tool, calls }) => `${tool} ${calls}`)).toEqual(['look 3', ' 2', 'fly 1']);
      }
    },
  );

  test("an erasure of text in one tenant leaves another's statistics, and those of real tools", async () => {
    const { box, call } = await office();
    for (const tenant of ['acme', 'other']) {
      for (const name of ['look', 'lookup']) await call(name, 'x', { id: 'ann', tenant });
    }
    await box.audit.erase({ containing: 'look' }, { by: { ...by, tenant: 'acme' } });
    const toolsOf = async (tenant) => (await box.audit.stats({ tenant })).tools.map(({ tool }) => tool);
    expect([await toolsOf('acme'), await toolsOf('other')]).toEqual([
      ['', 'look'],
      ['lookup', 'look'],
    ]);
  });

  test.each(['01/02/2027', '90', 'May 5', '2027-02-31', true])(
    'a prune does not guess what time %j is',
    async (before) => {
      const { box } = await office();
      await expect(box.audit.prune({ before }, { by })).rejects.toThrow('is not a time');
    },
  );

  test('an erasure asks which tenant also where the other has no record', async () => {
    const { box, call } = await office({ hashKey: 'k'.repeat(32) });
    await call('refund', EMAIL, { id: 'ann', tenant: 'other' });
    await box.audit.prune({ before: Date.now() + DAY }, { by });
    const caller = { id: 'bob', tenant: 'other' };
    const model = scriptedModel(['Hello.']);
    await toolcrib.runLoop({ model, toolbox: box, caller, conversationId: 'chat-bob', stored: true, prompt: 'Hi.' });
    for (const id of ['ann', 'bob']) {
      await call('look', EMAIL, { id, tenant: 'acme' });
      for (const target of [{ caller: id }, { conversationId: `chat-${id}` }]) {
        await expect(box.audit.erase(target, { by })).rejects.toThrow('more than one tenant');
      }
    }
  });

  test('an edited approval that waits leaves no key behind', async () => {
    const { box, call, content } = await office({ rules: [{ tools: 'refund', action: 'ask', approvals: 2 }] });
    const ask = () => call('refund', EMAIL, ann, { key: 'archer-1' });
    await box.approvals.approve((await ask()).approvalId, { by: bob, args: { to: 'a shop' } });
    await ask();
    await box.audit.erase({ caller: ann }, { by });
    expect(await content()).not.toMatch(/archer/i);
  });

  test('a write that is running is not run again, and one in doubt can still be settled', async () => {
    const [started, release] = [latch(), latch()];
    const run = ({ to }) => (to === 'lost' ? Promise.reject(new Error(EMAIL)) : (started.resolve() ?? release));
    const rules = [{ tools: 'look', action: 'deny', uses: ['history'], when: () => false }];
    const { box, call, send, content } = await office({ run, rules, limits: [] });
    await call('send', 'lost', ann, { key: 'lost' });
    const running = call('send', EMAIL, ann, { key: 'k' });
    await started;
    await box.audit.erase({ caller: ann }, { by });
    release.resolve(`Sent to ${EMAIL}.`);
    expect((await running).status).toBe('ok');
    expect(await box.audit.list({ limit: 1 })).toMatchObject([{ kind: 'call', outcome: 'ok', tool: 'send' }]);
    expect(await content()).not.toMatch(/archer/i);
    expect(await call('send', EMAIL, ann, { key: 'k' })).toMatchObject({
      status: 'ok',
      text: expect.stringContaining('erased'),
    });
    expect((await call('send', 'lost', ann)).status).toBe('pending');
    const [write] = await box.interrupted.list();
    expect(write).toMatchObject({ caller: '', args: {} });
    expect((await box.interrupted.settle(write.id, { by: ann, applied: false })).code).toBe('not_allowed');
    expect(await box.interrupted.settle(write.id, { by: bob, applied: false })).toEqual({ ok: true });
    expect(send.runs).toHaveLength(2);
  });

  test.each([[{ caller: ann.id }], [{ containing: EMAIL }]])(
    'erasing %j takes the history, and rules that need it deny',
    async (target) => {
      const rules = [
        {
          name: 'look-first',
          tools: 'send',
          action: 'deny',
          uses: ['history'],
          when: ({ history }) => history.length === 0,
        },
      ];
      const { box, call, content } = await office({ rules });
      await call('look', EMAIL, ann);
      await call('look', 'a baker', bob);
      expect((await box.audit.erase(target, { by, dryRun: true })).histories).toBe(1);
      expect((await box.audit.erase(target, { by })).histories).toBe(1);
      expect(await content()).not.toContain(EMAIL);
      expect([(await call('send', 'x', ann)).status, (await call('send', 'x', bob)).status]).toEqual(['denied', 'ok']);
    },
  );

  test.each([[{ caller: ann.id }], [{ conversationId: 'chat-1' }], [{ containing: EMAIL }]])(
    'erasing %j deletes the stored conversation',
    async (target) => {
      const { toolbox } = await setUp();
      const [box, keyless] = [toolbox({ tools: [], hashKey: 'k'.repeat(32) }), toolbox({ tools: [] })];
      const { conversations } = box.gate;
      for (const [id, caller, text] of [
        ['chat-1', ann, EMAIL],
        ['chat-2', bob, 'Hello.'],
      ]) {
        await (await conversations.hold(id, caller)).saveAndRelease({ messages: [text] });
      }
      if (target.containing) {
        await expect(keyless.audit.erase(target, { by })).rejects.toThrow('must search the stored conversations');
        expect(await box.audit.list()).toEqual([]);
      }
      expect((await (target.containing ? box : keyless).audit.erase(target, { by })).conversations).toBe(1);
      expect([await conversations.read('chat-1', ann), await conversations.read('chat-2', bob)]).toEqual([
        undefined,
        { messages: ['Hello.'] },
      ]);
    },
  );

  test('what has expired but is still stored goes too', async () => {
    const { box, call, content } = await office();
    await call('refund', EMAIL, ann);
    travel(8 * DAY);
    await call('send', EMAIL, ann);
    travel(29 * DAY);
    expect(await box.audit.erase({ caller: ann }, { by })).toMatchObject({ calls: 1, cancelled: 0 });
    expect(await content()).not.toMatch(/archer/i);
  });

  test('a prune drops old records, tells of its progress, and forgets no key', async () => {
    const { box, call, send } = await office();
    await call('send', 'x', ann, { key: 'k' });
    travel(2 * DAY);
    await call('look', 'x', bob);
    const progress = [];
    const pruned = await box.audit.prune(
      { before: Date.now() - DAY },
      { by, onProgress: (each) => progress.push(each) },
    );
    expect([pruned, progress]).toEqual([{ records: 2 }, [{ done: 2, total: 2 }]]);
    expect(await box.audit.list()).toMatchObject([{ kind: 'prune', caller: 'dpo' }, { caller: 'bob' }]);
    await call('send', 'x', ann, { key: 'k' });
    expect([send.runs.length, (await box.audit.verify()).ok]).toEqual([1, true]);
  });

  test('what is pruned is gone from the files too', async () => {
    const { box, call, content } = await office();
    await call('look', EMAIL, ann);
    await box.audit.prune({ before: Date.now() + DAY }, { by });
    expect(await content()).not.toContain(EMAIL);
  });

  test('statistics tell how long the oldest call has waited', async () => {
    const { box, call } = await office();
    await call('refund', 'expires', ann);
    travel(6 * DAY);
    await call('refund', 'x', { id: 'cy', tenant: 'acme' });
    travel(DAY);
    await call('refund', 'y', bob);
    travel(DAY);
    const days = async (filter) => {
      const { calls, oldestMs } = (await box.audit.stats(filter)).waiting;
      return [calls, Math.round(oldestMs / DAY)];
    };
    expect([await days(), await days({ tenant: 'acme' }), await days({ tool: 'send' })]).toEqual([
      [2, 2],
      [1, 2],
      [0, 0],
    ]);
  });
});

onStores(['sqlite', 'postgres'], (setUp, name) => {
  test('an erasure of text finds what only the statistics of a partly pruned day still hold', async () => {
    const box = (await setUp()).toolbox({ tools: [] });
    travel(DAY / 2 - (Date.now() % DAY));
    for (const tenant of ['acme', 'other', undefined]) await box.call({ name: EMAIL }, { caller: { ...bob, tenant } });
    await box.audit.prune({ before: Date.now() + 1 }, { by });
    const left = async () =>
      (await box.audit.stats({ by: 'day', since: 0 })).tools.find(({ tool }) => tool === EMAIL)?.calls;
    await box.audit.erase({ containing: EMAIL }, { by: { ...by, tenant: 'acme' } });
    const others = await left();
    await box.audit.erase({ containing: EMAIL }, { by });
    expect([others, await left()]).toEqual([2, undefined]);
  });

  test('an operator reaches what 0.1.0 wrote of a caller who now has a tenant', async () => {
    const database = await setUp();
    await fillAsOf010(database);
    const bank = openBank(toolcrib, database.store());
    const caller = { ...ann, tenant: 'acme' };
    await bank.call({ name: 'none' }, { caller });
    for (const target of [{ caller: ann.id }, { caller }])
      expect(await bank.audit.erase(target, { by, dryRun: true })).toMatchObject({ records: 6, calls: 3 });
  });

  test("a tenant's erasure asks about the records of 0.1.0 if another tenant has the id too", async () => {
    const database = await setUp();
    await fillAsOf010(database);
    const bank = openBank(toolcrib, database.store());
    const erase = (tenant, more) => bank.audit.erase({ caller: ann.id, tenant }, { by, ...more });
    await bank.call({ name: 'none' }, { caller: { ...ann, tenant: 'acme' } });
    expect(await erase('acme', { dryRun: true })).toMatchObject({ records: 6 });
    await bank.call({ name: 'none' }, { caller: { ...ann, tenant: 'globex' } });
    await expect(erase('acme')).rejects.toThrow('also used in the tenant "globex"');
    expect(await erase('acme', { by: { ...by, tenant: 'acme' } })).toMatchObject({ records: 1 });
    expect(await erase(null)).toMatchObject({ records: 5 });
    expect(await erase('acme')).toMatchObject({ records: 0 });
  });

  test.each([[{ caller: ann.id }], [{ containing: 'archer' }]])(
    'erasing %j reaches what 0.1.0 wrote',
    async (target) => {
      const database = await setUp();
      const { checkpoint } = await fillAsOf010(database);
      const store = database.store();
      const bank = openBank(toolcrib, store);
      // It may be any tenant's.
      expect(await bank.audit.erase(target, { by: { ...by, tenant: 'acme' } })).toMatchObject({ records: 0, calls: 0 });
      await bank.call({ name: 'none' }, { caller: { id: 'bob', tenant: 'acme' } });
      expect(await bank.audit.erase(target, { by })).toMatchObject({
        records: 5,
        calls: 3,
        cancelled: 1,
        compacted: name === 'sqlite',
      });
      expect(await contentOf(store, database.path)).not.toContain('archer');
      expect((await bank.audit.verify({ checkpoint })).ok).toBe(true);
      const pay = (to, key) => bank.call({ name: 'pay', arguments: { to } }, { caller: ann, key });
      expect([(await pay(EMAIL, 'paid')).text, (await pay('more')).status]).toEqual([
        expect.stringContaining('erased'),
        'rate_limited',
      ]);
    },
  );
});

test.each([
  [(audit) => audit.erase({}, { by }), 'one of `caller`'],
  [(audit) => audit.erase({ caller: undefined }, { by }), 'one of `caller`'],
  [(audit) => audit.erase({ caller: 'a', containing: 'text' }, { by }), 'one of `caller`'],
  [(audit) => audit.erase({ caller: '' }, { by }), 'one of `caller`'],
  [(audit) => audit.erase({ caller: { id: 'a', tenant: {} } }, { by }), '`caller.tenant` keeps'],
  [(audit) => audit.erase({ caller: 'a', tenant: 7 }, { by }), '`tenant` is text'],
  [(audit) => audit.erase({ caller: 'a' }, { by, compact: 'yes' }), '`compact` is true or false'],
  [(audit) => audit.prune(undefined, { by }), 'with `before`'],
  [(audit) => audit.prune({ before: null }, { by }), 'with `before`'],
  [(audit) => audit.prune({ before: 0, tenant: 'acme' }, { by }), 'The prune has the unknown field'],
  [(audit) => audit.erase({ containing: ' a ' }, { by }), 'at least 3 characters'],
  [(audit) => audit.erase({ callerId: 'a' }, { by }), 'Did you mean "caller"?'],
  [(audit) => audit.erase({ caller: 'a' }), '`by` must be'],
  [(audit) => audit.erase({ caller: 'a' }, { by, dry_run: true }), 'Did you mean "dryRun"?'],
  [(audit) => audit.prune({ before: 0 }, { by, force: 'false' }), 'true or false'],
  [(audit) => audit.prune({}, { by }), 'with `before`'],
  [(audit) => audit.prune({ before: 'last year' }, { by }), 'is not a time'],
  [(audit) => audit.prune({ before: 0 }, { by: { ...by, tenant: 'acme' } }), 'every tenant'],
])('a removal that is not clear is refused (%#)', async (remove, message) => {
  const { audit } = toolcrib.createToolbox({ tools: [] });
  await expect(remove(audit)).rejects.toThrow(message);
  expect(await audit.list()).toEqual([]);
});
