import { type Json, type JsonObject, type JsonType, typeOf } from '../schema/json.ts';
import type { ShapeOf } from '../schema/shape.ts';
import { allowsType } from '../schema/type-names.ts';
import { aliases } from './codec.ts';
import { withHints, withShapeInfo } from './describe.ts';
import { renames, uniqueName } from './names.ts';
import type { Walk, Wire } from './wire.ts';

export function rewriteEnum(shape: ShapeOf<'enum'>, walk: Walk): Wire {
  const { dialect } = walk;
  const renamed = aliasesFor(shape.values, walk);
  const values = shape.values.map((value) => renamed.get(value) ?? value);
  const types = typesOf(values, shape.types);

  let schema: JsonObject;
  if (values.length === 1 && shape.written.const !== undefined && dialect.keywords.includes('const')) {
    schema = { type: types[0] as string, const: values[0] as Json };
  } else if (types.length === 1 || dialect.enumWithTypeList) {
    schema = { type: types.length === 1 ? (types[0] as string) : types, enum: values };
  } else {
    const ofType = (type: JsonType) => values.filter((value) => allowsType([type], typeOf(value)));
    schema = { anyOf: types.map((type): JsonObject => (type === 'null' ? { type } : { type, enum: ofType(type) })) };
  }
  if (!renamed.size) return withShapeInfo(shape, { schema }, walk);

  walk.note(
    shape,
    'renamed',
    `${renamed.size} of the enum's members go by another name, as the API doesn't take them as written.`,
  );
  const hints = [...renamed].map(([member, alias]) => `${alias} stands for ${JSON.stringify(member)}`);
  return withShapeInfo(shape, { schema: withHints(schema, hints), codec: aliases([...renamed]) }, walk);
}

/** No API takes an object or an array as a member. */
function aliasesFor(values: readonly Json[], { dialect }: Walk): Map<Json, string> {
  const strings = values.filter((value) => typeof value === 'string');
  const renamed = new Map<Json, string>(renames(strings, dialect.enumStrings));
  const structured = values.filter((value) => typeof value === 'object' && value !== null);
  const taken = new Set(structured.length ? [...strings, ...renamed.values()] : []);
  for (const [i, value] of structured.entries()) renamed.set(value, uniqueName(`choice_${i + 1}`, taken));
  return renamed;
}

/** The members' types, in the author's order and spelling where there is one. */
function typesOf(values: Json[], declared: readonly JsonType[] = []): JsonType[] {
  const found = [...new Set(values.map(typeOf))];
  const used = declared.filter((type) => found.some((other) => allowsType([type], other)));
  const all = [...new Set([...used, ...found])];
  return all.includes('number') ? all.filter((type) => type !== 'integer') : all;
}
