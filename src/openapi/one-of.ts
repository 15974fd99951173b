import type { Json } from '../schema/json.ts';
import { type ApiDocument, listOr } from './document.ts';

/**
 * Whether a `oneOf` means "exactly one": each branch requires a field that no other does, as in "a card or an account".
 * Elsewhere authors write it for branches that overlap, where JSON Schema would refuse the values that they had in mind.
 */
export function isExclusive(document: ApiDocument, branches: readonly Json[]): boolean {
  const required = branches.map((branch) => new Set(document.flatten(branch).flatMap((part) => listOr(part.required))));
  const counts = new Map<Json, number>();
  for (const names of required) for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return required.every((names) => [...names].some((name) => counts.get(name) === 1));
}
