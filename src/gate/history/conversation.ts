import type { Caller } from '../../tool/tool.ts';
import { tenantOf } from '../caller.ts';
import { NO_CONVERSATION } from '../policy/rules.ts';
import type { PastCalls } from '../policy/types.ts';
import type { GateState } from '../state.ts';
import type { GateOptions, ToolCall } from '../types.ts';
import { type Head, headIn, headRow, isDay, type LogAddress, logIdOf, type Owner, type Step } from './log.ts';
import { hasMarks, stepsAmong } from './marks.ts';
import { Transcript, transcriptOf } from './transcript.ts';
import { readUnlogged, type Write } from './unlogged-writes.ts';

const DAY_MS = 86_400_000;

/** Where a call stands in its conversation. */
export interface Viewpoint extends Pick<GateOptions, 'turnId' | 'seen'> {
  caller: Caller;
  conversationId: string | undefined;
  /** The claim whose run this call repeats. Only what came before that run counts. */
  repeatOf?: string;
}

/** What came before a call, or why that is not known. */
export type Conversation =
  | { known: false; why: string }
  | {
      known: true;
      transcript: Transcript;
      /** The steps whose ends the model had been given when it wrote the call, also those that failed. */
      seen(): readonly Step[];
      /** Whether this step is among those. It is quicker than to list them. */
      hasSeen(step: Step): boolean;
      /** Whether a step still counts: of a caller's day, only the last 24 hours do. */
      isCurrent(step: Step): boolean;
      /** The other writes that may have taken effect. */
      writes(): readonly Write[];
    };

export function logOf(gate: GateState, caller: Caller, conversationId: string): { owner: Owner; address: LogAddress } {
  const owner = { caller: caller.id, tenant: tenantOf(caller), conversationId };
  return { owner, address: { id: logIdOf(owner), ttlMs: isDay(conversationId) ? DAY_MS : gate.keyTtlMs } };
}

/** Reads the head of the log, and whatever entries this process has not read before. Use the answer at once. */
export async function readConversation(
  gate: GateState,
  from: Viewpoint,
  uses?: ReadonlySet<string>,
): Promise<Conversation> {
  const { caller, conversationId, turnId, seen, repeatOf } = from;
  if (conversationId === undefined) return { known: false, why: NO_CONVERSATION };
  const store = gate.store();
  const hashKey = seen && (await gate.hashKey());
  const { owner, address } = logOf(gate, caller, conversationId);
  const since = isDay(conversationId) ? store.now() - DAY_MS : undefined;
  const pickUnlogged = uses?.has('writes') ? await readUnlogged(gate, owner, since) : undefined;
  const head = headIn(await store.get(headRow(address.id)));
  const transcript = head ? await transcriptOf(gate, head) : new Transcript('');
  const why = head && whyIncomplete(head, transcript, store.now(), since);
  if (why) return { known: false, why };
  const unlogged = pickUnlogged ? pickUnlogged(transcript.steps) : [];
  if (!unlogged) return { known: false, why: 'part of it was not kept' };

  const isCurrent = ({ startedAt }: Step) => since === undefined || startedAt > since;
  const hasEnded = (step: Step) => step.status !== undefined && (turnId === undefined || step.turnId !== turnId);
  const current = () => (since ? transcript.steps.filter(isCurrent) : transcript.steps);
  const before = <Earlier extends Write>(steps: readonly Earlier[]) => {
    const own = repeatOf === undefined ? -1 : steps.findLastIndex((step) => step.claimId === repeatOf);
    return own < 0 ? steps : steps.slice(0, own);
  };
  let seenCalls: readonly ToolCall[] | undefined;
  return {
    known: true,
    transcript,
    seen() {
      const ended = before(current()).filter(hasEnded);
      return seen && hashKey ? stepsAmong(ended, seen(), hashKey) : ended;
    },
    hasSeen(step) {
      if (!isCurrent(step) || !hasEnded(step)) return false;
      if (!seen || !hashKey) return true;
      seenCalls ??= seen();
      // Of equal calls the latest count, so this one does only if all the later ones do.
      const { length } = transcript.equalsFrom(step).filter(hasEnded);
      return length > 0 && hasMarks(seenCalls, step, length, hashKey);
    },
    isCurrent,
    writes: () => before([...unlogged, ...current()]).filter(mayHaveApplied),
  };
}

const mayHaveApplied = ({ effect, applied }: Pick<Step, 'effect' | 'applied'>) =>
  effect === 'write' && applied !== false;

function whyIncomplete(head: Head, transcript: Transcript, now: number, since: number | undefined): string | undefined {
  if (head.erasedAt !== undefined && head.erasedAt > (since ?? -1)) return 'part of it was erased';
  const expired = since === undefined && (transcript.hasExpired || (head.firstExpiresAt ?? now + 1) <= now);
  return expired || transcript.hasLoss ? 'part of it has expired' : undefined;
}

/** The conversation as the rules are given it: only the parts that they use. */
export function pastCallsOf(conversation: Conversation, uses: ReadonlySet<string>): Partial<PastCalls> {
  if (!conversation.known) return { whyNoHistory: conversation.why };
  const listed = (steps: readonly Write[]) => Object.freeze(steps.map(({ call }) => call));
  return {
    history: uses.has('history') ? listed(conversation.seen().filter(({ status }) => status === 'ok')) : undefined,
    writes: uses.has('writes') ? listed(conversation.writes()) : undefined,
  };
}
