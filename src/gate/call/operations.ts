// The ways in which a door can send a call, other than to have it run. Each is the usual path with another decision.
import { cancel } from '../approvals/decisions.ts';
import { findClaim } from '../claims/storage.ts';
import type { Outcome, PendingOutcome, Reply } from '../outcome.ts';
import { cancelSuspendedRead } from '../suspension/stored-call.ts';
import type { Ending, Prepared } from './call.ts';
import { type Decide, decideInTurn } from './decide.ts';
import { notStarted } from './endings.ts';
import { admit, takeCall } from './path.ts';

/** What a call is told when its door will not make it. */
export interface Withdrawal {
  status: 'not_run' | 'interrupted';
  text: string;
}

const HELD: Reply = { status: 'not_run', text: 'This call was not run, because another of its turn still waits.' };

/** Decides as usual, but refuses with `reply` in place of the decisions of these types. */
function refusing(reply: Reply, ...types: ('ask' | 'start')[]): Decide {
  return async (call, state) => {
    const decision = await decideInTurn(call, state);
    if (decision.type !== 'ask' && decision.type !== 'start') {
      // A limit that is reached now says nothing of when the call comes back.
      const limited = decision.type === 'refuse' && decision.ending.reply.status === 'rate_limited';
      return limited ? { type: 'refuse', ending: { reply, basis: state.basis } } : decision;
    }
    return types.includes(decision.type) ? { type: 'refuse', ending: { reply, basis: decision.basis } } : decision;
  };
}

const decideToHold = refusing(HELD, 'start');

export const hold = (call: Prepared): Promise<Outcome> => takeCall(call, decideToHold);

export async function askForApproval(call: Prepared): Promise<PendingOutcome | undefined> {
  if (call.refusal || !call.gate.registry.mayPause(call.tool)) return undefined;
  const committed = await admit(call, decideToHold);
  return committed.type === 'asked' ? ((await takeCall(call, committed)) as PendingOutcome) : undefined;
}

export async function withdraw(call: Prepared, withdrawal: Withdrawal): Promise<Outcome> {
  const ending = await cancelFor(call, withdrawal).catch((error) => notStarted(call, error));
  if (!ending) return takeCall(call, refusing(withdrawal, 'ask', 'start'));
  return takeCall(call.refusal ? { ...call, refusal: ending } : call, { type: 'refuse', ending });
}

/** Cancels the call's unused approval. Gives no ending if its key has an outcome already, which the path will find. */
async function cancelFor(
  { gate, caller, options, refusal }: Prepared,
  withdrawal: Withdrawal,
): Promise<Ending | undefined> {
  const { key } = options;
  const claim = key === undefined ? undefined : (await findClaim(gate.store(), caller, key)).claim;
  if (!claim) return { reply: withdrawal, basis: refusal?.basis };
  await cancelSuspendedRead(gate, claim, 'This call was cancelled before its result arrived.');
  // A call that still waited is known not to have run, whatever the door feared.
  const text =
    withdrawal.status === 'not_run' ? withdrawal.text : 'This call was cancelled while it waited, so it was not run.';
  const approval = await cancel(gate, claim, text);
  return approval && { reply: { status: 'not_run', text }, basis: { approval } };
}
