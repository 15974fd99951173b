import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
} from '@modelcontextprotocol/server';
import type { Withdrawal } from '../../gate/call/operations.ts';
import { isSamePerson } from '../../gate/caller.ts';
import type { Outcome, Pending } from '../../gate/outcome.ts';
import { originInWords } from '../../gate/provenance/in-words.ts';
import { anySignal, startTimer } from '../../gate/time.ts';
import { visibleLine, visibleText } from '../../schema/visible-text.ts';
import type { Context } from '../../tool/tool.ts';
import type { McpCall, ServeSettings } from './options.ts';
import type { Reporter } from './progress.ts';

const REPORT_MS = 2000;
const QUESTION = 'approval';

/** A question for the client's user, if the client can ask one and the rules would take their answer. */
export async function questionFor(
  { gate, toolbox, confirm }: ServeSettings,
  server: Server,
  { caller, mcp }: McpCall,
  context: Context,
  { approvalId, tool, args, rule, summary }: Pending,
): Promise<InputRequiredResult | undefined> {
  const declared = server.getClientCapabilities() ?? Object(mcp.envelope)[CLIENT_CAPABILITIES_META_KEY];
  const modes = (declared as ClientCapabilities | undefined)?.elicitation;
  if (!modes || (modes.url && !modes.form)) return undefined;
  if (!(await (confirm ? gate.mayConfirm : gate.mayApprove)(approvalId, { by: caller, context }))) return undefined;

  const { reason, editedArgs = args, revision, notes } = (await toolbox.approvals.get(approvalId)) ?? {};
  const message = [
    visibleLine(`Allow this call to ${tool}?${summary ? ` ${summary}` : ''}`),
    visibleText(JSON.stringify(editedArgs, null, 2)),
    visibleLine(`Rule: ${rule}.${reason ? ` ${reason}` : ''}`),
    ...(notes?.origins ?? []).map((origin) => visibleLine(originInWords(origin))),
  ].join('\n');
  const question = inputRequired.elicit({ message, requestedSchema: { type: 'object', properties: {} } });
  // On the older revision, the SDK sends this as an elicitation and calls us again with the answer.
  return inputRequired({
    inputRequests: { [QUESTION]: question },
    requestState: revision ? `${approvalId}/${revision}` : approvalId,
  });
}

/**
 * Records the user's answer, and gives the key with which the call goes on. The state is only a reference: whose
 * approval it is, whether they may decide it and whether it fits this call are all checked against the store.
 */
export async function takeAnswer(
  { gate, toolbox, confirm }: ServeSettings,
  { caller, mcp }: McpCall,
  context: Context,
  state: string,
): Promise<{ key: string; withdrawal?: Withdrawal }> {
  const [approvalId = '', revision = 0] = state.split('/');
  const approval = await toolbox.approvals.get(approvalId);
  if (!approval || !isSamePerson(approval.caller, caller)) {
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Invalid or expired requestState');
  }
  const { key } = approval;
  const answer = inputResponse(mcp.inputResponses, QUESTION);
  const action = answer.kind === 'elicit' ? answer.action : 'cancel';
  const decision = { by: caller, context };
  // If the gate refuses the decision, the call simply finds its approval as it was.
  if (action === 'accept')
    await (confirm ? gate.confirm : toolbox.approvals.approve)(approvalId, { ...decision, revision: Number(revision) });
  if (action !== 'decline' || (await toolbox.approvals.reject(approvalId, decision)).ok) return { key };
  // Someone else approved it meanwhile, but its owner has said no.
  return { key, withdrawal: { status: 'not_run', text: 'The user declined this call, so it was not run.' } };
}

/** Waits for a call to be decided or completed, here or in another process. Tells whether it was. */
export async function hold(
  { gate }: ServeSettings,
  { caller, mcp, request }: McpCall,
  { key, approvalId }: Outcome,
  deadline: number,
  reporter: Reporter | undefined,
): Promise<boolean> {
  if (Date.now() >= deadline) return false;
  // A client that has gone would never hear the result, and would ask for the same write again.
  const stop = anySignal([mcp.signal, request?.signal]);
  const message = approvalId ? `Waiting for a person to decide on ${approvalId}.` : 'Waiting for the work to end.';
  reporter?.waiting(message);
  const reports = setInterval(() => reporter?.waiting(message), REPORT_MS);
  const timer = startTimer(stop.abort, deadline - Date.now());
  try {
    return (await gate.waitWhilePaused(key, caller, stop.signal)) && !stop.signal.aborted;
  } finally {
    clearInterval(reports);
    clearTimeout(timer);
    stop.abort();
  }
}
