// What the comparisons of arguments and of results share.
import { SchemaError, TooCostly } from '../../schema/errors.ts';
import type { Schema } from '../../schema/schema.ts';
import type { Difference } from './change.ts';
import { type UnmatchedCondition, unmatchedConditions } from './conditions.ts';
import { type Gap, gapsBetween } from './gaps.ts';

export const MAX_VALUES_TRIED = 1_000;
export const MAX_FAILED_SEARCHES = 10;

export const TOO_COMPLEX: Difference = {
  kind: 'undecided',
  path: '',
  message: 'The schema changed, and is too complex to compare.',
};

/** Where one schema may accept a value that the other refuses. */
export interface SchemaGaps {
  gaps: Gap[];
  conditions: UnmatchedCondition[];
}

/** What only the old schema may accept, and what only the new one may. Nothing, if that is too costly to find. */
export function compareBothWays(before: Schema, after: Schema): { losses: SchemaGaps; gains: SchemaGaps } | undefined {
  const findings = (from: Schema, to: Schema) => ({
    gaps: gapsBetween(from.shape, to.shape),
    conditions: unmatchedConditions(from.rootGroup, to.rootGroup),
  });
  try {
    return { losses: findings(before, after), gains: findings(after, before) };
  } catch (error) {
    if ([TooCostly, SchemaError, RangeError].some((limit) => error instanceof limit)) return undefined;
    throw error;
  }
}

export function distinct(differences: readonly Difference[]): Difference[] {
  return [...new Map(differences.map((each) => [`${each.kind} ${each.path} ${each.message}`, each])).values()];
}
