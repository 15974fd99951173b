// What a completion keeps and records when it comes early, late, or after an erasure or a crash.

import { runLoop, toolContent } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test, vi } from 'vitest';
import { ALLOW, ann, approved, crash, lastRecord, mine, pay, racing, small, sue } from '../gate/small-toolbox.ts';
import { collect, DAY, fakeTimers, flaky, latch, travel } from '../support/stores.ts';

const wait = (milliseconds) => vi.advanceTimersByTimeAsync(milliseconds);
const signIn = { name: 'pay', arguments: { password: 'hunter2-hunter2' } };
const NOT_KEPT = (how) => `The work of this call ${how}. What it answered is not kept.`;

/** The handler ends as `end` does, which by default suspends the call for an hour. */
function queued({ end = (call) => call.suspend({ expiresIn: '1h' }), ...spec } = {}, options = {}) {
  fakeTimers();
  const tickets = [];
  const run = (_, call) => tickets.push(call.ticket) && end(call);
  const made = small({ run, ...spec }, { rules: [ALLOW], ...options });
  return { ...made, tickets, complete: (completion) => made.box.complete(tickets[0], completion) };
}

/** Starts a call in a process that then loses its store for good. */
async function crashed({ open, store }, call = pay) {
  const link = flaky(store);
  open({ store: link }).call(call, mine);
  await wait(0);
  link.down = true;
  travel(11_000);
}

test('a completion’s record has the turn, the model’s own arguments, the approver and the time taken', async () => {
  const { box, complete } = queued({}, { rules: [] });
  await approved(box, mine, { args: { amount: 2 } });
  await box.call(pay, { ...mine, turnId: 'turn-1' });
  travel(5000);
  await complete({ result: 'Paid.' });
  const expected = { turnId: 'turn-1', args: { amount: 5 }, editedArgs: { amount: 2 }, approver: 'sue' };
  expect(await lastRecord(box)).toMatchObject({ ...expected, durationMs: 5000 });
});

test.each([
  ['suspended', undefined, 'its result did not arrive in time'],
  ['left by its process', latch, 'its process stopped'],
])('a write that was %s keeps its reason after a late completion, and gets its budget back', async (_, end, why) => {
  const made = queued({ end }, { limits: [{ name: 'daily', tools: 'pay', sum: () => 5, max: 5, every: '1d' }] });
  await crashed(made);
  travel(3_600_000);
  expect((await made.complete({ error: 'Nothing was sent.' })).code).toBe('expired');
  expect((await made.box.call(pay, mine)).text).toContain(why);
  expect((await made.box.budgetUse('daily')).used).toBe(0);
});

test.each([
  ['suspended', undefined, 'did not arrive in time'],
  ['left by its process', latch, 'timed out'],
])('a read that was %s is not answered by a late completion', async (_, end, told) => {
  const made = queued({ effect: 'read', end });
  await crashed(made);
  travel(DAY);
  await made.complete({ result: 'Late.' });
  const [{ text }] = await Promise.all([made.box.call(pay, mine), wait(30_000)]);
  expect(text).toContain(told);
});

test('a write that timed out, or broke off, shows its completion to whoever settles it', async () => {
  for (const end of [latch, () => new Error('Reset.')]) {
    const { box, complete } = queued({ end, timeout: 1000 });
    await Promise.all([box.call(pay), wait(1000)]);
    expect((await complete({ result: 'Paid.' })).code).toBe('expired');
    expect(await box.interrupted.list()).toMatchObject([{ late: { status: 'ok', text: 'Paid.' } }]);
  }
});

test('a completion that came early is shown to whoever settles a write that then broke off', async () => {
  const end = ({ ticket }) => box.complete(ticket, { error: 'No.' }).then(() => new Error('Reset.'));
  const { box } = queued({ end });
  await box.call(pay);
  expect(await box.interrupted.list()).toMatchObject([{ late: { status: 'failed' } }]);
});

test('if the secrets of a call went with its process, what its completion says is not kept', async () => {
  const made = queued({ end: latch, inputSchema: { password: 'string' }, present: () => 'Shaped.' });
  await crashed(made, signIn);
  await made.complete({ result: 'Signed in with hunter2-hunter2.' });
  expect((await lastRecord(made.box)).result).toBe(NOT_KEPT('succeeded'));
});

test('an erased call is listed as such, and its failure still gives its budget back', async () => {
  const limits = [{ name: 'daily', tools: 'pay', sum: () => 5, max: 5, every: '1d' }];
  const { box, complete } = queued({}, { limits });
  await box.call(pay, mine);
  await box.audit.erase({ caller: ann }, { by: sue });
  expect(await box.suspended.list()).toMatchObject([{ tool: 'pay', erased: true }]);
  await complete({ error: 'No account.' });
  expect(await lastRecord(box)).toMatchObject({ reason: NOT_KEPT('failed') });
  expect((await box.budgetUse('daily')).used).toBe(0);
});

test('a call that is erased while it is being completed leaves no result on the record', async () => {
  const { box, open, store, tickets } = queued();
  await box.call(pay, mine);
  const erasing = racing(store, () => box.audit.erase({ caller: ann }, { by: sue }));
  await open({ store: erasing }).complete(tickets[0], { result: 'The export of ann.' });
  expect((await lastRecord(box)).result).toBe(NOT_KEPT('succeeded'));
});

test('masked arguments reach `present` whole, and are not kept once the call is complete', async () => {
  const present = (_, { card }) => `Ends in ${card.slice(-2)}.`;
  const { box, store, complete } = queued({ inputSchema: { card: 'string' }, present }, { mask: [/\d{4}-\d{4}/] });
  const send = () => box.call({ name: 'pay', arguments: { card: '4242-4242' } }, mine);
  await send();
  await complete({ result: 1 });
  expect((await send()).text).toBe('Ends in 42.');
  expect(JSON.stringify(await collect(store.scan()))).not.toContain('encrypted');
});

test('suspended calls are listed oldest first, up to their expiry, whose record names the approver', async () => {
  const { box } = queued({}, { rules: [] });
  const send = (amount) => ({ name: 'pay', arguments: { amount } });
  for (const amount of [3, 1, 2]) await approved(box, {}, {}, send(amount));
  for (const amount of [1, 2, 3]) await box.call(send(amount)).then(() => travel(1000));
  const amounts = async () => (await box.suspended.list()).map(({ args }) => args.amount);
  expect(await amounts()).toEqual([1, 2, 3]);
  travel(3_597_000);
  expect(await amounts()).toEqual([2, 3]);
  await box.follow('cron', () => {}, { untilIdle: true });
  expect(await lastRecord(box)).toMatchObject({ outcome: 'expired', approver: 'sue', args: { amount: 1 } });
});

test('a write that was settled while its process was away can no longer be suspended', async () => {
  const back = latch();
  const { box, open } = queued({ end: (call) => back.then(() => call.suspend()) });
  const first = box.call(pay, mine);
  await wait(0);
  travel(11_000);
  const [{ id }] = await open().interrupted.list();
  await open().interrupted.settle(id, { by: sue, applied: false });
  back.resolve();
  expect(await first).toMatchObject({
    status: 'interrupted',
    error: { message: expect.stringContaining('was settled') },
  });
  expect(await box.suspended.list()).toEqual([]);
});

test('a read that has ended takes no claim by looking at its ticket', async () => {
  const { box } = small({ effect: 'read', run: (_, call) => ({ toJSON: () => 'Done.', call }) });
  const { ticket } = (await box.call(pay)).result.call;
  fakeTimers();
  const [completed] = await Promise.all([box.complete(ticket, { result: 1 }), wait(3100)]);
  expect([completed.code, vi.getTimerCount()]).toEqual(['not_found', 0]);
});

test('a suspended read that the user moves on from is cancelled, and frees its place', async () => {
  const { box: toolbox } = queued({ effect: 'read' }, { limits: [{ tools: 'pay', concurrent: 1 }] });
  const model = scriptedModel([{ calls: [pay] }, 'Done.']);
  const { conversation } = await runLoop({ toolbox, model, prompt: 'Go.' });
  const { outcomes } = await runLoop({ toolbox, model, conversation, prompt: 'Never mind.' });
  expect([outcomes[0].status, (await lastRecord(toolbox, { kind: 'completion' })).outcome]).toEqual([
    'failed',
    'cancelled',
  ]);
  expect((await toolbox.call(pay)).status).toBe('running');
});

test.each([
  ['answers', () => 'Paid.', 'ok'],
  ['throws', () => Promise.reject(new Error('Reset.')), 'interrupted'],
  ['times out', latch, 'interrupted'],
])('a handler that %s after it has called suspend() is not suspended', async (_, after, status) => {
  const { box } = queued({ end: (call) => call.suspend() && after(), timeout: 1000 });
  expect((await Promise.all([box.call(pay), wait(1000)]))[0].status).toBe(status);
});

test('a write that suspends after its timeout stays in doubt, with no late end, and can be settled at once', async () => {
  const back = latch();
  const { box } = queued({ end: (call) => back.then(() => call.suspend()), timeout: 1000 });
  await Promise.all([box.call(pay), wait(1000)]);
  back.resolve();
  await wait(0);
  expect(await box.interrupted.list()).toMatchObject([{ running: false, late: undefined }]);
});

test('a write that the store will not let suspend is interrupted', async () => {
  const { open, store } = queued();
  const transact = (ids, change) => (ids.includes('suspending-tools') ? crash() : store.transact(ids, change));
  const [outcome] = await Promise.all([open({ store: { ...store, transact } }).call(pay), wait(3000)]);
  expect(outcome).toMatchObject({ status: 'interrupted', error: { message: 'Reset.' } });
});

test('the record of a suspended call says until when it waits, and tells its repeats apart', async () => {
  const { box } = queued();
  const { expiresAt } = await box.call(pay, mine);
  await box.call(pay, mine);
  expect(await box.audit.list({ kind: 'call' })).toMatchObject([{ expiresAt, replayed: true }, { expiresAt }]);
  travel(3_600_000);
  expect((await box.call(pay, mine)).status).toBe('interrupted');
});

test.each([
  [5, 'running'],
  [6, 'failed'],
])('a read that would be suspended under the key of a read of 5, with %i, is %s', async (amount, status) => {
  const { box } = queued({ effect: 'read' });
  const send = (value) => box.gate.callInTurn({ name: 'pay', arguments: { amount: value } }, { keyIfSuspended: 'k' });
  await send(5);
  expect((await send(amount)).status).toBe(status);
  expect(await box.suspended.list()).toMatchObject([{ key: 'k', args: { amount: 5 } }]);
});

test('a completion that is refused says why', async () => {
  const { box, open, tickets, complete } = queued();
  await box.call(pay);
  travel(DAY);
  const done = { result: 1 };
  const refusals = [await box.complete('none', done), await open({ tools: [], rules: [] }).complete(tickets[0], done)];
  refusals.push(await complete(done), await complete(done));
  const messages = [/^No call waits/, /^The tool "pay" is not available here/, /on the record as late/, /used already/];
  expect(refusals).toMatchObject(messages.map((message) => ({ ok: false, message: expect.stringMatching(message) })));
});

test('a handler’s context keeps its signal and its ticket when it is spread', async () => {
  const { box } = small({ effect: 'read', run: (_, call) => Object.keys({ ...call }) });
  expect((await box.call(pay)).result).toEqual(expect.arrayContaining(['signal', 'ticket']));
});

test('a completion’s error goes on the record with its own stack alone', async () => {
  const { box, complete } = queued();
  await box.call(pay);
  const error = new Error('Reset.');
  await complete({ error });
  expect((await lastRecord(box)).error).toBe(error.stack);
});

test('a read that is completed while it is being cancelled keeps its result', async () => {
  const { box, open, store, complete } = queued({ effect: 'read' });
  const model = scriptedModel([{ calls: [pay] }, 'Done.']);
  const { conversation } = await runLoop({ toolbox: box, model, prompt: 'Go.' });
  const transact = async (ids, change) => {
    if (ids.some((id) => id.startsWith('claim:'))) await complete({ result: 'Three rows.' });
    return store.transact(ids, change);
  };
  const toolbox = open({ store: { ...store, transact } });
  const { outcomes } = await runLoop({ toolbox, model, conversation, prompt: 'Never mind.' });
  expect(outcomes[0].text).toBe('Three rows.');
});

test('a completion may give content blocks', async () => {
  const { box, complete } = queued();
  await box.call(pay, mine);
  const image = { type: 'image', mimeType: 'image/png', data: 'AAAA' };
  await complete({ result: toolContent([image]) });
  expect((await box.call(pay, mine)).content).toEqual([image]);
});

test('a suspended write whose time is up is listed with an unknown outcome', async () => {
  const { box } = queued();
  await box.call(pay);
  travel(DAY);
  expect((await box.interrupted.list())[0].reason).toContain('did not arrive in time. Its outcome is unknown');
});
