import { fileURLToPath } from 'node:url';
import { isObject, type Json, type JsonObject } from '../../../schema/json.ts';
import { refuseUnknownFields } from '../../../schema/unknown-fields.ts';
import type { SetAside } from '../../../tool/tool.ts';
import { type Log, messageOf, UNNAMED } from '../../common.ts';
import { type McpServerEntry, readEntry } from './entry.ts';
import { isDisabled } from './spellings.ts';

/**
 * One server, named servers, or the path of a file that lists them.
 *
 * Named servers are written as desktop clients list them, and their tools are called `NAME__tool`. A single server's
 * tools keep their own names.
 *
 * A file may list its servers under `mcpServers`, `servers`, `mcp`, `mcp_servers` or `context_servers`. It may use
 * variables such as `${NAME}`, `${NAME:-fallback}`, `${workspaceFolder}`, `${userHome}` and `${cwd}`.
 */
export type McpServers = McpServerEntry | { mcpServers: Record<string, McpServerEntry> } | string | URL;

export interface NamedServer {
  name: string;
  prefix: string;
  entry: McpServerEntry;
}

/** A server that is not connected to: it has a `problem`, or else it is disabled. */
export interface SkippedServer {
  name: string;
  prefix: string;
  problem?: string;
}

export interface ServerList {
  servers: NamedServer[];
  skipped: SkippedServer[];
}

const TOOL_FIELD = /schema$|^parameters$/i;

/** Stands for the unknown tools of a server. */
export function placeholderFor({ name, prefix, problem }: SkippedServer): SetAside {
  const state = problem ? `is not available. ${problem}` : 'is disabled.';
  return { name: `${prefix}*`, reason: `The MCP server "${name}" ${state}` };
}

/** The entries in a client's config, by name. Each client keeps them under another key. */
function entriesIn(config: unknown): JsonObject | undefined {
  if (!isObject(config)) return undefined;
  const { mcpServers, servers, context_servers, mcp_servers, mcp } = config;
  return [mcpServers, servers, context_servers, mcp_servers, Object(mcp).servers, mcp].find(isObject) as
    | JsonObject
    | undefined;
}

/** Whether a file's value lists MCP servers. A file of definitions may have a tool that is named `servers`. */
export function isClientConfig(config: Json): boolean {
  const entries = entriesIn(config);
  if (!entries) return false;
  if (isObject(Object(config).mcpServers)) return true;
  const isTool = typeof entries.description === 'string' || Object.keys(entries).some((key) => TOOL_FIELD.test(key));
  return !isTool && Object.values(entries).some(looksLikeEntry);
}

function looksLikeEntry(value: unknown): boolean {
  return isObject(value) && Object.keys(value).some((field) => /^command$|ur[il]$/i.test(field));
}

/** Checks what the user gave, before anything is started. */
export async function readServers(given: McpServers, log: Log): Promise<ServerList> {
  if (typeof given !== 'string' && !(given instanceof URL)) return readValue(given);
  if (/^https?:\/\//i.test(String(given))) return readValue({ url: given });

  const file = given instanceof URL ? fileURLToPath(given) : given;
  const [{ parseDataFile }, { withVariables }] = await Promise.all([
    import('../../../files/data-file.ts'),
    import('./variables.ts'),
  ]);
  const config = parseDataFile(file).value;
  const entries = entriesIn(config);
  const read = (what: string, entry: unknown) => readEntry(what, withVariables(entry as Json, file), log);
  if (!entries) return listOf(config, undefined, read);
  // The file is shared with other programs, so a bad entry stops only its own server.
  return listOf(config, entries, read, (name, problem) => log(`[${name}] It is not available. ${problem}`));
}

function readValue(config: unknown): ServerList {
  const entries = entriesIn(config);
  if (isObject(config)) {
    const misplaced = ['lock', 'wait', 'tokens', 'log'].find((option) => option in config);
    if (misplaced) throw new TypeError(`Pass \`${misplaced}\` as an option: mcpTools(servers, { ${misplaced} }).`);
  }
  try {
    if (entries) refuseUnknownFields(config as object, ['mcpServers', 'servers'], 'The first argument of mcpTools');
    return listOf(config, entries, readEntry);
  } catch (error) {
    if (!messageOf(error).includes('has the unknown field')) throw error;
    throw new TypeError(`${messageOf(error)} If this comes from another client's file, pass that file's path instead.`);
  }
}

function listOf(
  config: unknown,
  entries: JsonObject | undefined,
  read: (what: string, entry: unknown) => McpServerEntry,
  onProblem?: (name: string, problem: string) => void,
): ServerList {
  if (!entries && !looksLikeEntry(config)) {
    throw new TypeError(
      'mcpTools takes { mcpServers: { NAME: server } }, one server ({ command } or { url }), or a file.',
    );
  }
  const list: ServerList = { servers: [], skipped: [] };
  for (const [name, given] of Object.entries(entries ?? { [UNNAMED]: config })) {
    const prefix = isObject(given) && typeof given.prefix === 'string' ? given.prefix : entries ? `${name}__` : '';
    try {
      if (isDisabled(given)) list.skipped.push({ name, prefix });
      else {
        const entry = read(`MCP server "${name}"`, given);
        list.servers.push({ name, prefix: entry.prefix ?? prefix, entry });
      }
    } catch (error) {
      if (!onProblem) throw error;
      onProblem(name, messageOf(error));
      list.skipped.push({ name, prefix, problem: messageOf(error) });
    }
  }
  return list;
}
