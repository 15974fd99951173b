import { withHelp } from '../schema/help.ts';
import { equal, formatPath, isObject, type Json, type JsonObject, own, type Path } from '../schema/json.ts';
import { APPROVAL_FIELD, USE_A_RULE } from './fields.ts';
import { expandShorthand } from './shorthand.ts';
import type { ToolDefinition } from './tool.ts';

/** A definition that was read from data. */
export interface ParsedDefinition extends ToolDefinition {
  /** What an MCP server says of its own tool. A claim for reviewers to see: it never sets `effect`. */
  readOnlyHint?: boolean;
}

/** A definition, with where it and each of its fields were written. */
export interface FoundTool {
  definition: ParsedDefinition;
  path: Path;
  fieldPaths: Record<string, Path>;
  /** Whether the input schema was expanded from shorthand. */
  shorthand: boolean;
}

/** A tool that a provider defines, such as `web_search`. It has no schema to compile or check. */
export interface FoundBuiltIn {
  builtIn: string;
}

type Found = FoundTool | FoundBuiltIn;

/** Data that holds no tools in a known layout. */
export class LayoutError extends Error {
  override name = 'LayoutError';
  readonly path: Path;

  constructor(path: Path, problem: string) {
    super(path.length ? `${formatPath(path)}: ${problem}` : problem);
    this.path = path;
  }
}

interface Field {
  spellings: string[];
  /** What the value must be. Schemas and examples have no such check: a fault there sets only that tool aside. */
  expected?: [description: string, test: (value: Json) => boolean];
}

const isText = (value: Json | undefined): value is string => typeof value === 'string';
const TEXT: Field['expected'] = ['text', isText];
const FLAG: Field['expected'] = ['true or false', (value) => typeof value === 'boolean'];

const SCHEMA_KEYS = ['inputSchema', 'input_schema', 'parameters', 'parametersJsonSchema', 'parameters_json_schema'];

const FIELDS = Object.entries<Field>({
  name: { spellings: ['name'], expected: TEXT },
  description: { spellings: ['description'], expected: TEXT },
  inputSchema: { spellings: SCHEMA_KEYS },
  outputSchema: { spellings: ['outputSchema', 'output_schema', 'responseJsonSchema', 'response_json_schema'] },
  effect: { spellings: ['effect'], expected: ['"read" or "write"', (value) => value === 'read' || value === 'write'] },
  strict: { spellings: ['strict'], expected: FLAG },
  examples: { spellings: ['examples', 'input_examples'] },
  secrets: {
    spellings: ['secrets'],
    expected: ['a list of field names', (value) => Array.isArray(value) && value.every(isText)],
  },
  stage: { spellings: ['stage'], expected: TEXT },
  alwaysLoaded: { spellings: ['alwaysLoaded'], expected: FLAG },
} satisfies Record<Exclude<keyof ToolDefinition, 'httpOperation'>, Field>);

const FIELD_KEYS = new Set(FIELDS.flatMap(([, field]) => field.spellings));

/** The keys that hold a list of tools, and those that hold one tool, in some API's request or reply. */
const LIST_KEYS = ['tools', 'functionDeclarations', 'function_declarations', 'functions'];
const REPLY_KEYS = ['result', 'toolConfig'];
const ENVELOPE_KEYS = ['function', 'toolSpec'];
const BUILT_IN_KEY = /^(google|code_?execution|url_?context|file_?search|computer_?use|retrieval|systemTool)/i;

/**
 * Reads tool definitions in any API's layout.
 *
 * The layouts are those of Anthropic, OpenAI, MCP, Gemini and Bedrock, or keyed by name; alone, in a list or under
 * `tools`. `inputSchema` may be spelt `input_schema`, `parameters` or `parametersJsonSchema`; `outputSchema` may be
 * spelt `output_schema` or `responseJsonSchema`; and `examples` may be spelt `input_examples`.
 *
 * A provider's own tools, such as `web_search`, are left out. It throws if the layout is unknown. Schemas are not
 * checked here.
 *
 * A field that is `null` counts as absent, and unknown fields are ignored. In the keyed layout, an entry's `name` wins
 * over its key.
 */
export function parseTools(value: unknown): ParsedDefinition[] {
  return withHelp('tools', () => findTools(value).flatMap((found) => ('definition' in found ? found.definition : [])));
}

/** `parseTools`, with the place of everything found, and with the providers' own tools that it leaves out. */
export function findTools(value: unknown): Found[] {
  if (Array.isArray(value)) return readList(value, []);
  if (!isObject(value)) {
    throw new LayoutError([], 'Expected a tool definition, a list of them, or an object keyed by tool name.');
  }
  const root = value as JsonObject;
  for (const key of REPLY_KEYS) {
    const inner = root[key];
    if (isObject(inner) && Array.isArray(inner.tools)) return readList(inner.tools, [key, 'tools']);
  }
  if (isText(root.jsonrpc)) throw new LayoutError([], 'This JSON-RPC message holds no result of tools/list.');
  if (isObject(root.tools) && !isOneTool(root.tools)) return readKeyed(root.tools, ['tools']);
  return listKeyOf(root) || isText(root.name) || envelopeKeyOf(root) ? readEntry(root, []) : readKeyed(root, []);
}

/** Tells a tool that is named `tools` from the object that holds the tools. */
function isOneTool(object: JsonObject): boolean {
  if (isText(object.description)) return true;
  const schema = schemaIn(object);
  return isObject(schema) && !schemaIn(schema) && Object.keys(object).every((key) => FIELD_KEYS.has(key));
}

function schemaIn(object: JsonObject): Json | undefined {
  return SCHEMA_KEYS.map((key) => object[key]).find(isObject);
}

function listKeyOf(object: JsonObject): string | undefined {
  return LIST_KEYS.find((key) => Array.isArray(object[key]));
}

function envelopeKeyOf(object: JsonObject): string | undefined {
  return ENVELOPE_KEYS.find((key) => {
    const inner = object[key];
    return isObject(inner) && (isText(inner.name) || object.type === key);
  });
}

function readList(list: Json[], path: Path): Found[] {
  return list.flatMap((entry, index) => readEntry(objectAt(entry, [...path, index]), [...path, index]));
}

/** A tool, a group of tools, or a mark between tools such as Bedrock's `cachePoint`. */
function readEntry(entry: JsonObject, path: Path): Found[] {
  const listKey = listKeyOf(entry);
  if (listKey) return readList(entry[listKey] as Json[], [...path, listKey]);
  if (isObject(entry.cachePoint)) return [];
  const builtIn = builtInName(entry);
  return [builtIn ? { builtIn } : readTool(entry, path)];
}

/** Anthropic and OpenAI mark theirs with a `type`; Gemini and Bedrock, with a key. */
function builtInName(entry: JsonObject): string | undefined {
  const { type } = entry;
  if (entry.name === undefined && type === undefined) return Object.keys(entry).find((key) => BUILT_IN_KEY.test(key));
  const ownTool = type === 'function' || type === 'custom' || entry.description || schemaIn(entry);
  return isText(type) && !ownTool && type !== 'object' ? type : undefined;
}

function readKeyed(tools: JsonObject, path: Path): FoundTool[] {
  return Object.entries(tools)
    .filter(([name]) => name !== '$schema')
    .map(([name, value]) => {
      const entry = objectAt(value, [...path, name]);
      const keys = Object.keys(entry);
      if (keys.length > 0 && !keys.some((key) => FIELD_KEYS.has(key)) && !envelopeKeyOf(entry)) {
        throw new LayoutError([...path, name], 'Expected a tool definition, with a description and an inputSchema.');
      }
      return readTool(entry, [...path, name], name);
    });
}

function objectAt(value: Json, path: Path): JsonObject {
  if (isObject(value)) return value;
  throw new LayoutError(path, 'Expected a tool definition: an object with a name, a description and an inputSchema.');
}

function readTool(entry: JsonObject, entryPath: Path, keyedName?: string): FoundTool {
  const envelope = envelopeKeyOf(entry);
  const tool = envelope ? (entry[envelope] as JsonObject) : entry;
  const path = envelope ? [...entryPath, envelope] : entryPath;
  const fields: JsonObject = { name: keyedName ?? null, description: '' };
  const fieldPaths: Record<string, Path> = {};

  // A field such as `effect` counts on either side of an envelope.
  if (envelope) copyFields(entry, entryPath, fields, fieldPaths);
  copyFields(tool, path, fields, fieldPaths);

  if (fields.inputSchema === undefined) refuseMisplacedSchema(tool, path);
  if (fields.secrets === undefined) refuseMisspeltSecrets(tool, path);
  refuseApprovalField(tool, path);
  if (envelope) refuseApprovalField(entry, entryPath);
  if (!fields.name) throw new LayoutError(path, 'This tool has no name. Give it one.');

  let schema = fields.inputSchema ?? { type: 'object', properties: {} };
  if (isBedrockSchema(schema) && fieldPaths.inputSchema?.at(-1) === 'inputSchema') {
    schema = schema.json;
    fieldPaths.inputSchema = [...path, 'inputSchema', 'json'];
  }
  fields.inputSchema = isObject(schema) ? expandShorthand(schema) : schema;

  const hint = isObject(tool.annotations) ? tool.annotations.readOnlyHint : undefined;
  if (typeof hint === 'boolean') {
    fields.readOnlyHint = hint;
    fieldPaths.readOnlyHint = [...path, 'annotations', 'readOnlyHint'];
  }
  return {
    definition: fields as unknown as ParsedDefinition,
    path,
    fieldPaths,
    shorthand: fields.inputSchema !== schema,
  };
}

function copyFields(tool: JsonObject, path: Path, fields: JsonObject, fieldPaths: Record<string, Path>): void {
  for (const [field, { spellings, expected }] of FIELDS) {
    for (const key of spellings) {
      const value = own(tool, key);
      // SDKs write `null` for a field that is not set.
      if (value === undefined || value === null) continue;
      if (expected && !expected[1](value)) throw new LayoutError([...path, key], `Expected ${expected[0]}.`);
      const earlier = fieldPaths[field];
      if (earlier && !equal(fields[field], value)) {
        throw new LayoutError([...path, key], `This differs from ${formatPath(earlier)}. Keep one of the two.`);
      }
      fields[field] = value;
      fieldPaths[field] = [...path, key];
    }
  }
}

function isBedrockSchema(schema: Json): schema is { json: JsonObject } {
  return isObject(schema) && isObject(schema.json) && Object.keys(schema).length === 1;
}

/** A tool with no schema takes no arguments. That reading would be silently wrong for these. */
function refuseMisplacedSchema(tool: JsonObject, path: Path): void {
  const misplaced = Object.keys(tool).find(
    (key) => !FIELD_KEYS.has(key) && /schema|param|^arg|^input|^properties$/i.test(key) && key !== '$schema',
  );
  if (misplaced) {
    throw new LayoutError([...path, misplaced], 'Unknown field. Put the schema of the arguments under inputSchema.');
  }
  if (isText(tool.type) && tool.type !== 'function' && (tool.type !== 'custom' || tool.format)) {
    throw new LayoutError(
      path,
      `A tool of type ${JSON.stringify(tool.type)} has no JSON Schema. Give it an inputSchema, or keep it out of this list.`,
    );
  }
}

/** Ignoring a misspelt `secrets` would put them on the record. */
function refuseMisspeltSecrets(tool: JsonObject, path: Path): void {
  const misspelt = Object.keys(tool).find((key) => key !== 'secrets' && /^secret/i.test(key));
  if (misspelt) throw new LayoutError([...path, misspelt], 'Unknown field. Did you mean secrets?');
}

/** To ignore `needsApproval: true` would let the tool run unasked. */
function refuseApprovalField(tool: JsonObject, path: Path): void {
  const field = Object.keys(tool).find((key) => APPROVAL_FIELD.test(key) && tool[key]);
  if (field) throw new LayoutError([...path, field], `Unknown field. ${USE_A_RULE}`);
}
