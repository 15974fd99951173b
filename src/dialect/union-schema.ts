import type { Json, JsonObject } from '../schema/json.ts';
import type { Dialect } from './dialect.ts';

const ANNOTATIONS = ['description', 'title', 'default', 'examples', 'deprecated'];

const typesOf = (schema: JsonObject) => [schema.type].flat() as (string | undefined)[];
const membersOf = (schema: JsonObject) =>
  schema.const !== undefined ? [schema.const] : schema.type === 'null' ? [null] : (schema.enum as Json[] | undefined);

/** A schema for the values of any branch: if `compact` and the dialect can, a list of types; otherwise `anyOf`. */
export function unionSchema(schemas: JsonObject[], dialect: Dialect, compact: boolean): JsonObject {
  const branches = schemas.flatMap((schema) =>
    schema.anyOf && Object.keys(schema).length === 1 ? (schema.anyOf as JsonObject[]) : [schema],
  );
  if (!compact) return { anyOf: branches };
  if (branches.length === 1) return branches[0] as JsonObject;

  const types = branches.flatMap(typesOf);
  const nonNull = types.filter((type) => type !== 'null');
  const listsMembers = branches.some((schema) => schema.enum || schema.const !== undefined);
  const joins =
    new Set(types).size === types.length &&
    !types.includes(undefined) &&
    branches.filter((schema) => Object.keys(schema).length > 1).length <= 1 &&
    (nonNull.length === 1 || !nonNull.some((type) => type === 'object' || type === 'array')) &&
    (!listsMembers || (dialect.enumWithTypeList && branches.every(membersOf)));
  if (!joins) return { anyOf: branches };

  const { const: _, ...joined } = Object.assign({}, ...branches, { type: types });
  return listsMembers ? { ...joined, enum: branches.flatMap((schema) => membersOf(schema) ?? []) } : joined;
}

/** The schema with one more branch. Its description and annotations stay outside the union. */
export function withBranch(schema: JsonObject, branch: JsonObject, dialect: Dialect): JsonObject {
  const plain = typeof schema.type === 'string' && schema.type !== 'null' && !membersOf(schema);
  if (plain && branch.type === 'null') return { ...schema, type: [schema.type as string, 'null'] };
  const annotations: JsonObject = {};
  const rest: JsonObject = {};
  for (const keyword in schema) (ANNOTATIONS.includes(keyword) ? annotations : rest)[keyword] = schema[keyword] as Json;
  return Object.assign(unionSchema([rest, branch], dialect, !rest.anyOf), annotations);
}
