import { asSchema, type Schema, type Tool, type ToolSet } from 'ai';
import { checkArguments } from '../dialect/arguments.ts';
import type { Api, Entry } from '../dialect/entry.ts';
import { withHelp } from '../schema/help.ts';
import { isObject, type JsonObject } from '../schema/json.ts';
import type { CompiledList } from '../tool/compiled-list.ts';
import { schemaOf } from '../tool/schemas.ts';
import { cached } from '../toolbox/compile-cache.ts';
import { type CompileInput, type CompileOptions, compileTools } from '../toolbox/compile-tools.ts';
import { declarationOf } from './declaration.ts';

const READ_INPUT = Symbol.for('toolcrib.readInput');

type ReadInput<Input = unknown> = (written: unknown) => Promise<Input>;
type Rewritten<Input> = { [READ_INPUT]?: ReadInput<Input> };

/**
 * The same tools, with inputs of unknown type.
 *
 * The SDK now holds a call's input as the model wrote it: see `inputOf`.
 */
export type StrictTools<Tools extends ToolSet> = {
  [Name in keyof Tools]: Tools[Name] extends { execute: object }
    ? Tools[Name] extends Tool<infer Input, infer Output, infer Context>
      ? Tool<unknown, Output, Context> & Rewritten<Input>
      : never
    : Tools[Name];
};

/**
 * Compiles your own AI SDK tools for one API, without a gate.
 *
 * It keeps their names and other settings. Provider tools, tools with no `execute` and tools whose schema can't be read
 * stay as they are.
 *
 * Calls get no repairs. To stream preliminary results, write `execute` as an `async function*`.
 */
export function strictTools<Tools extends ToolSet>(
  tools: Tools,
  api: Api,
  options: Omit<CompileOptions, 'plan'> = {},
): StrictTools<Tools> {
  const definitions = Object.entries<Tool>(tools)
    .filter(([, tool]) => tool.type !== 'provider' && tool.execute)
    .map(([name, tool]) => withHelp('frameworks', () => definitionOf(name, tool)));
  // `activeTools` decides how many go into a request.
  const compiled = compileTools(definitions, api, { ...options, dialect: { maxTools: Infinity, ...options.dialect } });
  const rewritten = compiled.entries.map((entry) => [
    entry.name,
    strictTool(tools[entry.name] as Tool, entry, compiled),
  ]);
  return { ...tools, ...Object.fromEntries(rewritten) };
}

/**
 * Decodes a call's input, for `toolApproval` and the like.
 *
 * It gives the input as the tool's own `execute` gets it.
 */
export async function inputOf<Input>(tool: Rewritten<Input> & object, input: unknown): Promise<Input> {
  return tool[READ_INPUT] ? tool[READ_INPUT](input) : (input as Input);
}

function definitionOf(name: string, { description, inputSchema, inputExamples, strict }: Tool): CompileInput {
  const { jsonSchema } = asSchema(inputSchema);
  if ('then' in jsonSchema && typeof jsonSchema.then === 'function') {
    throw new TypeError(`The schema of "${name}" is a promise. Await it before you make the tool.`);
  }
  return {
    name,
    description: typeof description === 'string' ? description : undefined,
    inputSchema: jsonSchema,
    examples: inputExamples?.map(({ input }) => input as JsonObject),
    strict,
  };
}

function strictTool(tool: Tool, entry: Entry, compiledList: CompiledList) {
  const { description, needsApproval, onInputAvailable, toModelOutput } = tool;
  const read = inputReader(asSchema(tool.inputSchema), entry, compiledList);
  // The SDK keeps what `validate` returns and replays it to the model, so that must be what the model wrote.
  const validate: Schema['validate'] = (written) =>
    read(written).then(
      () => ({ success: true, value: written }),
      (error) => ({ success: false, error }),
    );

  return {
    ...tool,
    ...declarationOf(entry, validate),
    ...(tool.strict === false && { strict: false }),
    ...(typeof description === 'function' && {
      description: (options) => `${description(options)} ${entry.description}`.trimEnd(),
    }),
    ...(typeof needsApproval === 'function' && {
      needsApproval: async (input, options) => needsApproval(await read(input), options),
    }),
    ...(onInputAvailable && {
      onInputAvailable: async (options) => onInputAvailable({ ...options, input: await read(options.input) }),
    }),
    ...(toModelOutput && {
      // This also sees stored calls, which may be from before the tool was compiled.
      toModelOutput: async (options) =>
        toModelOutput({ ...options, input: await read(options.input).catch(() => options.input) }),
    }),
    execute: executeWith(tool, read),
    [READ_INPUT]: read,
  } as Tool & Rewritten<unknown>;
}

/** Decodes, validates and runs the tool's own parse, once for each call. */
function inputReader(own: Schema, { wireName }: Entry, compiledList: CompiledList): ReadInput {
  const { definition, codec } = compiledList.find(wireName) as NonNullable<ReturnType<CompiledList['find']>>;
  const known = new WeakMap<object, Promise<unknown>>();

  async function read(written: unknown): Promise<unknown> {
    const checked = checkArguments(schemaOf(definition), written, codec);
    if (!checked.ok) throw new TypeError(checked.error);
    // A repair would go on no record here, and the app would see one value in the call and another in `execute`.
    if (checked.repairs.length > 0) {
      const fields = checked.repairs.map(({ path }) => path || 'the arguments').join(', ');
      throw new TypeError(`Nothing ran. Call again, and write these exactly as the schema says: ${fields}.`);
    }
    const parsed = await own.validate?.(checked.args);
    if (parsed && !parsed.success) throw parsed.error;
    return parsed ? parsed.value : checked.args;
  }
  return (written) => (isObject(written) ? cached(known, written, () => read(written)) : read(written));
}

/** The SDK looks at what `execute` returns to see whether it streams, and that is before the input has been read. */
function executeWith(tool: Tool, read: ReadInput): NonNullable<Tool['execute']> {
  if (Object.prototype.toString.call(tool.execute) === '[object AsyncGeneratorFunction]') {
    return async function* (input, options) {
      yield* tool.execute?.(await read(input), options);
    };
  }
  return async (input, options) => {
    let output = tool.execute?.(await read(input), options);
    if (output?.[Symbol.asyncIterator]) for await (const latest of output) output = latest;
    return output;
  };
}
