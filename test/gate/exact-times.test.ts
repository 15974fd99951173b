// What holds in the last millisecond of a lease or a lifetime, and in the first one after it.

import { memoryStore, runLoop } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { beforeEach, expect, test, vi } from 'vitest';
import { DAY, fakeTimers, flaky, latch, travel } from '../support/stores.ts';
import { ALLOW, ann, mine, pay, small } from './small-toolbox.ts';

const LEASE = 10_000;
const wait = (milliseconds) => vi.advanceTimersByTimeAsync(milliseconds);

beforeEach(() => {
  fakeTimers();
  vi.setSystemTime('2030-01-01T00:00:00Z');
});

/** What `look` gives one millisecond before this time has passed, and when it has. */
async function around(milliseconds, look) {
  travel(milliseconds - 1);
  const before = await look();
  travel(1);
  return [before, await look()];
}

/** A toolbox whose first run never ends. `started` is resolved when that begins. */
function stuck(spec, options) {
  const started = latch();
  const run = () => (made.tool.runs.length > 1 ? 'done' : (started.resolve() ?? latch()));
  const made = small({ timeout: '1h', run, ...spec }, { rules: [ALLOW], ...options });
  return { ...made, started };
}

test('a silent follower is active for ten seconds, and can be replaced as they end', async () => {
  const { box, open } = small({ effect: 'read' });
  const [handling, handler] = [latch(), vi.fn()];
  await box.call(pay);
  open().follow('log', () => handling.resolve() ?? latch());
  await handling;
  expect(await around(LEASE, async () => (await box.followers.list())[0].active)).toEqual([true, false]);
  await box.follow('log', handler, { untilIdle: true });
  expect(handler).toHaveBeenCalledOnce();
});

test('the write of a silent process is listed as no longer running as its lease ends', async () => {
  const { box, started } = stuck();
  box.call(pay, mine);
  await started;
  expect(await around(LEASE, () => box.interrupted.list())).toMatchObject([[], [{ running: false }]]);
});

test('a write that has timed out is still renewed when exactly ten minutes have passed', async () => {
  // With this timeout, a renewal falls on that very millisecond.
  const renewal = Math.floor(LEASE / 3);
  const timeout = 183 * renewal - 600_000;
  const { box, started } = stuck({ timeout });
  box.call(pay, mine);
  await started;
  await wait(timeout + 600_000 + 2 * renewal);
  const isRunning = async () => (await box.interrupted.list())[0].running;
  expect(await around(LEASE - renewal, isRunning)).toEqual([true, false]);
});

test('the place of a silent process is free as its lease ends, while a later one is still held', async () => {
  const run = ({ amount }) => (amount === 5 ? latch() : 'done');
  const { box } = small({ effect: 'read', timeout: '1h', run }, { limits: [{ tools: 'pay', concurrent: 2 }] });
  for (let i = 0; i < 2; i++) {
    box.call(pay);
    await wait(0);
    travel(1000);
  }
  const another = async () => (await box.call({ ...pay, arguments: { amount: 6 } })).status;
  expect(await around(LEASE - 2000, another)).toEqual(['rate_limited', 'ok']);
});

test.each([
  [30 * DAY - 1, 'ok'],
  [30 * DAY, 'interrupted'],
])('a write that a stored conversation had yet to start is, after %i ms, %s', async (delay, status) => {
  const { box, open, store } = small({}, { rules: [ALLOW], hashKey: 'a key that is kept elsewhere' });
  const chat = { caller: ann, conversationId: 'chat', stored: true };
  const link = flaky(store);
  const crashing = runLoop({
    ...chat,
    toolbox: open({ store: link, conversationTtl: '90d' }),
    model: scriptedModel([{ calls: [pay] }]),
    prompt: 'Pay.',
    onCheckpoint: () => Object.assign(link, { down: true }),
  });
  await expect(crashing).rejects.toThrow();
  travel(delay);
  const { outcomes } = await runLoop({ ...chat, toolbox: box, model: scriptedModel(['Done.']) });
  expect(outcomes).toMatchObject([{ status }]);
});

test('a write leaves its caller’s day after exactly 24 hours, while a later one stays', async () => {
  const when = vi.fn(({ args }) => args.amount === 0);
  const { box } = small({}, { rules: [ALLOW, { tools: 'pay', action: 'deny', uses: ['writes'], when }] });
  const send = (amount) =>
    box.call({ ...pay, arguments: { amount } }, { caller: ann, conversationId: 'mcp:2030-01-01' });
  await send(1);
  travel(1000);
  await send(2);
  const amounts = () => send(0).then(() => when.mock.lastCall[0].writes.map(({ args }) => args.amount));
  expect(await around(DAY - 1000, amounts)).toEqual([[1, 2], [2]]);
});

test('a completion waits three seconds, and no longer, for the claim of its ticket to reach the store', async () => {
  const { box, open } = small({ effect: 'read', run: (_, call) => call.ticket });
  const { result: ticket } = await open({ store: memoryStore() }).call(pay);
  const answerAtOnce = () => Promise.race([box.complete(ticket, { result: 'Found.' }), wait(0).then(() => 'waits')]);
  expect(await around(3000, answerAtOnce)).toMatchObject(['waits', { code: 'not_found' }]);
});

test('another process learns of a tool’s first suspension after one second', async () => {
  const { box, open, store } = small({ effect: 'read', run: (_, call) => call.suspend() });
  const { gate } = open({ store: { ...store } });
  await gate.hasSuspended('pay');
  await box.call(pay);
  expect(await around(1000, () => gate.hasSuspended('pay'))).toEqual([false, true]);
});

test('a duration may have decimals', async () => {
  const { box } = small({}, { approvalTtl: '1.25h' });
  expect((await box.call(pay, mine)).expiresAt).toBe('2030-01-01T01:15:00.000Z');
});
