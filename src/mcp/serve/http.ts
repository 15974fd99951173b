import { createMcpHandler, isLegacyRequest, type ServerContext } from '@modelcontextprotocol/server';
import { checkIdentity } from '../../gate/caller.ts';
import { withHelp } from '../../schema/help.ts';
import type { Caller } from '../../tool/tool.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import { messageOf } from '../common.ts';
import { type GuardOptions, isLoopback, listen, readBody, refusal, refuseForeign } from '../http-guard.ts';
import { prepareMessages } from './client-messages.ts';
import { METADATA_PATH, type OAuthServerOptions, resourceServer } from './oauth.ts';
import { HANDLER_OPTIONS, readServeOptions, type ServeOptions } from './options.ts';
import { announceChanges, serverFor } from './server.ts';
import { Sessions } from './sessions.ts';

const MAX_BODY_BYTES = 4 * 2 ** 20;
const PATH = '/mcp';

type Authenticated = Caller | Response | null | undefined | false;

export interface HandlerOptions extends ServeOptions, GuardOptions {
  /**
   * Gives a request's caller, or nothing for a 401.
   *
   * A `Response` is sent as it is.
   */
  authenticate?(request: Request): Authenticated | Promise<Authenticated>;
  /** Takes OAuth access tokens, in place of `authenticate`. */
  oauth?: OAuthServerOptions;
  /**
   * Keeps no sessions, if `false`.
   *
   * Any machine can then take any request. Only clients on the 2025 revisions have sessions.
   */
  sessions?: boolean;
}

export interface McpHandler {
  /** Answers on any path. */
  fetch(request: Request): Promise<Response>;
  /**
   * Ends sessions and streams.
   *
   * The toolbox stays open.
   */
  close(): Promise<void>;
}

/**
 * Makes an MCP endpoint to mount in your own server.
 *
 * It is a function from `Request` to `Response`.
 */
export function mcpHandler(toolbox: Toolbox, options: HandlerOptions): McpHandler {
  return withHelp('mcp-serve', () => createHandler(toolbox, options));
}

function createHandler(toolbox: Toolbox, options: HandlerOptions): McpHandler {
  const settings = readServeOptions(toolbox, options ?? {}, HANDLER_OPTIONS);
  const oauth = options?.oauth && resourceServer(options.oauth);
  const authenticate = oauth ? oauth.authenticate : options?.authenticate?.bind?.(options);
  if (!authenticate) {
    throw new TypeError('mcpHandler needs `authenticate`, a function from a request to its caller, or `oauth`.');
  }
  if (oauth && options.authenticate) {
    throw new TypeError('Give `oauth` or `authenticate`, not both. `oauth.caller` makes the caller of a token.');
  }
  const guard = { ...options, allowedHosts: withHost(options.allowedHosts, oauth?.hostname) };
  const callerOf = (sdk: ServerContext) => sdk.http?.authInfo?.extra?.caller as Caller;
  const stateless = createMcpHandler(({ era, authInfo }) => {
    // Each request gets a server of its own, and only a client's first one is told the instructions.
    const { caller, isFirst } = authInfo?.extra ?? {};
    const instructions = isFirst ? settings.instructionsFor(caller as Caller) : undefined;
    return serverFor(settings, callerOf, { instructions, listChanged: era === 'modern' });
  });
  const unsubscribe = toolbox.subscribe(() => stateless.notify.toolsChanged());
  const sessions = new Sessions((caller) => {
    const server = serverFor(settings, callerOf, { instructions: settings.instructionsFor(caller) });
    server.onclose = announceChanges(settings, server);
    return server;
  });
  let closed = false;

  const respond = async (request: Request): Promise<Response> => {
    if (closed) return refusal(503, 'This server is closed.');
    const caller = oauth?.metadata(request) ?? refuseForeign(request, guard) ?? (await authenticate(request));
    if (!caller) return refusal(401, 'This server needs to know who you are.', { 'www-authenticate': 'Bearer' });
    if (caller instanceof Response) return caller;
    checkIdentity(caller, 'What authenticate returns');

    const body = request.method === 'POST' ? await readMessage(request) : undefined;
    if (body instanceof Response) return body;
    const isFirst = ['initialize', 'server/discover'].includes(Object(body).method);
    // The token goes no further, so nothing can pass it on.
    const given = {
      parsedBody: body,
      authInfo: { token: '', clientId: caller.id, scopes: [], extra: { caller, isFirst } },
    };
    const inSession = options.sessions !== false && (await isLegacyRequest(request, body));
    return (inSession && (await sessions.handle(request, caller, given))) || stateless.fetch(request, given);
  };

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

function withHost(hosts: GuardOptions['allowedHosts'] = [], host: string | undefined) {
  return hosts === 'any' || host === undefined ? hosts : [...hosts, host];
}

async function readMessage(request: Request): Promise<unknown> {
  const text = await readBody(request, MAX_BODY_BYTES);
  if (text instanceof Response) return text;
  try {
    const message: unknown = JSON.parse(text);
    prepareMessages([message].flat(), text);
    return message;
  } catch {
    const error = { code: -32700, message: 'Parse error: the body is not JSON' };
    return Response.json({ jsonrpc: '2.0', id: null, error }, { status: 400 });
  }
}

export interface HttpOptions extends Omit<HandlerOptions, 'oauth'> {
  /**
   * Takes OAuth access tokens.
   *
   * `resource` is by default the URL that the server listens at, which will do only on loopback.
   */
  oauth?: Omit<OAuthServerOptions, 'resource'> & Partial<Pick<OAuthServerOptions, 'resource'>>;
  /** Sets the port. 0 takes any. */
  port: number;
  /**
   * Sets the address (default `127.0.0.1`).
   *
   * Any address but loopback needs `authenticate` or `oauth`.
   */
  host?: string;
  /** The caller without authentication (default `{ id: 'local' }`). */
  caller?: Caller;
}

export interface HttpServing {
  /**
   * The endpoint.
   *
   * An example is `http://127.0.0.1:3000/mcp`.
   */
  url: string;
  /** Stops the server. */
  close(): Promise<void>;
}

/** Serves a toolbox over HTTP, at `/mcp`. */
export function serveHttp(toolbox: Toolbox, options: HttpOptions): Promise<HttpServing> {
  return withHelp('mcp-serve', () => startServer(toolbox, options));
}

async function startServer(toolbox: Toolbox, options: HttpOptions): Promise<HttpServing> {
  const { port, host = '127.0.0.1', caller = { id: 'local' }, oauth, ...rest } = options;
  const allowedHosts = withHost(options.allowedHosts, host.includes(':') ? `[${host}]` : host);
  if (!options.authenticate && !oauth && (allowedHosts === 'any' || !allowedHosts.every(isLoopback))) {
    throw new Error(
      'Other machines could reach this server, and call its tools. Give it an `authenticate` function or `oauth`, or keep it on loopback.',
    );
  }
  checkIdentity(caller, 'caller');

  let handler: McpHandler;
  const route = (request: Request) => {
    const { pathname } = new URL(request.url);
    const known = pathname === PATH || (oauth && pathname.startsWith(METADATA_PATH));
    return known ? handler.fetch(request) : refusal(404, `The MCP endpoint is ${PATH}.`);
  };
  // The port comes first, because the default `resource` holds it.
  const listening = await listen(route, port, host);
  const url = listening.origin + PATH;
  try {
    const identity = oauth
      ? { oauth: { ...oauth, resource: oauth.resource ?? url } }
      : { authenticate: options.authenticate ?? (() => caller) };
    handler = mcpHandler(toolbox, { ...rest, allowedHosts, ...identity });
  } catch (error) {
    await listening.close();
    throw error;
  }
  return {
    url,
    async close() {
      await handler.close();
      await listening.close();
    },
  };
}
