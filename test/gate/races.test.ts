// What changes between the moment at which a call is decided and the moment at which that is acted on.

import { describe, expect, test } from 'vitest';
import { latch, spyTool, story, travel } from '../support/stores.ts';
import { ALLOW, ASK, ann, approved, crash, lastRecord, mine, pay, racing, said, small, sue } from './small-toolbox.ts';

test.each([
  ['approved', approved],
  ['pending', (box) => box.call(pay, mine)],
])('an approval that is %s and expires midway starts nothing', async (_, prepare) => {
  const { box, open, store, tool } = small({}, { approvalTtl: '1h' });
  await prepare(box);
  const outcome = await open({ store: racing(store, () => travel(3_600_000)) }).call(pay, mine);
  expect([outcome.status, outcome.cause, tool.runs]).toEqual(['denied', 'expired', []]);
});

test('an approval that is withdrawn midway starts nothing', async () => {
  const { box, open, store, tool } = small();
  await approved(box);
  const withdraw = () => box.gate.withdraw(pay, { status: 'not_run', text: 'Never mind.' }, mine);
  const outcome = await open({ store: racing(store, withdraw) }).call(pay, mine);
  expect([said(outcome), tool.runs]).toEqual(['not_run: Never mind.', []]);
});

test('a write asks if an equal one falls in doubt midway', async () => {
  const { box, open, store, tool } = small({ run: crash }, { rules: [ALLOW] });
  const outcome = await open({ store: racing(store, () => box.call(pay, { caller: ann })) }).call(pay, mine);
  expect([outcome.rule, tool.runs.length]).toEqual(['unsettled-write', 1]);
});

test.each([
  ['write', 'k'],
  ['read', 'k'],
  ['read', undefined],
])('a %s (key: %s) that is aborted at the last moment does not start, and spends nothing', async (effect, key) => {
  const { box, open, store, tool } = small({ effect }, { rules: [ALLOW] });
  const controller = new AbortController();
  const late = open({ store: racing(store, () => controller.abort()) });
  const outcome = await late.call(pay, { key, signal: controller.signal });
  expect([said(outcome), tool.runs]).toEqual(['not_run: This call was cancelled before it started.', []]);
  expect(await box.audit.list()).toMatchObject([{ outcome: 'not_run', rule: 'allow' }]);
  expect((await box.call(pay, { key })).status).toBe('ok');
});

test('a call that is aborted while a rule thinks does not wait for it', async () => {
  const controller = new AbortController();
  const { box } = small({}, { rules: [{ ...ALLOW, when: () => controller.abort() ?? latch() }] });
  expect((await box.call(pay, { signal: controller.signal })).status).toBe('not_run');
});

test('an aborted call with an approval says that it did not run, and keeps the approval', async () => {
  const { box, tool } = small();
  const { approvalId } = await box.call(pay, mine);
  expect((await box.call(pay, { ...mine, signal: AbortSignal.abort() })).status).toBe('not_run');
  expect(await lastRecord(box)).toMatchObject({ outcome: 'not_run', approvalId });
  await box.approvals.approve(approvalId, { by: sue });
  expect([(await box.call(pay, mine)).status, tool.runs.length]).toEqual(['ok', 1]);
});

test.each([
  [{ max: 1, every: '1m' }, 'rate_limited'],
  [{ max: 1, every: '1m', else: 'ask' }, 'pending'],
])('if the limit %j fills midway, the call is %s', async (limit, status) => {
  const { box, open, store, tool } = small({}, { rules: [ALLOW], limits: [{ tools: 'pay', ...limit }] });
  const outcome = await open({ store: racing(store, () => box.call(pay)) }).call(pay);
  expect([outcome.status, tool.runs.length]).toEqual([status, 1]);
});

test('a write that is settled midway keeps the first finding', async () => {
  const { box, open, store } = small({ run: crash }, { rules: [ALLOW] });
  await box.call(pay, mine);
  const [{ id }] = await box.interrupted.list();
  const late = open({ store: racing(store, () => box.interrupted.settle(id, { by: sue, applied: true })) });
  expect(await late.interrupted.settle(id, { by: sue, applied: false })).toMatchObject({ code: 'already_decided' });
  expect((await box.call(pay, mine)).status).toBe('ok');
  expect(await story(box, { kind: 'decision' })).toEqual(['decision applied']);
});

test('two processes that need the hash key at once agree on it, and a later one reads it', async () => {
  const { open, tool } = small({ inputSchema: { password: 'string' } }, { rules: [ALLOW] });
  const send = async () => (await open().call({ name: 'pay', arguments: { password: 'hunter2' } }, mine)).status;
  expect([...(await Promise.all([send(), send()])), await send(), tool.runs.length]).toEqual(['ok', 'ok', 'ok', 1]);
});

describe('the arguments are a copy', () => {
  const inputSchema = { type: 'object', properties: { to: { type: 'object', additionalProperties: true } } };
  const call = () => ({ name: 'pay', arguments: { to: { iban: 'DE1' } } });
  const spoil = (args) => Boolean(Object.assign(args.to, { iban: 'XX9' }));

  test('a rule that changes them changes neither what the approver is shown nor the record', async () => {
    const { box } = small({ inputSchema }, { rules: [{ ...ASK, when: ({ args }) => spoil(args) }] });
    const shown = [await box.call(call(), mine), ...(await box.approvals.list()), await lastRecord(box)];
    expect(shown.map(({ args }) => args.to.iban)).toEqual(['DE1', 'DE1', 'DE1']);
  });

  test("a handler that changes them changes neither the record nor its caller's object", async () => {
    const { box } = small({ inputSchema, run: spoil }, { rules: [ALLOW] });
    const sent = call();
    await box.call(sent, mine);
    expect([sent.arguments, (await lastRecord(box)).args]).toEqual([call().arguments, call().arguments]);
  });

  test('a caller who changes them once the call is sent changes nothing', async () => {
    const { box, tool } = small({ inputSchema }, { rules: [ALLOW] });
    const sent = call();
    const outcome = box.call(sent, mine);
    spoil(sent.arguments);
    await outcome;
    expect([tool.runs[0], (await lastRecord(box)).args]).toEqual([call().arguments, call().arguments]);
  });
});

test('an approval for one full limit does not pass another that fills midway', async () => {
  travel(0);
  const limits = [
    { name: 'mine', tools: 'pay', max: 1, every: '1m', else: 'ask' },
    { name: 'ours', tools: 'pay', max: 2, every: '1h', per: 'all', else: 'ask' },
  ];
  const { box, open, store } = small({}, { rules: [ALLOW], limits });
  await box.call(pay, { caller: ann });
  await approved(box);
  const late = open({ store: racing(store, () => travel(60_000) ?? box.call(pay, { caller: sue })) });
  expect(await late.call(pay, mine)).toMatchObject({ status: 'pending', rule: 'ours' });
});

test('a call whose conversation is erased midway is not judged by what it held', async () => {
  const rule = {
    tools: 'pay',
    action: 'deny',
    uses: ['history', 'writes'],
    when: ({ history }) => history.length === 0,
  };
  const [look, tool] = [spyTool('look', 'read'), spyTool('pay', 'write')];
  const { box, open, store } = small({}, { tools: [look, tool], rules: [ALLOW, rule] });
  const chat = { caller: ann, conversationId: 'chat' };
  await box.call({ name: 'look' }, chat);
  const erase = () => box.audit.erase({ conversationId: 'chat' }, { by: sue, reason: 'Asked.' });
  const outcome = await open({ store: racing(store, erase) }).call(pay, chat);
  expect([outcome.text, tool.runs]).toEqual([expect.stringContaining('part of it was erased'), []]);
});
