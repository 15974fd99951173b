import { SchemaError } from '../schema/errors.ts';
import { isObject, type JsonObject } from '../schema/json.ts';
import { copyJson } from '../schema/parse-json.ts';
import { problemsOf } from '../schema/problems.ts';
import { readSchema, type Schema } from '../schema/schema.ts';
import { describeProblems } from '../schema/wording.ts';
import { libraryChecksFormat, someSubschema } from './libraries/marks.ts';
import type { Tool, ToolDefinition } from './tool.ts';

const inputs = new WeakMap<ToolDefinition, Schema>();
const outputs = new WeakMap<ToolDefinition, Schema>();

/** The schema of a tool's arguments, read once. Throws a `SchemaError` if it is broken. */
export function schemaOf(definition: ToolDefinition): Schema {
  return cached(inputs, definition, definition.inputSchema, 'arguments');
}

export function outputSchemaOf(definition: ToolDefinition): Schema | undefined {
  return definition.outputSchema && cached(outputs, definition, definition.outputSchema, 'result');
}

/**
 * The schema that a call is checked against before the tool's own parse. Where a schema library checks a format itself,
 * that is left to it: Zod takes `https://example.org/Zürich` for a URL, and RFC 3986 doesn't.
 */
export function callSchemaOf(definition: ToolDefinition): Schema {
  const schema = schemaOf(definition);
  return (definition as Tool).parse ? withoutLibraryFormats(schema) : schema;
}

const withoutFormats = new WeakMap<Schema, Schema>();

export function withoutLibraryFormats(schema: Schema): Schema {
  let result = withoutFormats.get(schema);
  if (!result) {
    const { json, role } = schema;
    const differs = someSubschema(json, libraryChecksFormat);
    result = differs ? readSchema(json, { role, trusted: true, skipFormat: libraryChecksFormat }) : schema;
    withoutFormats.set(schema, result);
  }
  return result;
}

/** A line for each wrong field of arguments that no parse follows. The library is asked only about a disputed format. */
export function describeWrongFields(definition: ToolDefinition, args: JsonObject): string {
  const problems = problemsOf(schemaOf(definition), args);
  if (problems.length && !problemsOf(callSchemaOf(definition), args).length) {
    const parsed = (definition as Tool).parse?.(args);
    // An asynchronous verdict comes too late, so the standard's stands.
    if (parsed instanceof Promise) parsed.catch(() => {});
    else if (parsed?.ok) return '';
  }
  return describeProblems(problems);
}

const writtenInCode = new WeakSet<JsonObject>();

/** Lets this schema's patterns backtrack where they must. */
export function trust(schema: JsonObject): JsonObject {
  if (isObject(schema)) writtenInCode.add(schema);
  return schema;
}

const listedByServer = new WeakSet<JsonObject>();

/** Leaves to the MCP server that lists this schema the patterns that can't be run here, and the formats of its results. */
export function markFromServer(schema: JsonObject): void {
  listedByServer.add(schema);
}

function cached(
  cache: WeakMap<ToolDefinition, Schema>,
  definition: ToolDefinition,
  json: JsonObject,
  role: Schema['role'],
): Schema {
  let schema = cache.get(definition);
  if (!schema || schema.json !== json) {
    const fromServer = listedByServer.has(json);
    const skipFormat = () => fromServer && role === 'result';
    schema = readSchema(json, { role, trusted: writtenInCode.has(json), fromServer, skipFormat });
    cache.set(definition, schema);
  }
  return schema;
}

export interface Fault {
  /** Into the input schema, unless the message names another part of the definition. */
  pointer: string;
  message: string;
}

/** What makes a definition unusable, if anything does. */
export function definitionFault(definition: ToolDefinition): Fault | undefined {
  const { name, description } = definition;
  if (typeof name !== 'string' || !name)
    return { pointer: '', message: 'It has no name. Give it one, such as "get_order".' };
  if (description != null && typeof description !== 'string')
    return { pointer: '', message: 'Its description must be a string.' };
  if (definition.inputSchema === undefined)
    return {
      pointer: '',
      message: 'It has no inputSchema. For no arguments, give {}; read other layouts with parseTools.',
    };
  return (
    schemaFault(() => schemaOf(definition), '') ?? schemaFault(() => outputSchemaOf(definition), 'In outputSchema: ')
  );
}

function schemaFault(read: () => unknown, prefix: string): Fault | undefined {
  try {
    read();
    return undefined;
  } catch (error) {
    if (error instanceof SchemaError) return { pointer: error.pointer, message: prefix + error.message };
    throw error;
  }
}

/** A usable definition's examples: the valid ones, and what is wrong with each of the others. */
export function checkExamples(definition: ToolDefinition): { valid: JsonObject[]; faults: string[] } {
  const { examples = [] } = definition;
  if (!Array.isArray(examples)) return { valid: [], faults: ['"examples" must be a list of argument objects.'] };
  const result = { valid: [] as JsonObject[], faults: [] as string[] };
  for (const [i, example] of examples.entries()) {
    const copy = copyJson(example);
    const wrong =
      copy.ok && isObject(copy.value) ? describeWrongFields(definition, copy.value) : '- expected a JSON object';
    if (wrong) result.faults.push(`Example ${i + 1} doesn't fit the schema. Correct one or the other:\n${wrong}`);
    else if (copy.ok) result.valid.push(copy.value as JsonObject);
  }
  return result;
}
