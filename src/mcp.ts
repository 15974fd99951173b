export type { HttpServer, McpServerEntry, OAuthClientOptions, StdioServer } from './mcp/consume/config/entry.ts';
export type { McpServers } from './mcp/consume/config/servers.ts';
export { type McpToolsOptions, mcpTools } from './mcp/consume/mcp-tools.ts';
export type { McpLogins } from './mcp/consume/oauth/logins.ts';
export type { TokenStore } from './mcp/consume/oauth/token-store.ts';
export type { PinChange } from './mcp/consume/pin-change.ts';
export type { McpTools } from './mcp/consume/source.ts';
export {
  type HandlerOptions,
  type HttpOptions,
  type HttpServing,
  type McpHandler,
  mcpHandler,
  serveHttp,
} from './mcp/serve/http.ts';
export type { TokenClaims } from './mcp/serve/jwt.ts';
export type { OAuthServerOptions } from './mcp/serve/oauth.ts';
export type { McpCall, ServeOptions } from './mcp/serve/options.ts';
export { type StdioOptions, type StdioServing, serveStdio } from './mcp/serve/stdio.ts';
