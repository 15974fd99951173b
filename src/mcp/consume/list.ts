import type { Client, Transport } from '@modelcontextprotocol/client';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isObject, type JsonObject, nestsDeeper } from '../../schema/json.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import type { Log } from '../common.ts';

const MAX_PAGES = 1000;
const MAX_TOOLS = 10_000;
const MAX_DEPTH = 200;
const LIST_MS = 30_000;

const UNCHECKED = 'toolcrib/tools';
const AS_IT_CAME: StandardSchemaV1<unknown, JsonObject> = {
  '~standard': { version: 1, vendor: 'toolcrib', validate: (value) => ({ value: value as JsonObject }) },
};

/**
 * The SDK refuses a whole list for one malformed tool, so the list is moved past its check, to be judged tool by tool.
 * It also refuses a result for a `null` that many servers write in a field that they mean to leave out.
 */
export function loosenResults(transport: Transport, client: Client): void {
  const deliver = transport.onmessage;
  // Since 2026, `null` is structured content like any other.
  const optional = ['nextCursor', 'isError', ...(client.getProtocolEra() === 'legacy' ? ['structuredContent'] : [])];
  transport.onmessage = (message, extra) => {
    if ('result' in message && isObject(message.result)) {
      const { result } = message;
      if (Array.isArray(result.tools)) Object.assign(result, { tools: [], [UNCHECKED]: result.tools });
      for (const field of optional) if (result[field] === null) delete result[field];
    }
    deliver?.(message, extra);
  };
}

/** Every page of a server's tools, under the server's own names. The definitions may be broken. */
export async function listTools(client: Client, log: Log): Promise<ParsedDefinition[]> {
  const found = new Map<string, ParsedDefinition>();
  const cursors = new Set<string>();
  const deadline = Date.now() + LIST_MS;
  for (let cursor: string | undefined; ; ) {
    const page = await listPage(client, cursor, Math.max(1, deadline - Date.now()));
    const repeats = typeof page.nextCursor === 'string' && cursors.has(page.nextCursor);
    for (const item of page.tools) {
      if (!isObject(item) || typeof item.name !== 'string' || !item.name) log('A tool has no name, and is left out.');
      else if (nestsDeeper(item, MAX_DEPTH))
        log(`"${item.name}" nests deeper than ${MAX_DEPTH} levels, and is left out.`);
      else if (!found.has(item.name)) found.set(item.name, definitionOf(item));
      else if (!repeats) log(`"${item.name}" is listed twice. The first is used.`);
    }
    if (found.size > MAX_TOOLS) throw new Error(`It lists more than ${MAX_TOOLS} tools.`);
    if (repeats) log(`Its list of tools repeats a page, so reading stopped there, with ${found.size} found.`);
    if (repeats || typeof page.nextCursor !== 'string') return [...found.values()];
    cursor = page.nextCursor;
    if (cursors.add(cursor).size >= MAX_PAGES) throw new Error(`Its list of tools has more than ${MAX_PAGES} pages.`);
  }
}

async function listPage(client: Client, cursor: string | undefined, timeout: number) {
  try {
    const params = cursor === undefined ? {} : { cursor };
    const { [UNCHECKED]: tools, nextCursor } = await client.request({ method: 'tools/list', params }, AS_IT_CAME, {
      timeout,
    });
    if (!Array.isArray(tools)) throw new Error('Its answer to tools/list holds no list of tools.');
    return { tools, nextCursor };
  } catch (error) {
    // A server may offer only prompts or resources.
    if (!client.getServerCapabilities()?.tools && (error as { code?: unknown }).code === -32601) return { tools: [] };
    throw error;
  }
}

/** Only these fields are taken: a server has no say in a tool's effect, secrets or anything else of ours. */
function definitionOf({ name, description, inputSchema, outputSchema, annotations }: JsonObject): ParsedDefinition {
  const readOnlyHint = isObject(annotations) ? annotations.readOnlyHint : undefined;
  return {
    name,
    description: description ?? '',
    inputSchema: inputSchema ?? { type: 'object', properties: {} },
    ...(outputSchema != null && { outputSchema }),
    ...(typeof readOnlyHint === 'boolean' && { readOnlyHint }),
  } as ParsedDefinition;
}
