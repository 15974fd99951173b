import { type Asking, replyIfClosed, rulesThatAsk } from '../approvals/asking.ts';
import { summaryOf } from '../approvals/summary.ts';
import type { Approval } from '../approvals/types.ts';
import { refusalByLimit } from '../checks/check.ts';
import { type Claim, isUnderWay, statusOf } from '../claims/claim.ts';
import { isRepeat } from '../claims/of-call.ts';
import type { Reply } from '../outcome.ts';
import { applyRules, type Ruling } from '../policy/rules.ts';
import type { RuleInput } from '../policy/types.ts';
import { replyToLapsed, stillRunning } from '../suspension/replies.ts';
import { ABORTED, unlessAborted } from '../time.ts';
import type { Basis, Ending, ValidCall } from './call.ts';
import { ABORTED_BEFORE_START, abortedWhileRunning, denied, invalid, withEarlierWrite } from './endings.ts';
import type { CallState } from './load.ts';

export type Decision =
  /** The call ends, and no handler starts. */
  | { type: 'refuse'; ending: Ending }
  /** Its key has run, and it gets that outcome. */
  | { type: 'replay'; ending: Ending }
  /** The run of this claim must end first. Then the call is decided anew. */
  | { type: 'wait'; claimId: string; ifAborted: Ending }
  | ({ type: 'ask' } & Asking)
  | { type: 'start'; input: RuleInput; basis: Basis };

export type Decide = (call: ValidCall, state: CallState) => Decision | Promise<Decision>;

const KEY_REUSED: Reply = {
  status: 'invalid',
  fields: [],
  text: 'This key was already used for a call with other arguments, or by someone else, so this call was not run.',
};

/** Says what is to become of a call. The user's rules run here, and nothing is read or written. */
export const decide: Decide = async (call, state) => {
  const { gate, options } = call;
  const { claims, input } = state;
  const claim = claims?.stored.claim;
  const refuse = (ending: Ending): Decision => ({
    type: 'refuse',
    ending: withEarlierWrite({ ...ending, basis: { ...state.basis, ...ending.basis } }, claim),
  });

  if (claim && !isRepeat(call, claims)) return refuse({ reply: KEY_REUSED });
  if ('fields' in input) return refuse(invalid(call, input));
  const { signal } = options;
  const { rules } = gate.registry.policyOf(call.name);
  const ruling = await unlessAborted(applyRules(rules, input, gate.timeoutMs), claim ? undefined : signal);
  if (ruling === ABORTED) return refuse({ reply: ABORTED_BEFORE_START });
  if (ruling.action === 'deny') return refuse(denied(ruling));

  const basis = basisOf(state, ruling);
  const repeat = claim && decideRepeat(call, claim, state.now, basis);
  if (repeat) return repeat;
  // A rejection and an expiry are final for their key, also if the tool has changed since.
  const approval = claim?.approval && withStatus(claim.approval, state.now);
  const closed = approval && replyIfClosed(approval);
  if (closed) return refuse({ reply: closed, basis: { ...basis, approval } });
  if (signal?.aborted) return refuse({ reply: ABORTED_BEFORE_START, basis });

  const refusal = state.objections.find((objection) => objection.action === 'refuse');
  if (refusal)
    return refuse({ reply: refusal.reply, thrown: refusal.thrown, basis: { ...basis, stoppedBy: refusal.name } });
  if (basis.approval?.status === 'pending') return { type: 'ask', rules: [], basis };
  // An equal write is running in another process. If that has died, this call may be its retry, so it waits to see.
  const [claimId] = basis.approval || claims?.inDoubt ? [] : (claims?.equalsElsewhere ?? []);
  if (claimId) return { type: 'wait', claimId, ifAborted: { reply: ABORTED_BEFORE_START, basis } };
  // `load` gives claims to every call that may ask.
  const asks = claims ? await rulesThatAsk(call, input, state, ruling.asks) : [];
  if (asks.length > 0) {
    const summary = await summaryOf(gate, call.tool, claims?.edit ?? call.shownArgs);
    return { type: 'ask', rules: asks, summary, basis: { ...basis, approval: undefined } };
  }

  const limit = refusalByLimit(state.objections);
  if (limit) return refuse({ reply: limit.reply, basis: { ...basis, stoppedBy: limit.name } });
  return { type: 'start', input, basis };
};

/** For a turn that may have been sent before: the model must learn of a write that ran, whatever the rules say now. */
export const decideInTurn: Decide = (call, state) => {
  const { claims, now } = state;
  const claim = claims?.stored.claim;
  if (!claims || !claim?.run || claim.effect === 'read' || !isRepeat(call, claims)) return decide(call, state);
  return decideRepeat(call, claim, now, basisOf(state)) as Decision;
};

function basisOf({ basis, claims, now }: CallState, ruling?: Ruling): Basis {
  const { key, secrets, notes } = basis;
  return { key, secrets, notes, ruling, approval: claims?.approval && withStatus(claims.approval, now) };
}

const withStatus = (approval: Approval, now: number): Approval => ({ ...approval, status: statusOf(approval, now) });

/** For a key that has started. A read that never ended may start again, and gives `undefined`. */
function decideRepeat({ gate }: ValidCall, claim: Claim, now: number, basis: Basis): Decision | undefined {
  const { id, effect, run } = claim;
  if (!run) return undefined;
  if (!run.end && !run.suspended && (gate.running.has(id) || isUnderWay(run, now)))
    return { type: 'wait', claimId: id, ifAborted: { reply: abortedWhileRunning(effect), basis } };
  const reply = run.end ?? (isUnderWay(run, now) ? stillRunning(run.leaseUntil) : replyToLapsed(claim));
  return reply && { type: 'replay', ending: { reply, basis, replayed: true } };
}
