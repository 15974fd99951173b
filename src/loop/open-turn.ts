import type { Withdrawal } from '../gate/call/operations.ts';
import type { Gate } from '../gate/gate.ts';
import type { Outcome } from '../gate/outcome.ts';
import type { GateOptions, ToolCall } from '../gate/types.ts';
import { couldNotBeChecked, isWrite, needsKeys, notRun, replyOf, sendInOrder } from '../toolbox/turn-calls.ts';
import { keyOf, type OpenCall, type OpenTurn, OUTCOME_UNKNOWN } from './conversation.ts';
import { type Emit, progressListener, verdictListener } from './events.ts';
import type { ToolList } from './tool-list.ts';

/** What the turns of one run share. */
export interface TurnSettings {
  gate: Gate;
  list: ToolList;
  options: Pick<GateOptions, 'caller' | 'context' | 'signal' | 'userMessages' | 'trustedText'> & {
    conversationId: string;
  };
  emit: Emit | undefined;
  /** Gains the outcomes, in the order asked. */
  outcomes: Outcome[];
  checkpoint(): Promise<void>;
  /** Whether the store keeps the conversation, so that there is no other copy of it. */
  isStored: boolean;
  /** The calls whose results the model had when it wrote this turn. */
  seenBy(turn: OpenTurn): readonly ToolCall[];
  /** What the user had written by then. */
  userMessagesBefore(turn: OpenTurn): readonly string[];
  /** Hears of each call of an earlier run that gets its reply. */
  onResumed(key: string): void;
}

const UNKNOWN: Withdrawal = { status: 'interrupted', text: OUTCOME_UNKNOWN };
const WENT_ON = 'This call was refused when its conversation was resumed, so it was not run.';
const STALE = notRun('the tool has changed or gone since this conversation began, and can no longer be used in it.');

/** Takes the calls of a turn that have no reply yet through the gate, and gives each its reply unless it must wait. */
export async function advanceTurn(
  { gate, list, options, emit, outcomes, checkpoint, isStored, seenBy, userMessagesBefore, onResumed }: TurnSettings,
  turn: OpenTurn,
  { resumed }: { resumed: boolean },
): Promise<void> {
  const { caller, context, signal, conversationId, trustedText } = options;
  const { withdraw, resumedFrom } = turn;
  const seen = () => seenBy(turn);
  const compiledList = list.compiled;
  const places = new Map(turn.calls.map((call, place) => [call, place]));
  const waiting = turn.calls.filter((call) => !call.reply);
  const keyed = resumed || (!withdraw && needsKeys(gate, compiledList, waiting));
  const ended = new Map<OpenCall, Outcome>();
  const mayHaveCopies = resumed && !isStored;
  turn.sentAt ??= Date.now();
  const outlastsKeys = mayHaveCopies && gate.mayHaveForgotten(turn.sentAt);
  let saving: Promise<void> | undefined;

  async function send(call: OpenCall, hold: boolean): Promise<Outcome | undefined> {
    const id = keyOf(turn, call, places.get(call));
    let refusal = withdraw ?? (list.stale.has(call.name) ? STALE : undefined);
    const writes = isWrite(gate, compiledList, call);
    // The user may have written again in another copy of the conversation.
    if (mayHaveCopies) refusal ??= await gate.pausedCalls.withdrawalOfTurn(options, turn.id);
    // That the store has no trace of a call proves nothing: it may be another store, or have forgotten the key.
    if ((call.unsure || outlastsKeys) && (writes || refusal) && !(await gate.knows(id, caller))) refusal = UNKNOWN;
    if (!refusal && (writes || (isStored && needsKeys(gate, compiledList, [call])))) {
      saving ??= checkpoint();
      await saving;
      if (writes) call.unsure = true;
    }
    const held = hold && !refusal;
    const onVerdict = emit && verdictListener(emit, id, held);
    const given = {
      key: keyed ? id : call.key,
      keyIfSuspended: id,
      compiledList,
      turnId: turn.id,
      onVerdict,
      onProgress: emit && progressListener(emit, id),
      caller,
      context,
      signal,
      conversationId,
      seen,
      userMessages: options.userMessages ?? (() => userMessagesBefore(turn)),
      trustedText,
      resumedFrom,
    };
    const outcome = await (refusal
      ? gate.withdraw(call, refusal, given)
      : (held ? gate.hold : gate.callInTurn)(call, given));
    const { status } = outcome;
    const wasSentBefore = resumed || call.key !== undefined;
    if (wasSentBefore && couldNotBeChecked(outcome)) throw outcome.error;
    const isAborted = signal?.aborted && !refusal;
    // A write that was aborted goes on. The turn stays open, so that a resume can tell the model how it ended.
    const goesOn = status === 'running' || (status === 'interrupted' && isAborted);
    if (call.unsure && !goesOn) delete call.unsure;
    // An abort must not spend an approval, so such a call stays open as a held one does.
    if (status === 'not_run' && (held || (wasSentBefore && isAborted))) return undefined;
    if (status !== 'pending' && !goesOn) call.reply = replyOf(outcome);
    // Nothing will send this key again, so an approval of it would wait in vain.
    if (isStored && wasSentBefore && call.reply?.isError) await gate.cancelApproval(id, WENT_ON, caller);
    if (resumed && call.reply) onResumed(id);
    ended.set(call, outcome);
    return outcome;
  }

  if (mayHaveCopies && withdraw) await gate.pausedCalls.withdrawTurn(options, turn.id, withdraw);
  try {
    await sendInOrder(gate, compiledList, waiting, send);
  } finally {
    for (const call of waiting) {
      const outcome = ended.get(call);
      if (!outcome) continue;
      // A call that repeats a kept one is that call.
      const earlier = call.key || call.joined ? outcomes.findIndex(({ key }) => key === outcome.key) : -1;
      outcomes[earlier < 0 ? outcomes.length : earlier] = outcome;
    }
  }
}
