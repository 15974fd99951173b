import type { Json, JsonType, Path } from './json.ts';

/** One thing wrong with a value. `got` is what came, unless nothing did. */
export type Problem = { path: Path; got?: Json } & (
  | Mismatch
  | { kind: 'missing'; types?: readonly JsonType[]; values?: readonly Json[]; because?: string }
  | { kind: 'stray'; known: readonly string[] }
  | { kind: 'rule'; expected: string }
  | { kind: 'unreadable'; reason: string }
);

/** The value is none of `types` and none of `values`. */
export interface Mismatch {
  kind: 'mismatch';
  types: readonly JsonType[];
  values: readonly Json[];
  /** It is an optional property. */
  optional?: boolean;
  /** Another branch of a union is as close, and would read it differently. */
  ambiguous?: boolean;
}

export const MAX_PROBLEMS = 50;

/** Adds `more`, found one `step` inside the value if there is one, to a list that may be shared. */
export function addProblems(
  problems: readonly Problem[],
  more: readonly Problem[],
  step?: string | number,
): readonly Problem[] {
  if (!more.length || problems.length >= MAX_PROBLEMS) return problems;
  const placed = step === undefined ? more : more.map((problem) => ({ ...problem, path: [step, ...problem.path] }));
  return problems.length ? [...problems, ...placed.filter((problem) => !problems.includes(problem))] : placed;
}
