import { SchemaError } from '../schema/errors.ts';
import { isObject, type JsonObject } from '../schema/json.ts';
import { copyJson } from '../schema/parse-json.ts';
import { problemsOf } from '../schema/problems.ts';
import { readSchema, type Schema } from '../schema/schema.ts';
import { describeProblems } from '../schema/wording.ts';
import type { ToolDefinition } from './tool.ts';

const inputs = new WeakMap<ToolDefinition, Schema>();
const outputs = new WeakMap<ToolDefinition, Schema>();

/** The schema of a tool's arguments, read once. Throws a `SchemaError` if it is broken. */
export function schemaOf(definition: ToolDefinition): Schema {
  return cached(inputs, definition, definition.inputSchema, 'arguments');
}

export function outputSchemaOf(definition: ToolDefinition): Schema | undefined {
  return definition.outputSchema && cached(outputs, definition, definition.outputSchema, 'result');
}

const writtenInCode = new WeakSet<JsonObject>();

/** Lets this schema's patterns use the native engine where they must. */
export function trust(schema: JsonObject): JsonObject {
  if (isObject(schema)) writtenInCode.add(schema);
  return schema;
}

function cached(
  cache: WeakMap<ToolDefinition, Schema>,
  definition: ToolDefinition,
  json: JsonObject,
  role: Schema['role'],
): Schema {
  let schema = cache.get(definition);
  if (!schema || schema.json !== json) {
    schema = readSchema(json, { role, trusted: writtenInCode.has(json) });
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
  return faultIn(() => schemaOf(definition), '') ?? faultIn(() => outputSchemaOf(definition), 'In outputSchema: ');
}

function faultIn(read: () => unknown, prefix: string): Fault | undefined {
  try {
    read();
    return undefined;
  } catch (error) {
    if (error instanceof SchemaError) return { pointer: error.pointer, message: prefix + error.message };
    throw error;
  }
}

/** A sound definition's examples: the valid ones, and what is wrong with each of the others. */
export function checkExamples(definition: ToolDefinition): { valid: JsonObject[]; faults: string[] } {
  const { examples = [] } = definition;
  if (!Array.isArray(examples)) return { valid: [], faults: ['"examples" must be a list of argument objects.'] };
  const result = { valid: [] as JsonObject[], faults: [] as string[] };
  for (const [i, example] of examples.entries()) {
    const copy = copyJson(example);
    const wrong =
      copy.ok && isObject(copy.value)
        ? describeProblems(problemsOf(schemaOf(definition), copy.value))
        : '- expected a JSON object';
    if (wrong) result.faults.push(`Example ${i + 1} doesn't fit the schema. Correct one or the other:\n${wrong}`);
    else if (copy.ok) result.valid.push(copy.value as JsonObject);
  }
  return result;
}
