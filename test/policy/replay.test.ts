import fc from 'fast-check';
import * as toolcrib from 'toolcrib';
import { createToolbox, memoryStore, runLoop } from 'toolcrib';
import { parsePolicy, replayPolicy } from 'toolcrib/policy';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test } from 'vitest';
import { openBank } from '../store/fixtures/bank.js';
import { fillAsOf010 } from '../support/old-database.ts';
import { DAY, onEveryStore, onStores, travel } from '../support/stores.ts';
import { ALLOW, chat, getOrder, refund, shopTools } from './shop.ts';

const policyOf = (parts, functions?) => parsePolicy({ version: 1, rules: [ALLOW], ...parts }, { functions });
const denying = (when, functions?) =>
  policyOf({ rules: [ALLOW, { name: 'new', tools: 'refund', action: 'deny', when }] }, functions);
const budget = (max) => ({ name: 'daily', tools: 'refund', sum: 'args.amount', max, every: '1d' });
const open = (policy = policyOf({}), more = {}) =>
  createToolbox({ store: memoryStore(), tools: shopTools(), policy, ...more });
const LOOK_FIRST = "!history.exists(c, c.tool == 'get_order' && c.result.id == args.order)";

const changesOf = ({ changes }) =>
  changes.map(({ from, to, rule, examples }) => [
    `${from} -> ${to} (${rule})`,
    examples.map(({ args }) => args.amount),
  ]);

onEveryStore((setUp) => {
  test('history and budgets from before `since` count', async () => {
    const box = (await setUp()).toolbox({ tools: shopTools(), policy: policyOf({}) });
    await box.call(getOrder('A'), chat);
    await box.call(refund(70), chat);
    travel(DAY / 2);
    const since = Date.now();
    for (const call of [refund(1, 'B'), refund(31), refund(30)]) await box.call(call, chat);
    const policy = policyOf({
      rules: [ALLOW, { name: 'look', tools: 'refund', action: 'deny', when: LOOK_FIRST }],
      limits: [budget(100)],
    });
    const report = await replayPolicy(box, policy, { since });
    expect([report.judged, changesOf(report)]).toEqual([
      3,
      [
        ['allow -> deny (look)', [1]],
        ['allow -> limit (daily)', [31]],
      ],
    ]);
  });
});

test('it says what the gate says when the same calls are made under the new policy, and finds no change in the old', async () => {
  const RULES = [
    { name: 'look', tools: 'refund', action: 'deny', when: LOOK_FIRST },
    { name: 'once', tools: 'refund', action: 'deny', when: 'writes.exists(w, w.args.order == args.order)' },
    { name: 'large', tools: 'refund', action: 'ask', when: 'args.amount > 40' },
    { name: 'guests', tools: '*', action: 'deny', callers: "caller.role == 'guest'" },
  ];
  const LIMITS = [
    budget(100),
    { ...budget(60), name: 'each', per: 'args.order', else: 'ask' },
    { name: 'few', tools: '*', max: 6, every: '1h' },
  ];
  const order = fc.constantFrom('A', 'B', 'C', 'gone');
  const step = fc.record({
    call: fc.oneof(
      order.map(getOrder),
      fc.tuple(fc.integer({ min: 1, max: 50 }), order).map((args) => refund(...args)),
    ),
    caller: fc.constantFrom(
      { id: 'ann', role: 'agent' },
      { id: 'ann', role: 'agent', tenant: 'acme' },
      { id: 'gil', role: 'guest' },
    ),
    conversationId: fc.constantFrom('a', 'a', 'b'),
    pause: fc.constantFrom(0, 0, 1000, DAY / 3),
  });
  const VERDICTS = { ok: 'allow', failed: 'allow', pending: 'ask', denied: 'deny', rate_limited: 'limit' };
  let changed = 0;
  const steps = fc.array(step, { maxLength: 40, size: 'max' });
  const property = fc.asyncProperty(fc.subarray(RULES), fc.subarray(LIMITS), steps, async (rules, limits, calls) => {
    const policy = policyOf({ rules: [ALLOW, ...rules], limits });
    const [before, after] = [open(), open(policy)];
    const counts = {};
    for (const [i, { call, pause, ...who }] of calls.entries()) {
      travel(pause);
      const options = { ...who, key: `k${i}` };
      await before.call(call, options);
      const { status, approvalId } = await after.call(call, options);
      if (approvalId && (await after.approvals.approve(approvalId, { by: { id: 'sue' } })).ok)
        await after.call(call, options);
      if (VERDICTS[status] !== 'allow') counts[VERDICTS[status]] = (counts[VERDICTS[status]] ?? 0) + 1;
    }
    const report = await replayPolicy(before, policy);
    const replayed = {};
    for (const { to, calls } of report.changes) replayed[to] = (replayed[to] ?? 0) + calls;
    expect([report.judged, replayed]).toEqual([calls.length, counts]);
    expect(await replayPolicy(after, policy)).toMatchObject({ judged: calls.length, changes: [], unjudged: [] });
    changed += report.changed;
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
  expect(changed).toBeGreaterThan(100);
});

test('calls that were refused or asked, and would now run, take their share once', async () => {
  const box = open(policyOf({ rules: [{ ...ALLOW, when: 'args.amount < 40' }], limits: [budget(50)] }));
  const { approvalId } = await box.call(refund(45));
  await box.call(refund(45));
  await box.approvals.approve(approvalId, { by: { id: 'sue' } });
  for (const amount of [45, 30, 25, 20]) await box.call(refund(amount));
  expect(changesOf(await replayPolicy(box, policyOf({ limits: [budget(100)] })))).toEqual([
    ['limit -> allow (refunds)', [30, 25]],
    ['ask -> allow (refunds)', [45]],
  ]);
});

onStores(['sqlite'], (setUp) => {
  test('a record of 0.1.0 is judged by its arguments, and not by its caller or its history', async () => {
    const database = await setUp();
    await fillAsOf010(database);
    const bank = openBank(toolcrib, database.store(), () => {});
    const replay = (when) =>
      replayPolicy(bank, parsePolicy({ version: 1, rules: [{ tools: 'pay', action: 'deny', when }] }));
    expect((await replay("args.to == 'a baker'")).changes).toContainEqual(
      expect.objectContaining({ from: 'allow', to: 'deny' }),
    );
    for (const when of ["caller.role == 'guest'", 'has(caller.tenant)', "history.exists(c, c.tool == 'pay')"]) {
      const { changes, unjudged, older } = await replay(when);
      expect([changes.filter(({ to }) => to === 'deny'), unjudged[0].why, older > 0]).toEqual([
        [],
        expect.stringContaining('0.1.0'),
        true,
      ]);
    }
  });
});

test('a sibling is not history', async () => {
  const toolbox = open();
  const model = scriptedModel([{ calls: [getOrder(), refund(1)] }, { calls: [refund(2)] }, 'Done.']);
  await runLoop({ model, toolbox, prompt: 'Go.' });
  expect(changesOf(await replayPolicy(toolbox, denying(LOOK_FIRST)))).toEqual([['allow -> deny (new)', [1]]]);
});

test.each([
  ['isVip(args.order) || true', {}, 'reads the `context`'],
  ["args.order == 'A-1'", { mask: [/A-\d/] }, 'secret or masked'],
  [LOOK_FIRST, { maxResultLength: 9 }, "doesn't have whole"],
])('%s is not judged', async (when, more, why) => {
  const box = open(undefined, more);
  await box.call(getOrder('A-1'), chat);
  await box.call(refund(5, 'A-1'), chat);
  const report = await replayPolicy(
    box,
    denying(when, { isVip: (order, context) => context?.vips?.includes(order) ?? false }),
  );
  expect(report).toMatchObject({ judged: 1, changed: 0, unjudged: [{ calls: 1, why: expect.stringContaining(why) }] });
  expect((await replayPolicy(box, denying('isOdd(args.amount)', { isOdd: async (n) => n % 2 === 1 }))).changed).toBe(1);
});

test('a new injection is worked out from the recorded caller', async () => {
  const box = open();
  for (const caller of [{ id: 'ann', order: 'Z' }, { id: 'bob' }, { id: 'cy', order: 'A' }])
    await box.call(refund(), { caller });
  const { changes } = await replayPolicy(
    box,
    policyOf({
      inject: [{ name: 'own', tools: 'refund', args: { order: 'caller.order' } }],
      rules: [{ ...ALLOW, when: "args.order == 'A'" }],
    }),
  );
  expect(changes).toMatchObject([
    { to: 'ask', examples: [{ caller: 'ann' }] },
    { rule: 'own', examples: [{ caller: 'bob' }] },
  ]);
});
