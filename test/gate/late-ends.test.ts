// Ends and cancellations that come late, come twice, or find that the store has changed meanwhile.

import { generateText } from 'ai';
import { memoryStore, ToolError } from 'toolcrib';
import { gatedTools } from 'toolcrib/ai-sdk';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { fakeModel } from '../frameworks/fake-model.ts';
import { collect, DAY, fakeTimers, flaky, latch, story, travel } from '../support/stores.ts';
import { ALLOW, ann, mine, pay, racing, small } from './small-toolbox.ts';

const wait = (milliseconds) => vi.advanceTimersByTimeAsync(milliseconds);
const chat = { caller: ann, conversationId: 'chat' };
const DAILY = { rules: [ALLOW], limits: [{ name: 'daily', tools: 'pay', sum: () => 5, max: 50, every: '1d' }] };
const notRun = () => new ToolError('Log in first.', { notRun: true });

test('a write that did not run is recorded once, though the store’s answer was lost', async () => {
  const store = flaky(memoryStore());
  const run = () => {
    store.loseAnswers = 1;
    throw notRun();
  };
  const { box } = small({ run }, { rules: [ALLOW], store });
  expect((await box.call(pay, mine)).status).toBe('not_run');
  expect(await story(box, { kind: 'call' })).toEqual(['call not_run']);
});

test('a read with no key that did not run is recorded', async () => {
  const { box } = small({ effect: 'read', run: () => Promise.reject(notRun()) });
  await box.call(pay);
  expect(await story(box)).toEqual(['call not_run']);
});

test('a write that succeeds after its timeout is not history, since the model was not told of that', async () => {
  fakeTimers();
  const [started, end, when] = [latch(), latch(), vi.fn(() => false)];
  const rules = [ALLOW, { tools: 'pay', action: 'deny', uses: ['history', 'writes'], when }];
  const { box } = small({ timeout: 1000, run: () => started.resolve() ?? end }, { rules });
  await Promise.all([box.call(pay, chat), started.then(() => wait(1000))]);
  end.resolve('Paid.');
  await wait(0);
  expect(await story(box, { kind: 'late' })).toEqual(['late ok']);
  await box.call({ ...pay, arguments: { amount: 6 } }, chat);
  expect(when.mock.lastCall[0]).toMatchObject({ history: [], writes: [{ args: { amount: 5 } }] });
});

test.each([
  ['in time', 0, 0],
  ['late', 3_600_000, 5],
])('a read’s failure that comes %s, after %i ms, leaves %i of its budget used', async (_, delay, used) => {
  const tickets = [];
  const run = (_, call) => tickets.push(call.ticket) && call.suspend({ expiresIn: '1h' });
  const { box } = small({ effect: 'read', run }, DAILY);
  await box.call(pay, mine);
  travel(delay);
  await box.complete(tickets[0], { error: 'Nothing was found.' });
  expect((await box.budgetUse('daily')).used).toBe(used);
});

test.each([
  ['been lost', () => undefined, 0],
  ['been put back as it was before the call', (row) => row, 5],
])('a failed write gives nothing back to a budget whose row has %s', async (_, replace, used) => {
  const { box, open, store } = small({}, DAILY);
  await box.call(pay);
  const [id] = (await collect(store.scan())).find(([each]) => each.startsWith('taken:'));
  const row = await store.get(id);
  const run = async () => {
    await store.transact([id], (transaction) => transaction.set(id, replace(row)));
    throw new ToolError('The card was declined.');
  };
  travel(3_600_000);
  const { text } = await open({ tools: [small({ run }).tool] }).call(pay);
  expect([text, (await box.budgetUse('daily')).used]).toEqual(['The card was declined.', used]);
});

test('a follower does not report a failure of its store once it has been stopped', async () => {
  const [store, controller, onError] = [memoryStore(), new AbortController(), vi.fn()];
  const get = () => controller.abort() ?? Promise.reject(new Error('The store is closed.'));
  const { box } = small({}, { store: { ...store, get } });
  await box.follow('log', () => {}, { signal: controller.signal, onError });
  expect(onError).not.toHaveBeenCalled();
});

test('a write runs where a timer is only a number, as in a browser', async () => {
  const setInterval = vi.spyOn(globalThis, 'setInterval').mockReturnValue(1);
  onTestFinished(() => setInterval.mockRestore());
  expect((await small({}, { rules: [ALLOW] }).box.call(pay)).status).toBe('ok');
  expect(setInterval).toHaveBeenCalled();
});

describe('a paused conversation', () => {
  const pause = (box, outcome) => box.gate.pausedCalls.add(chat, { ...pay, id: outcome.key }, 'turn', outcome);
  const ask = async (box, key) => pause(box, await box.call(pay, { ...chat, key }));
  const cancel = (box) => box.gate.pausedCalls.cancel(chat, 'The user wrote again.');

  test('keeps its open approval when an adapter repeats the request', async () => {
    const { box } = small();
    const request = async () => {
      const { model } = fakeModel('openai-chat', [[['call_1', 'pay', { amount: 5 }]]]);
      await generateText({ ...gatedTools(box, 'openai-chat', chat).settingsFor(model), prompt: 'Pay.' });
      return (await box.approvals.list()).map(({ approvalId }) => approvalId);
    };
    const first = await request();
    expect([first.length, await request()]).toEqual([1, first]);
  });

  test('is cancelled though the key of one of its calls has been forgotten', async () => {
    const { box } = small();
    await ask(box, 'old');
    travel(40 * DAY);
    await cancel(box);
    expect(await box.gate.pausedCalls.find(chat, { ...pay, id: 'old' })).toMatchObject({ isAbandoned: true });
  });

  test('leaves a call that pauses during one cancellation for the next', async () => {
    const { box, open, store } = small();
    await ask(box, 'first');
    await cancel(open({ store: racing(store, () => ask(box, 'second')) }));
    expect(await box.approvals.list()).toMatchObject([{ key: 'second' }]);
    await cancel(box);
    expect(await box.approvals.list()).toEqual([]);
  });

  test('does not cancel a read that was started anew during the cancellation', async () => {
    const tickets = [];
    const run = (_, call) => tickets.push(call.ticket) && call.suspend();
    const { box, open, store } = small({ effect: 'read', run });
    const read = () => box.gate.callInTurn(pay, { ...chat, keyIfSuspended: 'k' });
    await pause(box, await read());
    await cancel(open({ store: racing(store, read) }));
    expect(await box.complete(tickets[1], { result: 'Found.' })).toEqual({ ok: true });
  });

  test('does not bring back a key that is forgotten while its whole result is being kept', async () => {
    const run = ({ password }) => `Signed in with ${password}.`;
    const { box, open, store } = small({ inputSchema: { password: 'string' }, run }, { rules: [ALLOW] });
    const outcome = await box.call({ name: 'pay', arguments: { password: 'hunter2-hunter2' } }, mine);
    await open({ store: racing(store, () => travel(40 * DAY)) }).gate.wholeOutcomes.keep(outcome, ann);
    expect(await box.gate.knows('k', ann)).toBe(false);
  });
});

test('a read that goes on after its timeout leaves no second record and no claim, though it asks for its ticket', async () => {
  fakeTimers();
  const [store, started, goOn] = [memoryStore(), latch(), latch()];
  const run = (_, call) => started.resolve() ?? goOn.then(() => `Ticket ${call.ticket}.`);
  const { box } = small({ effect: 'read', timeout: 1000, run }, { store });
  await Promise.all([box.call(pay), started.then(() => wait(1000))]);
  goOn.resolve();
  await wait(0);
  expect([await story(box), await collect(store.scan())]).toEqual([['call failed'], []]);
});

test('a write that ends after its ticket was completed is recorded once, though the store’s answer was lost', async () => {
  fakeTimers();
  const [store, ticket, end] = [flaky(memoryStore()), latch(), latch()];
  const run = (_, call) => ticket.resolve(call.ticket) ?? end;
  const { box } = small({ timeout: 1000, run }, { rules: [ALLOW], store });
  await Promise.all([box.call(pay, mine), ticket.then(() => wait(1000))]);
  await box.complete(await ticket, { result: 'Paid.' });
  const before = await story(box);
  store.loseAnswers = 1;
  end.resolve('Paid.');
  await wait(10_000);
  expect(await story(box)).toEqual([...before, 'late ok']);
});
