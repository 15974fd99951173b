import { canonical } from '../../schema/json.ts';
import type { Call } from '../call/call.ts';
import { keyedDigest } from '../claims/digest.ts';
import { logOf } from '../history/conversation.ts';
import { append, entryRow, headRow, storedArgs } from '../history/log.ts';

/**
 * Adds the arguments of a call that did not start to its conversation, since no later result may vouch for them.
 * If that fails, the call's outcome stands: no handler was given them.
 */
export async function keepUnstartedCall(call: Call): Promise<void> {
  const { gate, caller, conversationId, name: tool, shownArgs, options } = call;
  if (gate.registry.policy.labels.size === 0 || conversationId === undefined || !shownArgs) return;
  const { owner, address: log } = logOf(gate, caller, conversationId);
  try {
    // A call that waits may be repeated many times, and is kept once.
    const id = keyedDigest(canonical([log.id, tool, shownArgs]), await gate.hashKey()).slice(0, 24);
    const entry = {
      id,
      tool,
      ...(await storedArgs(gate, id, shownArgs)),
      turnId: options.turnId,
      unrun: true,
    } as const;
    await gate
      .store()
      .transact([headRow(log.id), entryRow(log.id, id)], (transaction) =>
        append(transaction, log, { name: id, entry, effect: 'read', owner }),
      );
  } catch {}
}
