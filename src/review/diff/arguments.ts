import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { problemsOf } from '../../schema/problems.ts';
import type { Schema } from '../../schema/schema.ts';
import { admits } from '../../schema/shape.ts';
import { pathOf } from '../fields.ts';
import type { Difference } from './change.ts';
import {
  compareBothWays,
  distinct,
  MAX_FAILED_SEARCHES,
  MAX_VALUES_TRIED,
  type SchemaGaps,
  TOO_COMPLEX,
} from './compare.ts';
import { Sampler, take } from './samples.ts';

const MAX_CALLS_IN_TRIAL = 200;
const MAX_NARROWINGS_REPORTED = 200;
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
  { gaps, conditions }: SchemaGaps,
  examples: readonly Json[],
): Difference[] {
  let failedSearches = 0;
  const classify = (steps: string, message: string, calls: Iterable<Json>): Difference => {
    const witness =
      failedSearches < MAX_FAILED_SEARCHES && firstValid(before, calls, (call) => problemsOf(after, call).length > 0);
    const path = pathOf(steps);
    if (witness) return { kind: 'breaking', path, message, witness };
    failedSearches++;
    return { kind: 'undecided', path, message: `${message} ${UNPROVEN}` };
  };
  const reported = gaps.slice(0, MAX_NARROWINGS_REPORTED);
  const differences = reported.map(({ steps, lost, values }) => classify(steps, lost, values(new Sampler())));
  const unreported = gaps.length - reported.length;
  if (unreported)
    differences.push({ kind: 'undecided', path: '', message: `${unreported} more changes may break calls.` });
  if (gaps.length && !conditions.length) return differences;

  const guesses = [...examples, ...take(new Sampler().values(before.shape), MAX_VALUES_TRIED)];
  if (!conditions.length) {
    // The proof depends on how shapes are built, so sample calls check it against the validator.
    const trial = classify('', 'A call that was valid no longer is.', take(guesses, MAX_CALLS_IN_TRIAL));
    return trial.witness ? [trial] : [];
  }
  // A call that the new shape refuses too would be evidence of a gap, and not of the condition.
  const admitted = guesses.filter((call) => admits(after.shape, call));
  for (const { steps, keyword } of conditions) {
    const difference = classify(steps, `What "${keyword}" asks here changed.`, admitted);
    if (difference.witness || !reported.some((gap) => gap.steps.startsWith(steps))) differences.push(difference);
  }
  return differences;
}

/** One edit can leave a gap in each direction, and is reported once. Nothing under an unmatched condition is compatible. */
function widenings(losses: SchemaGaps, gains: SchemaGaps): Difference[] {
  const lost = new Set(losses.gaps.map(({ steps, topic }) => `${steps} ${topic}`));
  const withGaps = new Set([...losses.gaps, ...gains.gaps].map(({ steps }) => steps));
  const dropped = gains.conditions
    .filter(({ steps }) => !withGaps.has(steps))
    .map(({ steps, keyword }) => ({ steps, gained: `What "${keyword}" asked here is no longer asked.` }));
  return [...gains.gaps.filter(({ steps, topic }) => !lost.has(`${steps} ${topic}`)), ...dropped]
    .filter(({ steps }) => !losses.conditions.some((condition) => steps.startsWith(condition.steps)))
    .map(({ steps, gained }) => ({ kind: 'compatible', path: pathOf(steps), message: gained }));
}

/** A valid call, if one can be found. */
export function findValidCall(schema: Schema): JsonObject | undefined {
  return firstValid(schema, new Sampler().values(schema.shape), () => true);
}

function firstValid(schema: Schema, calls: Iterable<Json>, wanted: (call: Json) => boolean): JsonObject | undefined {
  for (const call of take(calls, MAX_VALUES_TRIED)) {
    if (isObject(call) && !problemsOf(schema, call).length && wanted(call)) return call;
  }
  return undefined;
}
