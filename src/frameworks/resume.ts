import { ANONYMOUS } from '../gate/caller.ts';
import type { Outcome, Pending } from '../gate/outcome.ts';
import { withHelp } from '../schema/help.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import { notRun, pendingOf } from '../toolbox/turn-calls.ts';
import type { Conversation } from './conversation.ts';
import type { FrameworkCall } from './history.ts';
import type { Sent, Turn } from './turn.ts';

export interface ResumeOptions {
  /** Cancels the calls that the resume starts. */
  signal?: AbortSignal;
}

export const checkResumeOptions = (options: ResumeOptions) =>
  withHelp('frameworks', () => refuseUnknownFields(options, ['signal'], 'resume'));

/** A call on which the framework has paused, and what the caller has answered there, if anything. */
export interface Paused {
  call: FrameworkCall;
  approved?: boolean;
}

export interface ResumedTurn {
  isPaused: boolean;
  pending: Pending[];
  /** The calls that were sent or declined, by id. */
  sent: Map<string, Sent>;
}

const DECLINED = notRun('the user declined it.');

/**
 * Tells the gate what the caller answered, and then sends the calls, since a framework can't pause a second time on a
 * call that it has let go on. None starts while an approval is undecided.
 */
export async function resumeTurn(
  conversation: Conversation,
  turn: Turn,
  paused: readonly Paused[],
): Promise<ResumedTurn> {
  const sent = new Map<string, Sent>();
  const undecided: Outcome[] = [];
  for (const { call, approved } of paused) {
    if (approved === false) sent.set(call.id, await turn.withdraw(call, DECLINED));
    const pending = approved === false ? undefined : await stillPending(conversation, turn, { call, approved });
    if (pending) undecided.push(pending);
  }
  if (undecided.length > 0) return { isPaused: true, pending: pendingOf(undecided), sent };

  const known: FrameworkCall[] = [];
  for (const { call } of paused.filter(({ call }) => !sent.has(call.id))) {
    // The history may come from a browser. What we did not pause on is left for the framework to verify and send.
    if (!(await turn.keys.of(call)).hasPaused) break;
    known.push(call);
  }
  await Promise.all(known.map(async (call) => sent.set(call.id, await turn.answer(call))));
  const waiting = [...sent.values()].filter(({ waits }) => waits);
  return { isPaused: waiting.length > 0, pending: pendingOf(waiting.map(({ outcome }) => outcome)), sent };
}

async function stillPending({ toolbox, options }: Conversation, turn: Turn, { call, approved }: Paused) {
  const pending = await turn.askForApproval(call);
  if (!pending || !approved) return pending;
  // The answer is the caller's own, so it counts only where the rules let them approve.
  const { caller: by = ANONYMOUS, context } = options;
  // Revision 0 is the model's own arguments, which are what the caller was shown.
  const decided = await toolbox.approvals.approve(pending.approvalId, { by, context, revision: 0 });
  return decided.ok && decided.approval.status === 'approved' ? undefined : pending;
}
