import { createMcpHandler, isLegacyRequest, type ServerContext } from '@modelcontextprotocol/server';
import { checkIdentity } from '../../gate/caller.ts';
import type { Caller } from '../../tool/tool.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import { messageOf } from '../common.ts';
import { type GuardOptions, isLoopback, listen, readBody, refusal, refuseForeign } from '../http-guard.ts';
import { HANDLER_OPTIONS, readServeOptions, type ServeOptions } from './options.ts';
import { wrapArguments } from './sent-arguments.ts';
import { announceChanges, serverFor } from './server.ts';
import { Sessions } from './sessions.ts';

const MAX_BODY_BYTES = 4 * 2 ** 20;
const PATH = '/mcp';

type Visitor = Caller | Response | null | undefined | false;

export interface HandlerOptions extends ServeOptions, GuardOptions {
  /** Says who makes a request, from its headers. Nothing means 401, and a `Response` is sent as it is. */
  authenticate(request: Request): Visitor | Promise<Visitor>;
  /** `false` keeps no sessions for clients on the 2025 revisions, so that any machine can take any request. */
  sessions?: boolean;
}

export interface McpHandler {
  /** Answers on whatever path it is mounted. */
  fetch(request: Request): Promise<Response>;
  /** Ends sessions and streams. The toolbox stays open. */
  close(): Promise<void>;
}

/** A toolbox as an MCP endpoint for your own server: a function from `Request` to `Response`. */
export function mcpHandler(toolbox: Toolbox, options: HandlerOptions): McpHandler {
  if (typeof options?.authenticate !== 'function') {
    throw new TypeError('mcpHandler needs `authenticate`: a function from a request to its caller.');
  }
  const settings = readServeOptions(toolbox, options, HANDLER_OPTIONS);
  const callerOf = (sdk: ServerContext) => sdk.http?.authInfo?.extra?.caller as Caller;
  const stateless = createMcpHandler(({ era }) => serverFor(settings, callerOf, era === 'modern'));
  const unsubscribe = toolbox.subscribe(() => stateless.notify.toolsChanged());
  const sessions = new Sessions(() => {
    const server = serverFor(settings, callerOf);
    server.onclose = announceChanges(settings, server);
    return server;
  });
  let closed = false;

  async function respond(request: Request): Promise<Response> {
    if (closed) return refusal(503, 'This server is closed.');
    const caller = refuseForeign(request, options) ?? (await options.authenticate(request));
    if (!caller) return refusal(401, 'This server needs to know who you are.', { 'www-authenticate': 'Bearer' });
    if (caller instanceof Response) return caller;
    checkIdentity(caller, 'What authenticate returns');

    const body = request.method === 'POST' ? await readMessage(request) : undefined;
    if (body instanceof Response) return body;
    const given = { parsedBody: body, authInfo: { token: '', clientId: caller.id, scopes: [], extra: { caller } } };
    const inSession = options.sessions !== false && (await isLegacyRequest(request, body));
    return (inSession && (await sessions.handle(request, caller.id, given))) || stateless.fetch(request, given);
  }

  return {
    fetch: (request) =>
      respond(request).catch((error) => {
        settings.log(`A request failed: ${messageOf(error)}`);
        return refusal(500, 'The request failed. The server has logged why.');
      }),
    async close() {
      closed = true;
      unsubscribe();
      await Promise.all([stateless.close(), sessions.close()]);
    },
  };
}

async function readMessage(request: Request): Promise<unknown> {
  const text = await readBody(request, MAX_BODY_BYTES);
  if (text instanceof Response) return text;
  try {
    const message: unknown = JSON.parse(text);
    wrapArguments(message, text);
    return message;
  } catch {
    const error = { code: -32700, message: 'Parse error: the body is not JSON' };
    return Response.json({ jsonrpc: '2.0', id: null, error }, { status: 400 });
  }
}

export interface HttpOptions extends Partial<HandlerOptions> {
  /** 0 takes any free one. */
  port: number;
  /** `127.0.0.1` by default. Any address but loopback needs `authenticate`. */
  host?: string;
  /** Without `authenticate`, who every request is from. `{ id: 'local' }` by default. */
  caller?: Caller;
}

export interface HttpServing {
  /** Such as `http://127.0.0.1:3000/mcp`. */
  url: string;
  close(): Promise<void>;
}

/** Serves a toolbox over HTTP, at `/mcp`. */
export async function serveHttp(toolbox: Toolbox, options: HttpOptions): Promise<HttpServing> {
  const { port, host = '127.0.0.1', caller = { id: 'local' }, authenticate, allowedHosts = [], ...rest } = options;
  const hosts = allowedHosts === 'any' ? allowedHosts : [...allowedHosts, host.includes(':') ? `[${host}]` : host];
  if (!authenticate && (hosts === 'any' || !hosts.every(isLoopback))) {
    throw new Error(
      'Other machines could reach this server, and call its tools. Give it an `authenticate` function, or keep it on loopback.',
    );
  }
  checkIdentity(caller, 'caller');
  const handler = mcpHandler(toolbox, { ...rest, allowedHosts: hosts, authenticate: authenticate ?? (() => caller) });
  const route = (request: Request) =>
    new URL(request.url).pathname === PATH ? handler.fetch(request) : refusal(404, `The MCP endpoint is ${PATH}.`);
  const listening = await listen(route, port, host).catch(async (error) => {
    await handler.close();
    throw error;
  });
  return {
    url: listening.origin + PATH,
    async close() {
      await handler.close();
      await listening.close();
    },
  };
}
