import { flatten, schemasFor } from './applicable.ts';
import { isObject, type Json } from './json.ts';
import type { Node } from './node.ts';
import { Validation } from './validation.ts';

/**
 * A copy of a value, in which `replace` has been applied to each scalar that all the schemas at its place refuse. If
 * it gives `undefined` for a field, that field is left out.
 */
export function replaceRefused(
  value: Json,
  nodes: readonly Node[],
  replace: (scalar: Json) => Json | undefined,
): Json | undefined {
  if (nodes.length === 0) return value;
  if (typeof value !== 'object' || value === null) {
    const replaced = replace(value);
    return replaced === value || nodes.some((node) => new Validation(value).fits(node, value)) ? value : replaced;
  }
  const group = withBranches(nodes);
  const inPart = (part: Json, step: string | number) => replaceRefused(part, schemasFor(group, step), replace);
  if (!isObject(value)) return value.map((item, i) => inPart(item, i) ?? item);
  const entries = Object.entries(value).map(([key, part]) => [key, inPart(part, key)]);
  return Object.fromEntries(entries.filter(([, part]) => part !== undefined));
}

/** The nodes that apply to a value, and those that may. */
function withBranches(nodes: readonly Node[]): Node[] {
  const all = new Set(flatten(nodes));
  for (const { unions } of all) for (const node of flatten(unions.flatMap(({ branches }) => branches))) all.add(node);
  return [...all];
}
