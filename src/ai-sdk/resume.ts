import type { ModelMessage, ToolApprovalResponse } from 'ai';
import type { Outcome, Pending } from '../gate/outcome.ts';
import { ANONYMOUS } from '../gate/passage.ts';
import type { DoorOptions } from '../gate/types.ts';
import { notRun, pendingOf } from '../toolbox/turn-calls.ts';
import { gateOf, type Toolbox } from '../toolbox/types.ts';
import { type PausedCall, pausedCalls, withResponses } from './history.ts';
import { approvalKeys, type Door } from './keys.ts';

export interface Resumed {
  /** `paused`: don't call the model yet. `continue`: call it with `messages`. */
  status: 'continue' | 'paused';
  messages: ModelMessage[];
  pending: Pending[];
}

/** Tells the gate what the client decided, and the SDK which of the calls no longer wait. */
export async function resume(toolbox: Toolbox, door: Door, messages: readonly ModelMessage[]): Promise<Resumed> {
  const paused = pausedCalls(messages).filter(({ call }) => door.compiledList.find(call.toolName));
  const waiting: Outcome[] = [];
  const responses: ToolApprovalResponse[] = [];
  for (const each of paused) {
    const { last: key, next } = await approvalKeys(gateOf(toolbox), door, each.place);
    const outcome = await stillWaiting(toolbox, { ...door, key }, each);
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

async function stillWaiting(toolbox: Toolbox, door: Door, paused: PausedCall): Promise<Outcome | undefined> {
  const { call, response } = paused;
  const gate = gateOf(toolbox);
  const send = (options: DoorOptions) =>
    gate.call({ id: call.toolCallId, name: call.toolName, arguments: call.input }, { ...door, ...options });

  if (response?.approved === false) {
    await send({ withdraw: notRun('the user declined it.') });
    return undefined;
  }
  const outcome = await send({ probe: true });
  if (outcome.status !== 'pending') return undefined;
  if (!response) return outcome;
  // The response came from the caller's own client, so it counts only where the rules let them approve.
  const decided = await toolbox.approvals.approve(outcome.approvalId, {
    by: door.caller ?? ANONYMOUS,
    context: door.context,
  });
  return decided.ok ? undefined : outcome;
}
