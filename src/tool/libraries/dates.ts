import { flatten, schemasFor } from '../../schema/applicable.ts';
import { type Json, type JsonObject, put } from '../../schema/json.ts';
import type { Node } from '../../schema/node.ts';
import type { Schema } from '../../schema/schema.ts';
import { Validation } from '../../schema/validation.ts';
import { standsForDate } from './marks.ts';

/** A copy of a value, with a `Date` for the text wherever the library takes only that. */
export function withDates(schema: Schema, whole: Json): unknown {
  const validation = new Validation(whole);

  function copy(value: Json, nodes: readonly Node[]): unknown {
    const applying = new Set(flatten(nodes));
    for (const node of applying) {
      for (const union of node.unions) {
        // The libraries take the first branch that fits.
        for (const part of flatten(validation.match(union, value).branches.slice(0, 1))) applying.add(part);
      }
    }
    const group = [...applying];
    if (typeof value === 'string') {
      return group.some((node) => standsForDate(node.json) && validation.fits(node, value)) ? new Date(value) : value;
    }
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item, i) => copy(item, schemasFor(group, i)));
    const object: Record<string, unknown> = {};
    for (const key of Object.keys(value))
      put(object, key, copy((value as JsonObject)[key] as Json, schemasFor(group, key)));
    return object;
  }
  return copy(whole, [schema.root]);
}
