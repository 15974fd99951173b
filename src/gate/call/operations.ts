// The ways in which a door can send a call, other than to have it run. Each is the usual path with another decision.
import { cancel } from '../approvals/decisions.ts';
import { claimOfKey } from '../claims/of-call.ts';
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

/** Decides as usual, but where the call would start it is refused with `reply`. So is one that may not ask, and would. */
function withoutStarting(reply: Reply, { mayAsk }: { mayAsk: boolean }): Decide {
  return async (call, state) => {
    const decision = await decideInTurn(call, state);
    if (decision.type === 'start' || (decision.type === 'ask' && !mayAsk))
      return { type: 'refuse', ending: { reply, basis: decision.basis } };
    // A limit that is reached now says nothing of when the call comes back.
    const isLimited = decision.type === 'refuse' && decision.ending.reply.status === 'rate_limited';
    return isLimited ? { type: 'refuse', ending: { reply, basis: state.basis } } : decision;
  };
}

const decideToHold = withoutStarting(HELD, { mayAsk: true });

export const hold = (call: Prepared): Promise<Outcome> => takeCall(call, decideToHold);

export async function askForApproval(call: Prepared): Promise<PendingOutcome | undefined> {
  if (call.refusal || !call.gate.registry.mayPause(call.tool)) return undefined;
  const committed = await admit(call, decideToHold);
  return committed.type === 'asked' ? ((await takeCall(call, committed)) as PendingOutcome) : undefined;
}

export const refuseUnchecked = (call: Prepared, error: unknown): Promise<Outcome> =>
  takeCall(call, { type: 'refuse', ending: notStarted(call, error) });

export async function withdraw(call: Prepared, withdrawal: Withdrawal): Promise<Outcome> {
  const ending = await cancelFor(call, withdrawal).catch((error) => notStarted(call, error));
  return takeCall(call, ending ? { type: 'refuse', ending } : withoutStarting(withdrawal, { mayAsk: false }));
}

/** Cancels the call's unused approval. Gives no ending if its key has an outcome already, which the path will find. */
async function cancelFor(call: Prepared, withdrawal: Withdrawal): Promise<Ending | undefined> {
  const claim = await claimOfKey(call);
  if (!claim) return { reply: withdrawal, basis: call.refusal?.basis };
  await cancelSuspendedRead(call.gate, claim, 'This call was cancelled before its result arrived.');
  // A call whose approval was still unused has not run, even if the door thinks that it was interrupted.
  const text =
    withdrawal.status === 'not_run' ? withdrawal.text : 'This call was cancelled while it waited, so it was not run.';
  const approval = await cancel(call.gate, claim, text);
  return approval && { reply: { status: 'not_run', text }, basis: { approval } };
}
