import { safeLog } from '../mcp/common.ts';
import { Link } from '../mcp/consume/link.ts';
import { listTools } from '../mcp/consume/list.ts';
import { readEntry } from '../mcp/consume/servers.ts';
import { warn } from './output.ts';
import type { Source } from './source-type.ts';

/** Lists the tools of an MCP server, given as a URL or as `mcp:COMMAND ARGS`. */
export async function openMcpSource(name: string): Promise<Source> {
  const log = safeLog(warn);
  const given = /^mcp:/i.test(name) ? commandOf(name.slice('mcp:'.length)) : { url: name };
  const link = new Link(readEntry('The source', given, log), { log });
  try {
    await link.open();
    return { name, definitions: await listTools(link.client, log), setAside: [] };
  } catch (cause) {
    throw new Error(`Can't list the tools of ${name}. ${link.explain(cause)}`, { cause });
  } finally {
    await link.close();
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
