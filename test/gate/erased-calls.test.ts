// Which calls an erasure reaches, and what it leaves of each.

import { memoryStore, runLoop, ToolError } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test, vi } from 'vitest';
import { collect, DAY, fakeTimers, latch, travel } from '../support/stores.ts';
import { ALLOW, ann, approved, crash, lastRecord, mine, pay, racing, small, sue } from './small-toolbox.ts';

const by = { id: 'dpo' };
const inputSchema = { to: 'string' };
const payTo = (to) => ({ name: 'pay', arguments: { to } });
const ZED = payTo('zed');
const eraseZed = (box) => box.audit.erase({ containing: 'zed' }, { by });
const rowsOf = async (store) => JSON.stringify(await collect(store.scan()));

test.each([
  ['Zed', 'zed', 1],
  [' Zed Lee ', 'Zed Lee', 1],
  ['Zoë', String.raw`{"name":"Zo\u00eb"}`, 1],
  [String.raw`corp\zed`, String.raw`corp\zed`, 1],
  [String.raw`\\corp`, String.raw`\corp`, 1],
  ['Zoë', 'Zoe', 0],
  ['read', 'a shop', 0],
])('an erasure of %j, where a call had %j, finds %i', async (containing, to, records) => {
  const { box } = small({ effect: 'read', inputSchema });
  await box.call(payTo(to));
  expect((await box.audit.erase({ containing }, { by })).records).toBe(records);
});

test.each([
  [{ caller: 'al' }, by, { reason: '[erased] has also left.' }],
  [{ caller: 'al', tenant: 'acme' }, { ...by, tenant: 'acme' }, { tenant: 'acme' }],
  [{ containing: 'acme' }, { ...by, tenant: 'acme' }, { tenant: undefined }],
])('the record of erasing %j, by %j, has %j', async (target, eraser, expected) => {
  const { box } = small();
  await box.audit.erase(target, { by: eraser, reason: 'AL has also left.' });
  expect({ tenant: undefined, ...(await lastRecord(box)) }).toMatchObject(expected);
});

test('only the calls of the id itself make an erasure ask for the tenant', async () => {
  const { box } = small({ effect: 'read', inputSchema });
  await box.audit.prune({ before: 0 }, { by: ann });
  await box.audit.erase({ caller: 'bob' }, { by: ann });
  for (const caller of [{ ...ann, tenant: 'acme' }, sue]) await box.call(ZED, { caller });
  const erase = () => box.audit.erase({ caller: 'ann' }, { by, dryRun: true });
  await expect(erase()).resolves.toMatchObject({ calls: 0 });
  await box.call(ZED, { caller: ann });
  await expect(erase()).rejects.toThrow('such as "acme" and null');
});

test('a removal tells of its progress, and goes on if the listener throws', async () => {
  const { box } = small({ effect: 'read', inputSchema });
  await box.call(ZED);
  const totals = [];
  const onProgress = ({ total }) => {
    throw new Error(`Listener ${totals.push(total)}.`);
  };
  expect((await box.audit.erase({ containing: 'zed' }, { by, onProgress })).records).toBe(1);
  expect((await box.audit.prune({ before: Date.now() + 1000 }, { by, onProgress })).records).toBe(2);
  expect([totals[0], totals.at(-1)]).toEqual([1, 2]);
});

test('an erasure of text that cannot search a conversation changes nothing, however many calls it has found', async () => {
  const { box, open } = small({ inputSchema });
  for (let i = 0; i < 101; i++) await box.call(payTo(`zed ${i}`));
  const toolbox = open({ hashKey: 'k'.repeat(32) });
  await runLoop({ toolbox, model: scriptedModel(['Hi.']), conversationId: 'chat', stored: true, prompt: 'Hi.' });
  const message = expect.stringContaining('must search the stored conversations');
  const eraser = open({ hashKey: 'another key, by mistake' });
  await expect(eraseZed(eraser)).rejects.toMatchObject({ message, cause: { cause: { name: 'OperationError' } } });
  expect(await box.approvals.list()).toHaveLength(101);
  // It need not open what is another tenant's.
  expect((await box.audit.erase({ containing: 'zed', tenant: 'acme' }, { by })).calls).toBe(0);
});

test('a damaged row is left out of a list, and stops an erasure', async () => {
  const { box, store } = small({ inputSchema });
  await box.call(ZED);
  const damaged = { value: '{', expiresAt: Date.now() + 60_000, list: 'pending' };
  await store.transact(['claim:x'], (transaction) => transaction.set('claim:x', damaged));
  expect(await box.approvals.list()).toHaveLength(1);
  const message = expect.stringContaining('The row claim:x is damaged');
  await expect(eraseZed(box)).rejects.toMatchObject({ message, cause: expect.any(SyntaxError) });
});

test('an erasure of text keeps the ids of an approval, unless they hold the text', async () => {
  const { box, store } = small({ inputSchema });
  const caller = { ...ann, tenant: 'acme' };
  const kept = await box.call(ZED, { caller, key: 'k', conversationId: 'chat' });
  const named = await box.call(payTo('a shop'), { caller: { ...ann, tenant: 'zed-ltd' }, key: 'zed-1' });
  const rejected = await box.call(payTo('a baker'), mine);
  await box.approvals.reject(rejected.approvalId, { by: { id: 'zed' } });
  await eraseZed(box);
  expect(
    await Promise.all([kept, named, rejected].map(({ approvalId }) => box.approvals.get(approvalId))),
  ).toMatchObject([
    { caller, key: 'k', conversationId: 'chat', erased: true, status: 'cancelled', decision: { by } },
    { caller: { id: 'ann' }, key: '' },
    { status: 'rejected', decision: { by: { id: '[erased]' } } },
  ]);
  expect(await rowsOf(store)).not.toContain('zed');
  expect(JSON.stringify(await box.audit.list())).not.toContain('zed');
});

test.each([
  ['ok', () => 'Paid.', 'succeeded'],
  ['failed', () => new ToolError('No funds.'), 'failed'],
  ['interrupted', crash, 'may have taken effect, so do not repeat it'],
])('a repeat of an erased write that was %s is told so', async (status, run, how) => {
  const { box } = small({ inputSchema, run }, { rules: [ALLOW] });
  await box.call(ZED, mine);
  await eraseZed(box);
  const text = `This call ran earlier, and ${how}. Its result has been erased.`;
  expect(await box.call(ZED, mine)).toMatchObject({ status, text });
});

test('whoever settles an erased write still sees how it ended late', async () => {
  fakeTimers();
  const end = latch();
  const { box } = small({ inputSchema, timeout: 1000, run: () => end }, { rules: [ALLOW] });
  await Promise.all([box.call(ZED, mine), vi.advanceTimersByTimeAsync(1000)]);
  end.resolve('Paid zed.');
  await vi.advanceTimersByTimeAsync(0);
  await eraseZed(box);
  const late = { status: 'ok', text: expect.stringContaining('erased') };
  expect(await box.interrupted.list()).toMatchObject([{ erased: true, late }]);
});

test('a caller cannot settle their own write that was settled, erased, and then reopened by a late completion', async () => {
  const tickets = [];
  const { box } = small(
    { inputSchema, run: (_, call) => tickets.push(call.ticket) && call.suspend() },
    { rules: [ALLOW] },
  );
  await box.call(ZED, mine);
  travel(8 * DAY);
  const [{ id }] = await box.interrupted.list();
  await box.interrupted.settle(id, { by: sue, applied: false });
  await box.audit.erase({ caller: ann }, { by });
  await box.complete(tickets[0], { result: 'Paid.' });
  expect((await box.interrupted.settle(id, { by: ann, applied: false })).code).toBe('not_allowed');
  expect(await box.interrupted.settle(id, { by: sue, applied: true })).toEqual({ ok: true });
});

test('a write that is erased while it runs frees its place, and its record keeps who made it', async () => {
  const run = async ({ to }) => to === 'zed' && (await eraseZed(box));
  const { box } = small({ inputSchema, run }, { rules: [ALLOW], limits: [{ tools: 'pay', concurrent: 2 }] });
  const caller = { ...ann, tenant: 'acme' };
  await box.call(ZED, { caller, key: 'k' });
  expect(await lastRecord(box)).toMatchObject({ outcome: 'ok', caller: 'ann', tenant: 'acme', key: 'k' });
  const both = await Promise.all(['a', 'b'].map((to) => box.call(payTo(to), { caller })));
  expect(both).toMatchObject([{ status: 'ok' }, { status: 'ok' }]);
});

test('an edited call that starts while it is being erased is erased all the same', async () => {
  const store = memoryStore();
  const { box, open } = small({ inputSchema }, { store });
  await approved(box, mine, { args: { to: 'zed two' } }, ZED);
  await eraseZed(open({ store: racing(store, () => box.call(ZED, mine)) }));
  expect(await rowsOf(store)).not.toContain('zed');
});

test('the records of an erasure of text keep each id that does not hold the text', async () => {
  const { box } = small({ inputSchema });
  const ids = { key: 'k', conversationId: 'chat', turnId: 'turn-1' };
  const { approvalId } = await box.call({ ...ZED, id: 'call-1' }, ids);
  await eraseZed(box);
  expect(await lastRecord(box, { kind: 'call' })).toMatchObject({ ...ids, callId: 'call-1', approvalId });
});

test('a write whose tenant holds the text is erased, though it has no approval', async () => {
  const { box } = small({ inputSchema, run: crash }, { rules: [ALLOW] });
  await box.call(payTo('a shop'), { caller: { ...ann, tenant: 'zed-ltd' } });
  await eraseZed(box);
  expect(await box.interrupted.list()).toMatchObject([{ caller: 'ann', tenant: undefined, erased: true }]);
});

test('an approval that had expired when it was erased gets no record of that afterwards', async () => {
  const { box } = small({ inputSchema });
  await box.call(ZED);
  travel(8 * DAY);
  await eraseZed(box);
  await box.follow('cron', () => {}, { untilIdle: true });
  expect((await lastRecord(box)).kind).toBe('erasure');
});

test('a write that is erased while it runs gets its budget back if it has no effect', async () => {
  const run = () => eraseZed(box).then(() => new ToolError('No funds.'));
  const limits = [{ name: 'daily', tools: 'pay', sum: () => 5, max: 5, every: '1d' }];
  const { box } = small({ inputSchema, run }, { rules: [ALLOW], limits });
  await box.call(ZED);
  expect((await box.budgetUse('daily')).used).toBe(0);
});

test('a repeat of a call that an erasure cancelled is told so', async () => {
  const { box } = small({ inputSchema });
  await box.call(ZED, mine);
  await eraseZed(box);
  expect((await box.call(ZED, mine)).text).toBe('This call was cancelled.');
});

test('a write that needs no settling keeps no hash of its erased caller', async () => {
  const { box, store } = small({}, { rules: [ALLOW] });
  await box.call(pay, mine);
  await box.audit.erase({ caller: 'ann' }, { by });
  expect(await rowsOf(store)).not.toContain('callerHash');
});
