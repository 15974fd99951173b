export { type McpToolsOptions, mcpTools } from './mcp/consume/mcp-tools.ts';
export type { PinChange } from './mcp/consume/pin-change.ts';
export type { HttpServer, McpServerEntry, McpServers, StdioServer } from './mcp/consume/servers.ts';
export type { McpTools } from './mcp/consume/source.ts';
export {
  type HandlerOptions,
  type HttpOptions,
  type HttpServing,
  type McpHandler,
  mcpHandler,
  serveHttp,
} from './mcp/serve/http.ts';
export type { McpCall, ServeOptions } from './mcp/serve/options.ts';
export { type StdioOptions, type StdioServing, serveStdio } from './mcp/serve/stdio.ts';
