import { setTimeout } from 'node:timers/promises';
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
import type { Pending } from '../../gate/outcome.ts';
import { visibleLine, visibleText } from '../../schema/visible-text.ts';
import type { Context } from '../../tool/tool.ts';
import type { McpCall, ServeSettings } from './options.ts';
import type { Reporter } from './progress.ts';

const POLL_MS = 200;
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

  const reason = (await toolbox.approvals.get(approvalId))?.reason;
  const message = [
    visibleLine(`Allow this call to ${tool}?${summary ? ` ${summary}` : ''}`),
    visibleText(JSON.stringify(args, null, 2)),
    visibleLine(`Rule: ${rule}.${reason ? ` ${reason}` : ''}`),
  ].join('\n');
  const question = inputRequired.elicit({ message, requestedSchema: { type: 'object', properties: {} } });
  // On the older revision, the SDK sends this as an elicitation and calls us again with the answer.
  return inputRequired({ inputRequests: { [QUESTION]: question }, requestState: approvalId });
}

/**
 * Records the user's answer, and gives the key with which the call goes on. The state is only a reference: whose
 * approval it is, whether they may decide it and whether it fits this call are all checked against the store.
 */
export async function takeAnswer(
  { gate, toolbox, confirm }: ServeSettings,
  { caller, mcp }: McpCall,
  context: Context,
  approvalId: string,
): Promise<{ key: string; withdrawal?: Withdrawal }> {
  const approval = await toolbox.approvals.get(approvalId);
  if (!approval || !isSamePerson(approval.caller, caller)) {
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Invalid or expired requestState');
  }
  const { key } = approval;
  const answer = inputResponse(mcp.inputResponses, QUESTION);
  const action = answer.kind === 'elicit' ? answer.action : 'cancel';
  const decision = { by: caller, context };
  // If the gate refuses the decision, the call simply finds its approval as it was.
  if (action === 'accept') await (confirm ? gate.confirm : toolbox.approvals.approve)(approvalId, decision);
  if (action !== 'decline' || (await toolbox.approvals.reject(approvalId, decision)).ok) return { key };
  // Someone else approved it meanwhile, but its owner has said no.
  return { key, withdrawal: { status: 'not_run', text: 'The user declined this call, so it was not run.' } };
}

/** Waits for someone to decide, here or in another process. Tells whether they did. */
export async function hold(
  { toolbox }: ServeSettings,
  { mcp, request }: McpCall,
  { approvalId }: Pending,
  deadline: number,
  reporter: Reporter | undefined,
): Promise<boolean> {
  // A client that has gone would never hear the result, and would ask for the same write again.
  const gone = () => mcp.signal.aborted || request?.signal.aborted;
  for (let polls = 0; Date.now() < deadline && !gone(); polls++) {
    if (polls % (REPORT_MS / POLL_MS) === 0) reporter?.waiting(`Waiting for a person to decide on ${approvalId}.`);
    await setTimeout(Math.min(POLL_MS, deadline - Date.now()));
    if ((await toolbox.approvals.get(approvalId))?.status !== 'pending') return !gone();
  }
  return false;
}
