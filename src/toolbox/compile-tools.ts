import { type WireTools, wireTools } from '../api/wire-tools.ts';
import { checkArguments, NOT_VALID } from '../dialect/arguments.ts';
import { type Codec, encodeWith } from '../dialect/codec.ts';
import { DIALECT_FIELDS, type Dialect, dialects } from '../dialect/dialect.ts';
import { APIS, type Api, type Entry, type WireSchema } from '../dialect/entry.ts';
import { renames } from '../dialect/names.ts';
import { WIRE_VERSION } from '../dialect/wire.ts';
import { inWireOrder } from '../dialect/wire-match.ts';
import { SchemaError } from '../schema/errors.ts';
import { addHelp, withHelp } from '../schema/help.ts';
import { isObject, type Json, type JsonObject } from '../schema/json.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { CompiledList } from '../tool/compiled-list.ts';
import { refuseApprovalField, refuseUnknownToolFields, TOOL_FIELDS } from '../tool/fields.ts';
import { uncorrected } from '../tool/libraries/uncorrected.ts';
import { callSchemaOf, checkExamples, definitionFault, describeWrongFields, schemaOf } from '../tool/schemas.ts';
import { expandShorthand } from '../tool/shorthand.ts';
import type { Tool, ToolDefinition } from '../tool/tool.ts';
import { unknownTool } from '../tool/unknown-tool.ts';
import { type Note, notesOn } from './compile-notes.ts';
import { type CompiledTool, type CompileResult, nonStrict, planStrictness, rewriteTool } from './plan-strictness.ts';

export type { Note };

export interface CompileOptions {
  /** Overrides the API's schema rules, for a compatible server. */
  dialect?: Partial<Dialect>;
  /**
   * Names the tools to make strict first.
   *
   * It matters when the API can't take them all as strict.
   */
  prefer?: readonly string[];
  /** Caps the number of strict tools. */
  maxStrict?: number;
  /**
   * Repeats the choices of an earlier compile.
   *
   * Only its tools are sent, under the same names, and as strict as they were.
   */
  plan?: Plan;
}

/**
 * The choices of one compile, as JSON.
 *
 * They are those that depend on the whole set, or on the release. With no `version`, it is 1.
 */
export type Plan = { name: string; wireName?: string; strict: boolean; nullable?: number[]; version?: number }[];

export interface Compiled<A extends Api = Api> extends CompiledList {
  /** Goes in a request to this API. */
  tools: WireTools[A];
  /** Holds the same for any framework. */
  entries: Entry[];
  /**
   * Says what was changed, and why.
   *
   * That is, what was rewritten, sent non-strict or set aside.
   */
  notes: Note[];
  /**
   * Repeats this compile, as the option `plan`.
   *
   * It holds the choices that depend on the whole set or the release.
   */
  plan: Plan;
  /**
   * Gives the call as the model would write it.
   *
   * It throws if the tool is unknown or `args` are not valid.
   */
  encode(name: string, args: unknown): { name: string; arguments: JsonObject };
  /**
   * Repairs and validates the model's call.
   *
   * The result is in the author's terms, and an `error` is in the names that the model saw. `arguments` is an object or
   * JSON text.
   */
  decode(call: {
    name: string;
    arguments?: unknown;
  }): { ok: true; name: string; args: JsonObject } | { ok: false; error: string };
}

/** A definition as `compileTools` takes it. */
export type CompileInput = Omit<ToolDefinition, 'description' | 'inputSchema'> & {
  description?: string;
  inputSchema: object;
};

const OPTIONS = ['dialect', 'prefer', 'maxStrict', 'plan'] satisfies (keyof CompileOptions)[];

/** An MCP server's list compiles as it is. These are the labels that such lists carry; none says what to send. */
const LABELS = [
  'title',
  'annotations',
  'icons',
  'execution',
  '_meta',
  'meta',
  'tags',
  'category',
  'toolset',
  'returns',
];
const FIELDS = [...TOOL_FIELDS, ...LABELS, 'output_schema'];

/**
 * Rewrites definitions into one API's form.
 *
 * A broken definition is set aside with a note, and the rest compile.
 */
export function compileTools<A extends Api>(
  definitions: Iterable<CompileInput>,
  api: A,
  options: CompileOptions = {},
): Compiled<A> {
  return withHelp('compiler', () => compileList(definitions, api, options));
}

function compileList<A extends Api>(definitions: Iterable<CompileInput>, api: A, options: CompileOptions): Compiled<A> {
  if (!APIS.includes(api)) throw new TypeError(`Unknown API ${JSON.stringify(api)}. Use one of: ${APIS.join(', ')}.`);
  refuseUnknownFields(options, OPTIONS, 'compileTools');
  refuseUnknownFields(options.dialect ?? {}, DIALECT_FIELDS, 'The dialect');
  const dialect: Dialect = { ...dialects[api], ...options.dialect };
  const setAside: Note[] = [];
  const usable = usableDefinitions(definitions as Iterable<ToolDefinition>, setAside);
  const planned = options.plan ? followPlan(usable, dialect, options.plan) : makePlan(usable, dialect, options);

  const entries: Entry[] = [];
  const plan: Plan = [];
  const byWireName = new Map<string, { definition: ToolDefinition; codec?: Codec; sent: CompiledTool }>();
  const wireNames = new Map<string, string>();
  for (const { definition, wireName, compiled } of planned) {
    const { name } = definition;
    if (compiled instanceof SchemaError) {
      setAside.push({ tool: name, pointer: compiled.pointer, code: 'set-aside', message: compiled.message });
      continue;
    }
    const step: Plan[number] = { name, strict: compiled.strict, version: compiled.version ?? WIRE_VERSION };
    if (wireName !== name) step.wireName = wireName;
    if (compiled.nullable) step.nullable = compiled.nullable;
    plan.push(step);
    entries.push(entryOf(definition, wireName, compiled, dialect));
    byWireName.set(wireName, { definition, codec: compiled.rewritten.codec, sent: compiled });
    wireNames.set(name, wireName);
  }
  if (entries.length > (dialect.maxTools ?? Infinity)) {
    throw new RangeError(
      `${api} takes at most ${dialect.maxTools} tools in a request, and there are ${entries.length}. Offer fewer, or create the toolbox with deferred: true.`,
    );
  }

  let notes: Note[] | undefined;
  return {
    tools: wireTools(api, entries),
    entries,
    // Most programs never read them.
    get notes() {
      notes ??= [
        ...setAside,
        ...[...byWireName].flatMap(([wireName, { definition, sent }]) => notesOn(definition, wireName, sent)),
      ];
      return notes;
    },
    plan,
    find: (wireName) => byWireName.get(wireName),
    wireNameOf: (name) => wireNames.get(name),
    encode(name, args) {
      const wireName = wireNames.get(name) ?? '';
      const tool = byWireName.get(wireName);
      if (!tool) throw addHelp(new TypeError(unknownTool(name, [...wireNames.keys()]).text), 'compiler');
      const value: Json = JSON.parse(JSON.stringify(args ?? {}));
      const wrong = isObject(value) ? describeWrongFields(tool.definition, value) : '- expected an object';
      if (wrong)
        throw addHelp(
          new TypeError(`Only valid arguments can be encoded. Correct these for ${name}:\n${wrong}`),
          'compiler',
        );
      return { name: wireName, arguments: encodeArguments(value, tool.sent) };
    },
    decode(call) {
      const tool = byWireName.get(call.name);
      if (!tool) return { ok: false, error: unknownTool(call.name, [...byWireName.keys()]).text };
      const { definition, codec } = tool;
      const schema = callSchemaOf(definition);
      const checked = checkArguments(schema, call.arguments, codec);
      if (!checked.ok) return { ok: false, error: checked.error };
      const wrong = schema !== schemaOf(definition) && describeWrongFields(definition, checked.args);
      return wrong
        ? { ok: false, error: `${NOT_VALID}\n${wrong}` }
        : { ok: true, name: definition.name, args: checked.args };
    },
  };
}

function usableDefinitions(definitions: Iterable<ToolDefinition>, notes: Note[]): Map<string, ToolDefinition> {
  if (typeof definitions?.[Symbol.iterator] !== 'function') {
    throw new TypeError('compileTools takes a list of definitions. Read other layouts with parseTools first.');
  }
  const usable = new Map<string, ToolDefinition>();
  for (const given of definitions) {
    if (!isObject(given as unknown))
      throw new TypeError(`Expected a tool definition, but the list holds ${String(given)}.`);
    // One with no schema is set aside, with the advice to read its layout with `parseTools`.
    if ('run' in given) refuseApprovalField(given as Tool);
    else if (given.inputSchema !== undefined)
      refuseUnknownToolFields(given, FIELDS, `Tool ${JSON.stringify(given.name)}`);
    const inputSchema = expandShorthand(given.inputSchema);
    const definition = inputSchema === given.inputSchema ? given : { ...given, inputSchema };
    const taken = usable.has(definition.name)
      ? { pointer: '', message: 'An earlier tool has this name. Rename one of them.' }
      : undefined;
    const fault = taken ?? definitionFault(definition);
    if (fault) notes.push({ tool: String(definition.name), code: 'set-aside', ...fault });
    else usable.set(definition.name, definition);
  }
  return usable;
}

type Planned = { definition: ToolDefinition; wireName: string; compiled: CompileResult }[];

function makePlan(usable: Map<string, ToolDefinition>, dialect: Dialect, options: CompileOptions): Planned {
  const definitions = [...usable.values()];
  const compiledTools = planStrictness(definitions, dialect, options);
  const renamed = renames([...usable.keys()], dialect.toolNames);
  return definitions.map((definition) => ({
    definition,
    wireName: renamed?.get(definition.name) ?? definition.name,
    compiled: compiledTools.get(definition) as CompileResult,
  }));
}

function followPlan(usable: Map<string, ToolDefinition>, dialect: Dialect, plan: Plan): Planned {
  const lenient = dialect.strict ? nonStrict(dialect) : dialect;
  return plan.flatMap(({ name, wireName = name, strict, nullable, version = 1 }) => {
    if (version !== 1 && version !== WIRE_VERSION) {
      throw new TypeError(
        `These tools were compiled in format ${version}, and this toolcrib reads ${WIRE_VERSION}. Upgrade toolcrib.`,
      );
    }
    const definition = usable.get(name);
    if (!definition) return [];
    const sent = version === 1 ? { ...definition, inputSchema: uncorrected(definition.inputSchema) } : definition;
    return { definition, wireName, compiled: rewriteTool(sent, strict ? dialect : lenient, { nullable, version }) };
  });
}

function entryOf(definition: ToolDefinition, wireName: string, sent: CompiledTool, dialect: Dialect): Entry {
  const { schema } = sent.rewritten;
  const entry: Entry = {
    name: definition.name,
    wireName,
    description: definition.description ?? '',
    schema,
    strict: sent.strict,
  };
  if (!dialect.rootDescription && schema.description) {
    const { description, ...rest } = schema;
    entry.schema = rest as WireSchema;
    if (!entry.description.includes(String(description)))
      entry.description = `${entry.description} ${description}`.trimStart();
  }
  const examples = definition.examples && checkExamples(definition).valid;
  if (examples?.length) entry.examples = examples.map((example) => encodeArguments(example, sent));
  return entry;
}

function encodeArguments(args: Json, { rewritten }: CompiledTool): JsonObject {
  return inWireOrder(encodeWith(rewritten.codec, args), rewritten.schema) as JsonObject;
}
