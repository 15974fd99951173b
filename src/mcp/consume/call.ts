import {
  type CallToolRequest,
  type CallToolResult,
  type Client,
  ProtocolError,
  ProtocolErrorCode,
  type RequestOptions,
  type Tool as ServerTool,
  specTypeSchemas,
} from '@modelcontextprotocol/client';
import { describeBlock } from '../../gate/results/blocks.ts';
import { type ContentBlock, ToolError, toolContent } from '../../gate/results/content.ts';
import type { RunContext, ToolDefinition } from '../../tool/tool.ts';
import { STATUS_KEY } from '../common.ts';
import { statusOf } from './http-transport.ts';
import type { NamedServer } from './servers.ts';
import type { Upstream } from './upstream.ts';

/** Errors by which a server says that it did not take the call. */
const REFUSALS: number[] = [
  ProtocolErrorCode.InvalidRequest,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidParams,
];
/** Since 2026: headers that don't match the body, and a revision that the server doesn't speak. Both come as HTTP 400. */
const NEWER_REFUSALS = [...REFUSALS, -32020, -32022];
const NEVER_CONNECTED = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];
/** The gate keeps the time. The SDK's own limit can't be turned off. */
const NO_TIMEOUT = 2 ** 31 - 1;
const ROUNDED = `Numbers beyond ±${Number.MAX_SAFE_INTEGER} in the structured copy of this result may have lost their last digits.`;

export interface Route {
  server: NamedServer;
  upstream: Upstream;
  /** As the server lists it. */
  definition: ToolDefinition;
  /** Whether the server's latest list still holds this very definition. */
  isCurrent(): boolean;
}

/**
 * The handler of an upstream tool. It throws a `ToolError` only where the server did not run the call or says that it
 * failed. After any other error, the gate takes a write's outcome to be unknown.
 */
export async function callUpstream(route: Route, args: unknown, call: RunContext, isRetry = false): Promise<unknown> {
  const { server, upstream, definition } = route;
  const notRun = (why: string, cause?: unknown) => new ToolError(`This call was not run: ${why}`, { cause });
  const down = `the server "${server.name}" is not available. Try again later, or tell the user.`;

  if (!upstream.current) await upstream.sync();
  if (upstream.trouble) throw notRun(down, upstream.trouble);
  if (!route.isCurrent()) throw notRun('the server has just changed or removed the tool.');

  const params = {
    name: definition.name,
    arguments: args as Record<string, unknown>,
    _meta: server.entry.meta?.(call),
  };
  const result = await upstream.use(async (client, drop) => {
    try {
      return await send(client, route, params, call);
    } catch (error) {
      const refusals = client.getProtocolEra() === 'modern' ? NEWER_REFUSALS : REFUSALS;
      if (error instanceof ProtocolError && refusals.includes(error.code)) throw new ToolError(error.message);
      const status = statusOf(error) ?? 0;
      const unreached = NEVER_CONNECTED.includes(Object(Object(error).cause).code);
      // A server that has restarted no longer knows our session. Some say so with 400.
      const forgotten = (status === 404 || status === 400) && client.transport?.sessionId !== undefined;
      if (unreached || forgotten) drop(error);
      if (forgotten && !isRetry) return undefined;
      if (unreached) throw notRun(down, error);
      if (status >= 400 && status < 500 && status !== 408) {
        throw notRun(`the server "${server.name}" refused it with HTTP ${status}.`, error);
      }
      throw new Error(`The MCP server "${server.name}" did not finish the call.`, { cause: error });
    }
  });
  return result ? resultOf(result) : callUpstream(route, args, call, true);
}

function send(
  client: Client,
  { server, definition }: Route,
  params: CallToolRequest['params'],
  call: RunContext,
): Promise<CallToolResult> {
  const { name, inputSchema } = definition;
  const options: RequestOptions = {
    timeout: NO_TIMEOUT,
    signal: call.signal,
    onprogress: ({ progress, total, message }) => call.progress({ progress, total, message }),
  };
  // Only the slower `callTool` mirrors `x-mcp-header` arguments. It gets no `outputSchema`, which the gate checks.
  return 'url' in server.entry
    ? client.callTool(params, { ...options, toolDefinition: { name, inputSchema } as ServerTool })
    : client.request({ method: 'tools/call', params }, specTypeSchemas.CallToolResult, options);
}

function resultOf({ content, structuredContent, isError, _meta }: CallToolResult): unknown {
  const blocks = content as ContentBlock[];
  if (isError) {
    const text = blocks.map(describeBlock).join('\n') || (JSON.stringify(structuredContent) ?? '');
    throw _meta?.[STATUS_KEY] === 'interrupted' ? new Error(text) : new ToolError(text);
  }
  if (mayBeRounded(structuredContent)) blocks.push({ type: 'text', text: ROUNDED });
  const [only] = blocks;
  const plain = structuredContent === undefined && blocks.length === 1 && only?.type === 'text';
  return plain ? only.text : toolContent(blocks, structuredContent);
}

/** The SDK has parsed the message, so the digits of a long id are gone. Text keeps them. */
function mayBeRounded(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'object' && value !== null && Object.values(value).some(mayBeRounded);
}
