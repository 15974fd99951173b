// Who may decide on a call, what an edit may change, and what a person who is refused reads.

import { memoryStore } from 'toolcrib';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { collect, DAY, fakeTimers, latch, spyTool, travel } from '../support/stores.ts';
import { ALLOW, ASK, ann, approved, crash, lastRecord, mine, pay, shortOfRoom, small, sue } from './small-toolbox.ts';

const answer = (decided) => (decided.ok ? 'ok' : `${decided.code}: ${decided.message}`);
const BOSS_ASKS = { ...ASK, approver: ({ by }) => by.id === 'boss' };

test.each([
  [{ id: 'ops', operator: true }, true],
  [{ id: 'ops', operator: 'yes' }, false],
  [ann, true],
  [sue, false],
])('whether %j, whom the rule does not name, may reject: %s', async (by, ok) => {
  const { box } = small({}, { rules: [BOSS_ASKS] });
  expect((await box.approvals.reject((await box.call(pay, mine)).approvalId, { by })).ok).toBe(ok);
});

test('only an approval that is pending can be approved, and only by someone of its tenant', async () => {
  const { box } = small();
  const { approvalId } = await box.call(pay, { caller: { ...ann, tenant: 7n } });
  const may = (tenant) => box.gate.mayApprove(approvalId, { by: { ...sue, tenant } });
  expect(await Promise.all([7, '7', null, 8].map(may))).toEqual([true, true, true, false]);
  await box.approvals.reject(approvalId, { by: sue });
  expect([await may(7), await box.gate.mayApprove('none', { by: sue })]).toEqual([false, false]);
  expect(await box.approvals.get('none')).toBeUndefined();
});

test('a decision that comes too late says what became of the call', async () => {
  fakeTimers();
  vi.setSystemTime('2030-01-01T00:00Z');
  const { box, open } = small({}, { approvalTtl: '1h' });
  const ids = {};
  for (const key of ['approved', 'used', 'rejected', 'cancelled', 'expired'])
    ids[key] = (await box.call(pay, { caller: ann, key })).approvalId;
  const lines = [];
  for (const tools of [[], [spyTool('pay', 'write', { description: 'New.' })]])
    lines.push(answer(await open({ tools }).approvals.approve(ids.expired, { by: sue })));
  for (const id of [ids.approved, ids.used]) await box.approvals.approve(id, { by: sue });
  await box.call(pay, { caller: ann, key: 'used' });
  await box.approvals.reject(ids.rejected, { by: sue });
  await box.gate.withdraw(pay, { status: 'not_run', text: 'No.' }, { caller: ann, key: 'cancelled' });
  for (const id of [ids.approved, ids.used, ids.rejected, ids.cancelled, 'none'])
    lines.push(answer(await box.approvals.approve(id, { by: sue })));
  travel(3_600_000);
  lines.push(answer(await box.approvals.approve(ids.expired, { by: sue })));
  expect(lines).toMatchInlineSnapshot(`
    [
      "invalid: The tool "pay" is not available here.",
      "invalid: The tool "pay" has changed since this was asked. Its caller must ask again.",
      "already_decided: This call was already approved by sue at 2030-01-01T00:00:00.000Z.",
      "already_decided: This call was already approved by sue at 2030-01-01T00:00:00.000Z.",
      "already_decided: This call was already rejected by sue at 2030-01-01T00:00:00.000Z.",
      "already_decided: This call was already cancelled by ann at 2030-01-01T00:00:00.000Z.",
      "not_found: There is no approval none.",
      "expired: This approval expired at 2030-01-01T01:00:00.000Z.",
    ]
  `);
});

describe('an interrupted write', () => {
  test('is listed oldest first, and only for its tenant', async () => {
    const { box } = small({ run: crash }, { rules: [ALLOW] });
    for (const [key, tenant, later] of [
      ['second', 'acme', 0],
      ['first', 'acme', -2000],
      ['third', 'globex', 4000],
      ['fourth', undefined, 1000],
    ]) {
      travel(later);
      await box.call({ name: 'pay', arguments: { amount: later } }, { caller: { ...ann, tenant }, key });
    }
    const listed = async (filter) => (await box.interrupted.list(filter)).map(({ key, tenant }) => `${key} ${tenant}`);
    expect(await listed()).toEqual(['first acme', 'second acme', 'third globex', 'fourth undefined']);
    expect(await listed({ tenant: 'acme' })).toEqual(['first acme', 'second acme']);
  });

  test('is settled once, by another person of its tenant, who reads why not', async () => {
    const { box } = small({ run: crash }, { rules: [ALLOW] });
    const caller = { ...ann, tenant: 'acme' };
    await box.call(pay, { caller });
    const [{ id }] = await box.interrupted.list();
    const lines = [];
    for (const by of [{ ...sue, tenant: 'globex' }, caller, { ...sue, tenant: 'acme' }, sue]) {
      lines.push(answer(await box.interrupted.settle(id, { by, applied: true })).replace(id, 'ID'));
    }
    expect(lines).toMatchInlineSnapshot(`
      [
        "not_found: There is no interrupted write ID.",
        "not_allowed: A caller can't settle their own write. Ask someone else to check it.",
        "ok",
        "already_decided: Someone has settled this write already.",
      ]
    `);
    expect(await lastRecord(box, { outcome: 'applied' })).toMatchObject({
      tenant: 'acme',
      approver: 'sue',
      args: pay.arguments,
    });
  });

  test.each([undefined, 'no', 0])('is not settled by the finding %j', async (applied) => {
    const { box } = small({ run: crash }, { rules: [ALLOW] });
    await box.call(pay, mine);
    const [{ id }] = await box.interrupted.list();
    await expect(box.interrupted.settle(id, { by: sue, applied })).rejects.toThrow('`applied: true` or `false`');
    expect(await box.interrupted.list()).toHaveLength(1);
  });
});

describe('an edit', () => {
  async function edit({ spec, rules = [ASK], before = pay.arguments, args, context }) {
    const { box, tool } = small(spec, { rules });
    const call = { name: 'pay', arguments: before };
    const options = { ...mine, context: { open: true } };
    const decided = await box.approvals.approve((await box.call(call, options)).approvalId, { by: sue, args, context });
    await box.call(call, options);
    return decided.ok ? tool.runs[0] : answer(decided);
  }

  const text = { type: 'string' };
  const login = { type: 'object', properties: { user: text, password: { type: 'string', minLength: 10 } } };
  const inputSchema = {
    type: 'object',
    properties: { amount: { type: 'number' }, note: text, logins: { type: 'array', items: login } },
  };
  const [first, second] = ['one', 'two'].map((user) => ({ user, password: `the password of ${user}` }));
  const shown = (user) => ({ user, password: '[secret]' });
  const TOUCHED = "invalid: logins[1].password holds a secret, which an edit can't touch.";
  const MOVED =
    "invalid: logins[0] holds a secret, so an edit can't touch or move that item. Reject the call, and say what to change.";

  test.each([
    [
      'may change the only item that holds a secret',
      [first],
      { logins: [shown('new')] },
      { logins: [{ ...first, user: 'new' }] },
    ],
    ['may leave its secret out', [first], { logins: [{ user: 'new' }] }, { logins: [{ ...first, user: 'new' }] }],
    ['may not change one of two', [first, second], { logins: [shown('new'), shown('two')] }, MOVED],
    ['may not keep just the second', [first, second], { logins: [shown('two')] }, TOUCHED],
    ['may not leave the secret to the next item', [first, { user: 'two' }], { logins: [{ user: 'two' }] }, MOVED],
    ['may not put another in front', [first], { logins: [shown('new'), { user: 'one' }] }, MOVED],

    [
      'must fit the schema beside a secret',
      [first],
      { logins: [shown('one')], amount: 'all' },
      expect.stringMatching(/^invalid: .*amount/s),
    ],
    ['must be JSON', [first], '{"amount":', expect.stringMatching(/^invalid: .*JSON/s)],
  ])('%s', async (_, logins, args, expected) => {
    expect(await edit({ spec: { inputSchema }, before: { logins }, args })).toEqual(expected);
  });

  test("must pass the schema's own parse, of which only a masked secret is excused", async () => {
    const spec = {
      inputSchema: z.object({
        amount: z.number().refine((n) => n < 10, 'Too much.'),
        token: z.string().refine((t) => t.startsWith('tok')),
      }),
    };
    const before = { amount: 5, token: 'tok-12345678' };
    expect(await edit({ spec, before, args: { amount: 6 } })).toEqual({ ...before, amount: 6 });
    expect(await edit({ spec, before, args: { amount: 60 } })).toMatch(/^invalid: .*amount: Too much\./s);
  });

  test('may change other fields beside JSON text that holds a secret, but not that text', async () => {
    const before = { amount: 5, note: '{"token":"abc12345"}' };
    const withNote = (note) => edit({ spec: { inputSchema }, before, args: { amount: 6, note } });
    expect(await withNote('{"token":"[secret]"}')).toEqual({ ...before, amount: 6 });
    expect(await withNote('{"token":"[secret]","to":"sue"}')).toContain('note holds a secret');
  });

  const LARGE = { name: 'large', tools: 'pay', action: 'deny', when: ({ args }) => args.amount > 50 };
  const NEEDS_CONTEXT = {
    name: 'closed',
    tools: 'pay',
    action: 'deny',
    when: ({ context }) => !context.open.valueOf(),
  };

  test.each([
    [[ASK, LARGE], undefined, 'denied: Rule "large" denies the edited call.'],
    [[ASK, { ...LARGE, reason: 'Too much.' }], undefined, 'denied: Rule "large" denies the edited call. Too much.'],
    [[ASK, NEEDS_CONTEXT], undefined, { amount: 60 }],
    [[ASK, NEEDS_CONTEXT, LARGE], undefined, 'denied: Rule "large" denies the edited call.'],
    [[ASK, NEEDS_CONTEXT], {}, 'denied: Rule "closed" denies the edited call.'],
  ])('is judged by every rule but one that lacks its context (%#)', async (rules, context, expected) => {
    expect(await edit({ rules, args: { amount: 60 }, context })).toEqual(expected);
  });

  test('is judged with the writes of its conversation', async () => {
    const twice = {
      ...LARGE,
      uses: ['writes'],
      when: ({ args, writes }) => writes.some((write) => write.args.amount === args.amount),
    };
    const { box, open } = small({}, { rules: [ASK, twice] });
    const chat = { caller: ann, conversationId: 'chat' };
    await open({ rules: [ALLOW, twice] }).call({ name: 'pay', arguments: { amount: 6 } }, chat);
    const { approvalId } = await box.call(pay, chat);
    expect((await box.approvals.approve(approvalId, { by: sue, args: { amount: 6 } })).code).toBe('denied');
    expect((await box.approvals.approve(approvalId, { by: sue, args: { amount: 7 } })).ok).toBe(true);
  });

  test('of a read still holds when the read is cancelled and made again, under a mask', async () => {
    const controller = new AbortController();
    const run = () => (controller.signal.aborted ? 'done' : (controller.abort() ?? latch()));
    const { box, tool } = small({ effect: 'read', run }, { rules: [ASK], mask: [/777/] });
    const approvalId = await approved(box, mine, { args: { amount: 777 } });
    await box.call(pay, { ...mine, signal: controller.signal });
    await box.call(pay, mine);
    expect(tool.runs).toEqual([{ amount: 777 }, { amount: 777 }]);
    expect((await box.approvals.get(approvalId)).editedArgs).toEqual({ amount: '[masked]' });
  });
});

test('an approval whose rule has gone is still not for its caller to give', async () => {
  const { box, open } = small({}, { rules: [{ ...ASK, approver: 'caller' }] });
  const { approvalId } = await box.call(pay, mine);
  const { approvals } = open({ rules: [] });
  expect(answer(await approvals.approve(approvalId, { by: ann }))).toContain(
    `not_allowed: Under rule "ask", a caller can't`,
  );
  expect(answer(await approvals.approve(approvalId, { by: sue }))).toBe('ok');
});

test('the approval of a write is masked as soon as that starts', async () => {
  const { box, store } = small(
    { run: async () => JSON.stringify(await collect(store.list('started'))).includes('secret plan') },
    { mask: [/secret plan/] },
  );
  await approved(box, mine, { note: 'The secret plan.' });
  expect((await box.call(pay, mine)).result).toBe(false);
});

test('a call with long arguments can be approved', async () => {
  const { box } = small({ inputSchema: { note: 'string' } }, { store: shortOfRoom(memoryStore()) });
  const call = { name: 'pay', arguments: { note: 'x'.repeat(2000) } };
  await approved(box, mine, {}, call);
  expect((await box.call(call, mine)).status).toBe('ok');
});

test('approvals are listed under the status that they have come to, and all of them under `all`', async () => {
  const { box } = small({ run: ({ amount }, { suspend }) => [() => 'Paid.', crash, suspend][amount]() });
  const send = (amount, options) => box.call({ name: 'pay', arguments: { amount } }, options);
  const by = { id: 'sue' };
  await send(9);
  travel(8 * DAY);
  await box.follow('cron', () => {}, { untilIdle: true });
  for (const amount of [0, 1, 2, 3]) await box.approvals.approve((await send(amount)).approvalId, { by });
  for (const amount of [0, 1, 2]) await send(amount);
  await send(4, { caller: { id: 'ann' } });
  await box.audit.erase({ caller: 'ann' }, { by });
  const listed = async (status) => (await box.approvals.list({ status })).map((each) => each.status).sort();
  expect([await listed('expired'), await listed('used')]).toEqual([['expired'], ['used', 'used', 'used']]);
  expect(await listed('all')).toEqual(['approved', 'cancelled', 'expired', 'used', 'used', 'used']);
});

test('two tenants’ approvals under one key can each be joined by a call with no key', async () => {
  const { box } = small();
  const callers = ['acme', 'globex'].map((tenant) => ({ ...ann, tenant }));
  for (const caller of callers) await approved(box, { caller, key: 'k' });
  for (const caller of callers) expect((await box.call(pay, { caller })).status).toBe('ok');
});

test.each([
  ['is decided', ({ box, approvalId }) => box.approvals.reject(approvalId, { by: sue }), true],
  ['is confirmed', ({ box, approvalId }) => box.gate.confirm(approvalId, { by: ann, revision: 0 }), true],
  ['expires', () => vi.advanceTimersByTimeAsync(59_000), true],
  ['is given up', ({ leaving }) => leaving.abort(), false],
  ['loses its toolbox', ({ box }) => box.close(), false],
])('a door that holds a call waits until it %s', async (_, act, worthRepeating) => {
  fakeTimers();
  const { box } = small({}, { approvalTtl: '1m' });
  const [{ approvalId }, leaving, ended] = [await box.call(pay, mine), new AbortController(), vi.fn()];
  box.gate.waitWhilePaused('k', ann, leaving.signal).then(ended);
  await vi.advanceTimersByTimeAsync(1000);
  expect(ended).not.toHaveBeenCalled();
  await act({ box, approvalId, leaving });
  await vi.advanceTimersByTimeAsync(0);
  expect([ended.mock.calls, vi.getTimerCount()]).toEqual([[[worthRepeating]], 0]);
});
