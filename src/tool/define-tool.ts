import { withHelp } from '../schema/help.ts';
import type { JsonObject } from '../schema/json.ts';
import { DEFINITION_FIELDS, refuseUnknownToolFields, TOOL_FIELDS } from './fields.ts';
import type { Side } from './libraries/options.ts';
import { setResultParser } from './libraries/results.ts';
import { isStandardSchema, jsonSchemaOf, parserOf, type StandardSchema } from './libraries/standard-schema.ts';
import type { Anything, ArgsOf, ParsedResult, ResultOf, SchemaInput } from './schema-types.ts';
import { checkExamples, definitionFault, trust } from './schemas.ts';
import { secretNameFault } from './secret-names.ts';
import { expandShorthand } from './shorthand.ts';
import type { Effect, Handler, Tool, ToolDefinition } from './tool.ts';

export interface ToolSpec<Name extends string, Input, Result, Output = unknown>
  extends Omit<ToolDefinition, 'inputSchema' | 'outputSchema' | 'examples'>,
    Omit<Handler<ArgsOf<Input>, Result>, 'present'>,
    Pick<Handler<ArgsOf<Input>, ParsedResult<Output, Result>>, 'present'> {
  /**
   * Names the tool for the model and for rules.
   *
   * A name that an API refuses is changed on the wire only.
   */
  name: Name;
  /**
   * Says whether the tool changes anything.
   *
   * A read changes nothing. A write needs approval unless a rule allows it, and runs at most once per key.
   */
  effect: Effect;
  /**
   * Describes the arguments, as a `SchemaInput`.
   *
   * That is a JSON Schema, a Standard Schema, or the shorthand `{ orderId: 'string' }` for required parameters.
   *
   * A library's date is offered as a `date-time` string, and arrives as a `Date`. A root that lists no properties takes
   * no arguments, and a nested object that lists none is free-form.
   *
   * Give an object's schema `type: 'object'`. With `properties` alone, JSON Schema accepts every value that is no
   * object.
   */
  inputSchema: Input;
  /**
   * Describes the result, and fails one that doesn't fit.
   *
   * A library's schema also parses the result. The model, `present` and the outcome get what it gives.
   */
  outputSchema?: Output & SchemaInput;
  /**
   * Shows the model valid arguments.
   *
   * They are checked, encoded, and sent to Anthropic, the one API that takes them.
   */
  examples?: readonly object[];
}

/**
 * Defines a tool, and throws if the definition is broken.
 *
 * The handler's types are inferred from the schemas.
 */
export function defineTool<
  const Name extends string,
  const Input extends SchemaInput,
  Result extends Anything & ResultOf<Output>,
  const Output = unknown,
>(spec: ToolSpec<Name, Input, Result, Output>): Tool<Name, ArgsOf<Input>> {
  return withHelp('tools', () => toolFrom(spec)) as Tool<Name, ArgsOf<Input>>;
}

function toolFrom<Name extends string, Input, Result, Output>(spec: ToolSpec<Name, Input, Result, Output>): Tool {
  refuseUnknownToolFields(spec, TOOL_FIELDS, `Tool ${JSON.stringify(spec.name)}`);
  const { inputSchema, outputSchema } = spec;
  const definition = Object.assign({}, spec as object) as Tool;
  if (isStandardSchema(inputSchema)) {
    definition.inputSchema = emit(spec, inputSchema, 'input');
    const { vendor } = inputSchema['~standard'];
    definition.parse = Object.assign(parserOf(inputSchema, definition.inputSchema), { vendor });
  } else definition.inputSchema = trust(expandShorthand(inputSchema as JsonObject));
  if (isStandardSchema(outputSchema)) {
    definition.outputSchema = emit(spec, outputSchema, 'output');
    setResultParser(definition.outputSchema, outputSchema);
  } else trust(outputSchema as JsonObject);

  const tool = joinTool(definition, spec as Handler);
  const fault = (tool.examples && checkExamples(tool).faults[0]) ?? secretNameFault(tool);
  if (fault) throw definitionError(spec, fault);
  return tool;
}

// A tool that is made from another keeps its `parse`.
const COPIED_FIELDS = [...DEFINITION_FIELDS.filter((field) => field !== 'effect'), 'parse'] as const;

/** Joins a definition to its handler. Throws if either is broken. */
export function joinTool(definition: ToolDefinition, handler: Handler & { effect?: Effect }): Tool {
  const effect = handler.effect ?? definition.effect;
  if (effect !== 'read' && effect !== 'write') {
    throw definitionError(
      definition,
      `It needs an effect. Add effect: 'read' if it changes nothing, and otherwise effect: 'write'.`,
    );
  }
  if (typeof handler.run !== 'function') throw definitionError(definition, 'It has no handler. Add run(args) { ... }.');
  const { name, description = '', inputSchema, secrets } = definition;
  if (secrets !== undefined && !(Array.isArray(secrets) && secrets.every((field) => typeof field === 'string'))) {
    throw definitionError(definition, '"secrets" must be a list of field names.');
  }
  const tool: Tool = { name, description, effect, inputSchema, run: handler.run.bind(handler) };
  for (const field of COPIED_FIELDS) {
    const value = (definition as Tool)[field];
    if (value !== undefined) Object.assign(tool, { [field]: value });
  }
  if (handler.present) tool.present = handler.present.bind(handler);
  if (handler.summary !== undefined) {
    if (typeof handler.summary !== 'function')
      throw definitionError(definition, '"summary" must be a function of the arguments.');
    tool.summary = handler.summary.bind(handler);
  }
  if (handler.retries !== undefined) tool.retries = checkedRetries(tool, handler.retries);
  if (handler.timeout !== undefined) tool.timeout = handler.timeout;
  const fault = definitionFault(tool);
  if (fault) throw definitionError(definition, fault.message, fault.pointer);
  return tool;
}

const MAX_RETRIES = 10;

function checkedRetries(tool: Tool, retries: number): number {
  if (tool.effect === 'write' && retries !== 0) {
    throw definitionError(tool, 'A write runs at most once, so it can have no "retries". Remove them.');
  }
  if (Number.isInteger(retries) && retries >= 0 && retries <= MAX_RETRIES) return retries;
  throw definitionError(tool, `"retries" must be a whole number from 0 to ${MAX_RETRIES}.`);
}

function emit(spec: { name: string }, schema: StandardSchema, side: Side): JsonObject {
  try {
    return trust(jsonSchemaOf(schema, side));
  } catch (error) {
    throw definitionError(spec, `In ${side}Schema: ${(error as Error).message}`);
  }
}

export function definitionError({ name }: { name: string }, message: string, pointer = ''): TypeError {
  return new TypeError(`Tool ${JSON.stringify(name)}${pointer && `, at ${pointer}`}: ${message}`);
}
