// A running call holds its key and its place for as long as its process says that it is alive.

import { createToolbox, memoryStore, ToolError } from 'toolcrib';
import { describe, expect, test, vi } from 'vitest';
import { fakeTimers, flaky, latch, story, travel } from '../support/stores.ts';
import { ALLOW, ann, crash, lastRecord, mine, pay, said, small, sue } from './small-toolbox.ts';

const ONE_AT_ONCE = { rules: [ALLOW], limits: [{ tools: 'pay', concurrent: 1 }] };
const wait = (milliseconds) => vi.advanceTimersByTimeAsync(milliseconds);

/** A tool whose first run ends when `end` is resolved, in a process that can lose its store, and another process. */
async function running(spec, options, callOptions = mine) {
  fakeTimers();
  const end = latch();
  const run = (_, call) => (tool.runs.length > 1 ? 'done' : Object.assign(end, { signal: call.signal }));
  const { box, open, store, tool } = small({ timeout: '1h', run, ...spec }, options);
  const link = flaky(store);
  const owner = open({ store: link });
  const first = owner.call(pay, callOptions);
  await wait(0);
  const another = async () => (await box.call({ name: 'pay', arguments: { amount: 6 } }, { caller: ann })).status;
  return { box, owner, store, tool, link, end, first, another };
}

describe.each([
  ['write', mine],
  ['read', { caller: ann }],
])('a %s', (effect, options) => {
  test('keeps its place for as long as it runs, and frees it when it ends', async () => {
    const { end, first, another } = await running({ effect }, ONE_AT_ONCE, options);
    for (let i = 0; i < 10; i++) expect(await wait(4000).then(another)).toBe('rate_limited');
    end.resolve('Paid.');
    expect([(await first).status, await another()]).toEqual(['ok', 'ok']);
    expect(vi.getTimerCount()).toBe(0);
  });

  test('takes one place, however often its lease is renewed', async () => {
    const limits = [{ tools: 'pay', concurrent: 2 }];
    const { another } = await running({ effect }, { rules: [ALLOW], limits }, options);
    for (let i = 0; i < 5; i++) expect(await wait(4000).then(another)).toBe('ok');
  });

  test('loses its place ten seconds after its process last reached the store', async () => {
    const { link, another } = await running({ effect }, ONE_AT_ONCE, options);
    link.down = true;
    expect([await wait(9700).then(another), await wait(300).then(another)]).toEqual(['rate_limited', 'ok']);
  });

  test('that has timed out frees its place when it ends', async () => {
    const { end, another } = await running({ effect, timeout: '20s' }, ONE_AT_ONCE, options);
    expect(await wait(24_000).then(another)).toBe('rate_limited');
    end.resolve('Late.');
    expect(await wait(0).then(another)).toBe('ok');
  });

  test('that has timed out loses its place with its lease, if it never ends', async () => {
    const { another } = await running({ effect, timeout: '20s' }, ONE_AT_ONCE, options);
    expect(await wait(31_000).then(another)).toBe('ok');
  });
});

test("a dead process's place lapses beside those of living ones, which stay", async () => {
  fakeTimers();
  const limits = [{ tools: 'pay', concurrent: 2 }];
  const { box, open, store, tool } = small({ effect: 'read', timeout: '1h', run: latch }, { limits });
  const links = [flaky(store), flaky(store)];
  for (const link of links) {
    open({ store: link }).call(pay);
    await wait(0);
    link.down = true;
    await wait(5500);
  }
  box.call(pay);
  await wait(0);
  expect([tool.runs.length, (await box.call(pay)).status]).toEqual([3, 'rate_limited']);
});

test('a read that has timed out leaves no timer, and no record of its late end', async () => {
  const { box, end } = await running({ effect: 'read', timeout: '2s' }, ONE_AT_ONCE);
  await wait(2000);
  expect([vi.getTimerCount(), end.signal.reason.message]).toEqual([0, 'The tool took over 2000 ms.']);
  end.resolve('Late.');
  await wait(0);
  expect(await story(box)).toEqual(['call failed']);
});

test('a cancelled read keeps its place until its handler ends', async () => {
  const controller = new AbortController();
  const { end, first, another } = await running({ effect: 'read' }, ONE_AT_ONCE, {
    caller: ann,
    signal: controller.signal,
  });
  controller.abort('Left.');
  expect([said(await first), end.signal.reason]).toEqual(['failed: This call was cancelled while it ran.', 'Left.']);
  expect(await another()).toBe('rate_limited');
  end.resolve('Late.');
  expect(await wait(0).then(another)).toBe('ok');
});

test('a handler that ends in time never has its signal aborted', async () => {
  const { end, first } = await running({}, { rules: [ALLOW] }, { signal: new AbortController().signal });
  await wait(1234);
  end.resolve('Paid.');
  await first;
  expect(end.signal.aborted).toBe(false);
});

test.each([
  ['write', 'interrupted'],
  ['read', 'failed'],
])('the repeat of a running %s, if it is aborted while it waits, is %s', async (effect, status) => {
  const { box, owner, tool } = await running({ effect }, { rules: [ALLOW] });
  const controller = new AbortController();
  const repeats = [box, owner].map((each) => each.call(pay, { ...mine, signal: controller.signal }));
  await wait(1000);
  controller.abort();
  const outcomes = await Promise.all(repeats);
  expect(outcomes.map((outcome) => outcome.status)).toEqual([status, status]);
  expect([outcomes[0].text.includes('An earlier call'), tool.runs.length]).toEqual([false, 1]);
});

test('a repeat in the same process is answered at once, and one in another looks at the store less and less', async () => {
  const { box, owner, end, store } = await running({}, { rules: [ALLOW] });
  const looks = vi.spyOn(store, 'get');
  const [near, far] = [owner, box].map((each) => each.call(pay, mine));
  await wait(3000);
  expect(looks.mock.calls.length).toBeLessThan(40);
  end.resolve('Paid.');
  expect(said(await near)).toBe('ok: Paid.');
  await wait(250);
  expect(said(await far)).toBe('ok: Paid.');
});

describe('if the store goes down', () => {
  const WITHHELD = 'The tool ran, but its outcome could not be recorded. Reference: X.';

  test('a write that is then aborted is still in doubt', async () => {
    const controller = new AbortController();
    const { link, first } = await running({}, { rules: [ALLOW] }, { signal: controller.signal });
    link.down = true;
    controller.abort();
    expect(said(await first)).toContain(`interrupted: ${WITHHELD} Its outcome is unknown`);
  });

  test.each([
    ['write', () => 'Paid.', 'interrupted'],
    ['write', () => Promise.reject(new ToolError('No funds.')), 'interrupted'],
    ['read', () => 'Paid.', 'failed'],
  ])('the stored outcome of a %s is not handed out without a record (%#)', async (effect, run, status) => {
    const { box, open, store } = small({ effect, run }, { rules: [ALLOW] });
    await box.call(pay, mine);
    const outcome = await open({ store: { ...store, transact: crash } }).call(pay, mine);
    expect(said(outcome)).toContain(`${status}: ${WITHHELD}`);
    expect([outcome.result, outcome.error.message]).toEqual([undefined, 'Reset.']);
  });

  test('a refusal stands, and the developer gets the first error', async () => {
    const store = { ...memoryStore(), transact: crash };
    const errorUnder = async (when) => {
      const { status, error } = await small({}, { store, rules: [{ tools: '*', action: 'deny', when }] }).box.call(pay);
      return `${status}: ${error.message}`;
    };
    expect(await errorUnder(() => true)).toBe('denied: Reset.');
    expect(await errorUnder(() => Promise.reject(new Error('No role.')))).toBe('denied: No role.');
  });
});

describe('closing', () => {
  test('waits for a write under way, and then closes the store', async () => {
    const { owner, link, end, first } = await running({}, { rules: [ALLOW] });
    link.close = vi.fn();
    const closing = owner.close({ wait: '1m' });
    await wait(59_000);
    expect(link.close).not.toHaveBeenCalled();
    end.resolve('Paid.');
    await closing;
    expect([said(await first), link.close.mock.calls.length]).toEqual(['ok: Paid.', 1]);
  });

  test('a toolbox that was never used is no error', async () => {
    await expect(createToolbox({ tools: [] }).close()).resolves.toBeUndefined();
  });
});

test.each([[['1m', '1h']], [['1h', '1m']]])('of the full limits %j, the longest wait is told', async (windows) => {
  travel(0);
  const { box } = small({ effect: 'read' }, { limits: windows.map((every) => ({ tools: 'pay', max: 1, every })) });
  await box.call(pay);
  expect(await box.call(pay)).toMatchObject({ limit: 'pay: 1 every 1h', retryAfterMs: 3_600_000 });
  expect((await lastRecord(box)).rule).toBe('pay: 1 every 1h');
});

test('one limit counts its starts and its places apart, by a holder that may be a number', async () => {
  const limits = [{ tools: 'pay', max: 2, every: '1m', concurrent: 1, per: ({ team }) => team }];
  const { box } = small({ effect: 'read' }, { limits });
  const statuses = [];
  for (const team of [1, 1, 1, 2]) statuses.push((await box.call(pay, { caller: { ...ann, team } })).status);
  expect(statuses).toEqual(['ok', 'ok', 'rate_limited', 'ok']);
});

test('a handler that ends while its lease is being renewed frees its place', async () => {
  const { link, store, end, first, another } = await running({}, ONE_AT_ONCE);
  const answered = latch();
  link.transact = (...args) => Promise.resolve(store.transact(...args)).finally(() => answered);
  await wait(4000);
  end.resolve('Paid.');
  await wait(0);
  answered.resolve();
  expect([(await first).status, await another()]).toEqual(['ok', 'ok']);
});

test('the late end of a read does not undo the run that has replaced it', async () => {
  const { box, tool, end } = await running({ effect: 'read', timeout: '2s' });
  await wait(2000);
  await box.call(pay, mine);
  end.resolve('Late.');
  await wait(0);
  expect([said(await box.call(pay, mine)), tool.runs.length]).toEqual(['ok: done', 2]);
});

test('a write whose end contradicts the finding that it took effect stays among the writes', async () => {
  const once = { tools: 'pay', action: 'deny', uses: ['writes'], when: ({ writes }) => writes.length > 0 };
  const chat = { caller: ann, conversationId: 'chat' };
  const { box, link, end, first } = await running({}, { rules: [ALLOW, once] }, chat);
  link.down = true;
  await wait(10_000);
  await box.interrupted.settle((await box.interrupted.list())[0].id, { by: sue, applied: true });
  link.down = false;
  end.resolve(new ToolError('No funds.'));
  await first;
  expect((await box.call(pay, chat)).status).toBe('denied');
});

test('no timer keeps the process alive for a write that nobody waits for', async () => {
  const spies = ['setTimeout', 'setInterval'].map((name) => vi.spyOn(globalThis, name));
  const [controller, end] = [new AbortController(), latch()];
  const { box } = small({ run: () => controller.abort() ?? end }, { rules: [ALLOW] });
  await box.call(pay, { signal: controller.signal });
  const held = spies.flatMap(({ mock }) => mock.results.map(({ value }) => value.hasRef()));
  for (const spy of spies) spy.mockRestore();
  end.resolve('Paid.');
  expect(held).toEqual([false, false]);
});

test('an async rule leaves no timer behind', async () => {
  fakeTimers();
  await small({}, { rules: [{ ...ALLOW, when: async () => true }] }).box.call(pay);
  expect(vi.getTimerCount()).toBe(0);
});

test('a read keeps its place while the claim for its ticket is slow to be stored', async () => {
  fakeTimers();
  const [end, slowReads] = [latch(), latch()];
  const run = (_, call) => (tool.runs.length > 1 ? 'done' : call.ticket && end);
  const { box, open, store, tool } = small({ effect: 'read', timeout: '1h', run }, ONE_AT_ONCE);
  const get = (id) => (tool.runs.length > 0 ? slowReads.then(() => store.get(id)) : store.get(id));
  const first = open({ store: { ...store, get } }).call(pay, { caller: ann });
  await wait(15_000);
  expect((await box.call(pay, { caller: ann })).status).toBe('rate_limited');
  slowReads.resolve();
  end.resolve('Found.');
  expect([(await first).status, (await box.call(pay, { caller: ann })).status]).toEqual(['ok', 'ok']);
});

test('a read that has timed out gets its budget back once it ends', async () => {
  const limits = [{ name: 'daily', tools: 'pay', sum: () => 5, max: 5, every: '1d' }];
  const { box, end } = await running({ effect: 'read', timeout: 1000 }, { limits });
  await wait(1000);
  const before = await box.budgetUse('daily');
  end.resolve();
  await wait(0);
  expect([before.used, (await box.budgetUse('daily')).used]).toEqual([5, 0]);
});

test('the record has the milliseconds that the handler took', async () => {
  fakeTimers();
  await wait(1000);
  const { box } = small({ effect: 'read', run: () => new Promise((resolve) => setTimeout(resolve, 1234)) });
  await Promise.all([box.call(pay), wait(1234)]);
  expect((await lastRecord(box)).durationMs).toBe(1234);
});

test.each([
  ['suspends it', ({ suspend }) => suspend(), 'running'],
  ['says that it was not run', () => new ToolError('Log in first.', { notRun: true }), 'ok'],
])('a repeat that waits in another process goes on when the handler %s', async (_, endWith, status) => {
  fakeTimers();
  const end = latch();
  const run = (_, call) => (tool.runs.length > 1 ? 'Paid.' : end.then(() => endWith(call)));
  const { box, open, tool } = small({ run }, { rules: [ALLOW] });
  box.call(pay, mine);
  await wait(0);
  const repeat = open().call(pay, mine);
  await wait(100);
  end.resolve();
  await wait(250);
  expect(await Promise.race([repeat, 'Still waiting.'])).toMatchObject({ status });
});

test('a read does not start while a store that answers late is down', async () => {
  const { store, open, tool } = small({ effect: 'read' });
  const { status } = await open({ store: { ...store, transact: crash } }).call(pay);
  expect([status, tool.runs]).toEqual(['not_run', []]);
});

test('a timeout that is longer than any timer does not fire at once', async () => {
  const run = () => new Promise((resolve) => setTimeout(resolve, 10));
  expect((await small({ effect: 'read', timeout: '30d', run }).box.call(pay)).status).toBe('ok');
});

test('the late end of a read does not end the run that is replacing it', async () => {
  fakeTimers();
  const ends = [latch(), latch()];
  const { box, open, tool } = small({ effect: 'read', run: () => ends[tool.runs.length - 1] });
  for (const toolbox of [box, open()]) {
    travel(11_000);
    toolbox.call(pay, mine);
    await wait(0);
  }
  for (const [i, end] of ends.entries()) await (end.resolve(`Run ${i}.`) ?? wait(0));
  expect((await box.call(pay, mine)).text).toBe('Run 1.');
});
