import type { IncomingMessage, ServerResponse } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { checkArguments } from '../dialect/arguments.ts';
import { checkIdentity, tenantOf } from '../gate/caller.ts';
import { type GuardOptions, readBody, refusal, refuseForeign } from '../mcp/http-guard.ts';
import { withHelp } from '../schema/help.ts';
import { own } from '../schema/json.ts';
import { MAX_ARGUMENT_LENGTH } from '../schema/parse-json.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { Awaitable } from '../store/store.ts';
import { gateOf, type Toolbox } from '../toolbox/types.ts';
import { type Action, PERMISSIONS, type Visit, type Visitor } from './action.ts';
import { actions } from './actions.ts';
import { page, SECURITY_HEADERS } from './page.ts';
import { MEDIA_TYPE } from './protocol.ts';
import { visibleCalls } from './visible-calls.ts';

export interface ConsoleOptions extends GuardOptions {
  /** The toolbox to show. */
  toolbox: Toolbox;
  /**
   * Gives a request's visitor, or nothing to refuse it.
   *
   * It is asked on every request for data. Under `listener` it also gets Node's request, with whatever your middleware
   * has put on it.
   */
  authenticate(request: Request, incoming?: IncomingMessage): Awaitable<Visitor | null | undefined>;
}

/**
 * The console as one route.
 *
 * It takes no notice of the path, so it works wherever it is mounted.
 */
export interface ConsoleHandler {
  /**
   * Suits Hono and Next.js.
   *
   * So it does any server that is built on `Request` and `Response`.
   */
  fetch(request: Request): Promise<Response>;
  /** Suits `node:http` and Express. */
  listener(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void>;
}

/** Makes the web console, to mount behind your own login. */
export function createConsole(options: ConsoleOptions): ConsoleHandler {
  withHelp('console', () => {
    if (typeof options?.authenticate !== 'function') {
      throw new TypeError('createConsole needs `authenticate`: a function from a request to { user: { id } }.');
    }
    refuseUnknownFields(options, ['toolbox', 'authenticate', 'allowedHosts', 'allowedOrigins'], 'The console');
    gateOf(options.toolbox);
  });

  async function handle(request: Request, incoming?: IncomingMessage): Promise<Response> {
    const response = refuseForeign(request, options) ?? (await route(options, request, incoming).catch(failure));
    for (const [name, value] of Object.entries(SECURITY_HEADERS)) response.headers.set(name, value);
    return response;
  }
  return {
    fetch: (request) => handle(request),
    listener: getRequestListener((request, bindings) => handle(request, (bindings as HttpBindings).incoming), {
      overrideGlobalObjects: false,
    }),
  };
}

async function route(options: ConsoleOptions, request: Request, incoming?: IncomingMessage): Promise<Response> {
  if (request.method === 'GET' || request.method === 'HEAD') return page();
  if (request.method !== 'POST') return refusal(405, 'Use GET or POST.', { allow: 'GET, HEAD, POST' });
  if (request.headers.get('content-type') !== MEDIA_TYPE) return refusal(415, `Send ${MEDIA_TYPE}.`);

  const visitor = await options.authenticate(request, incoming);
  if (!visitor) return refusal(401, 'You are not signed in.');
  const visit = visitOf(visitor, options.toolbox);
  const action = own<Action>(actions, new URL(request.url).searchParams.get('action') ?? '');
  if (!action) return refusal(404, 'The console has no such action. Load the page again.');
  if (action.needs && !visit.may.includes(action.needs)) {
    const step = `To grant it, \`authenticate\` returns may: ['${action.needs}'].`;
    return refusal(403, `You do not have the "${action.needs}" permission. ${step}`);
  }

  const body = await readBody(request, MAX_ARGUMENT_LENGTH);
  if (body instanceof Response) return body;
  const input = checkArguments(action.schema, body);
  if (!input.ok) return refusal(400, input.recordedError);
  const output = await action.run(input.args as never, visit);
  return output instanceof Response ? output : Response.json(output);
}

function visitOf(visitor: Visitor, toolbox: Toolbox): Visit {
  const { user, may = [], caller = user, context } = visitor;
  checkIdentity(user, 'user');
  checkIdentity(caller, 'caller');
  // A `tenant` beside `user`, and not in it, must not be taken for none.
  refuseUnknownFields(visitor, ['user', 'may', 'caller', 'context'], 'What `authenticate` returned');
  if (!Array.isArray(may) || !may.every((permission) => PERMISSIONS.includes(permission))) {
    throw new TypeError(`\`may\` must be a list of these: ${PERMISSIONS.join(', ')}.`);
  }
  const tenant = tenantOf(user);
  const calls = visibleCalls(toolbox, user);
  if (tenant === undefined || tenant === tenantOf(caller)) return { toolbox, calls, user, may, caller, context };
  if (tenantOf(caller) !== undefined) {
    throw new TypeError('`caller` is in another tenant than `user`. A visitor makes calls only in their own.');
  }
  return { toolbox, calls, user, may, caller: { ...caller, tenant: user.tenant }, context };
}

/** The error may come from a login or a database, and whoever asked may not be signed in. */
function failure(error: unknown): Response {
  console.error('toolcrib console:', error);
  return refusal(500, "The console could not do this. The cause is in the server's log.");
}
