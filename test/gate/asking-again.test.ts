// When an approval no longer holds, and which approval a call with no key takes up.

import { describe, expect, test } from 'vitest';
import { DAY, fakeTimers, latch, spyTool, story, travel } from '../support/stores.ts';
import { ALLOW, ASK, ann, approved, crash, lastRecord, mine, pay, said, small, sue } from './small-toolbox.ts';

test.each([
  ['approved', approved],
  ['pending', async (box) => (await box.call(pay, mine)).approvalId],
])('a call that was %s asks again if its tool changes, though no rule asks any more', async (_, prepare) => {
  const { box, open } = small({}, { rules: [ASK] });
  const first = await prepare(box);
  const changed = spyTool('pay', 'write', { description: 'Pays twice.' });
  const later = open({ tools: [changed], rules: [ALLOW] });
  const outcome = await later.call(pay, mine);
  expect([outcome.status, outcome.rule, changed.runs]).toEqual(['pending', 'ask', []]);
  expect(await later.approvals.get(first)).toBeUndefined();
  expect((await later.approvals.approve(first, { by: sue })).code).toBe('not_found');
  await later.approvals.approve(outcome.approvalId, { by: sue });
  expect((await later.call(pay, mine)).status).toBe('ok');
});

test('an approval does not cover an argument that was hidden from its approver, and is no longer secret', async () => {
  const hiding = (...secrets) => ({ inputSchema: { code: 'string', to: 'string' }, secrets });
  const { box, open } = small(hiding('code', 'to'));
  const call = { name: 'pay', arguments: { code: 'abc12345', to: 'account-7' } };
  await approved(box, mine, {}, call);
  const outcome = await open({ tools: [spyTool('pay', 'write', hiding('code'))] }).call(call, mine);
  expect(outcome).toMatchObject({ status: 'pending', args: { to: 'account-7' } });
});

test('an approval that several rules ask for has all their reasons, and the shortest of their lives', async () => {
  travel(0);
  const rules = [
    { ...ASK, name: 'large', reason: 'It is large.', expiresIn: '2h' },
    { ...ASK, name: 'silent', expiresIn: '1h' },
    { ...ASK, name: 'abroad', reason: 'It goes abroad.' },
  ];
  const { box, open } = small({}, { rules });
  const approval = await box.approvals.get((await box.call(pay)).approvalId);
  expect([approval.reason, Date.parse(approval.expiresAt) - Date.now()]).toEqual([
    'It is large. It goes abroad.',
    3_600_000,
  ]);
  expect((await box.approvals.get((await open({ rules: [] }).call(pay, mine)).approvalId)).reason).toBeUndefined();
});

test.each([
  [[], ['unsettled-write']],
  [[ASK], ['ask', 'unsettled-write']],
])('under the rules %j, the equal of an interrupted write asks under %j', async (rules, asking) => {
  const { box, open } = small({ run: crash }, { rules });
  await open({ rules: [ALLOW] }).call(pay);
  await box.call(pay);
  expect(await box.approvals.list()).toMatchObject([{ rules: asking }]);
});

test.each([
  ['has its own approval', (box) => approved(box), 'ok'],
  ['has another equal in doubt', (_, breakOne) => breakOne(), 'pending'],
])('a write that %s does not wait for an equal one in another process', async (_, prepare, status) => {
  const { box, open } = small();
  const elsewhere = (run) => open({ tools: [spyTool('pay', 'write', { run })] });
  const started = latch();
  const [slow, broken] = [elsewhere(() => started.resolve() ?? latch()), elsewhere(crash)];
  for (const key of ['slow', 'broken']) await approved(box, { caller: ann, key });
  await prepare(box, () => broken.call(pay, { caller: ann, key: 'broken' }));
  fakeTimers();
  slow.call(pay, { caller: ann, key: 'slow' });
  await started;
  expect((await box.call(pay, mine)).status).toBe(status);
});

describe('a call with no key', () => {
  const keyless = { caller: ann };

  test('takes an approved call before one that waits, and is recorded under its key', async () => {
    const { box } = small();
    await box.call(pay, { caller: ann, key: 'waits' });
    await approved(box);
    expect(await box.call(pay, keyless)).toMatchObject({ status: 'ok', key: 'k' });
    expect((await lastRecord(box)).key).toBe('k');
    expect(await box.call(pay, keyless)).toMatchObject({ status: 'pending', key: 'waits' });
  });

  test('takes one that waits before one that was rejected', async () => {
    const { box } = small();
    await box.approvals.reject((await box.call(pay, mine)).approvalId, { by: sue });
    await box.call(pay, { caller: ann, key: 'waits' });
    expect((await box.call(pay, keyless)).key).toBe('waits');
  });

  test('still hears of a rejection after a refusal for another reason', async () => {
    const { box, open } = small();
    await box.approvals.reject((await box.call(pay, keyless)).approvalId, { by: sue });
    expect((await open({ rules: [{ tools: '*', action: 'deny' }] }).call(pay, keyless)).cause).toBe('rule');
    expect((await box.call(pay, keyless)).cause).toBe('rejected');
    expect((await box.call(pay, keyless)).status).toBe('pending');
  });

  test('gets the outcome of an approval that is used while it looks', async () => {
    const { box, open, store, tool } = small();
    await approved(box);
    let repeat = null;
    const get = async (id) => {
      if (id.startsWith('claim:')) repeat ??= box.call(pay, mine);
      await repeat;
      return store.get(id);
    };
    const outcome = await open({ store: { ...store, get } }).call(pay, keyless);
    expect([outcome.status, outcome.key, tool.runs.length]).toEqual(['ok', 'k', 1]);
  });

  test.each([
    ['has expired', () => travel(8 * DAY)],
    ['was withdrawn', (box) => box.gate.withdraw(pay, { status: 'not_run', text: 'No.' }, mine)],
    ['is for an earlier version of the tool', () => ({ tools: [spyTool('pay', 'write', { description: 'New.' })] })],
  ])('asks anew if the approval %s', async (_, change) => {
    const { box, open } = small({}, { approvalTtl: '7d' });
    await approved(box);
    const { tools } = (await change(box)) ?? {};
    const outcome = await open(tools && { tools }).call(pay, keyless);
    expect([outcome.status, outcome.key === 'k']).toEqual(['pending', false]);
  });

  test('can join the latest 16 equal approvals, and the others keep their keys', async () => {
    const { box } = small();
    for (let i = 0; i < 17; i++) await box.call(pay, { caller: ann, key: `k${i}` });
    expect((await box.call(pay, keyless)).key).toBe('k1');
    await approved(box, { caller: ann, key: 'k0' });
    expect((await box.call(pay, { caller: ann, key: 'k0' })).status).toBe('ok');
  });

  test("still finds its approval when another tenant's, with the same id and key, is used", async () => {
    const { box } = small();
    const [acme, globex] = ['acme', 'globex'].map((tenant) => ({ ...ann, tenant }));
    for (const caller of [acme, globex]) await approved(box, { caller, key: 'k' });
    await box.call(pay, { caller: acme });
    expect(await box.call(pay, { caller: globex })).toMatchObject({ status: 'ok', key: 'k' });
  });

  test('joins an approval from another connection, unless that named a conversation', async () => {
    const { box } = small();
    const keyOf = async (options) => (await box.gate.callInTurn(pay, options)).key;
    const [plain, named] = [await keyOf({ connectionId: 'a' }), await keyOf({ conversationId: 'a' })];
    expect([await keyOf({ connectionId: 'b' }), await keyOf({ conversationId: 'a' })]).toEqual([plain, named]);
    expect(plain).not.toBe(named);
  });
});

describe('a door', () => {
  const stop = { status: 'interrupted', text: 'The run was stopped.' };
  const limits = [{ tools: 'pay', max: 1, every: '1m' }];

  test('that holds a call is not told of a limit, which may have passed when the call comes back', async () => {
    const { box } = small({}, { rules: [ALLOW], limits });
    await box.call(pay, { caller: ann });
    expect(said(await box.gate.hold(pay, mine))).toMatch(/^not_run: This call was not run, because .* waits/);
  });

  test('that holds a call gets an approval, a denial or the outcome of its key as usual', async () => {
    const { box, open } = small({}, { rules: [ASK] });
    const denying = open({ rules: [{ tools: '*', action: 'deny', when: () => true }] });
    expect([(await box.gate.hold(pay, mine)).status, (await denying.gate.hold(pay, mine)).status]).toEqual([
      'pending',
      'denied',
    ]);
    await approved(box);
    await box.call(pay, mine);
    expect([said(await box.gate.hold(pay, mine)), said(await denying.gate.hold(pay, mine))]).toEqual([
      'ok: done',
      'ok: done',
    ]);
  });

  test('gets no read again that the rules now deny', async () => {
    const { box, open } = small({ effect: 'read' });
    await box.call(pay, mine);
    const denying = open({ rules: [{ tools: '*', action: 'deny', when: () => true }] });
    expect(said(await denying.gate.callInTurn(pay, mine))).toBe(
      'denied: This call is not allowed. Do not try it again.',
    );
  });

  test('that withdraws a call which waited knows that it did not run', async () => {
    const { box } = small();
    const { approvalId } = await box.call(pay, mine);
    const told = 'not_run: This call was cancelled while it waited, so it was not run.';
    expect(said(await box.gate.withdraw(pay, stop, mine))).toBe(told);
    expect(await lastRecord(box)).toMatchObject({ kind: 'call', approvalId });
    expect(said(await box.call(pay, mine))).toBe(told);
  });

  test('that withdraws an invalid call still cancels the approval of its key', async () => {
    const { box } = small();
    const approvalId = await approved(box);
    expect((await box.gate.withdraw({ name: 'pay', arguments: '{' }, stop, mine)).status).toBe('not_run');
    expect((await box.approvals.get(approvalId)).status).toBe('cancelled');
  });

  test.each([[[ALLOW]], [[ASK]]])(
    'that withdraws a cancelled read neither starts it again nor asks (%j)',
    async (rules) => {
      const controller = new AbortController();
      const { box, open, tool } = small({ effect: 'read', run: () => controller.abort() ?? latch() });
      await box.call(pay, { ...mine, signal: controller.signal });
      const outcome = await open({ rules }).gate.withdraw(pay, stop, mine);
      expect([outcome.text, tool.runs.length, await box.approvals.list()]).toEqual([stop.text, 1, []]);
    },
  );

  test('that asks for the approval of an invalid call gets none, and leaves no record', async () => {
    const { box } = small();
    expect(await box.gate.askForApproval({ name: 'pay', arguments: { amount: 'all' } }, mine)).toBeUndefined();
    expect(await box.gate.askForApproval({ name: 'other' }, mine)).toBeUndefined();
    expect([await story(box), box.gate.mayPause('other')]).toEqual([[], false]);
  });
});

test.each(['read', 'write'])('an approved read that failed does not start again as a changed %s', async (effect) => {
  const { box, open } = small({ effect: 'read', run: crash }, { rules: [ASK] });
  await approved(box);
  expect((await box.call(pay, mine)).status).toBe('failed');
  const changed = spyTool('pay', effect, { description: 'Pays.' });
  expect([(await open({ tools: [changed] }).call(pay, mine)).status, changed.runs]).toEqual(['pending', []]);
});

test('a call that must ask anew keeps its edit, so that the rules and origins shown are those of what would run', async () => {
  const { box, tool } = small(
    { inputSchema: { amount: 'number', to: 'string' }, summary: ({ amount, to }) => `${amount} to ${to}` },
    {
      rules: [ALLOW],
      limits: [{ name: 'budget', tools: 'pay', sum: ({ args }) => args.amount, max: 10, every: '1d', else: 'ask' }],
      provenance: { pay: { targets: { to: 'account' } } },
    },
  );
  const call = { name: 'pay', arguments: { amount: 5, to: 'eve' } };
  const edit = { amount: 20, to: 'bob' };
  await approved(box, mine, { args: edit }, call);
  const { status, approvalId, args } = await box.call(call, mine);
  expect([status, args]).toEqual(['pending', edit]);
  expect(await box.approvals.get(approvalId)).toMatchObject({
    args: call.arguments,
    editedArgs: edit,
    summary: '20 to bob',
    rules: ['untraced-target', 'budget'],
    notes: { origins: [{ value: 'bob', from: 'edit' }] },
  });
  expect((await box.approvals.approve(approvalId, { by: sue, revision: 0 })).code).toBe('invalid');
  expect((await box.approvals.approve(approvalId, { by: sue })).message).toContain('approve it as revision 1.');
  await box.approvals.approve(approvalId, { by: sue, revision: 1 });
  await box.call(call, mine);
  expect(tool.runs).toEqual([edit]);
});
