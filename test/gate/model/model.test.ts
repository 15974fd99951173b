// For a longer search, set MODEL_SEEDS to a range such as 1-500. Each seed is then a test of its own.
import { env } from 'node:process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryStore } from '../../support/stores.ts';
import { ACCOUNTS, DAY, HOUR, SECOND } from './conversations.ts';
import { DOORS } from './doors.ts';
import { STAFF_DOORS } from './staff-doors.ts';
import { BEHAVIOURS, World } from './world.ts';

const oneOf = fc.constantFrom;
const supervisor = (id, tenant) => ({ id, role: 'supervisor', ...(tenant && { tenant }) });
const { named, listed, mentioned } = ACCOUNTS;

const process = oneOf(0, 1);
const which = fc.nat(4);
const amount = oneOf(5, 5, 5, 6, 6, 7, 13, 50, 80, 80, 90, 90);
const behaviour = oneOf('succeed', 'succeed', 'suspend', ...Object.keys(BEHAVIOURS));
const query = oneOf('bob', 'bob', 'bob', listed, mentioned);
// Three callers share an id, and each could approve a large payment of someone else.
const ann = supervisor('ann', 'acme');
const caller = oneOf(ann, ann, ann, supervisor('ann', 'globex'), supervisor('ann', 'globex'), supervisor('ann'));
const STAFF = [
  supervisor('sue', 'acme'),
  supervisor('gus', 'globex'),
  supervisor('root'),
  supervisor('root'),
  supervisor('ruth'),
  { id: 'rob' },
  { id: 'operator:olga', operator: true },
];
const by = oneOf('caller', ...STAFF);
const doorWith = (method) => oneOf(...Object.keys(STAFF_DOORS).filter((name) => STAFF_DOORS[name][method]));
const edit = oneOf(
  { amount: 5 },
  { amount: 5 },
  { amount: 13 },
  { amount: 90 },
  { to: named },
  { to: mentioned },
  { branch: 'south' },
);

/** Each method of the world, how often it is played, and with what. */
const STEPS = {
  call: [
    18,
    {
      door: oneOf(...Object.keys(DOORS)),
      caller,
      amount,
      to: oneOf(undefined, undefined, undefined, undefined, named, listed, listed, mentioned),
      urgent: oneOf(false, false, false, true),
      query: fc.option(query, { freq: 2, nil: undefined }),
      key: oneOf('a', 'b', 'c', 'console:a', 'console:d'),
      conversationId: oneOf(undefined, 'chat', 'chat'),
      process,
      behaviour,
    },
  ],
  retry: [22, { which, ifApproved: oneOf(false, false, true), process, behaviour }],
  writeAgain: [2, { which, process }],
  lookUp: [3, { door: oneOf('library', 'cli'), caller, query, process }],
  decide: [
    22,
    {
      door: doorWith('approve'),
      which: fc.nat(1),
      ifWaiting: oneOf(true, true, true, false),
      by,
      verdict: fc.oneof(oneOf('approve', 'approve', 'approve', 'approve', 'reject'), fc.constant('approve'), edit),
      revision: oneOf('current', 'current', undefined, 0),
      process,
    },
  ],
  settle: [5, { door: doorWith('settle'), which, by, applied: fc.boolean(), process }],
  complete: [6, { which, ending: oneOf('ok', 'ok', 'failed', 'interrupted'), process }],
  jump: [5, { by: oneOf(4 * SECOND, 11 * SECOND, 2 * HOUR, 2 * HOUR, 2 * HOUR, 2 * DAY, 8 * DAY, 31 * DAY) }],
  freeze: [2, { frozen: oneOf(false, false, false, false, true) }],
  move: [2, { branch: oneOf('north', 'north', 'north', 'north', 'south', undefined) }],
  prune: [1, { age: oneOf(-HOUR, HOUR, 7 * DAY), process }],
  switchTool: [
    3,
    {
      door: doorWith('switchTool'),
      by: oneOf(...STAFF),
      action: oneOf('enable', 'enable', 'enable', 'disable'),
      tool: oneOf('pay', 'transfer'),
      process,
    },
  ],
  erase: [
    1,
    {
      door: doorWith('erase'),
      target: fc
        .tuple(oneOf({ caller: 'ann' }, { conversationId: 'chat' }), oneOf('acme', 'globex', null))
        .map(([what, tenant]) => ({ ...what, tenant })),
      process,
    },
  ],
  check: [4, { door: doorWith('lists'), by: oneOf(...STAFF), process }],
};

/** Some states take several rare steps in a row. So seeds take turns among these changes to the weights and values. */
const FOCUSES = [
  {},
  {},
  {
    call: [18, { caller: oneOf(ann), amount: oneOf(5, 50, 50, 80), to: oneOf(undefined, named, named, listed) }],
    decide: [
      30,
      { by: oneOf(supervisor('root'), supervisor('ruth'), { id: 'rob' }), verdict: fc.oneof(oneOf('approve'), edit) },
    ],
    erase: [0],
  },
  {
    call: [18, { behaviour: oneOf('throw', 'crash', 'suspend', 'succeed') }],
    settle: [20, { by: fc.oneof(oneOf('caller'), by) }],
    erase: [5],
  },
  { switchTool: [25, { by: oneOf(...STAFF.slice(0, 3)), action: oneOf('enable', 'disable') }], check: [12] },
];

function historyOf(seed) {
  const focus = FOCUSES[seed % FOCUSES.length];
  const steps = Object.entries(STEPS).map(([name, [usualWeight, usualFields]]) => {
    const [weight = usualWeight, fields] = focus[name] ?? [];
    return {
      weight,
      arbitrary: fc.tuple(fc.constant(name), fc.record({ ...usualFields, ...fields }, { noNullPrototype: true })),
    };
  });
  const history = fc.array(fc.oneof(...steps), { minLength: 100, maxLength: 200, size: 'max' });
  return fc.sample(history, { seed, numRuns: 1, unbiased: true })[0];
}

/** What the histories must get to, or their agreement with the model would say little. */
const MUST_REACH = [
  ...Object.keys(DOORS).flatMap((door) => ['ok', 'pending', 'denied'].map((status) => `${door}: ${status}`)),
  ...Object.keys(STAFF_DOORS).flatMap((door) =>
    ['approve', 'reject', 'edit', 'settle'].map((action) => `${door}: ${action} ok`),
  ),
  ...['user', 'field', 'approval'].map((source) => `a run traced to: ${source}`),
  ...['library', 'cli'].map((door) => `${door}: erase ok`),
  ...['loop', 'storedLoop', 'aiSdk', 'openaiAgents', 'langchain'].map((door) => `${door}: a new message`),
  ...['over', 'gone', 'running'].map((status) => `storedLoop: ${status}`),
  'nothing to inject: denied',
  'another value is injected: invalid',
  'too many at once',
  'urgent, to an account that was looked up: pending',
  'library: prune ok',
  'library: complete ok',
  'console: disable ok',
];

const [first, last = first] = env.MODEL_SEEDS?.split('-').map(Number) ?? [];

onEveryStore((setUp, store) => {
  /** Gives the error, if the gate and the model come to disagree. */
  async function play(steps, reached = new Set()) {
    const world = new World(await setUp(), reached);
    try {
      for (const [name, fields] of steps) await world[name](fields);
      await world.check({ door: 'library', by: { id: 'root' }, process: 0 });
    } catch (error) {
      return error;
    }
  }

  async function expectAgreement(seed, reached) {
    const whole = historyOf(seed);
    const error = await play(whole, reached);
    if (!error) return;
    // Only in memory is it quick to find the steps that matter.
    const steps = store === 'memory' ? await shortened(whole, play) : whole;
    const listed = steps.map((each) => JSON.stringify(each)).join('\n');
    throw new Error(`Seed ${seed} disagrees with the model:\n${listed}`, { cause: (await play(steps)) ?? error });
  }

  if (first !== undefined) {
    test.each(range(first, last))('seed %i agrees with the model', (seed) => expectAgreement(seed));
    return;
  }

  test('random calls, decisions, completions, erasures, crashes and clock jumps at every door agree with the model', async () => {
    const reached = new Set();
    for (const seed of { memory: range(1, 40), sqlite: range(41, 45), postgres: range(46, 50) }[store]) {
      await expectAgreement(seed, reached);
    }
    if (store === 'memory') expect(MUST_REACH.filter((each) => !reached.has(each))).toEqual([]);
  }, 300_000);
});

function range(from, to) {
  return Array.from({ length: to - from + 1 }, (_, i) => from + i);
}

/** Drops ever smaller runs of steps for as long as the rest still fails. The shrinking of fast-check takes minutes here. */
async function shortened(whole, fails) {
  let steps = whole;
  for (const size of [32, 16, 8, 4, 2, 1, 1]) {
    for (let at = steps.length - size; at >= 0; at -= size) {
      const rest = steps.toSpliced(at, size);
      if (await fails(rest)) steps = rest;
    }
  }
  return steps;
}
