import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { FromSchema } from '../schema/infer.ts';
import type { JsonObject } from '../schema/json.ts';
import { nearest } from '../schema/nearest.ts';
import { checkExamples, definitionFault, trust } from './schemas.ts';
import { expandShorthand } from './shorthand.ts';
import { isStandardSchema, jsonSchemaOf, parserOf, type StandardSchema } from './standard-schema.ts';
import type { Effect, Handler, Tool, ToolDefinition } from './tool.ts';

/** A JSON Schema, a Standard Schema, or the shorthand `{ orderId: 'string' }`. */
export type SchemaInput = StandardSchema | object;

type TypeName = 'string' | 'number' | 'integer' | 'boolean' | 'array' | 'object' | 'null';

/** The type of the values that a schema gives a handler. */
export type ArgsOf<S> = unknown extends S
  ? Untyped
  : S extends StandardSchemaV1
    ? StandardSchemaV1.InferOutput<S>
    : S extends
          | { type: 'object' }
          | { properties: object }
          | { $ref: string }
          | { anyOf: unknown }
          | { oneOf: unknown }
          | { allOf: unknown }
      ? FromSchema<S>
      : string extends keyof S
        ? Untyped
        : S extends Record<string, TypeName | { type: unknown }>
          ? { -readonly [K in keyof S]: FromSchema<S[K] extends TypeName ? { type: S[K] } : S[K]> }
          : Untyped;

type Untyped = Record<string, unknown>;

export interface ToolSpec<Name extends string, Input, Result>
  extends Omit<ToolDefinition, 'inputSchema' | 'outputSchema' | 'examples'>,
    Handler<ArgsOf<Input>, Result> {
  name: Name;
  /** A read changes nothing. A write needs approval unless a rule allows it, and runs at most once per key. */
  effect: Effect;
  inputSchema: Input;
  /** A result that breaks it is a failure of the tool. */
  outputSchema?: SchemaInput;
  examples?: readonly object[];
}

// A tool that is made from another keeps its `parse`.
const OPTIONAL_FIELDS = ['outputSchema', 'strict', 'examples', 'secrets', 'stage', 'alwaysLoaded', 'parse'] as const;
const FIELDS = new Set([
  'name',
  'description',
  'effect',
  'inputSchema',
  ...OPTIONAL_FIELDS,
  'run',
  'present',
  'timeout',
]);

/** Defines a tool, with the handler's argument types inferred from its schema. Throws if the definition is broken. */
export function defineTool<const Name extends string, const Input extends SchemaInput, Result>(
  spec: ToolSpec<Name, Input, Result>,
): Tool<Name, ArgsOf<Input>> {
  const { inputSchema, outputSchema } = spec;
  // A misspelt `secrets` or `outputSchema` would switch a safeguard off in silence.
  for (const field in spec) {
    if (FIELDS.has(field)) continue;
    const [meant] = /^(parameters|schema)$/.test(field) ? ['inputSchema'] : nearest(field, FIELDS, 1);
    if (meant && !(meant in spec)) throw refusal(spec, `"${field}" is not a field of a tool. Did you mean "${meant}"?`);
  }
  const input = isStandardSchema(inputSchema)
    ? emit(spec, inputSchema, 'input')
    : trust(expandShorthand(inputSchema as JsonObject));
  const output = isStandardSchema(outputSchema)
    ? emit(spec, outputSchema, 'output')
    : trust(outputSchema as JsonObject);
  const tool = joinTool(
    Object.assign({}, spec, { inputSchema: input, outputSchema: output }) as ToolDefinition,
    spec as Handler,
  );
  const [fault] = tool.examples ? checkExamples(tool).faults : [];
  if (fault) throw refusal(spec, fault);
  if (isStandardSchema(inputSchema)) tool.parse = parserOf(inputSchema);
  return tool as Tool<Name, ArgsOf<Input>>;
}

/** Joins a definition to its handler. Throws if either is broken. */
export function joinTool(definition: ToolDefinition, handler: Handler & { effect?: Effect }): Tool {
  const effect = handler.effect ?? definition.effect;
  if (effect !== 'read' && effect !== 'write') {
    throw refusal(
      definition,
      `It needs an effect. Add effect: 'read' if it changes nothing, and otherwise effect: 'write'.`,
    );
  }
  if (typeof handler.run !== 'function') throw refusal(definition, 'It has no handler. Add run(args) { ... }.');
  const { name, description = '', inputSchema, secrets } = definition;
  if (secrets !== undefined && !(Array.isArray(secrets) && secrets.every((field) => typeof field === 'string'))) {
    throw refusal(definition, '"secrets" must be a list of field names.');
  }
  const tool: Tool = { name, description, effect, inputSchema, run: handler.run.bind(handler) };
  for (const field of OPTIONAL_FIELDS) {
    const value = (definition as Tool)[field];
    if (value !== undefined) Object.assign(tool, { [field]: value });
  }
  if (handler.present) tool.present = handler.present.bind(handler);
  if (handler.timeout !== undefined) tool.timeout = handler.timeout;
  const fault = definitionFault(tool);
  if (fault) throw refusal(definition, fault.message, fault.pointer);
  return tool;
}

function emit(spec: { name: string }, schema: StandardSchema, side: 'input' | 'output'): JsonObject {
  try {
    return trust(jsonSchemaOf(schema, side));
  } catch (error) {
    throw refusal(spec, `In ${side}Schema: ${(error as Error).message}`);
  }
}

function refusal({ name }: { name: string }, message: string, pointer = ''): TypeError {
  return new TypeError(`Tool ${JSON.stringify(name)}${pointer && `, at ${pointer}`}: ${message}`);
}
