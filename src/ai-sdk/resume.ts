import type { ModelMessage, ToolApprovalResponse } from 'ai';
import { ANONYMOUS } from '../gate/caller.ts';
import type { Outcome, Pending } from '../gate/outcome.ts';
import { notRun, pendingOf } from '../toolbox/turn-calls.ts';
import { gateOf, type Toolbox } from '../toolbox/types.ts';
import { type PausedCall, pausedCalls, turnOptions, withResponses } from './history.ts';
import { approvalKeys, type ChatOptions } from './keys.ts';

export interface Resumed {
  /** `paused`: don't call the model yet. `continue`: call it with `messages`. */
  status: 'continue' | 'paused';
  messages: ModelMessage[];
  pending: Pending[];
}

/** Tells the gate what the client decided, and the SDK which of the calls no longer wait. */
export async function resume(toolbox: Toolbox, chat: ChatOptions, messages: readonly ModelMessage[]): Promise<Resumed> {
  const paused = pausedCalls(messages).filter(({ call }) => chat.compiledList.find(call.toolName));
  const waiting: Outcome[] = [];
  const responses: ToolApprovalResponse[] = [];
  for (const each of paused) {
    const { last: key, next } = await approvalKeys(gateOf(toolbox), chat, each.place);
    const outcome = await stillWaiting(toolbox, { ...chat, key, ...turnOptions(messages) }, each);
    if (outcome) waiting.push(outcome);
    // A request that the gate doesn't know came from the app's own `toolApproval`, and is not ours to answer.
    else if (!each.response && key !== next) {
      // To the SDK this only means "call execute". The gate then runs the call, or says why it won't.
      responses.push({ type: 'tool-approval-response', approvalId: each.requestId, approved: true });
    }
  }
  return waiting.length > 0
    ? { status: 'paused', messages: [...messages], pending: pendingOf(waiting) }
    : { status: 'continue', messages: withResponses(messages, responses), pending: [] };
}

async function stillWaiting(toolbox: Toolbox, chat: ChatOptions, paused: PausedCall): Promise<Outcome | undefined> {
  const { call, response } = paused;
  const gate = gateOf(toolbox);
  const request = { id: call.toolCallId, name: call.toolName, arguments: call.input };
  if (response?.approved === false) {
    await gate.withdraw(request, notRun('the user declined it.'), chat);
    return undefined;
  }
  const outcome = await gate.askForApproval(request, chat);
  if (!outcome) return undefined;
  if (!response) return outcome;
  // The response came from the caller's own client, so it counts only where the rules let them approve.
  const decided = await toolbox.approvals.approve(outcome.approvalId, {
    by: chat.caller ?? ANONYMOUS,
    context: chat.context,
    // The client was shown the model's own arguments.
    revision: 0,
  });
  return decided.ok && decided.approval.status === 'approved' ? undefined : outcome;
}
