const MAX_COMPARED = 64;

/** The words of an identifier or phrase, in lower case: `getHTTPStatus_v2` gives get, http, status, v2. */
export function wordsOf(name: string): string[] {
  return name
    .replace(/(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/gu, ' ')
    .toLowerCase()
    .split(/[^\p{L}\p{M}\d]+/u)
    .filter(Boolean);
}

/** The candidates that `word` could be a slip for, closest first. */
export function nearest(word: string, candidates: Iterable<string>, limit = 3): string[] {
  const words = wordsOf(word.slice(0, MAX_COMPARED));
  return [...candidates]
    .map((candidate) => ({ candidate, likeness: likeness(words, wordsOf(candidate.slice(0, MAX_COMPARED))) }))
    .filter(({ likeness }) => likeness >= 0.5)
    .sort((a, b) => b.likeness - a.likeness)
    .slice(0, limit)
    .map(({ candidate }) => candidate);
}

/** Whether two names differ only in case, in separators and, unless they are short, by a letter or two. */
export function isMisspelling(a: string, b: string): boolean {
  const [textA, textB] = [a, b].map((name) => wordsOf(name.slice(0, MAX_COMPARED)).join('')) as [string, string];
  return editDistance(textA, textB) <= Math.min(2, Math.floor(Math.max(textA.length, textB.length) / 4));
}

/** From 0 to 1, by spelling or by shared words, whichever is more. */
function likeness(a: string[], b: string[]): number {
  const [textA, textB] = [a.join(''), b.join('')];
  const shared = a.filter((word) => b.includes(word)).length;
  const byWords = (1.9 * shared) / (a.length + b.length || 1);
  return Math.max(byWords, 1 - editDistance(textA, textB) / Math.max(textA.length, textB.length, 1));
}

/** Insertions, deletions, substitutions and swaps of neighbours. */
function editDistance(a: string, b: string): number {
  let beforeLast: number[] = [];
  let last = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        (last[j] as number) + 1,
        (row[j - 1] as number) + 1,
        (last[j - 1] as number) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? (beforeLast[j - 2] as number) + 1 : Infinity,
      );
    }
    [beforeLast, last] = [last, row];
  }
  return last[b.length] as number;
}
