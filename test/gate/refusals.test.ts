// What a person is told, and what the record says, when a decision is not taken.

import { expect, test } from 'vitest';
import { z } from 'zod';
import { latch } from '../support/stores.ts';
import { ALLOW, ASK, ann, approved, crash, lastRecord, mine, pay, small, sue } from './small-toolbox.ts';

const rob = { id: 'rob' };
const only = (name, id) => ({ ...ASK, name, approver: ({ by }) => by.id === id });

test.each([
  [{ by: { ...sue, tenant: 'globex' } }, 'sue belongs to another tenant.'],
  [{ by: sue, args: { amount: 'hunter2' } }, 'The edit is not valid, or the call has changed.'],
  [{ by: rob }, 'Rule "a" does not accept rob as an approver. Rule "b" does not accept rob as an approver.'],
])('the refused vote %j is recorded as %j', async (decision, reason) => {
  const { box } = small({}, { rules: [only('a', 'sue'), only('b', 'sue')] });
  await box.approvals.approve((await box.call(pay, mine)).approvalId, decision);
  expect(await lastRecord(box)).toMatchObject({ outcome: 'refused', reason });
});

test('an edit that sets what is injected is told what to leave out', async () => {
  const inputSchema = { type: 'object', properties: { amount: {}, from: {}, till: {} } };
  const { box } = small({ inputSchema }, { inject: [{ tools: 'pay', args: { from: () => 1, till: () => 2 } }] });
  await expect(approved(box, mine, { args: { from: 3, till: 4 } })).rejects.toThrow("An edit can't set from, till,");
});

test('an edit does not do away with the approval that a full limit asked for', async () => {
  const { action, ...daily } = only('daily', 'sue');
  const limits = [{ ...daily, sum: () => 9, max: 5, every: '1d', else: 'ask' }];
  const { box } = small({}, { rules: [only('all', 'rob')], limits });
  const approvalId = await approved(box, mine, { by: rob, args: { amount: 4 } });
  expect(await box.approvals.get(approvalId)).toMatchObject({
    reason: 'This call would exceed the limit "daily".',
    waitsFor: [{ rule: 'daily', approvals: 1 }],
  });
});

test.each([
  [[ALLOW], ann, "A caller can't settle their own write."],
  [[ALLOW], { id: 'rob', tenant: 'globex' }, 'There is no interrupted write'],
  [[ASK], ann, 'Only someone who may approve this write may settle it. Under rule "ask"'],
  [[ASK, only('big', 'sue')], rob, 'Only someone who may approve this write may settle it. Rule "big"'],
])('under %j, %j may not settle, also after an erasure', async (rules, by, message) => {
  const { box } = small({ run: crash }, { rules });
  if (rules[0] === ASK) await approved(box, mine, { args: { amount: 4 } });
  await box.call(pay, mine);
  const [{ id, args, erased }] = await box.interrupted.list();
  expect([args.amount, erased]).toEqual([rules[0] === ASK ? 4 : 5, undefined]);
  const settle = () => box.interrupted.settle(id, { by, applied: true });
  expect((await settle()).message).toContain(message);
  expect(await lastRecord(box)).toMatchObject({ outcome: 'refused', approver: by.id });
  await box.audit.erase({ caller: ann }, { by: sue });
  expect((await settle()).message).toContain(message);
});

test('a write that runs, waits or does not exist is not settled, and only the first of these is recorded', async () => {
  const started = latch();
  const { box } = small({ run: (_, { key }) => started.resolve(key) ?? settled });
  const settle = (id) => box.interrupted.settle(id, { by: sue, applied: true });
  const settled = started.then(settle);
  const [waiting] = (await approved(box)).split('-');
  expect([(await settle(waiting)).code, (await settle('none')).code]).toEqual(['not_found', 'not_found']);
  expect((await box.call(pay, mine)).result.message).toBe(
    'This write is still running. Settle it once that has ended.',
  );
  expect(await box.audit.list({ outcome: 'refused' })).toHaveLength(1);
});

test('a vote on arguments that have since been edited is told to look again', async () => {
  const { box } = small({}, { rules: [{ ...ASK, approvals: 2 }] });
  const approvalId = await approved(box, mine, { args: { amount: 4 } });
  expect((await box.approvals.approve(approvalId, { by: rob, revision: 0 })).message).toContain(
    'Look at the call again',
  );
});

test('a caller who was accepted as an approver does not count once the rule names nobody', async () => {
  const { box, open } = small({}, { rules: [{ ...ASK, approver: 'caller' }] });
  await approved(box, mine, { by: ann });
  expect((await open({ rules: [ASK] }).call(pay, mine)).status).toBe('pending');
});

test('a rule that throws without its context does not make an edit ask under the default for writes', async () => {
  const rules = [
    { ...ASK, when: ({ args }) => args.amount > 4, approvals: 2 },
    { name: 'region', tools: 'pay', action: 'allow', when: ({ context }) => context.region === 'eu' },
  ];
  const { box } = small({}, { rules });
  const approvalId = await approved(box, { ...mine, context: { region: 'eu' } }, { args: { amount: 4 } });
  expect((await box.approvals.get(approvalId)).votes[0].rules).toEqual(['ask']);
});

test.each([
  [['caller', () => false], 'does not accept sue as an approver.'],
  [({ by }) => by.roles.includes('boss'), 'failed, or gave neither true nor false. Check that sue has the fields'],
])('under the approver %o, someone is told that the rule %s', async (approver, message) => {
  await expect(approved(small({}, { rules: [{ ...ASK, approver }] }).box)).rejects.toThrow(message);
});

test('a call that has joined an approval whose edit no longer fits is refused under the approval’s key', async () => {
  let least = 0;
  const { box } = small({ inputSchema: z.object({ amount: z.number().refine((amount) => amount > least) }) });
  await approved(box, mine, { args: { amount: 1 } });
  least = 2;
  expect(await box.call(pay, { caller: ann })).toMatchObject({ status: 'invalid', key: 'k' });
});
