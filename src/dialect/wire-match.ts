// Decoding a union means telling from a wire value which branch it belongs to.
// `overlap` and `matches` look equally deep, so a value of one branch matches no branch that doesn't overlap it.
import { isObject, type Json, type JsonObject, type JsonType, own, typeOf } from '../schema/json.ts';
import { allowsType, JSON_TYPES } from '../schema/type-names.ts';

/** Finds the wire schema that a `$ref` points at. */
export type Lookup = (ref: string) => JsonObject | undefined;

interface Alternative {
  schema: JsonObject;
  types: readonly JsonType[];
  values?: readonly Json[];
}

function alternativesOf(root: JsonObject, lookup: Lookup): Alternative[] {
  const schemas = new Set([root]);
  const found: Alternative[] = [];
  for (const schema of schemas) {
    if (typeof schema.$ref === 'string') schemas.add(lookup(schema.$ref) ?? schema);
    else if (schema.anyOf) for (const branch of schema.anyOf as JsonObject[]) schemas.add(branch);
    else {
      const values = schema.const !== undefined ? [schema.const] : (schema.enum as Json[] | undefined);
      found.push({ schema, values, types: schema.type ? ([schema.type].flat() as JsonType[]) : JSON_TYPES });
    }
  }
  return found;
}

const propertiesOf = (schema: JsonObject) => (schema.properties ?? {}) as Record<string, JsonObject>;
const requiredOf = (schema: JsonObject) => (schema.required ?? []) as string[];
const isClosed = (schema: JsonObject) =>
  schema.additionalProperties === false ||
  (!schema.additionalProperties && Object.keys(propertiesOf(schema)).length > 0);

/** Whether one wire value could pass for both. */
export function overlap(a: JsonObject, b: JsonObject, lookup: Lookup, intoFields = true): boolean {
  const excludes = (one: JsonObject, other: JsonObject) =>
    requiredOf(one).some((key) => {
      const theirs = own(propertiesOf(other), key);
      return theirs ? !overlap(own(propertiesOf(one), key) ?? {}, theirs, lookup, false) : isClosed(other);
    });
  const theirs = alternativesOf(b, lookup);
  return alternativesOf(a, lookup).some((mine) =>
    theirs.some((other) => {
      if (mine.values) return mine.values.some((value) => takes(other, value));
      if (other.values) return other.values.some((value) => takes(mine, value));
      const shared = [...mine.types, ...other.types].filter(
        (type) => allowsType(mine.types, type) && allowsType(other.types, type),
      );
      if (!intoFields || shared.some((type) => type !== 'object')) return shared.length > 0;
      return shared.length > 0 && !excludes(mine.schema, other.schema) && !excludes(other.schema, mine.schema);
    }),
  );
}

function takes({ types, values }: Alternative, value: Json): boolean {
  return values ? values.includes(value) : allowsType(types, typeOf(value));
}

const WRONG_TAG = 1000;

/** How far a wire value is from the schema: 0 if it matches, Infinity if it is of another type. */
export function distance(schema: JsonObject, wire: Json, lookup: Lookup, intoFields = true): number {
  let least = Infinity;
  for (const alternative of alternativesOf(schema, lookup)) {
    if (!allowsType(alternative.types, typeOf(wire))) continue;
    let score = takes(alternative, wire) ? 0 : alternative.values?.length === 1 ? WRONG_TAG : 1;
    if (intoFields && isObject(wire)) {
      score += requiredOf(alternative.schema).filter((key) => !Object.hasOwn(wire, key)).length;
      for (const key of Object.keys(wire)) {
        const field = own(propertiesOf(alternative.schema), key);
        const ofField = field
          ? distance(field, wire[key] as Json, lookup, false)
          : isClosed(alternative.schema)
            ? 3
            : 0;
        score += ofField === Infinity ? 2 : ofField;
      }
    }
    least = Math.min(least, score);
  }
  return least;
}

export const matches = (schema: JsonObject, wire: Json, lookup: Lookup) => distance(schema, wire, lookup) === 0;

/** Whether it takes every string. */
export function takesAnyString(schema: JsonObject, lookup: Lookup): boolean {
  return alternativesOf(schema, lookup).some(
    ({ schema, types, values }) =>
      types.includes('string') &&
      !values &&
      ['pattern', 'format', 'minLength', 'maxLength'].every((keyword) => !(keyword in schema)),
  );
}

/** The value with its keys in the order of the schema, which is the only order in which a grammar lets a model write them. */
export function inWireOrder(wire: Json, root: JsonObject, schema = root): Json {
  if (typeof wire !== 'object' || wire === null) return wire;
  const lookup: Lookup = (ref) =>
    ref === '#' ? root : ((root.$defs as JsonObject)[ref.slice('#/$defs/'.length)] as JsonObject);
  const fitting =
    alternativesOf(schema, lookup).find((alternative) => matches(alternative.schema, wire, lookup))?.schema ?? {};
  if (Array.isArray(wire))
    return wire.map((item) => inWireOrder(item, root, isObject(fitting.items) ? fitting.items : {}));
  const properties = propertiesOf(fitting);
  const keys = new Set([...Object.keys(properties).filter((key) => Object.hasOwn(wire, key)), ...Object.keys(wire)]);
  return Object.fromEntries(
    [...keys].map((key) => [key, inWireOrder(wire[key] as Json, root, own(properties, key) ?? {})]),
  );
}
