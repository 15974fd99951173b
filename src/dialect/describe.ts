import type { Bound } from '../schema/bounds.ts';
import type { Json, JsonObject } from '../schema/json.ts';
import { clip } from '../schema/rule-text.ts';
import { admits, type Shape } from '../schema/shape.ts';
import { encodeWith } from './codec.ts';
import type { Dialect } from './dialect.ts';
import type { Walk, Wire } from './wire.ts';

const MAX_QUOTED = 500;
/** Grammar engines unroll a count, and refuse a large one. */
const MAX_ENFORCED_COUNT = 1000;

/** Appends to a description, leaving the author's words as they are. */
export function withHints(schema: JsonObject, hints: readonly string[]): JsonObject {
  if (!hints.length) return schema;
  return { ...schema, description: `${schema.description ? `${schema.description} ` : ''}(${hints.join('; ')})` };
}

/**
 * Puts a shape's description, annotations and limits on its wire schema: as keywords where the dialect takes them, otherwise in the
 * description. A `reshaped` value has another type on the wire, to which its bounds would not apply.
 */
export function withShapeInfo(shape: Shape, wire: Wire, walk: Walk, reshaped = false): Wire {
  const { schema, codec } = wire;
  const { dialect } = walk;
  if (shape.merged) walk.note(shape, 'merged', 'The parts of allOf are merged into one schema.');
  if (shape.description !== undefined) {
    schema.description = schema.description ? `${shape.description} ${schema.description}` : shape.description;
  }
  if (!shape.annotations && !shape.bounds.length && !shape.rules.length) return wire;

  const moved = new Map<string, string>();
  for (const bound of shape.bounds) {
    if (!reshaped && !(bound.keyword in schema) && takesBound(dialect, bound, schema))
      schema[bound.keyword] = bound.limit;
    else if (!isImplied(bound)) moved.set(bound.text, bound.keyword);
  }
  for (const { keyword, text } of shape.rules) moved.set(text, keyword);
  for (const [keyword, value] of Object.entries(shape.annotations ?? {})) {
    const holdsValues = /^(default|examples?)$/.test(keyword);
    const values = keyword === 'examples' && Array.isArray(value) ? value : [value];
    const fits = holdsValues
      ? !codec && (keyword !== 'examples' || values === value) && values.every((one) => admits(shape, one))
      : typeof value === (keyword === 'deprecated' ? 'boolean' : 'string');
    if (fits && dialect.keywords.includes(keyword) && !schema.$ref) schema[keyword] = value;
    else if (holdsValues) moved.set(`${keyword}: ${quoteValues(values, shape, wire)}`, keyword);
    else if (keyword !== 'title' && value) moved.set(value === true ? keyword : `${keyword}: ${value}`, keyword);
  }
  if (moved.size) {
    walk.note(
      shape,
      'described',
      `Told in the description, as the API doesn't take it here: ${[...new Set(moved.values())].join(', ')}.`,
    );
  }
  return { schema: withHints(schema, [...moved.keys()]), codec };
}

/** A count of at least 0, or the range of safe integers, which Zod spells out and every call is held to anyway. */
function isImplied({ keyword, limit, on }: Bound): boolean {
  return on === 'number'
    ? Math.abs(Number(limit)) === Number.MAX_SAFE_INTEGER
    : limit === 0 && keyword.startsWith('min');
}

function quoteValues(values: Json[], shape: Shape, { codec }: Wire): string {
  const spelled = values.map((value) =>
    JSON.stringify(codec && admits(shape, value) ? encodeWith(codec, value) : value),
  );
  return clip(spelled.join(', '), MAX_QUOTED);
}

function takesBound(dialect: Dialect, { keyword, limit, on, pattern }: Bound, schema: JsonObject): boolean {
  if (!dialect.keywords.includes(keyword)) return false;
  if (pattern) return !dialect.refusedPatterns.some((feature) => pattern.uses.has(feature));
  if (keyword === 'format')
    return !dialect.formats || (schema.type === 'string' && dialect.formats.includes(String(limit)));
  if (keyword === 'minItems' && Number(limit) > (dialect.maxMinItems ?? Infinity)) return false;
  return !dialect.closed || Math.abs(Number(limit)) <= (on === 'number' ? Number.MAX_SAFE_INTEGER : MAX_ENFORCED_COUNT);
}

/** Wraps a `$ref` that has a description, if the dialect takes nothing beside one. */
export function withRefAlone(schema: JsonObject, { describedRefs }: Dialect): JsonObject {
  const { $ref, description } = schema;
  return $ref && description !== undefined && !describedRefs ? { anyOf: [{ $ref }], description } : schema;
}
