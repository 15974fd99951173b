import {
  type CallToolRequest,
  type CallToolResult,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { dayConversationId } from '../../gate/history/log.ts';
import { notify } from '../../gate/notify.ts';
import { isPaused, type Outcome } from '../../gate/outcome.ts';
import type { GateOptions } from '../../gate/types.ts';
import type { Json } from '../../schema/json.ts';
import { problemsOf } from '../../schema/problems.ts';
import { outputSchemaOf } from '../../tool/schemas.ts';
import type { Caller, ToolDefinition } from '../../tool/tool.ts';
import { messageOf, STATUS_KEY } from '../common.ts';
import { hold, questionFor, takeAnswer } from './approval.ts';
import { unwrapArguments } from './client-messages.ts';
import type { McpCall, ServeSettings } from './options.ts';
import { reporterFor } from './progress.ts';

const COME_BACK = 'Repeat this call with the same arguments to get its result. The work will not start again.';

/** The SDK's server for one connection or one request. Each transport says who its caller is. */
export function serverFor(
  settings: ServeSettings,
  callerOf: (sdk: ServerContext) => Caller,
  { instructions, listChanged = true }: { instructions: string | undefined; listChanged?: boolean },
): Server {
  const { implementation } = settings;
  const server = new Server(implementation, { instructions, capabilities: { tools: { listChanged }, logging: {} } });
  const ownId = `mcp:${crypto.randomUUID()}`;
  server.setRequestHandler('tools/list', (_, sdk) => ({
    // One page, since some clients read no more.
    tools: Array.from(settings.catalogFor(callerOf(sdk)).tools.values(), ({ listed }) => listed),
  }));
  server.setRequestHandler('tools/call', async ({ params }, sdk) => {
    try {
      const mcpCall = { caller: callerOf(sdk), request: sdk.http?.req, mcp: sdk.mcpReq };
      const isConnected = !sdk.http || sdk.sessionId !== undefined;
      // The session's own id is a credential, so it stays off the record. With no session, a caller's day stands in.
      return await answer(settings, server, params, mcpCall, isConnected ? ownId : dayConversationId());
    } catch (error) {
      if (error instanceof ProtocolError) throw error;
      // The SDK would send the error's own text.
      settings.log(`A call to "${params.name}" failed outside the gate: ${messageOf(error)}`);
      throw new ProtocolError(ProtocolErrorCode.InternalError, 'Internal error');
    }
  });
  return server;
}

/** Tells a connected client whenever the toolbox's list changes. Returns a function that stops that. */
export function announceChanges({ toolbox }: ServeSettings, server: Server): () => void {
  // Sending fails only if the client has gone.
  return toolbox.subscribe(() => void server.sendToolListChanged().catch(() => {}));
}

async function answer(
  settings: ServeSettings,
  server: Server,
  { name, arguments: args }: CallToolRequest['params'],
  mcpCall: McpCall,
  connectionId: string,
): Promise<CallToolResult | InputRequiredResult> {
  const { caller, mcp } = mcpCall;
  const { tools, compiledList } = settings.catalogFor(caller);
  const context = settings.context && (await settings.context(mcpCall));
  const reporter = reporterFor(mcp);
  const options: GateOptions = {
    caller,
    context,
    compiledList,
    connectionId,
    // A client does not say which of its calls share a turn.
    turnId: crypto.randomUUID(),
    signal: mcp.signal,
    onProgress: reporter?.running,
  };
  const call = { name, arguments: unwrapArguments(args), id: String(mcp.id) };

  const asked = mcp.requestState<string>();
  const { key, withdrawal } = asked === undefined ? {} : await takeAnswer(settings, mcpCall, context, asked);
  options.key = key;
  let outcome = await (withdrawal
    ? settings.gate.withdraw(call, withdrawal, options)
    : settings.gate.callOrRejoin(call, options));

  const deadline = Date.now() + settings.holdMs;
  while (isPaused(outcome)) {
    if (outcome.status === 'pending') {
      const dismissed = outcome.approvalId === asked?.split('/')[0];
      const question = dismissed ? undefined : await questionFor(settings, server, mcpCall, context, outcome);
      if (question) return question;
      if (settings.onPending) notify(settings.onPending, outcome);
      if (dismissed) break;
    }
    if (!(await hold(settings, mcpCall, outcome, deadline, reporter))) break;
    outcome = await settings.gate.callOrRejoin(call, { ...options, key: outcome.key });
  }

  const { listed, definition } = tools.get(name) ?? {};
  // A wrong name inside `call_tool` is a wrong argument, which the model must read to correct it.
  if (outcome.status === 'unknown_tool' && !listed)
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, outcome.text);
  if (outcome.status !== 'ok') return refusalOf(outcome);
  const content = outcome.content as CallToolResult['content'];
  if (outcome.data === undefined || settings.gate.toolOf(call, compiledList)?.present) return { content };
  if (listed?.outputSchema && definition && hasDigitsForNumber(definition, outcome.data))
    return { content: [{ type: 'text', text: ONLY_AS_TEXT }, ...content], isError: true };
  return server.projectCallToolResult({ content, structuredContent: outcome.data }, listed?.outputSchema);
}

const ONLY_AS_TEXT =
  'The call succeeded, so do not repeat it. Its result has an integer too large to pass on as data, and follows as text.';

/** An upstream server's long integer is kept as a string. A client refuses that where the schema wants a number. */
function hasDigitsForNumber(tool: ToolDefinition, data: Json): boolean {
  const schema = outputSchemaOf(tool);
  return !!schema?.fromServer && /"-?\d{16}/.test(JSON.stringify(data)) && problemsOf(schema, data).length > 0;
}

function refusalOf(outcome: Outcome): CallToolResult {
  const { status } = outcome;
  const text = status === 'running' ? `${outcome.text} ${COME_BACK}` : outcome.text;
  if (status !== 'pending')
    return { content: [{ type: 'text', text }], isError: true, _meta: { [STATUS_KEY]: status } };
  const { approvalId } = outcome;
  const next = `Approval ${approvalId} is pending. Once it is given, repeat this call with the same arguments, and it will run once.`;
  return {
    content: [{ type: 'text', text: `${text} ${next}` }],
    isError: true,
    _meta: { [STATUS_KEY]: status, 'toolcrib/approvalId': approvalId },
  };
}
