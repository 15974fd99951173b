import { readFileSync } from 'node:fs';

/** The cases of one kind, each as [id, case]. */
export function casesOf(kind) {
  return readFileSync(new URL('../cases/cases.jsonl', import.meta.url), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter((one) => one.kind === kind)
    .map((one) => [one.id, one]);
}
