import { flatten, listsProperties, namedKeys } from './applicable.ts';
import { canonical, equal, isObject, type Json } from './json.ts';
import type { Node } from './node.ts';
import type { Mismatch, Problem } from './problem.ts';

export interface Failure {
  branch: Node;
  problems: readonly Problem[];
}

/** Of a union that no branch fits: the branches that the value came closest to, and what to report. */
export function closestBranch(failures: Failure[], value: Json): { branches: Node[]; problems: readonly Problem[] } {
  const sameKind = failures.filter(({ problems }) => !mismatchAt(problems, []));
  if (!sameKind.length) return noneFits(failures, []);

  // If every branch refuses a tag such as `kind`, we can't tell which was meant, so all the tags are listed.
  if (sameKind.length > 1 && isObject(value)) {
    const tag = Object.keys(value).find((key) =>
      sameKind.every(({ problems }) => mismatchAt(problems, [key])?.values.length),
    );
    const differ = (key: string) =>
      new Set(sameKind.map(({ problems }) => canonical([...(mismatchAt(problems, [key])?.values ?? [])]))).size > 1;
    if (tag !== undefined && differ(tag)) return noneFits(sameKind, [tag]);
  }

  const distances = sameKind.map((failure) => distance(failure, value));
  const least = distances.reduce((a, b) => Math.min(a, b));
  const [best, ...tied] = sameKind.filter((_, i) => distances[i] === least) as [Failure, ...Failure[]];
  const agreed = (problem: Problem & Mismatch) =>
    tied.every(({ problems }) => {
      const other = mismatchAt(problems, problem.path);
      return other && equal([[...other.types], [...other.values]], [[...problem.types], [...problem.values]]);
    });
  return {
    branches: [best.branch],
    problems: best.problems.map((problem) =>
      problem.kind !== 'mismatch' || agreed(problem) ? problem : { ...problem, ambiguous: true },
    ),
  };
}

function mismatchAt(problems: readonly Problem[], path: Problem['path']): (Problem & Mismatch) | undefined {
  return problems.find(
    (problem): problem is Problem & Mismatch =>
      problem.kind === 'mismatch' &&
      problem.path.length === path.length &&
      problem.path.every((step, i) => step === path[i]),
  );
}

/** One problem that lists all that the branches take at `path`. */
function noneFits(failures: Failure[], path: Problem['path']) {
  const mismatches = failures.map(({ problems }) => mismatchAt(problems, path) as Problem & Mismatch);
  const problem: Problem = {
    kind: 'mismatch',
    path,
    got: mismatches[0]?.got,
    types: [...new Set(mismatches.flatMap(({ types }) => types))],
    values: [...new Set(mismatches.flatMap(({ values }) => values))],
  };
  return { branches: failures.map(({ branch }) => branch), problems: [problem] };
}

const WRONG_TAG = 1000;

function distance({ branch, problems }: Failure, value: Json): number {
  const wrongTags = problems.filter(
    (problem) => problem.kind === 'mismatch' && problem.path.length === 1 && problem.values.length === 1,
  );
  // Many faults inside one known property count as one: the branch was still the one meant.
  const wrongParts = new Set(problems.filter(({ kind }) => kind !== 'stray').map(({ path }) => path[0]));
  const group = flatten([branch]);
  const known = new Set(namedKeys(group));
  const unknownKeys =
    isObject(value) && listsProperties(group) ? Object.keys(value).filter((key) => !known.has(key)) : [];
  return WRONG_TAG * wrongTags.length + wrongParts.size + 2 * unknownKeys.length;
}
