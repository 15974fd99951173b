import type { Tool as ListedTool } from '@modelcontextprotocol/server';
import type { Dialect, NameRule } from '../../dialect/dialect.ts';
import type { Api } from '../../dialect/entry.ts';
import { renames } from '../../dialect/names.ts';
import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import type { CompiledList } from '../../tool/compiled-list.ts';
import type { Tool } from '../../tool/tool.ts';
import { cached } from '../../toolbox/compile-cache.ts';
import { compileTools } from '../../toolbox/compile-tools.ts';
import type { Log } from '../common.ts';
import { displayOf } from '../tool-display.ts';

/** The protocol's rule. A client may refuse a whole list for one name that breaks it. */
const TOOL_NAMES: NameRule = { refused: /[^\w.-]/, maxLength: 128 };

/** The tools as one caller's client sees them. */
export interface Catalog {
  /** By the names that the client calls. */
  tools: Map<string, { definition: Tool; listed: ListedTool }>;
  /** Missing where names and arguments are the author's own. */
  compiledList?: CompiledList;
}

/** Makes each catalog once: a toolbox gives the same array for as long as a caller's tools stay the same. */
export function catalogs(api: Api | undefined, dialect: Partial<Dialect> | undefined, log: Log) {
  const made = new WeakMap<readonly Tool[], Catalog>();

  function make(tools: readonly Tool[]): Catalog {
    if (!api) return uncompiledCatalog(tools);
    // How many of them go into one request is the client's choice.
    const compiledList = compileTools(tools, api, { dialect: { ...dialect, maxTools: undefined } });
    for (const { tool, code, message } of compiledList.notes) {
      if (code === 'set-aside') log(`"${tool}" can't be offered for ${api}. ${message}`);
    }
    const entries = compiledList.entries.map(({ wireName, description, schema }) =>
      entryOf(compiledList.find(wireName)?.definition as Tool, wireName, description, schema),
    );
    return { tools: new Map(entries), compiledList };
  }

  return (tools: readonly Tool[]): Catalog => cached(made, tools, () => make(tools));
}

function uncompiledCatalog(tools: readonly Tool[]): Catalog {
  const renamed = renames(
    tools.map(({ name }) => name),
    TOOL_NAMES,
  );
  const wireNameOf = (name: string) => renamed?.get(name) ?? name;
  const entries = new Map(
    tools.map((tool) => entryOf(tool, wireNameOf(tool.name), tool.description, tool.inputSchema)),
  );
  return { tools: entries, compiledList: renamed && { wireNameOf, find: (wireName) => entries.get(wireName) } };
}

function entryOf(tool: Tool, name: string, description: string, inputSchema: JsonObject) {
  const reads = tool.effect === 'read';
  // Clients hand structured content to their model, from which `present` means to keep the whole result.
  const ownOutput = tool.present ? undefined : tool.outputSchema;
  const display = displayOf(tool);
  const outputSchema = ownOutput && display ? withoutTextChecks(ownOutput) : ownOutput;
  const listed = {
    name,
    ...(display?.title !== undefined && { title: display.title }),
    description,
    // Clients pass this on to their model's API, and OpenAI's refuses an object without `properties`.
    inputSchema: { properties: {}, ...withStandardRoot(inputSchema), type: 'object' },
    ...(outputSchema && !isUnreadableByClients(outputSchema) && { outputSchema: withStandardRoot(outputSchema) }),
    // Clients skip their own question for a read, so only the toolbox's word on that counts.
    annotations: {
      destructiveHint: true,
      idempotentHint: false,
      ...display?.annotations,
      ...(reads && { destructiveHint: false, idempotentHint: true }),
      readOnlyHint: reads,
    },
  } as ListedTool;
  return [name, { definition: tool, listed }] as const;
}

/**
 * Clients read a schema as JSON Schema 2020-12, unless it names draft 6, 7 or 2019-09, and refuse to call a tool whose
 * `outputSchema` they can't read. To leave one out loses little: the gate checks the result, and the data is still sent.
 */
function isUnreadableByClients(schema: JsonObject): boolean {
  const draft = String(schema.$schema ?? '2020-12');
  if (!/draft-0[67]|2019-09|2020-12/.test(draft)) return true;
  const text = JSON.stringify(schema);
  const hasFlags = /"(required|exclusiveM(in|ax)imum)":(true|false)/.test(text);
  return hasFlags || (draft.includes('2020-12') && text.includes('"items":['));
}

/**
 * An upstream server's `outputSchema` without its formats and patterns. Its results may miss the first, and the second
 * may be in another language's syntax, and for either a client would refuse the result. Gives nothing if taking them
 * out could make the schema refuse more.
 */
function withoutTextChecks(schema: JsonObject): JsonObject | undefined {
  const text = JSON.stringify(schema);
  const stripped = JSON.stringify(schema, (key, value) =>
    (key === 'format' || key === 'pattern') && typeof value === 'string' ? undefined : value,
  );
  if (stripped === text) return schema;
  return /"(oneOf|not|if|maxContains)":|"const":[[{]|"enum":\[[^\]]*[[{]/.test(text) ? undefined : JSON.parse(stripped);
}

/** Clients refuse a whole list for one schema whose root has a `required` or `properties` of another form. */
function withStandardRoot(schema: JsonObject): JsonObject {
  const copy = asObject(schema);
  if (!Array.isArray(copy.required)) delete copy.required;
  if (!isObject(copy.properties)) delete copy.properties;
  return copy;
}

/** Drops `x-mcp-header` too: we read only the body, so nothing in between should act on a header that may differ. */
function asObject(schema: Json): JsonObject {
  if (!isObject(schema)) return schema === false ? { not: {} } : {};
  const { 'x-mcp-header': _, ...copy } = schema;
  if (isObject(copy.properties)) {
    copy.properties = Object.fromEntries(Object.entries(copy.properties).map(([key, each]) => [key, asObject(each)]));
  }
  return copy;
}
