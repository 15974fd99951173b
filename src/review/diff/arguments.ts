import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { problemsOf } from '../../schema/problems.ts';
import type { Schema } from '../../schema/schema.ts';
import { admits } from '../../schema/shape.ts';
import { pathOf } from '../fields.ts';
import type { Difference } from './change.ts';
import {
  compareBothWays,
  distinct,
  type Findings,
  MAX_VAIN_SEARCHES,
  MAX_VALUES_TRIED,
  TOO_COMPLEX,
} from './compare.ts';
import { Sampler, take } from './samples.ts';

const MAX_CALLS_IN_TRIAL = 200;
const MAX_NARROWINGS_TOLD = 200;
const UNPROVEN = 'No call was found that this breaks, but there may be one.';

/**
 * How the valid arguments differ. A change is breaking only with a call that the validator confirms, and compatible
 * only by proof. `examples` are calls to try beside those that are made up here.
 */
export function diffArguments(before: Schema, after: Schema, examples: readonly JsonObject[]): Difference[] {
  const compared = compareBothWays(before, after);
  if (!compared) return [TOO_COMPLEX];
  const { losses, gains } = compared;
  return distinct([...narrowings(before, after, losses, examples), ...widenings(losses, gains)]);
}

function narrowings(
  before: Schema,
  after: Schema,
  { gaps, doubts }: Findings,
  examples: readonly Json[],
): Difference[] {
  let vainSearches = 0;
  const judge = (steps: string, message: string, calls: Iterable<Json>): Difference => {
    const witness =
      vainSearches < MAX_VAIN_SEARCHES && firstValid(before, calls, (call) => problemsOf(after, call).length > 0);
    const path = pathOf(steps);
    if (witness) return { kind: 'breaking', path, message, witness };
    vainSearches++;
    return { kind: 'undecided', path, message: `${message} ${UNPROVEN}` };
  };
  const told = gaps.slice(0, MAX_NARROWINGS_TOLD);
  const differences = told.map(({ steps, lost, values }) => judge(steps, lost, values(new Sampler())));
  const untold = gaps.length - told.length;
  if (untold) differences.push({ kind: 'undecided', path: '', message: `${untold} more changes may break calls.` });
  if (gaps.length && !doubts.length) return differences;

  const guesses = [...examples, ...take(new Sampler().values(before.shape), MAX_VALUES_TRIED)];
  if (!doubts.length) {
    // The proof rests on how shapes are built, so "compatible" must also survive a trial with the validator.
    const trial = judge('', 'A call that was valid no longer is.', take(guesses, MAX_CALLS_IN_TRIAL));
    return trial.witness ? [trial] : [];
  }
  // A call that the new shape refuses too would show a gap, and not the doubt.
  const admitted = guesses.filter((call) => admits(after.shape, call));
  for (const { steps, keyword } of doubts) {
    const difference = judge(steps, `What "${keyword}" asks here changed.`, admitted);
    if (difference.witness || !told.some((gap) => gap.steps.startsWith(steps))) differences.push(difference);
  }
  return differences;
}

/** One edit can leave a gap in each direction, and is told once. Nothing is called compatible inside a doubt. */
function widenings(losses: Findings, gains: Findings): Difference[] {
  const lost = new Set(losses.gaps.map(({ steps, topic }) => `${steps} ${topic}`));
  const withGaps = new Set([...losses.gaps, ...gains.gaps].map(({ steps }) => steps));
  const lifted = gains.doubts
    .filter(({ steps }) => !withGaps.has(steps))
    .map(({ steps, keyword }) => ({ steps, gained: `What "${keyword}" asked here is no longer asked.` }));
  return [...gains.gaps.filter(({ steps, topic }) => !lost.has(`${steps} ${topic}`)), ...lifted]
    .filter(({ steps }) => !losses.doubts.some((doubt) => steps.startsWith(doubt.steps)))
    .map(({ steps, gained }) => ({ kind: 'compatible', path: pathOf(steps), message: gained }));
}

/** A valid call, if one can be found. */
export function someCall(schema: Schema): JsonObject | undefined {
  return firstValid(schema, new Sampler().values(schema.shape), () => true);
}

function firstValid(schema: Schema, calls: Iterable<Json>, wanted: (call: Json) => boolean): JsonObject | undefined {
  for (const call of take(calls, MAX_VALUES_TRIED)) {
    if (isObject(call) && !problemsOf(schema, call).length && wanted(call)) return call;
  }
  return undefined;
}
