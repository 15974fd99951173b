import type { Source } from './source.ts';

/** Lists the tools of an MCP server, given as a URL or as `mcp:COMMAND ARGS`. */
export async function openMcpSource(name: string): Promise<Source> {
  throw new Error(`Can't read ${name}: MCP servers are not supported as a source.`);
}
