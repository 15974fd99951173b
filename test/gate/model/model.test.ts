import fc from 'fast-check';
import { test } from 'vitest';
import { onEveryStore } from '../../support/stores.ts';
import { DOORS } from './doors.ts';
import { DAY, HOUR, SECOND } from './model.ts';
import { BEHAVIOURS, World } from './world.ts';

const oneOf = fc.constantFrom;
const supervisor = (id, tenant) => ({ id, role: 'supervisor', ...(tenant && { tenant }) });

const process = oneOf(0, 1);
const which = fc.nat(4);
const amount = oneOf(5, 5, 6, 6, 7, 13, 50, 80, 80, 80, 90);
const behaviour = oneOf('succeed', 'succeed', 'suspend', ...Object.keys(BEHAVIOURS));
// Three callers share an id, and each could approve a large payment of someone else.
const caller = oneOf(
  supervisor('ann', 'acme'),
  supervisor('ann', 'acme'),
  supervisor('ann', 'globex'),
  supervisor('ann', 'globex'),
  supervisor('ann'),
);
const by = oneOf(
  'caller',
  supervisor('sue', 'acme'),
  supervisor('gus', 'globex'),
  supervisor('root'),
  supervisor('root'),
  supervisor('ruth'),
  { id: 'rob' },
);

/** Each method of the world, how often it is played, and with what. */
const STEPS = {
  call: [
    6,
    {
      door: oneOf(...Object.keys(DOORS)),
      caller,
      amount,
      key: oneOf('a', 'b', 'c', 'd'),
      conversationId: oneOf(undefined, 'chat', 'chat'),
      process,
      behaviour,
    },
  ],
  retry: [8, { which, process, behaviour }],
  decide: [6, { which, by, verdict: oneOf('approve', 'approve', 'approve', 'reject', 5, 13, 90), process }],
  settle: [2, { which, by, applied: fc.boolean(), process }],
  complete: [3, { which, ending: oneOf('ok', 'ok', 'failed', 'interrupted'), process }],
  jump: [2, { by: oneOf(4 * SECOND, 11 * SECOND, 2 * HOUR, 2 * HOUR, 8 * DAY, 31 * DAY) }],
  freeze: [1, { frozen: oneOf(false, false, true) }],
  disable: [1, { disabled: oneOf(false, false, false, true), process }],
  check: [1, {}],
};
const step = fc.oneof(
  ...Object.entries(STEPS).map(([name, [weight, fields]]) => ({
    weight,
    arbitrary: fc.tuple(fc.constant(name), fc.record(fields)),
  })),
);

onEveryStore((setUp, store) => {
  test('random calls, retries, decisions, edits, completions, aborts, crashes and clock jumps agree with the model', async () => {
    const property = fc.asyncProperty(fc.array(step, { maxLength: 200, size: 'max' }), async (steps) => {
      const world = new World(await setUp());
      for (const [name, fields] of steps) await world[name](fields);
      await world.check();
    });
    // Only in memory is it quick to shrink a failure.
    const inMemory = store === 'memory';
    await fc.assert(property, { seed: store.length, numRuns: inMemory ? 30 : 3, endOnFailure: !inMemory });
  });
});
