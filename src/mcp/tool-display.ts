import type { Tool } from '../tool/tool.ts';

/** What a server says of a tool for its clients to show. It has no bearing on the gate. */
export interface ToolDisplay {
  title?: string;
  annotations?: { title?: string; destructiveHint?: boolean; idempotentHint?: boolean; openWorldHint?: boolean };
}

// A registered symbol, because the CLI that serves a toolbox may be another copy of this package than the config's.
const DISPLAY = Symbol.for('toolcrib.mcp.display');

export function withDisplay(tool: Tool, display: ToolDisplay): Tool {
  return Object.defineProperty(tool, DISPLAY, { value: display });
}

/** `undefined` for a tool that does not come from an MCP server. */
export function displayOf(tool: Tool): ToolDisplay | undefined {
  return Reflect.get(tool, DISPLAY);
}
