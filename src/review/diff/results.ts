import type { Json } from '../../schema/json.ts';
import { problemsOf } from '../../schema/problems.ts';
import type { Schema } from '../../schema/schema.ts';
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
import { type Gap, isLostKey } from './gaps.ts';
import { Sampler, take } from './samples.ts';

const UNPROVEN = 'No result was found that the old schema refuses, but there may be one.';

/**
 * How two output schemas differ, for code that reads the result. This runs the other way from arguments: a result that
 * the old schema refused is what breaks. So does a field that is gone, while a new one can be ignored.
 */
export function diffResults(before: Schema, after: Schema): Difference[] {
  const compared = compareBothWays(before, after);
  if (!compared) return [TOO_COMPLEX];
  const { losses, gains } = compared;
  const placeOf = ({ steps, topic }: Gap) => `${steps} ${topic}`;
  const removed = losses.gaps.filter(isLostKey);
  const gone = new Set(removed.map(placeOf));
  const gained = gains.gaps.filter((gap) => !gone.has(placeOf(gap)));
  const reported = new Set([...removed, ...gained].map(placeOf));
  const narrowed = losses.gaps.filter((gap) => !reported.has(placeOf(gap)));
  const touched = new Set([...losses.gaps, ...gains.gaps, ...gains.conditions].map(({ steps }) => steps));
  return distinct([
    ...removed.map(({ steps, lost }) => difference('breaking', steps, lost)),
    ...newlyAllowedResults(before, after, { ...gains, gaps: gained.filter((gap) => !isLostKey(gap)) }),
    ...gained.filter(isLostKey).map(({ steps, gained }) => difference('compatible', steps, gained)),
    ...narrowed.map(({ steps, lost }) => difference('compatible', steps, lost)),
    ...losses.conditions
      .filter(({ steps }) => !touched.has(steps))
      .map(({ steps, keyword }) => difference('compatible', steps, `"${keyword}" now asks more here.`)),
  ]);
}

/** Results that only the new schema allows. Each is breaking once the validator has confirmed one. */
function newlyAllowedResults(before: Schema, after: Schema, { gaps, conditions }: SchemaGaps): Difference[] {
  let failedSearches = 0;
  const isNewlyAllowed = (result: Json) => !problemsOf(after, result).length && problemsOf(before, result).length > 0;
  const classify = (steps: string, message: string, results: Iterable<Json>) => {
    const found = failedSearches < MAX_FAILED_SEARCHES && [...take(results, MAX_VALUES_TRIED)].some(isNewlyAllowed);
    if (found) return difference('breaking', steps, message);
    failedSearches++;
    return difference('undecided', steps, `${message} ${UNPROVEN}`);
  };
  return [
    ...gaps.map(({ steps, gained, values }) => classify(steps, gained, values(new Sampler()))),
    ...conditions.map(({ steps, keyword }) =>
      classify(steps, `What "${keyword}" asks here changed.`, new Sampler().values(after.shape)),
    ),
  ];
}

function difference(kind: Difference['kind'], steps: string, message: string): Difference {
  return { kind, path: pathOf(steps), message };
}
