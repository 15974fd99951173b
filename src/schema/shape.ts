import { type Bound, breaks } from './bounds.ts';
import { isObject, type Json, type JsonObject, type JsonType, typeOf } from './json.ts';
import type { Pattern } from './pattern.ts';
import type { Rule } from './rule-text.ts';
import { allowsType } from './type-names.ts';
import { isAmong } from './validation.ts';

/**
 * What a schema's values look like, with `allOf`, `nullable` and drafts resolved.
 * A shape admits every valid value. It may admit more, and then its `rules` say what else is asked.
 */
export type Shape = ShapeInfo & Form;

export type Form =
  | { kind: 'never' }
  | { kind: 'any'; except?: readonly JsonType[] }
  | { kind: 'scalar'; type: Exclude<JsonType, 'array' | 'object'> }
  | EnumForm
  | ArrayForm
  | ObjectForm
  | UnionForm
  | { kind: 'ref'; definition: Definition };

/** What every kind of shape has: its place, its description and its limits. */
export interface ShapeInfo {
  pointer: string;
  description?: string;
  /** `title`, `default`, `examples` and the like. */
  annotations?: JsonObject;
  bounds: readonly Bound[];
  rules: readonly Rule[];
  /** Its main subschema as the author wrote it, so that the output can keep the author's form. */
  written: JsonObject;
  /** It joins the parts of an `allOf`. */
  merged: boolean;
}

export interface EnumForm {
  kind: 'enum';
  values: readonly Json[];
  /** As declared, if they were. */
  types?: readonly JsonType[];
}

export interface ArrayForm {
  kind: 'array';
  prefix: readonly Shape[];
  /** The items after `prefix`. */
  items: Shape;
}

export interface ObjectForm {
  kind: 'object';
  properties: readonly Property[];
  /** What any other key may hold. With none, the object is closed. */
  maps: readonly MapPart[];
}

export interface Property {
  key: string;
  shape: Shape;
  required: boolean;
}

export interface MapPart {
  /** Any key, if there is none. */
  keys?: Pattern;
  shape: Shape;
}

export interface UnionForm {
  kind: 'union';
  branches: readonly Shape[];
  /** `untyped` is a schema with `properties` or `items` and no `type`: its last branch is every other value. */
  from: 'anyOf' | 'oneOf' | 'types' | 'untyped';
}

/** A shape that is reached by reference. Only through these can a shape be shared, or contain itself. */
export interface Definition {
  name: string;
  shape: Shape;
  /** It joins a `$ref` with keywords beside it, so the author gave it no name. */
  merged: boolean;
}

export type ShapeOf<Kind extends Shape['kind']> = Shape & { kind: Kind };

export function resolve(shape: Shape): Exclude<Shape, { kind: 'ref' }> {
  return shape.kind === 'ref' ? resolve(shape.definition.shape) : shape;
}

/** Whether a value has this shape and keeps its bounds. `rules` are not checked. */
export function admits(shape: Shape, value: Json): boolean {
  return admitsOnce(shape, value, new Map());
}

function admitsOnce(shape: Shape, value: Json, memo: Map<Definition, Map<Json, boolean>>): boolean {
  const type = typeOf(value);
  if (shape.bounds.some((bound) => breaks(bound, value, type))) return false;
  switch (shape.kind) {
    case 'never':
      return false;
    case 'any':
      return !shape.except?.includes(type);
    case 'scalar':
      return allowsType([shape.type], type);
    case 'enum':
      return isAmong(shape.values, value);
    case 'union':
      return shape.branches.some((branch) => admitsOnce(branch, value, memo));
    case 'array':
      return Array.isArray(value) && value.every((item, i) => admitsOnce(shape.prefix[i] ?? shape.items, item, memo));
    case 'object': {
      if (!isObject(value)) return false;
      const unlisted = new Set(Object.keys(value));
      const fits = (part: Shape, key: string) => admitsOnce(part, value[key] as Json, memo);
      return (
        shape.properties.every(({ key, shape, required }) => (unlisted.delete(key) ? fits(shape, key) : !required)) &&
        [...unlisted].every((key) => shape.maps.some((map) => (map.keys?.test(key) ?? true) && fits(map.shape, key)))
      );
    }
    case 'ref': {
      const verdicts = memo.get(shape.definition) ?? new Map<Json, boolean>();
      const verdict = verdicts.get(value) ?? admitsOnce(shape.definition.shape, value, memo);
      memo.set(shape.definition, verdicts.set(value, verdict));
      return verdict;
    }
  }
}
