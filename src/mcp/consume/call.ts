import { type CallToolResult, ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/client';
import { TASKS_EXTENSION_ID } from '@modelcontextprotocol/client/ext/tasks';
import { ToolError } from '../../gate/results/content.ts';
import { neverConnected } from '../../gate/results/never-connected.ts';
import type { RunContext } from '../../tool/tool.ts';
import type { NamedServer } from './config/servers.ts';
import type { Connection } from './connection.ts';
import { BROKEN_STREAM, statusOf } from './http-transport.ts';
import type { ListedTool } from './list.ts';
import { AuthorizationError, authorizationErrorIn } from './oauth/authorized-fetch.ts';
import { describeQuestions, questionOf, UnanswerableRequest } from './questions.ts';
import { resultOf } from './result.ts';
import { type CallState, sendCall } from './send-call.ts';
import type { Upstream } from './upstream.ts';

/** Errors by which a server says that it did not take the call. */
const REFUSALS: number[] = [
  ProtocolErrorCode.InvalidRequest,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidParams,
  ProtocolErrorCode.MissingRequiredClientCapability,
];
/** Since 2026: headers that don't match the body, and a revision that the server doesn't speak. Both come as HTTP 400. */
const NEWER_REFUSALS = [...REFUSALS, -32020, -32022];
/** The TypeScript SDK also answers "invalid params" after a tool has run, if its result is malformed. */
const BAD_RESULT = /Invalid (tools\/call|task creation) result|structured content|Output validation error/;

export interface UpstreamTool {
  server: NamedServer;
  upstream: Upstream;
  listed: ListedTool;
  /** Whether the server's latest list still holds this very definition. */
  isCurrent(): boolean;
}

/** The handler of an upstream tool. After any error but a `ToolError`, a write's outcome is unknown. */
export async function callUpstream(
  tool: UpstreamTool,
  args: unknown,
  call: RunContext,
  isRetry = false,
): Promise<unknown> {
  const { server, upstream, listed } = tool;
  const connection = await upstream.connectionFor(call.caller).catch((error: unknown) => {
    throw unavailable(server, error);
  });
  if (!tool.isCurrent()) throw notRun('the server has just changed or removed the tool.');

  const { name } = listed.definition;
  const params = { name, arguments: args as Record<string, unknown>, _meta: server.entry.meta?.(call) };
  const state: CallState = { started: false, isTask: false, questions: [] };
  let result: CallToolResult;
  try {
    result = await connection.use(state.questions, () => sendCall(connection, listed, params, call, state));
  } catch (error) {
    if (call.signal.aborted) upstream.checkAlive();
    const reconnects = !state.started && reconnectIfRefused(tool, connection, error);
    if (reconnects && !isRetry) return callUpstream(tool, args, call, true);
    throw failureOf(tool, connection, error, state);
  }
  return resultOf(result, listed.definition, state);
}

/** Gives the connection up if the server refused the call for a reason that a new one removes. Tells whether it did. */
function reconnectIfRefused({ server, upstream }: UpstreamTool, connection: Connection, error: unknown): boolean {
  const { client } = connection;
  // A server that has restarted no longer knows our session. Some say so with 400.
  const status = statusOf(error);
  if ((status === 404 || status === 400) && client.transport?.sessionId !== undefined) {
    upstream.drop(connection, connection.explain(error));
    return true;
  }
  const needsTasks =
    error instanceof ProtocolError &&
    error.code === ProtocolErrorCode.MissingRequiredClientCapability &&
    JSON.stringify(error.data ?? '').includes(TASKS_EXTENSION_ID);
  if (!needsTasks || !('command' in server.entry) || client.getProtocolEra() !== 'legacy') return false;
  upstream.switchToNewestRevision();
  return true;
}

function failureOf({ server, upstream }: UpstreamTool, connection: Connection, error: unknown, state: CallState) {
  if (error instanceof ProtocolError && error.code === ProtocolErrorCode.UrlElicitationRequired) {
    const asked = [Object(error.data).elicitations].flat();
    const questions = asked.map((params) => questionOf({ method: 'elicitation/create', params }) ?? '');
    return new ToolError(`The tool did not finish. ${describeQuestions(questions)}`);
  }
  if (error instanceof UnanswerableRequest) {
    const why = describeQuestions(state.questions) || 'It needs input from its client that cannot be given here.';
    return new ToolError(`The tool did not finish. ${why}`, { mayHaveApplied: state.isTask });
  }
  if (error instanceof ProtocolError && error.message !== BROKEN_STREAM && state.questions.some(Boolean)) {
    const text = `The tool did not finish. ${describeQuestions(state.questions)}`;
    return new ToolError(text, { cause: error, mayHaveApplied: state.isTask });
  }
  if (!state.started) {
    const refusals = connection.client.getProtocolEra() === 'modern' ? NEWER_REFUSALS : REFUSALS;
    if (error instanceof ProtocolError && refusals.includes(error.code))
      return new ToolError(error.message, { mayHaveApplied: BAD_RESULT.test(error.message) });
    if (authorizationErrorIn(error)) return unavailable(server, error);
    if (neverConnected(error)) {
      upstream.drop(connection, connection.explain(error));
      return unavailable(server, error);
    }
    const status = statusOf(error) ?? 0;
    if (status >= 400 && status < 500 && status !== 408) {
      return notRun(`the server "${server.name}" refused it with HTTP ${status}.`, error);
    }
  }
  return new Error(`The MCP server "${server.name}" did not finish the call.`, { cause: error });
}

function unavailable({ name }: NamedServer, cause: unknown): ToolError {
  return authorizationErrorIn(cause)?.needsLogin
    ? notRun(`the server "${name}" needs a login. Tell the user.`, cause)
    : notRun(`the server "${name}" is not available. Try again later, or tell the user.`, cause);
}

/** A call that lacked only credentials keeps its key and its approval, for after the login. */
function notRun(why: string, cause?: unknown): ToolError {
  return new ToolError(`This call was not run: ${why}`, { cause, notRun: isUnauthorized(cause) });
}

/** With a key in `headers`, or `oauth: false`, the 401 comes as the SDK's own error. */
function isUnauthorized(error: unknown): boolean {
  if (error instanceof AuthorizationError || statusOf(error) === 401) return true;
  return error instanceof Error && isUnauthorized(error.cause);
}
