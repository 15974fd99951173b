import { type Bound, formatBound, NUMERIC_BOUNDS, numericBound, patternBound, UNIQUE_ITEMS } from './bounds.ts';
import { SchemaError } from './errors.ts';
import { equal, isObject, type Json, type JsonObject, type JsonType, pointerTo } from './json.ts';
import { nearest } from './nearest.ts';
import { type Node, nextId } from './node.ts';
import type { Pattern } from './pattern.ts';
import { JSON_TYPES, typeNamed } from './type-names.ts';

/** What reading a keyword needs of the document around it. */
export interface Reader {
  read(json: Json | undefined, pointer: string): Node;
  pattern(source: string, pointer: string): Pattern;
  checksFormat(node: Node): boolean;
  refer(node: Node, reference: string, pointer: string, dynamic: boolean): void;
  /** Records a departure from the standard that has only one reading. */
  quirk(pointer: string, message: string): void;
}

/** Reads one keyword's value, found at `pointer`, into its node. */
type Keyword = (node: Node, value: Json, pointer: string, reader: Reader) => void;

function refuse(pointer: string, expected: string): never {
  throw new SchemaError(pointer, `"${pointer.slice(pointer.lastIndexOf('/') + 1)}" must be ${expected}.`);
}

const textAt = (value: Json, pointer: string) => (typeof value === 'string' ? value : refuse(pointer, 'a string'));
const listAt = (value: Json, pointer: string) => (Array.isArray(value) ? value : refuse(pointer, 'a list'));
const isNames = (value: Json): value is string[] =>
  Array.isArray(value) && value.every((name) => typeof name === 'string');

function objectAt(value: Json, pointer: string): JsonObject {
  if (isObject(value)) return value;
  // PHP and Lua write an empty object as [].
  return equal(value, []) ? {} : refuse(pointer, 'an object keyed by property name');
}

const entriesAt = (value: Json, pointer: string) =>
  Object.entries(objectAt(value, pointer)).filter(([, entry]) => entry !== undefined);

function numberAt(value: Json, pointer: string): number {
  // Gemini writes its counts as strings.
  const number = typeof value === 'string' && value.trim() ? Number(value) : value;
  return typeof number === 'number' && Number.isFinite(number) ? number : refuse(pointer, 'a number');
}

function schemasAt(value: Json, pointer: string, reader: Reader): Node[] {
  return listAt(value, pointer).map((schema, i) => reader.read(schema, `${pointer}/${i}`));
}

function addBound(node: Node, bound: Bound): void {
  node.bounds = [...node.bounds, bound];
}

function addRequired(node: Node, names: string[]): void {
  node.required = [...new Set(node.required.concat(names))];
}

function limitValues(node: Node, values: Json[]): void {
  node.values = node.values?.filter((value) => values.some((other) => equal(value, other))) ?? values;
}

const PLAIN_TYPES = new Map<Json, JsonType[]>(JSON_TYPES.map((type) => [type, [type]]));

const type: Keyword = (node, value, pointer, reader) => {
  node.types = PLAIN_TYPES.get(value);
  if (node.types) return;
  const types = (Array.isArray(value) ? value : [value]).map((name) => {
    const type = typeNamed(name) ?? unknownType(name, pointer);
    if (type !== name)
      reader.quirk(pointer, `Read the type "${name}" as ${type === 'any' ? 'any value' : `"${type}"`}.`);
    return type;
  });
  if (!types.includes('any')) node.types = types as JsonType[];
};

function unknownType(name: Json, pointer: string): never {
  throw new SchemaError(pointer, `Unknown type ${JSON.stringify(name).slice(0, 60)}. ${adviceOnType(name)}`);
}

function adviceOnType(name: Json): string {
  const choices = `Use one of: ${JSON_TYPES.join(', ')}.`;
  if (typeof name !== 'string') return choices;
  if (name.endsWith('[]')) return 'Write a list as { "type": "array", "items": { "type": "string" } }.';
  if (name.endsWith('?')) return 'Write an optional parameter as { "type": "string", "required": false }.';
  const [guess] = nearest(name, JSON_TYPES, 1);
  return guess ? `Did you mean "${guess}"?` : choices;
}

const properties: Keyword = (node, value, pointer, reader) => {
  node.properties = new Map();
  let misplaced: string[] = [];
  const flagged: string[] = [];
  const schemas = objectAt(value, pointer);
  for (const name of Object.keys(schemas)) {
    const schema = schemas[name];
    if (schema === undefined) continue;
    const place = pointerTo(pointer, name);
    if (name === 'required' && isNames(schema)) {
      reader.quirk(place, 'Read this list as the "required" of the object.');
      misplaced = schema;
      continue;
    }
    node.properties.set(name, reader.read(schema, place));
    if (isObject(schema) && schema.required === true) {
      reader.quirk(place, 'Read "required: true" as an entry in the "required" list of the object.');
      flagged.push(name);
    }
  }
  if (misplaced.length || flagged.length) addRequired(node, [...misplaced, ...flagged]);
};

const dependencies: Keyword = (node, value, pointer, reader) => {
  const entries = entriesAt(value, pointer);
  node.dependentRequired = node.dependentRequired.concat(
    entries.filter((entry): entry is [string, string[]] => isNames(entry[1])),
  );
  node.dependentSchemas = node.dependentSchemas.concat(
    entries
      .filter(([, needs]) => !isNames(needs))
      .map(([name, needs]) => [name, reader.read(needs, pointerTo(pointer, name))]),
  );
};

const numeric =
  (keyword: string): Keyword =>
  (node, value, pointer) => {
    // Draft 4 marks a bound as exclusive with a flag beside it.
    if (typeof value === 'boolean' && keyword.startsWith('exclusive')) return;
    const exclusive = keyword === 'minimum' ? 'exclusiveMinimum' : keyword === 'maximum' ? 'exclusiveMaximum' : '';
    const limit = numberAt(value, pointer);
    if (keyword === 'multipleOf' && limit <= 0) refuse(pointer, 'more than 0');
    if (NUMERIC_BOUNDS[keyword]?.[0] !== 'number' && !(Number.isInteger(limit) && limit >= 0)) {
      refuse(pointer, 'a whole number, 0 or more');
    }
    addBound(node, numericBound(exclusive && node.json[exclusive] === true ? exclusive : keyword, limit));
  };

type SchemaField =
  | 'additionalProperties'
  | 'unevaluatedProperties'
  | 'propertyNames'
  | 'unevaluatedItems'
  | 'not'
  | 'if'
  | 'then'
  | 'else';
const subschema =
  (field: SchemaField): Keyword =>
  (node, value, pointer, reader) => {
    if ((field !== 'then' && field !== 'else') || node.json.if !== undefined) node[field] = reader.read(value, pointer);
  };

const union =
  (keyword: 'anyOf' | 'oneOf'): Keyword =>
  (node, value, pointer, reader) => {
    const branches = schemasAt(value, pointer, reader);
    if (!branches.length) refuse(pointer, 'a list of one or more schemas');
    node.unions = [...node.unions, { id: nextId(), keyword, branches }];
  };

const reference =
  (dynamic: boolean): Keyword =>
  (node, value, pointer, reader) =>
    reader.refer(node, textAt(value, pointer), pointer, dynamic);

/** The keywords of the validation vocabulary. */
export const CHECKS: Record<string, Keyword> = {
  type,
  enum: (node, value, pointer) => limitValues(node, listAt(value, pointer)),
  const: (node, value) => limitValues(node, [value]),
  ...Object.fromEntries(Object.keys(NUMERIC_BOUNDS).map((keyword) => [keyword, numeric(keyword)])),
  pattern: (node, value, pointer, reader) =>
    addBound(node, patternBound(reader.pattern(textAt(value, pointer), pointer))),
  format: (node, value, pointer, reader) =>
    addBound(node, formatBound(textAt(value, pointer), reader.checksFormat(node))),
  uniqueItems(node, value) {
    if (value === true) addBound(node, UNIQUE_ITEMS);
  },
  required(node, value, pointer) {
    if (typeof value !== 'boolean')
      addRequired(node, isNames(value) ? value : refuse(pointer, 'a list of property names'));
  },
  dependentRequired: dependencies,
};

/** The keywords that hold schemas for the parts of a value, or conditions on it. */
export const STRUCTURE: Record<string, Keyword> = {
  properties,
  patternProperties(node, value, pointer, reader) {
    node.patternProperties = entriesAt(value, pointer).map(([source, schema]) => {
      const place = pointerTo(pointer, source);
      return [reader.pattern(source, place), reader.read(schema, place)];
    });
  },
  dependencies,
  dependentSchemas: dependencies,
  prefixItems(node, value, pointer, reader) {
    node.prefixItems = schemasAt(value, pointer, reader);
  },
  items(node, value, pointer, reader) {
    if (Array.isArray(value)) node.prefixItems = schemasAt(value, pointer, reader);
    else node.items = reader.read(value, pointer);
  },
  additionalItems(node, value, pointer, reader) {
    if (Array.isArray(node.json.items)) node.items = reader.read(value, pointer);
  },
  contains(node, value, pointer, reader) {
    const count = (keyword: string) => numberAt(node.json[keyword] ?? 1, pointerTo(node.pointer, keyword));
    const max = node.json.maxContains === undefined ? Infinity : count('maxContains');
    node.contains = { node: reader.read(value, pointer), min: count('minContains'), max };
  },
  ...Object.fromEntries(
    (
      [
        'additionalProperties',
        'unevaluatedProperties',
        'propertyNames',
        'unevaluatedItems',
        'not',
        'if',
        'then',
        'else',
      ] as const
    ).map((field) => [field, subschema(field)]),
  ),
  $dynamicRef: reference(true),
  $recursiveRef: reference(true),
};

/** The keywords that only hand the value on to other schemas. */
export const COMBINERS: Record<string, Keyword> = {
  $ref: reference(false),
  allOf(node, value, pointer, reader) {
    node.allOf = [...node.allOf, ...schemasAt(value, pointer, reader)];
  },
  anyOf: union('anyOf'),
  oneOf: union('oneOf'),
};

/** The keywords that describe a value and don't constrain it, besides `description`. */
export const ANNOTATIONS = new Set([
  'title',
  'default',
  'examples',
  'example',
  'deprecated',
  'contentEncoding',
  'contentMediaType',
]);

/** The keywords that are read along with another, or by name. */
export const COMPANIONS = new Set([
  'description',
  'nullable',
  'minContains',
  'maxContains',
  '$defs',
  'definitions',
  'writeOnly',
]);
