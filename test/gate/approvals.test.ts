import { ToolError } from 'toolcrib';
import { expect, test } from 'vitest';
import { DAY, onEveryStore, spyTool, story, travel } from '../support/stores.ts';

const inputSchema = { type: 'object', properties: { amount: { type: 'number', maximum: 100 } }, required: ['amount'] };
const refundOf = (amount) => ({ name: 'refund', arguments: { amount } });
const caller = { id: 'customer', team: 'north' };
const mine = { caller, key: 'k' };
const reviewer = { by: { id: 'reviewer' } };
const supervisor = { by: { id: 'sue', role: 'supervisor' } };
const large = {
  name: 'large',
  tools: 'refund',
  action: 'ask',
  when: ({ args }) => args.amount > 50,
  approver: ({ by }) => by.role === 'supervisor',
};
const small = {
  name: 'small',
  tools: 'refund',
  action: 'ask',
  approver: ['caller', ({ by }) => by.role === 'supervisor'],
};

onEveryStore((setUp) => {
  /** A paused refund, with its owner's process and a second one. */
  async function paused(amount, options = {}, asker = mine) {
    const database = await setUp();
    const refund = spyTool('refund', 'write', { inputSchema });
    const open = (more) => database.toolbox({ tools: [refund], ...options, ...more });
    const owner = open();
    const pending = await owner.call(refundOf(amount), asker);
    return {
      refund,
      open,
      owner,
      pending,
      id: pending.approvalId,
      approvals: open().approvals,
      resume: () => owner.call(refundOf(amount), asker),
    };
  }

  test('a misnamed filter or edit is refused, not ignored', async () => {
    const { owner, id, approvals } = await paused(80);
    await expect(approvals.list({ callerId: 'ann' })).rejects.toThrow('unknown field "callerId"');
    await expect(approvals.list({ caller })).rejects.toThrow('is an id');
    await expect(owner.audit.list({ caller })).rejects.toThrow('is an id');
    await expect(owner.audit.stats({ caller: 'ann' })).rejects.toThrow('unknown field "caller"');
    await expect(approvals.approve(id, { ...reviewer, arguments: { amount: 1 } })).rejects.toThrow(
      'unknown field "arguments"',
    );
    expect((await approvals.get(id)).status).toBe('pending');
  });

  test('the model is told of an edit, also when the result cannot be used', async () => {
    const tools = [spyTool('refund', 'write', { inputSchema, run: () => [Promise.resolve()] })];
    const { id, approvals, resume } = await paused(80, { tools });
    await approvals.approve(id, { ...reviewer, args: { amount: 1 } });
    expect((await resume()).text).toMatch(/^An approver changed the arguments.*\nThe tool ran and took effect/);
  });

  test.each([
    ['failed', new ToolError('This call was not run.')],
    ['interrupted', new ToolError('No answer came.', { mayHaveApplied: true })],
  ])('the model is told of an edit, but not that the tool ran, when the call is %s', async (status, error) => {
    const tools = [spyTool('refund', 'write', { inputSchema, run: () => Promise.reject(error) })];
    const { id, approvals, resume } = await paused(80, { tools });
    await approvals.approve(id, { ...reviewer, args: { amount: 1 } });
    const outcome = await resume();
    expect(outcome.status).toBe(status);
    expect(outcome.text).toContain(`An approver changed the arguments to {"amount":1}.\n${error.message}`);
  });

  test('a call is approved from another process days later, and runs once when its owner comes back', async () => {
    const { refund, owner, open, id, pending, approvals, resume } = await paused(80);
    expect(await resume()).toEqual(pending);
    await owner.close();
    travel(6 * DAY);
    expect(await approvals.list()).toMatchObject([
      { approvalId: id, status: 'pending', args: { amount: 80 }, caller, rule: 'writes-ask' },
    ]);
    expect(await approvals.approve(id, reviewer)).toMatchObject({ ok: true, approval: { status: 'approved' } });
    expect(refund.runs).toEqual([]);
    const outcomes = await Promise.all([open(), open(), open()].map((each) => each.call(refundOf(80), mine)));
    expect(outcomes.map(({ text }) => text)).toEqual(['done', 'done', 'done']);
    expect(refund.runs).toEqual([{ amount: 80 }]);
    expect((await approvals.get(id)).status).toBe('used');
    expect(await open().audit.list({ kind: 'intent' })).toMatchObject([
      { approver: 'reviewer', approvalId: id, rule: 'writes-ask' },
    ]);
  });

  test('a rejection is final, and the model reads its reason', async () => {
    const { refund, owner, id, approvals, resume } = await paused(80);
    await approvals.reject(id, { ...reviewer, reason: 'Refunded in May.' });
    expect(await approvals.approve(id, reviewer)).toMatchObject({ ok: false, code: 'already_decided' });
    const text = 'A person rejected this call, so it was not run. Their reason: Refunded in May.';
    for (const _ of [1, 2]) expect(await resume()).toMatchObject({ status: 'denied', cause: 'rejected', text });
    expect(refund.runs).toEqual([]);
    expect(await story(owner)).toEqual([
      'call pending',
      'decision rejected',
      'decision refused',
      'call rejected',
      'call rejected',
    ]);
  });

  test.each([false, true])('an approval expires (approved: %s)', async (approved) => {
    const { id, approvals, resume } = await paused(80, {
      rules: [{ name: 'r', tools: '*', action: 'ask', expiresIn: '1h' }],
    });
    if (approved) await approvals.approve(id, reviewer);
    travel(3_600_000);
    expect(await approvals.approve(id, reviewer)).toMatchObject({ code: 'expired' });
    expect(await resume()).toMatchObject({ status: 'denied', cause: 'expired' });
    expect([await approvals.list(), (await approvals.list({ status: 'expired' })).length]).toEqual([[], 1]);
  });

  test('two people who decide at once get one decision', async () => {
    const { id, open } = await paused(80);
    const results = await Promise.all([
      open().approvals.approve(id, reviewer),
      open().approvals.reject(id, supervisor),
    ]);
    expect(results.map(({ code }) => code).sort()).toEqual(['already_decided', undefined]);
  });

  test('by default, anyone but the caller may approve; a door may let the caller confirm', async () => {
    const { id, owner, approvals, resume } = await paused(80);
    expect(await approvals.approve(id, { by: caller })).toMatchObject({ code: 'not_allowed' });
    await expect(approvals.approve(id, { by: caller, ownCall: true })).rejects.toThrow('unknown field "ownCall"');
    expect(await approvals.approve(`${id}0`, reviewer)).toMatchObject({ code: 'not_found' });
    expect(await owner.gate.mayApprove(id, { by: caller })).toBe(false);
    expect(await owner.gate.mayConfirm(id, { by: caller })).toBe(true);
    await owner.gate.confirm(id, { by: caller });
    expect((await resume()).status).toBe('ok');
  });

  test('the customer confirms a small refund, and only a supervisor a large one', async () => {
    const little = await paused(20, { rules: [small, large] });
    expect((await little.approvals.approve(little.id, { by: caller })).ok).toBe(true);
    expect((await little.resume()).status).toBe('ok');

    const { id, owner, approvals, resume } = await paused(80, { rules: [small, large] });
    expect((await owner.gate.confirm(id, { by: caller })).approval).toMatchObject({
      status: 'pending',
      waitsFor: [{ rule: 'large' }],
    });
    expect((await resume()).status).toBe('pending');
    await approvals.approve(id, supervisor);
    expect((await resume()).status).toBe('ok');
  });

  test('approve-with-edits', async () => {
    const { refund, owner, id, approvals, resume } = await paused(80);
    expect(await approvals.approve(id, { ...reviewer, args: { amount: 600 } })).toMatchObject({
      ok: false,
      code: 'invalid',
    });
    expect((await resume()).status).toBe('pending');
    await approvals.approve(id, { ...reviewer, args: { amount: 60 } });
    const outcome = await resume();
    expect(outcome.text).toBe('An approver changed the arguments, and the tool ran with {"amount":60}.\ndone');
    expect((await owner.audit.list())[0]).toMatchObject({
      outcome: 'ok',
      args: { amount: 80 },
      editedArgs: { amount: 60 },
    });
    expect(await resume()).toEqual(outcome);
    expect((await owner.call(refundOf(600), { caller })).status).toBe('invalid');
    expect([refund.runs, await approvals.list()]).toEqual([[{ amount: 60 }], []]);
  });

  test('an edit is ruled on again', async () => {
    const deny = { name: 'odd', tools: '*', action: 'deny', when: ({ args }) => args.amount === 13 };
    const { id, approvals } = await paused(20, { rules: [small, large, deny] });
    expect((await approvals.approve(id, { by: caller, args: { amount: 90 } })).code).toBe('not_allowed');
    expect((await approvals.approve(id, { by: caller, args: { amount: 13 } })).code).toBe('denied');
  });

  test("a rule that needs the owner's context judges an edit when the call comes back", async () => {
    const rules = [{ name: 'cap', tools: '*', action: 'deny', when: ({ args, context }) => args.amount > context.cap }];
    const { refund, id, approvals, resume } = await paused(20, { rules }, { ...mine, context: { cap: 50 } });
    expect((await approvals.approve(id, { ...reviewer, args: { amount: 90 }, context: { cap: 50 } })).code).toBe(
      'denied',
    );
    expect((await approvals.approve(id, { ...reviewer, args: { amount: 90 } })).ok).toBe(true);
    expect([(await resume()).status, refund.runs]).toEqual(['denied', []]);
  });

  test('the rules are asked again after approval', async () => {
    const { refund, open, id, approvals } = await paused(80);
    await approvals.approve(id, reviewer);
    expect(
      (await open({ rules: [{ name: 'frozen', tools: '*', action: 'deny' }] }).call(refundOf(80), mine)).status,
    ).toBe('denied');
    const stricter = await open({ rules: [large] }).call(refundOf(80), mine);
    expect(stricter).toMatchObject({ status: 'pending', rule: 'large' });
    expect(stricter.approvalId).not.toBe(id);
    expect(refund.runs).toEqual([]);
  });

  test('an approval is bound to the arguments, the caller and the fingerprint', async () => {
    const { refund, owner, open, id, approvals } = await paused(80);
    await approvals.approve(id, reviewer);
    expect((await owner.call(refundOf(81), mine)).status).toBe('invalid');
    expect((await owner.call(refundOf(80), { key: 'k', caller: { id: 'other' } })).status).toBe('pending');
    expect((await owner.call(refundOf(80), { key: 'k2', caller })).status).toBe('pending');
    const changed = spyTool('refund', 'write', { inputSchema, description: 'Refunds twice.' });
    const again = await open({ tools: [changed] }).call(refundOf(80), mine);
    expect(again.status).toBe('pending');
    expect((await approvals.approve(again.approvalId, reviewer)).code).toBe('invalid');
    expect([...refund.runs, ...changed.runs]).toEqual([]);
  });

  test('a call with no key joins an unused approval, which is used once', async () => {
    const { refund, open, id, approvals, resume } = await paused(80, {}, { caller });
    expect((await resume()).approvalId).toBe(id);
    await approvals.approve(id, reviewer);
    expect((await resume()).status).toBe('ok');
    const next = await Promise.all([open(), open()].map((each) => each.call(refundOf(80), { caller })));
    expect(new Set([id, ...next.map(({ approvalId }) => approvalId)]).size).toBe(2);
    await approvals.reject(next[0].approvalId, reviewer);
    expect([(await resume()).status, (await resume()).status, refund.runs.length]).toEqual(['denied', 'pending', 1]);
  });

  test('a read can be made to ask', async () => {
    const look = spyTool('look', 'read');
    const box = (await setUp()).toolbox({ tools: [look], rules: [{ name: 'r', tools: '*', action: 'ask' }] });
    await box.approvals.approve((await box.call({ name: 'look' })).approvalId, reviewer);
    expect([(await box.call({ name: 'look' })).status, (await box.call({ name: 'look' })).status]).toEqual([
      'ok',
      'pending',
    ]);
  });

  test('the list takes filters', async () => {
    const { owner, approvals, id } = await paused(80);
    travel(1);
    await owner.call(refundOf(1), { caller: { id: 'other' }, conversationId: 'chat' });
    const amounts = async (filter) => (await approvals.list(filter)).map(({ args }) => args.amount);
    expect(
      await Promise.all(
        [{}, { caller: 'other' }, { conversationId: 'chat' }, { tool: 'x' }, { limit: 1 }].map(amounts),
      ),
    ).toEqual([[80, 1], [1], [1], [], [80]]);
    await approvals.reject(id, { by: caller });
    expect([await amounts({ status: 'rejected' }), await amounts({ status: 'all' })]).toEqual([[80], [80, 1]]);
  });

  test('a door can hold an approved call, or withdraw it for good', async () => {
    const { refund, owner, id, approvals, resume } = await paused(80);
    const gate = owner.gate;
    await approvals.approve(id, reviewer);
    expect([await gate.knows('k', caller), await gate.knows('k')]).toEqual([true, false]);
    expect((await gate.hold(refundOf(80), mine)).status).toBe('not_run');
    expect((await approvals.get(id)).status).toBe('approved');
    const withdraw = { status: 'not_run', text: 'The user moved on.' };
    expect(await gate.withdraw(refundOf(80), withdraw, mine)).toMatchObject(withdraw);
    expect(await resume()).toMatchObject(withdraw);
    expect(await gate.withdraw({ name: 'refund', arguments: '{"amo' }, withdraw)).toMatchObject(withdraw);
    expect([(await approvals.get(id)).status, refund.runs]).toEqual(['cancelled', []]);
  });
});
