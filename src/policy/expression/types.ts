// What is known of a value before a call comes.
import { type Json, typeOf } from '../../schema/json.ts';
import { resolve, type Shape } from '../../schema/shape.ts';
import type { Kind } from './library.ts';

export interface Type {
  /** Missing if it may be anything. */
  kinds?: readonly Kind[];
  /** For a map: a field, or `undefined` if it can't have that one. Without this, it may have any. */
  field?(key: string): Field | undefined;
  keys?: readonly string[];
  /** For a union: its members. */
  branches?: readonly Type[];
  /** For an enum: its values, as text. */
  values?: readonly string[];
  /** For a list. */
  item?(): Type;
  /** It is a tool's name, or an earlier call, whose `args` and `result` depend on its `tool`. */
  role?: 'tool name' | 'past call';
}

export interface Field {
  type: Type;
  /** It must not be read before `has` has found it. */
  optional?: boolean;
}

export const ANY: Type = {};
export const typeWith = (...kinds: Kind[]): Type => ({ kinds });
export const listOf = (item: Type): Type => ({ kinds: ['list'], item: () => item });

export const mayBe = ({ kinds }: Type, kind: Kind | undefined) => !kinds || !kind || kinds.includes(kind);
export const overlap = (a: Type, b: Type) => !a.kinds || a.kinds.some((kind) => mayBe(b, kind));

const JSON_KINDS = {
  string: 'string',
  number: 'number',
  integer: 'number',
  boolean: 'bool',
  null: 'null',
  array: 'list',
  object: 'map',
} as const;

export const typeOfValue = (value: Json): Type => typeWith(JSON_KINDS[typeOf(value)]);

/** A value of any of these types. A field is optional unless every map among them requires it. */
export function either(types: readonly Type[]): Type {
  if (types.length === 1) return types[0] as Type;
  if (types.length === 0 || types.some(({ kinds }) => !kinds)) return ANY;
  const those = (kind: Kind) => types.filter((type) => mayBe(type, kind));
  return {
    kinds: [...new Set(types.flatMap(({ kinds = [] }) => kinds))],
    branches: types,
    keys: types.flatMap(({ keys = [] }) => keys),
    item: () => either(those('list').map(({ item }) => item?.() ?? ANY)),
    field(key) {
      const fields = those('map').map((type) => fieldOf(type, key));
      const found = fields.filter((field) => field !== undefined);
      const optional = fields.some((field) => !field || field.optional);
      return found.length > 0 ? { type: either(found.map(({ type }) => type)), optional } : undefined;
    },
  };
}

export const fieldOf = ({ field }: Type, key: string): Field | undefined => (field ? field(key) : { type: ANY });

/** The same type, in which no field needs `has`. */
export function lenient({ kinds, keys, field, item }: Type): Type {
  return {
    kinds,
    keys,
    item: item && (() => lenient(item())),
    field(key) {
      const found = fieldOf({ field }, key);
      return found && { type: lenient(found.type) };
    },
  };
}

/** `fillsDefaults`: a field with a default is always there. */
export function typeOfShape(given: Shape, how: { fillsDefaults?: boolean } = {}): Type {
  const shape = resolve(given);
  const part = (inner: Shape) => typeOfShape(inner, how);
  const parts = (shapes: readonly Shape[]) => shapes.filter((each) => resolve(each).kind !== 'never').map(part);
  switch (shape.kind) {
    case 'scalar': {
      // A schema library may hand over a date as a `Date`.
      const isDate = how.fillsDefaults && shape.bounds.some(({ limit }) => limit === 'date-time');
      return isDate ? typeWith('string', 'timestamp') : typeWith(JSON_KINDS[shape.type]);
    }
    case 'enum':
      return { ...either(shape.values.map(typeOfValue)), values: shape.values.map(String) };
    case 'union':
      // With no `type`, the last branch is every other value, and says nothing of the fields.
      return either(parts(shape.from === 'untyped' ? shape.branches.slice(0, -1) : shape.branches));
    case 'array':
      return { kinds: ['list'], item: () => either(parts([...shape.prefix, shape.items])) };
    case 'object':
      return {
        kinds: ['map'],
        keys: shape.properties.map(({ key }) => key),
        field(key) {
          const property = shape.properties.find((each) => each.key === key);
          const inner = (property ?? shape.maps.find(({ keys }) => keys?.test(key) ?? true))?.shape;
          const filled = how.fillsDefaults && inner && hasDefault(inner);
          return inner && { type: part(inner), optional: !property?.required && !filled };
        },
      };
    default:
      return ANY;
  }
}

const hasDefault = (shape: Shape) =>
  [shape, resolve(shape)].some(({ annotations }) => annotations?.default !== undefined);

const WORDS: Record<Kind, string> = {
  string: 'text',
  number: 'a number',
  bool: 'true or false',
  null: 'null',
  list: 'a list',
  map: 'an object',
  timestamp: 'a time',
  duration: 'a duration',
  bytes: 'bytes',
  type: 'a type',
};

export const typeInWords = ({ kinds }: Type) => kinds?.map((kind) => WORDS[kind]).join(' or ') ?? 'any value';
