import { type Log, messageOf, safeLog } from '../mcp/common.ts';
import { isIncluded, isRead } from '../mcp/consume/config/entry.ts';
import { type NamedServer, placeholderFor, readServers } from '../mcp/consume/config/servers.ts';
import { Connection } from '../mcp/consume/connection.ts';
import { listTools } from '../mcp/consume/list.ts';
import { ServerLogins } from '../mcp/consume/oauth/server-logins.ts';
import { openTokenStore } from '../mcp/consume/oauth/token-store.ts';
import type { ParsedDefinition } from '../tool/layouts.ts';
import { warn } from './output.ts';
import type { Source } from './source-type.ts';

/** Lists the tools of an MCP server, given as a URL or as `mcp:COMMAND ARGS`. */
export async function openMcpSource(name: string): Promise<Source> {
  const log = safeLog(warn);
  const { servers } = await readServers(/^mcp:/i.test(name) ? commandOf(name.slice('mcp:'.length)) : name, log);
  try {
    return { name, definitions: await definitionsOf(servers[0] as NamedServer, log), setAside: [] };
  } catch (cause) {
    throw new Error(`Can't list the tools of ${name}. ${messageOf(cause)}`, { cause });
  }
}

/** Lists the tools of the servers in a client's config file, under the names that `mcpTools` gives them. */
export async function openClientConfig(name: string): Promise<Source> {
  const log = safeLog(warn);
  const { servers, skipped } = await readServers(name, log);
  const lists = await Promise.allSettled(
    servers.map((server) => definitionsOf(server, (line) => log(`[${server.name}] ${line}`))),
  );
  const failed = servers.flatMap((server, i) => {
    const list = lists[i];
    return list?.status === 'rejected' ? { ...server, problem: messageOf(list.reason) } : [];
  });
  return {
    name,
    definitions: lists.flatMap((list) => (list.status === 'fulfilled' ? list.value : [])),
    // A disabled server offers nothing, so nothing of it is missing.
    setAside: [...skipped.filter(({ problem }) => problem), ...failed].map(placeholderFor),
  };
}

async function definitionsOf(server: NamedServer, log: Log): Promise<ParsedDefinition[]> {
  const { entry, prefix } = server;
  const tokens = ServerLogins.of(server, openTokenStore(undefined))?.tokensOf(undefined);
  const connection = new Connection(entry, { log, tokens });
  try {
    await connection.open();
    const { tools } = await listTools(connection.client, log);
    return tools
      .filter(({ definition }) => isIncluded(entry, definition.name))
      .map(({ definition }) => ({
        ...definition,
        name: prefix + definition.name,
        ...(isRead(entry, definition) && { effect: 'read' }),
        ...(entry.secrets && { secrets: entry.secrets }),
      }));
  } catch (cause) {
    throw new Error(connection.explain(cause), { cause });
  } finally {
    await connection.close();
  }
}

/** Splits a command line as a shell would, with quotes and leading `NAME=value`s. No shell runs, and nothing expands. */
function commandOf(line: string) {
  const WORD = /(?:[^\s'"]|'[^']*'|"[^"]*")+/g;
  if (line.replace(WORD, '').trim()) throw new Error(`A quote is not closed in "mcp:${line}".`);
  const words = (line.match(WORD) ?? []).map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
  const start = words.findIndex((word) => !/^\w+=/.test(word));
  if (start < 0) throw new Error('Expected a command after "mcp:", as in "mcp:npx -y some-server".');
  const env = Object.fromEntries(words.slice(0, start).map((word) => word.split(/=(.*)/s, 2)));
  return { command: words[start] as string, args: words.slice(start + 1), env };
}
