import type { Client } from '@modelcontextprotocol/client';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isObject, type JsonObject, nestsDeeper } from '../../schema/json.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import { markFromServer } from '../../tool/schemas.ts';
import type { Log } from '../common.ts';
import type { ToolDisplay } from '../tool-display.ts';
import { UNCHECKED_TOOLS } from './repair-message.ts';

const MAX_PAGES = 1000;
const MAX_TOOLS = 10_000;
const MAX_DEPTH = 200;
const LIST_MS = 30_000;

/** For the SDK, which wants a schema for each result: this one takes any. */
export const ANY_RESULT: StandardSchemaV1<unknown, JsonObject> = {
  '~standard': { version: 1, vendor: 'toolcrib', validate: (value) => ({ value: value as JsonObject }) },
};

export interface ListedTool {
  /** Under the server's own name. It may be broken. */
  definition: ParsedDefinition;
  display: ToolDisplay;
  /** On the 2025 revision, it runs only as a task. */
  needsTask: boolean;
}

/** What a server offers. */
export interface Listing {
  tools: ListedTool[];
  /** Empty if it has none. */
  instructions: string;
}

/** Reads every page of a server's tools. */
export async function listTools(client: Client, log: Log): Promise<Listing> {
  const found = new Map<string, ListedTool>();
  const cursors = new Set<string>();
  const deadline = Date.now() + LIST_MS;
  for (let cursor: string | undefined; ; ) {
    const page = await listPage(client, cursor, Math.max(1, deadline - Date.now()));
    const repeats = typeof page.nextCursor === 'string' && cursors.has(page.nextCursor);
    for (const item of page.tools) {
      if (!isObject(item) || typeof item.name !== 'string' || !item.name) log('A tool has no name, and is left out.');
      else if (nestsDeeper(item, MAX_DEPTH))
        log(`"${item.name}" nests deeper than ${MAX_DEPTH} levels, and is left out.`);
      else if (!found.has(item.name)) found.set(item.name, listedToolOf(item));
      else if (!repeats) log(`"${item.name}" is listed twice. The first is used.`);
    }
    if (found.size > MAX_TOOLS) throw new Error(`It lists more than ${MAX_TOOLS} tools.`);
    if (repeats) log(`Its list of tools repeats a page, so reading stopped there, with ${found.size} found.`);
    if (repeats || typeof page.nextCursor !== 'string') {
      return { tools: [...found.values()], instructions: client.getInstructions() ?? '' };
    }
    cursor = page.nextCursor;
    if (cursors.add(cursor).size >= MAX_PAGES) throw new Error(`Its list of tools has more than ${MAX_PAGES} pages.`);
  }
}

async function listPage(client: Client, cursor: string | undefined, timeout: number) {
  try {
    const params = cursor === undefined ? {} : { cursor };
    const page = await client.request({ method: 'tools/list', params }, ANY_RESULT, { timeout });
    const { [UNCHECKED_TOOLS]: tools, nextCursor } = page;
    if (!Array.isArray(tools)) throw new Error('Its answer to tools/list holds no list of tools.');
    return { tools, nextCursor };
  } catch (error) {
    // A server may offer only prompts or resources.
    if (!client.getServerCapabilities()?.tools && (error as { code?: unknown }).code === -32601) return { tools: [] };
    throw error;
  }
}

/** Only these fields are taken: a server has no say in a tool's effect, secrets or anything else of ours. */
function listedToolOf(item: JsonObject): ListedTool {
  const { name, description = '', inputSchema = { type: 'object', properties: {} }, outputSchema, execution } = item;
  const given = isObject(item.annotations) ? item.annotations : {};
  const definition = { name, description, inputSchema, ...(outputSchema !== undefined && { outputSchema }) };
  for (const schema of [inputSchema, outputSchema]) if (isObject(schema)) markFromServer(schema);
  const annotations = {
    ...fieldsOfType(given, 'string', ['title']),
    ...fieldsOfType(given, 'boolean', ['destructiveHint', 'idempotentHint', 'openWorldHint']),
  };
  return {
    definition: { ...definition, ...fieldsOfType(given, 'boolean', ['readOnlyHint']) } as ParsedDefinition,
    display: {
      ...fieldsOfType(item, 'string', ['title']),
      ...(Object.keys(annotations).length > 0 && { annotations }),
    },
    needsTask: isObject(execution) && execution.taskSupport === 'required',
  };
}

function fieldsOfType(object: JsonObject, type: 'string' | 'boolean', fields: string[]) {
  return Object.fromEntries(fields.flatMap((field) => (typeof object[field] === type ? [[field, object[field]]] : [])));
}
