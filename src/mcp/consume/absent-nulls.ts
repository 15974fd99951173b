import { flatten, schemasFor } from '../../schema/applicable.ts';
import { isObject, type Json } from '../../schema/json.ts';
import type { Node } from '../../schema/node.ts';
import { problemsOf } from '../../schema/problems.ts';
import type { Schema } from '../../schema/schema.ts';
import { Validation } from '../../schema/validation.ts';

/**
 * Many servers write `null` for a field that is not set, whatever their `outputSchema` says. This gives the data without
 * such fields if that is all that it takes to fit, and otherwise the very same data.
 */
export function withoutAbsentNulls(data: Json, schema: Schema): Json {
  const problems = problemsOf(schema, data);
  if (problems.length === 0 || problems.some(({ kind }) => kind === 'unreadable')) return data;
  const repaired = withoutRefusedNulls(data, schema.rootGroup);
  return problemsOf(schema, repaired).length === 0 ? repaired : data;
}

function withoutRefusedNulls(value: Json, nodes: readonly Node[]): Json {
  if (typeof value !== 'object' || value === null || nodes.length === 0) return value;
  const group = withBranches(nodes);
  if (!isObject(value)) return value.map((item, i) => withoutRefusedNulls(item, schemasFor(group, i)));
  const entries = Object.entries(value).flatMap(([key, part]) => {
    const schemas = schemasFor(group, key);
    const isRefused =
      part === null && schemas.length > 0 && !schemas.some((node) => new Validation(null).fits(node, null));
    return isRefused ? [] : [[key, withoutRefusedNulls(part, schemas)]];
  });
  return Object.fromEntries(entries);
}

/** The nodes that apply to a value, and those that may. */
function withBranches(nodes: readonly Node[]): Node[] {
  const all = new Set(flatten(nodes));
  for (const { unions } of all) for (const node of flatten(unions.flatMap(({ branches }) => branches))) all.add(node);
  return [...all];
}
