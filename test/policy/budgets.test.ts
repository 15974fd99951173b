import fc from 'fast-check';
import { createToolbox, memoryStore, ToolError } from 'toolcrib';
import { expect, test, vi } from 'vitest';
import { DAY, fakeTimers, flaky, latch, onEveryStore, spyTool, travel } from '../support/stores.ts';
import { ALLOW, ann, chat, refund, shopTools, statusesOf } from './shop.ts';

const sue = { id: 'sue' };
const DAILY = { name: 'daily', tools: 'refund', sum: ({ args }) => args.amount, max: 100, every: '1d' };
const shop = (limit = {}, { rules = [ALLOW], run = {} } = {}) => ({
  tools: shopTools(run),
  rules,
  limits: [{ ...DAILY, ...limit }],
});
const inMemory = (options) => createToolbox({ store: memoryStore(), ...options });
const used = async (box, whose?) => (await box.budgetUse('daily', whose)).used;

async function inTurn(box, calls, options?) {
  const outcomes = [];
  for (const call of calls) outcomes.push(await box.call(call, options));
  return statusesOf(outcomes);
}

onEveryStore((setUp) => {
  test('calls that race never pass a budget, and reach it exactly', async () => {
    const { toolbox } = await setUp();
    const options = shop({ max: 1.2 });
    const boxes = [1, 2, 3, 4].map(() => toolbox(options));
    await Promise.all(Array.from({ length: 24 }, (_, i) => boxes[i % 4].call(refund(0.1, `O${i}`))));
    expect(options.tools[1].runs).toHaveLength(12);
    expect(await boxes[0].budgetUse('daily')).toEqual({ max: 1.2, used: 1.2, inUse: 1 });
  });

  test('an amount comes back after a ToolError or a settlement as not applied, and not otherwise', async () => {
    const { toolbox } = await setUp();
    const [box, other] = [toolbox(shop()), toolbox(shop())];
    await inTurn(box, [refund(60, 'gone'), refund(30, 'lost'), refund(20, 'lost'), refund(1)]);
    expect(await used(box)).toBe(51);
    for (const { id, args } of await other.interrupted.list()) {
      await other.interrupted.settle(id, { by: sue, applied: args.amount === 20 });
    }
    expect(await used(box)).toBe(21);
  });

  test('a replay takes nothing, and an edit takes the edited amount', async () => {
    const box = (await setUp()).toolbox(shop({}, { rules: [] }));
    const { approvalId } = await box.call(refund(90), { key: 'k' });
    await box.approvals.approve(approvalId, { by: sue, args: refund(40).arguments });
    expect(await inTurn(box, [refund(90), refund(90)], { key: 'k' })).toEqual(['ok', 'ok']);
    expect(await used(box)).toBe(40);
  });

  test('with else: ask, a full budget asks, and what is approved runs and counts', async () => {
    const box = (await setUp()).toolbox(shop({ else: 'ask', approver: ({ by }) => by.id === 'sue' }));
    await box.call(refund(80));
    const { approvalId, rule } = await box.call(refund(30));
    expect(rule).toBe('daily');
    expect((await box.approvals.approve(approvalId, { by: { id: 'rob' } })).code).toBe('not_allowed');
    await box.approvals.approve(approvalId, { by: sue });
    expect(await inTurn(box, [refund(30), refund(1)])).toEqual(['ok', 'pending']);
    expect(await used(box)).toBe(110);
  });
});

test('no window ever holds more than the budget, and a call that fits an idle one runs', async () => {
  const steps = fc.array(fc.tuple(fc.nat(40_000), fc.integer({ min: 0, max: 60 })), { maxLength: 60, size: 'max' });
  const property = fc.asyncProperty(steps, async (calls) => {
    const box = inMemory(shop({ max: 1, every: '1m' }));
    const ran = [];
    const centsSince = (time) => ran.reduce((sum, [at, cents]) => sum + (at > time ? cents : 0), 0);
    for (const [pause, cents] of calls) {
      travel(pause);
      // An amount is kept up to a hundredth of the window longer.
      const fits = centsSince(Date.now() - 60_600) + cents <= 100;
      const { status } = await box.call(refund(cents / 100));
      if (status === 'ok') ran.push([Date.now(), cents]);
      else expect(fits).toBe(false);
      expect(centsSince(Date.now() - 60_000)).toBeLessThanOrEqual(100);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('sums are exact, also of amounts that were calculated', async () => {
  expect(await inTurn(inMemory(shop({ max: 0.3 })), [refund(0.1), refund(0.2), refund(1e-30)])).toEqual([
    'ok',
    'ok',
    'rate_limited',
  ]);
  expect(await inTurn(inMemory(shop({ max: 0.3, sum: ({ args }) => args.amount * 3 })), [refund(0.1)])).toEqual(['ok']);
});

test('the model is told how long to wait, or that the amount will never fit', async () => {
  const box = inMemory(shop());
  travel(0);
  await box.call(refund(30));
  travel(DAY / 2);
  await box.call(refund(60));
  expect(await box.call(refund(40))).toMatchObject({ limit: 'daily', retryAfterMs: DAY / 2 });
  expect(await box.call(refund(41))).toMatchObject({ retryAfterMs: DAY });
  expect((await box.call(refund(101))).text).toContain('more than the limit "daily" ever allows');
});

test.each([-1, Number.NaN, Number.POSITIVE_INFINITY, '5', undefined, null])(
  'the amount %s is denied',
  async (amount) => {
    const options = shop({ sum: async () => amount, else: 'ask' });
    expect(await inMemory(options).call(refund())).toMatchObject({ status: 'denied', rule: 'daily' });
    expect(options.tools[1].runs).toEqual([]);
  },
);

test.each(['sum', 'per'])('a `%s` that throws denies, and the model is not told the error', async (field) => {
  const outcome = await inMemory(shop({ [field]: () => Promise.reject(new Error('db-7 is down')) })).call(refund());
  expect([outcome.status, outcome.error.message]).toEqual(['denied', 'db-7 is down']);
  expect(outcome.text).not.toContain('db-7');
});

test('per an argument, all callers share each allowance', async () => {
  const box = inMemory(shop({ per: (_, { args }) => args.order }));
  await box.call(refund(70, 'A'), { caller: ann });
  expect(await inTurn(box, [refund(70, 'A'), refund(80, 'B')], { caller: sue })).toEqual(['rate_limited', 'ok']);
  expect([await used(box, { per: 'A' }), await used(box)]).toEqual([70, 80]);
});

test.each([{}, { sum: undefined, max: 1 }])(
  'per an argument, each tenant has its own allowances: %j',
  async (limit) => {
    const box = inMemory(shop({ ...limit, per: (_, { args }) => args.order }));
    const callers = [{ id: 'ann', tenant: 'x' }, { id: 'ann', tenant: 'y' }, ann, { id: 'sue', tenant: 'x' }];
    const outcomes = [];
    for (const caller of callers) outcomes.push(await box.call(refund(70, '1'), { caller }));
    expect(statusesOf(outcomes)).toEqual(['ok', 'ok', 'ok', 'rate_limited']);
  },
);

test('a `per` function of the caller alone groups callers of any tenant', async () => {
  const box = inMemory(shop({ per: (caller) => caller.plan }));
  await box.call(refund(70), { caller: { id: 'ann', tenant: 'x', plan: 'free' } });
  const caller = { id: 'sue', tenant: 'y', plan: 'free' };
  expect(await inTurn(box, [refund(70)], { caller })).toEqual(['rate_limited']);
  expect(await used(box, { per: 'free', caller })).toBe(70);
});

test('a budget with no name keeps its use when its `max` or `concurrent` changes', async () => {
  const store = memoryStore();
  const open = (limit) => createToolbox({ store, ...shop({ name: undefined, ...limit }) });
  await open({}).call(refund(100));
  expect(await open({ max: 90, concurrent: 2 }).call(refund(90))).toMatchObject({ limit: 'refund: total every 1d' });
  expect(await inTurn(open({ max: 150 }), [refund(51), refund(50)])).toEqual(['rate_limited', 'ok']);
});

test('two budgets that only their order would tell apart are refused', () => {
  const unnamed = { ...DAILY, name: undefined };
  const open = (other) => inMemory({ ...shop(), limits: [unnamed, { ...unnamed, ...other }] });
  expect(() => open({ max: 5 })).toThrow('Give each a `name` of its own');
  expect(open({ per: 'all' }).limits[1].name).toBe('refund: total every 1d for all');
});

test('an amount of over 15 digits counts as it was written', async () => {
  expect(await inTurn(inMemory(shop({ max: 1e15 })), [refund(1e15 + 4.5)])).toEqual(['rate_limited']);
  const box = inMemory(shop({ max: 12345678901234.57 }));
  expect(await inTurn(box, [refund(12345678901234.54), refund(0.04), refund(0.03)])).toEqual([
    'ok',
    'rate_limited',
    'ok',
  ]);
});

test('per conversation, a call that has none is denied', async () => {
  const box = inMemory(shop({ per: 'conversation' }));
  expect(await inTurn(box, [refund(70), refund(71)], chat)).toEqual(['ok', 'rate_limited']);
  for (const other of [{ conversationId: 'chat-2' }, { caller: { id: 'ann', tenant: 'acme' } }]) {
    expect(await inTurn(box, [refund(70)], { ...chat, ...other })).toEqual(['ok']);
  }
  expect(await inTurn(box, [refund(1)])).toEqual(['denied']);
  expect(await used(box, chat)).toBe(70);
});

test('an approval passes a full limit only if it was asked for that limit', async () => {
  const large = { name: 'large', tools: 'refund', action: 'ask', when: ({ args }) => args.amount > 50 };
  const box = inMemory(shop({ else: 'ask' }, { rules: [ALLOW, large] }));
  const first = await box.call(refund(60));
  await box.approvals.approve(first.approvalId, { by: sue });
  await box.call(refund(50));
  const second = await box.call(refund(60));
  expect((await box.approvals.get(second.approvalId)).rules).toEqual(['large', 'daily']);
  await box.approvals.approve(second.approvalId, { by: sue });
  expect((await box.call(refund(60))).status).toBe('ok');
  expect(() => inMemory(shop({ else: 'ask', name: 'large' }, { rules: [large] }))).toThrow('both named "large"');
});

test('a count of reads can ask too', async () => {
  const limits = [{ tools: 'search', max: 1, every: '1h', else: 'ask' }];
  const box = inMemory({ tools: [spyTool('search', 'read')], limits });
  await box.call({ name: 'search' });
  await box.approvals.approve((await box.call({ name: 'search' })).approvalId, { by: sue });
  expect(await inTurn(box, [{ name: 'search' }, { name: 'search' }])).toEqual(['ok', 'pending']);
});

test('an amount comes back once, though the answer of the store is lost', async () => {
  const store = flaky(memoryStore());
  const refuse = ({ amount }) => {
    if (amount !== 30) return 'Refunded.';
    store.loseAnswers = 1;
    throw new ToolError('No.');
  };
  const box = createToolbox({ ...shop({}, { run: { refund: refuse } }), store });
  await inTurn(box, [refund(50), refund(30)]);
  expect(await used(box)).toBe(50);
});

test('an amount that was settled as not applied is taken again if its handler then succeeds', async () => {
  fakeTimers();
  const done = latch();
  const box = inMemory({ ...shop({}, { run: { refund: () => done } }), timeout: '1s' });
  const call = box.call(refund(70));
  await vi.advanceTimersByTimeAsync(620_000);
  expect((await call).status).toBe('interrupted');
  await box.interrupted.settle((await box.interrupted.list())[0].id, { by: sue, applied: false });
  expect(await used(box)).toBe(0);
  done.resolve('Refunded.');
  await vi.advanceTimersByTimeAsync(1);
  expect(await used(box)).toBe(70);
});

test('a suspended call keeps its amount, until it is completed with an error in another process', async () => {
  const tickets = [];
  const options = {
    ...shop({}, { run: { refund: (_, call) => tickets.push(call.ticket) && call.suspend() } }),
    store: memoryStore(),
  };
  const box = createToolbox(options);
  expect(await inTurn(box, [refund(60), refund(30), refund(20)])).toEqual(['running', 'running', 'rate_limited']);
  await createToolbox(options).complete(tickets[0], { error: 'Declined.' });
  await createToolbox(options).complete(tickets[1], { result: 'Refunded.' });
  expect(await used(box)).toBe(30);
});

test('an erasure resets no budget, and a rule that needs the erased history denies', async () => {
  const once = { tools: 'refund', action: 'deny', uses: ['writes'], when: ({ writes }) => writes.length > 5 };
  const box = inMemory(shop({}, { rules: [ALLOW, once] }));
  await box.call(refund(70), chat);
  await box.audit.erase({ caller: 'ann' }, { by: sue });
  expect(await used(box, { caller: ann })).toBe(70);
  expect((await box.call(refund(1), chat)).text).toContain('part of it was erased');
});

test.each([
  [{ max: undefined, every: undefined, concurrent: 1 }, 'needs `max` with `every`.'],
  [{ max: -5 }, '`max` is a number above 0'],
  [{ sum: 'args.amount' }, '`sum` must be a function'],
  [{ else: 'deny' }, "`else` can only be 'ask'"],
  [{ approvals: 2 }, "work only with else: 'ask'"],
])('%j is refused at start-up', (limit, message) => {
  expect(() => inMemory(shop(limit))).toThrow(message);
});

const bob = { id: 'bob' };

test.each([
  ['all', {}, 30, 1, undefined],
  ['caller', { caller: ann }, 10, 2, '{ caller }'],
  ['conversation', chat, 10, 2, '{ caller, conversationId }'],
  [async ({ id }) => id, { per: 'ann' }, 10, 2, '{ per }'],
])('per %s, the use of the allowance %j is %i', async (per, whose, amount, inUse, needs) => {
  const options = shop({ per });
  const limits = [{ ...DAILY, name: 'other', max: 50 }, ...options.limits, { ...DAILY, name: 'count', sum: undefined }];
  const box = inMemory({ ...options, limits });
  await box.call(refund(10), chat);
  await box.call(refund(20), { ...chat, caller: bob });
  expect(await box.budgetUse('daily', whose)).toEqual({ max: 100, used: amount, inUse: 1 });
  expect((await box.budgetUse('daily')).inUse).toBe(inUse);
  if (needs) await expect(used(box, { conversationId: 'chat-1' })).rejects.toThrow(`is named by ${needs}`);
  await expect(box.budgetUse('count')).rejects.toThrow('no limit "count" with a `sum`');
  travel(DAY);
  expect(await box.budgetUse('daily', whose)).toEqual({ max: 100, used: 0, inUse: 0 });
});

test.each([
  [{ sum: () => '5' }, 'needs its amount to be a number'],
  [{ sum: () => Number.POSITIVE_INFINITY }, 'needs its amount to be a number'],
  [{ per: 'conversation' }, 'the call has no `conversationId`'],
])('under %o the model is told that it %s', async (limit, why) => {
  expect((await inMemory(shop(limit)).call(refund())).text).toContain(why);
});

test('a limit that works out its amount slowly holds beside one that does so at once', async () => {
  const slow = { ...DAILY, name: 'slow', max: 15, sum: async ({ args }) => args.amount };
  const box = inMemory({ ...shop(), limits: [DAILY, slow] });
  expect(await inTurn(box, [refund(10), refund(6)])).toEqual(['ok', 'rate_limited']);
});

test('an amount too small to count is rounded up', async () => {
  const box = inMemory(shop({ max: 2e-18 }));
  expect(await inTurn(box, [refund(1e-19), refund(9e-19), refund(1e-30)])).toEqual(['ok', 'ok', 'rate_limited']);
});

test('amounts taken close together leave the window with the last of them, and later ones later', async () => {
  fakeTimers();
  vi.setSystemTime('2027-01-01T00:00:00Z');
  const box = inMemory(shop());
  for (const [amount, thenWait] of [
    [1, 60_000],
    [2, DAY / 2],
    [4, DAY / 2 - 1],
  ]) {
    await box.call(refund(amount));
    travel(thenWait);
  }
  const before = await used(box);
  travel(1);
  expect([before, await used(box)]).toEqual([7, 4]);
});

test('a clock that goes back frees no amount early', async () => {
  const box = inMemory(shop());
  await box.call(refund(60));
  travel(-DAY / 2);
  await box.call(refund(30));
  travel(1.25 * DAY);
  expect(await used(box)).toBe(60);
});

test.each([
  ['within', DAY / 4],
  ['after', DAY],
])('an amount that comes back %s its window is not taken off another', async (_, wait) => {
  const box = inMemory(shop());
  await box.call(refund(1));
  travel(DAY / 4);
  await box.call(refund(30, 'lost'));
  travel(wait);
  await box.call(refund(20));
  const [{ id }] = await box.interrupted.list();
  await box.interrupted.settle(id, { by: sue, applied: false });
  travel(DAY * 0.6);
  expect(await used(box)).toBe(20);
});

test.each([
  [{ per: 'caller' }, 40, { fits: true, isTenants: true }],
  [{ per: 'all' }, 41, { fits: false, isTenants: false }],
  [{ per: () => 'everyone' }, 41, { fits: false, isTenants: false }],
  [{ per: ({ tenant }) => tenant }, 41, { fits: false, isTenants: true }],
  [{ per: (_, { args }) => args.order }, 40, { fits: true, isTenants: true }],
])('under %o an approver is shown that %i more makes %j', async (limit, amount, share) => {
  const options = shop(limit, {
    rules: [ALLOW, { tools: 'refund', action: 'ask', when: ({ args }) => args.amount < 50 }],
  });
  const count = { name: 'count', tools: 'refund', max: 9, every: '1d' };
  const box = inMemory({ ...options, limits: [count, ...options.limits] });
  const caller = { ...ann, tenant: 'acme' };
  await box.call(refund(60), { caller });
  const { approvalId } = await box.call(refund(1), { caller });
  const { approval } = await box.approvals.approve(approvalId, { by: sue, args: refund(amount).arguments });
  expect(await box.gate.budgetShare(approval, 'daily')).toEqual({ ...share, amount, used: 60 });
  for (const name of ['count', 'none']) await expect(box.gate.budgetShare(approval, name)).rejects.toThrow('no budget');
  await expect(box.gate.budgetShare({ ...approval, editedArgs: { order: 'A' } }, 'daily')).rejects.toThrow(
    'gives no amount',
  );
});

test('a budget may work out its amount from the writes before', async () => {
  const box = inMemory(shop({ uses: ['writes'], sum: ({ writes }) => 100 * writes.length + 1 }));
  expect(await inTurn(box, [refund(1), refund(2)], chat)).toEqual(['ok', 'rate_limited']);
});

test('budgets with no name are told apart by who shares them, and are refused where that is not enough', () => {
  const unnamed = (per) => ({ ...DAILY, name: undefined, per });
  const open = (...holders) => inMemory({ ...shop(), limits: holders.map(unnamed) });
  const { limits } = open('caller', 'all', 'conversation', () => 'north').policyOf('refund');
  expect(limits.map(({ name }) => name)).toEqual(
    ['', ' for all', ' per conversation', ' per group'].map((holder) => `refund: total every 1d${holder}`),
  );
  expect(() => open('all', 'all')).toThrow('Two budgets are named "refund: total every 1d for all".');
});

test('a limit whose rate and concurrency are both reached asks once', async () => {
  const [started, release] = [latch(), latch()];
  const tools = [spyTool('pay', 'write', { run: () => started.resolve() ?? release })];
  const limits = [{ name: 'one', tools: 'pay', max: 1, every: '1d', concurrent: 1, else: 'ask' }];
  const box = inMemory({ tools, rules: [{ tools: 'pay', action: 'allow' }], limits });
  const first = box.call({ name: 'pay', arguments: { amount: 1 } });
  await started;
  const { approvalId } = await box.call({ name: 'pay', arguments: { amount: 2 } });
  expect((await box.approvals.get(approvalId)).rules).toEqual(['one']);
  release.resolve();
  await first;
});
