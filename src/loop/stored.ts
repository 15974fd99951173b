import { ANONYMOUS } from '../gate/caller.ts';
import type { HeldConversation } from '../gate/conversations/storage.ts';
import type { Gate } from '../gate/gate.ts';
import { anySignal } from '../gate/time.ts';
import { withHelp, withHelpOnMisuse } from '../schema/help.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { Caller, CallerOption } from '../tool/tool.ts';
import { gateOf, type Toolbox } from '../toolbox/types.ts';
import { type Conversation, checkpointOf, conversationFor, keyOf } from './conversation.ts';
import { Run } from './run.ts';
import { ABORT, type End, type LoopOptions, type LoopResult, noUsage } from './types.ts';

/** What the store keeps. `stop` is why the last run ended, if a resume would have the model go on. */
interface Saved {
  conversation: Conversation;
  stop?: End & { text: string };
}

const STOPS: readonly End['status'][] = ['max_steps', 'cut_off', 'refused'];

/** Runs the loop on a conversation that the store keeps, once no other run has it. */
export async function runStored(options: LoopOptions): Promise<LoopResult<unknown>> {
  const { toolbox, conversationId = '', caller = ANONYMOUS, prompt, signal } = options;
  const gate = gateOf(toolbox);
  const { conversations } = gate;
  const held = await conversations.hold(conversationId, caller, signal);
  if (!held) {
    const saved = (await conversations.read(conversationId, caller)) as Saved | undefined;
    return withoutRun(options, conversationFor({ ...options, conversation: saved?.conversation }), {
      ...ABORT,
      text: '',
    });
  }
  const saved = held.saved as Saved | undefined;
  const stop = anySignal([signal, held.lost]);
  try {
    if (!saved && !prompt) {
      throw new TypeError(
        `This caller has no stored conversation ${JSON.stringify(conversationId)}, or it has expired. Begin one with a prompt.`,
      );
    }
    if (saved?.stop && held.savedMeanwhile && !prompt) return withoutRun(options, saved.conversation, saved.stop);
    // While their keys last, calls that the store doesn't know have not started, even after a crash.
    const conversation = saved && held.outlivedKeys ? checkpointOf(saved.conversation) : saved?.conversation;
    if (conversation) await markKnownCalls(gate, conversation, caller);
    return await new Run({ ...options, conversation, signal: stop.signal }, saverTo(held)).toEnd();
  } finally {
    stop.abort();
    await held.release();
  }
}

/** This run may save the conversation before it gets to these calls, and it could then outlive their keys. */
async function markKnownCalls(gate: Gate, { turn, kept = [] }: Conversation, caller: Caller): Promise<void> {
  for (const open of turn ? [...kept, turn] : kept) {
    for (const [place, call] of open.calls.entries()) {
      if (!call.reply && (await gate.knows(keyOf(open, call, place), caller))) call.unsure = true;
    }
  }
}

const saverTo = (held: HeldConversation) => (conversation: Conversation, end?: End & { text: string }) =>
  end
    ? held.saveAndRelease({ conversation, stop: STOPS.includes(end.status) ? end : undefined } satisfies Saved)
    : held.save({ conversation } satisfies Saved);

async function withoutRun({ onEvent }: LoopOptions, conversation: Conversation, end: End & { text: string }) {
  await onEvent?.({ type: 'end', status: end.status, usage: noUsage() });
  return { ...end, conversation, outcomes: [], pending: [], steps: 0, usage: noUsage() } as LoopResult<unknown>;
}

export interface StoredConversationOptions extends CallerOption {
  /** The toolbox whose store keeps the conversation. */
  toolbox: Toolbox;
  /** The id that `runLoop` was given. */
  conversationId: string;
}

/**
 * Reads a stored conversation.
 *
 * It gives this caller's conversation as it was last saved, if the store has it. That holds secrets: keep it on the
 * server.
 */
export async function getStoredConversation(options: StoredConversationOptions): Promise<Conversation | undefined> {
  const { toolbox, conversationId, caller = ANONYMOUS } = checked(options, 'getStoredConversation');
  return (
    (await withHelpOnMisuse('pauses', () => gateOf(toolbox).conversations.read(conversationId, caller))) as
      | Saved
      | undefined
  )?.conversation;
}

/**
 * Deletes a stored conversation.
 *
 * It tells whether there was one. Its records and approvals stay: to remove those too, use `audit.erase`.
 */
export async function deleteStoredConversation(options: StoredConversationOptions): Promise<boolean> {
  const { toolbox, conversationId, caller = ANONYMOUS } = checked(options, 'deleteStoredConversation');
  return withHelpOnMisuse('pauses', () => gateOf(toolbox).conversations.delete(conversationId, caller));
}

function checked(options: StoredConversationOptions, name: string): StoredConversationOptions {
  return withHelp('pauses', () => {
    refuseUnknownFields(options, ['toolbox', 'conversationId', 'caller'], name);
    return options;
  });
}
