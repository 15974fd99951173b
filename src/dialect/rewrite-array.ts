import type { JsonObject } from '../schema/json.ts';
import { resolve, type ShapeOf } from '../schema/shape.ts';
import { list } from './codec.ts';
import { withHints, withShapeInfo } from './describe.ts';
import { extraItemsAsList, tupleCodec } from './fields-codec.ts';
import type { Walk, Wire } from './wire.ts';
import { WireObject } from './wire-object.ts';

export function rewriteArray(shape: ShapeOf<'array'>, depth: number, walk: Walk): Wire {
  const { dialect } = walk;
  const ends = resolve(shape.items).kind === 'never';
  if (shape.prefix.length && !dialect.keywords.includes('prefixItems')) return tupleAsObject(shape, ends, depth, walk);

  const prefix = shape.prefix.map((item) => walk.rewrite(item, depth + 1));
  const items = ends && prefix.length ? undefined : walk.rewrite(shape.items, depth + 1);
  const schema: JsonObject = { type: 'array' };
  if (prefix.length) schema.prefixItems = prefix.map((item) => item.schema);
  if (items && (Object.keys(items.schema).length || shape.written.items || dialect.explicitParts))
    schema.items = items.schema;
  if (!items && !shape.bounds.some(({ keyword }) => keyword === 'maxItems')) schema.maxItems = prefix.length;
  const codec = [...prefix, items].some((item) => item?.codec)
    ? list(
        prefix.map((item) => item.codec),
        items?.codec,
      )
    : undefined;
  return withShapeInfo(shape, { schema: ends && items ? withHints(schema, ['always empty']) : schema, codec }, walk);
}

function tupleAsObject(shape: ShapeOf<'array'>, ends: boolean, depth: number, walk: Walk): Wire {
  walk.note(
    shape,
    'tuple-as-object',
    'The tuple is sent as an object with a field for each position, as the API has no tuples.',
  );
  const { length } = shape.prefix;
  const least = Math.max(0, ...shape.bounds.map(({ keyword, limit }) => (keyword === 'minItems' ? Number(limit) : 0)));
  const object = new WireObject(walk);
  for (const [i, item] of shape.prefix.entries())
    object.addField({ key: String(i), shape: item, required: i < least }, `item_${i + 1}`, depth);
  if (!ends) {
    const { schema, codec } = walk.rewrite(shape.items, depth + 2);
    const overflow = { wireKey: 'more_items', codec: extraItemsAsList(length, codec), takes: () => true };
    object.addOverflow(overflow, { type: 'array', items: schema, description: '([] for none)' });
  }
  // The fields already say how many items there are.
  const bounds = shape.bounds.filter(({ keyword, limit }) =>
    keyword === 'minItems' ? Number(limit) > length : keyword !== 'maxItems' || !ends,
  );
  return withShapeInfo(
    { ...shape, bounds },
    { schema: object.schema(), codec: tupleCodec(object.codec()) },
    walk,
    true,
  );
}
