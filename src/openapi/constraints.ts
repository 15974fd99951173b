// The keywords that hold no subschema. Published documents are full of small mistakes in them, so each is repaired
// where it has only one reading, and otherwise left out.
import { NUMERIC_BOUNDS } from '../schema/bounds.ts';
import { SchemaError } from '../schema/errors.ts';
import type { Json, JsonObject } from '../schema/json.ts';
import { readPattern } from '../schema/pattern.ts';
import { clip } from '../schema/rule-text.ts';
import { typeNamed } from '../schema/type-names.ts';
import { listOr, textOr } from './document.ts';

const TEXTS = ['title', 'description', 'format', 'contentEncoding', 'contentMediaType'];
const FLAGS = ['uniqueItems', 'deprecated', 'writeOnly'];
const BOUNDS = [...Object.keys(NUMERIC_BOUNDS), 'minContains', 'maxContains'];
const FILE_HINT = 'A file: its text, or a data URL such as data:image/png;name=logo.png;base64,iVBOR...';

/** Java's and PCRE's own syntax, which JavaScript would read as other text, and a pattern inside `/.../`. */
const FOREIGN_SYNTAX = /(?<!\\)(\\\\)*\\[AZzQhR]|\[:[a-z]+:\]|&&\[|^\/\^|\$\/[a-z]*$/;

/** The schema's own constraints and annotations, in JSON Schema 2020-12. */
export function constraintsOf(schema: JsonObject): JsonObject {
  const result: JsonObject = {};
  const types = typesOf(schema.type);
  if (types.length) result.type = types.length === 1 ? (types[0] as string) : types;
  for (const keyword in schema) {
    const value = schema[keyword] as Json;
    if (TEXTS.includes(keyword) ? textOr(value) : FLAGS.includes(keyword) && typeof value === 'boolean') {
      result[keyword] = value;
    } else if (BOUNDS.includes(keyword)) addBound(result, keyword, schema);
  }
  const typed = (value: Json) => coerce(value, types);
  const values = listOr(schema.enum);
  if (values.length) result.enum = [...new Set(values.map(typed))];
  if (schema.const !== undefined) result.const = schema.const;
  if (schema.default !== undefined && schema.default !== null) result.default = typed(schema.default);
  // Whole objects as examples cost many tokens, and often show fields that a request can't have.
  const example = schema.example ?? listOr(schema.examples)[0];
  if (example !== undefined && typeof example !== 'object') result.examples = [typed(example)];

  const { pattern } = schema;
  if (typeof pattern === 'string' && isCheckable(pattern)) result.pattern = pattern;
  else if (typeof pattern === 'string') addSentence(result, `It should match the pattern ${clip(pattern, 300)}`);
  if (schema.type === 'file' || schema.format === 'binary') {
    delete result.format;
    addSentence(result, FILE_HINT);
  }
  return result;
}

function addSentence(schema: JsonObject, sentence: string): void {
  schema.description = `${textOr(schema.description)}\n${sentence}`.trim();
}

function typesOf(type: Json | undefined): string[] {
  if (type === undefined) return [];
  // In YAML, `type: [string, null]` holds no text "null".
  const names = (Array.isArray(type) ? type : [type]).map((name) =>
    name === 'file' ? 'string' : typeNamed(Array.isArray(type) ? String(name) : name),
  );
  return names.some((name) => !name || name === 'any') ? [] : ([...new Set(names)] as string[]);
}

function addBound(result: JsonObject, keyword: string, schema: JsonObject): void {
  const limit = coerce(schema[keyword] as Json, ['number']);
  if (typeof limit === 'string') addSentence(result, `Its ${keyword} is ${clip(limit, 40)}.`);
  if (typeof limit !== 'number' || !Number.isFinite(limit)) return;
  const isCount = NUMERIC_BOUNDS[keyword]?.[0] !== 'number';
  if (isCount ? !Number.isInteger(limit) || limit < 0 : keyword === 'multipleOf' && limit <= 0) return;
  // Before OpenAPI 3.1, a flag beside a bound made it exclusive.
  const exclusive = `exclusiveM${keyword.slice(1)}`;
  result[schema[exclusive] === true ? exclusive : keyword] = limit;
}

/** Reads `enum: [1, 2]` under `type: string`, or `default: "10"` under `type: integer`, as the type says. */
function coerce(value: Json, types: readonly string[]): Json {
  const [type, ...others] = types.filter((each) => each !== 'null');
  if (others.length || typeof value === 'object') return value;
  if (type === 'string') return String(value);
  if (type === 'boolean' && (value === 'true' || value === 'false')) return value === 'true';
  const isNumber = (type === 'integer' || type === 'number') && /^-?\d+(\.\d+)?$/.test(String(value));
  return isNumber ? Number(value) : value;
}

/** Whether the pattern means the same in JavaScript, and can be matched in linear time. */
export function isCheckable(pattern: string): boolean {
  try {
    // Without the u flag, \p{Alpha} is valid, and means the letter p followed by "{Alpha}".
    RegExp(pattern, /\\[pP]\{|\\[xu]\{/.test(pattern) ? 'u' : '');
    readPattern(pattern, '', {});
    return !FOREIGN_SYNTAX.test(pattern);
  } catch (error) {
    if (error instanceof SchemaError || error instanceof SyntaxError) return false;
    throw error;
  }
}
