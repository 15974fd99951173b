import { patternBound } from '../schema/bounds.ts';
import { admits, type MapPart, resolve, type ShapeOf } from '../schema/shape.ts';
import { infoFrom } from '../schema/shape-info.ts';
import { jsonText, pairs } from './codec.ts';
import { withHints, withShapeInfo } from './describe.ts';
import { extraKeysAsText, type OverflowField } from './fields-codec.ts';
import { renames, uniqueName } from './names.ts';
import type { Walk, Wire } from './wire.ts';
import { WireObject } from './wire-object.ts';

const isFreeForm = ({ keys, shape }: MapPart) =>
  !keys && resolve(shape).kind === 'any' && !resolve(shape).bounds.length;

export function rewriteObject(shape: ShapeOf<'object'>, depth: number, walk: Walk): Wire {
  const { dialect } = walk;
  const { properties, maps } = shape;
  const renamed = renames(
    properties.map(({ key }) => key),
    dialect.keys,
  );
  const onlyMap = maps.length === 1 ? maps[0] : undefined;
  const keepsMaps = dialect.keywords.includes('additionalProperties');
  let open =
    onlyMap && !onlyMap.keys && !renamed && !dialect.closed && (keepsMaps || isFreeForm(onlyMap)) ? onlyMap : undefined;

  // The root has to stay an object.
  if (onlyMap && !open && !properties.length && depth > 0)
    return withShapeInfo(shape, mapAsValue(shape, onlyMap, depth, walk), walk, true);

  const object = new WireObject(walk);
  for (const property of properties) {
    const alias = renamed?.get(property.key);
    if (alias)
      walk.note(property.shape, 'renamed', `The key is sent as "${alias}", as the API doesn't take it as written.`);
    object.addField(
      property,
      alias ?? property.key,
      depth,
      alias ? [`stands for ${JSON.stringify(property.key)}`] : [],
    );
  }
  // Another key could have the name of the list.
  if (object.listsFields) open = undefined;
  if (!open && maps.length) {
    const taken = new Set(Object.keys(object.properties));
    for (const map of maps) {
      const { schema, codec } = mapAsValue(shape, map, depth + 1, walk);
      const wireKey = uniqueName(
        properties.length || (maps.length > 1 && !map.keys) ? 'other_fields' : 'entries',
        taken,
      );
      const takes: OverflowField['takes'] = (key, value) => (map.keys?.test(key) ?? true) && admits(map.shape, value);
      const none = codec === jsonText ? '"{}"' : '[]';
      object.addOverflow(
        { wireKey, takes, codec: codec === jsonText ? extraKeysAsText(codec) : codec },
        withHints(schema, [`${none} for none`]),
      );
    }
  }

  let schema = object.schema(shape.written);
  const others = open && keepsMaps ? walk.rewrite(open.shape, depth + 1) : undefined;
  if (open) delete schema.additionalProperties;
  // Some grammars read an empty `properties` as "no keys at all".
  if (open && !properties.length && !dialect.explicitParts) delete schema.properties;
  if (others && (properties.length || shape.written.additionalProperties || Object.keys(others.schema).length)) {
    schema.additionalProperties =
      Object.keys(others.schema).length || shape.written.additionalProperties !== true ? others.schema : true;
  } else if (open && dialect.explicitlyOpen && !properties.length && depth > 0) {
    schema.additionalProperties = true;
  } else if (open && properties.length) {
    schema = withHints({ ...schema, additionalProperties: true }, ['other keys are allowed too']);
  } else if (dialect.closed && !maps.length && shape.written.additionalProperties !== false) {
    walk.note(shape, 'closed', 'Closed with "additionalProperties": false, for strict mode.');
  }
  const unchanged =
    !renamed &&
    !object.overflows.length &&
    !others?.codec &&
    object.fields.every(({ codec, nullable }) => !codec && !nullable);
  const codec = unchanged ? undefined : object.codec(open && { codec: others?.codec });
  return withShapeInfo(shape, { schema, codec }, walk, !unchanged);
}

/** A map as a list of pairs or, if it is free-form, as JSON text. */
function mapAsValue(owner: ShapeOf<'object'>, map: MapPart, depth: number, walk: Walk): Required<Wire> {
  if (isFreeForm(map)) {
    walk.note(owner, 'json-text', "Free-form keys are sent as JSON text, as the API's objects can't be open.");
    return { schema: { type: 'string', description: '(a JSON object, as text)' }, codec: jsonText };
  }
  walk.note(owner, 'map-as-pairs', 'The map is sent as a list of key/value pairs, as the API has no maps.');
  const bounds = map.keys ? [patternBound(map.keys)] : [];
  const pair = new WireObject(walk);
  const key = { ...infoFrom([], owner.pointer, {}), bounds, kind: 'scalar', type: 'string' } as const;
  pair.addField({ key: 'key', shape: key, required: true }, 'key', depth + 1);
  pair.addField({ key: 'value', shape: map.shape, required: true }, 'value', depth + 1);
  return { schema: { type: 'array', items: pair.schema() }, codec: pairs(pair.fields[1]?.codec) };
}
