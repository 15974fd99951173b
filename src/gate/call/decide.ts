import { summaryOf } from '../approvals/summary.ts';
import type { Approval } from '../approvals/types.ts';
import { votersOf } from '../approvals/votes.ts';
import { ANONYMOUS, tenantOf } from '../caller.ts';
import { type Claim, isUnderWay, namedConversationOf, type Run, statusOf } from '../claims/claim.ts';
import type { Reply } from '../outcome.ts';
import { areEnough } from '../policy/approvers.ts';
import { applyRules, type Ruling, WRITES_ASK } from '../policy/rules.ts';
import type { NamedRule, RuleInput } from '../policy/types.ts';
import type { GateState } from '../state.ts';
import { neverCompleted, stillRunning } from '../suspension/replies.ts';
import { ABORTED, inWords, unlessAborted } from '../time.ts';
import type { Basis, Ending, ValidCall } from './call.ts';
import {
  CANCELLED_BEFORE_START,
  cancelledWhileRunning,
  denied,
  invalid,
  PROCESS_STOPPED,
  withEarlierWrite,
} from './endings.ts';
import type { CallState, Claims } from './load.ts';

export type Decision =
  /** The call ends, and no handler starts. */
  | { type: 'refuse'; ending: Ending }
  /** Its key has run, and it gets that outcome. */
  | { type: 'replay'; ending: Ending }
  /** The run of this claim must end first. Then the call is decided anew. */
  | { type: 'wait'; claimId: string; ifAborted: Ending }
  /** A person must decide. `basis.approval` is the one that is pending already, if any. */
  | { type: 'ask'; rules: readonly NamedRule[]; basis: Basis; summary?: string }
  | { type: 'start'; input: RuleInput; basis: Basis };

export type Decide = (gate: GateState, call: ValidCall, state: CallState) => Promise<Decision>;

/** Stands in while an equal write is suspended, or has been interrupted and no one has settled it. */
const UNSETTLED_WRITE: NamedRule = {
  name: 'unsettled-write',
  tools: '*',
  action: 'ask',
  reason: 'An equal write was interrupted or is still under way, and may already have taken effect.',
};

const KEY_REUSED: Reply = {
  status: 'invalid',
  fields: [],
  text: 'This key was already used for a call with other arguments, or by someone else, so this call was not run.',
};

/** Says what is to become of a call. The user's rules run here, and nothing is read or written. */
export const decide: Decide = async (gate, call, state) => {
  const { claims, input } = state;
  const claim = claims?.stored.claim;
  const refuse = (ending: Ending): Decision => ({
    type: 'refuse',
    ending: withEarlierWrite({ ...ending, basis: { ...state.basis, ...ending.basis } }, claim),
  });

  if (claim && !isRepeat(call, claims)) return refuse({ reply: KEY_REUSED });
  if (!input.ok) return refuse(invalid(gate.registry, call.tool, call.caller, input));
  const { signal } = call.options;
  const { rules } = gate.registry.policyOf(call.name);
  const ruling = await unlessAborted(applyRules(rules, input.value, gate.timeoutMs), claim ? undefined : signal);
  if (ruling === ABORTED) return refuse({ reply: CANCELLED_BEFORE_START });
  if (ruling.action === 'deny') return refuse(denied(ruling));

  const basis = basisOf(state, ruling);
  const repeat = claim?.run && decideRepeat(gate, claim, claim.run, state.now, basis);
  if (repeat) return repeat;
  // A rejection and an expiry are final for their key, also if the tool has changed since.
  const approval = claim?.approval && withStatus(claim.approval, state.now);
  const closed = approval && replyIfClosed(approval);
  if (closed) return refuse({ reply: closed, basis: { ...basis, approval } });
  if (signal?.aborted) return refuse({ reply: CANCELLED_BEFORE_START, basis });

  const refusal = state.objections.find((objection) => objection.action === 'refuse');
  if (refusal)
    return refuse({ reply: refusal.reply, thrown: refusal.thrown, basis: { ...basis, stoppedBy: refusal.name } });
  if (basis.approval?.status === 'pending') return { type: 'ask', rules: [], basis };
  // If that write's process has died, this call may be its retry. Only the end of its lease will tell.
  const [claimId] = basis.approval || claims?.inDoubt ? [] : (claims?.equalsElsewhere ?? []);
  if (claimId) return { type: 'wait', claimId, ifAborted: { reply: CANCELLED_BEFORE_START, basis } };
  // Whatever asks has had its claims loaded.
  const asks = claims ? await rulesThatAsk(gate, input.value, state, ruling.asks) : [];
  if (asks.length > 0) {
    const summary = await summaryOf(gate, call.tool, call.shownArgs);
    return { type: 'ask', rules: asks, summary, basis: { ...basis, approval: undefined } };
  }

  const [limit] = state.objections
    .filter((each) => each.action === 'limit')
    .sort((a, b) => b.retryAfterMs - a.retryAfterMs);
  if (!limit) return { type: 'start', input: input.value, basis };
  const { name, retryAfterMs } = limit;
  const text =
    limit.text ?? `The limit "${name}" is reached, so this call was not run. Try again in ${inWords(retryAfterMs)}.`;
  return refuse({
    reply: { status: 'rate_limited', limit: name, retryAfterMs, text },
    basis: { ...basis, stoppedBy: name },
  });
};

/** For a turn that may have been sent before: the model must learn of a write that ran, whatever the rules say now. */
export const decideInTurn: Decide = async (gate, call, state) => {
  const { claims, now } = state;
  const claim = claims?.stored.claim;
  if (!claims || !claim?.run || claim.effect === 'read' || !isRepeat(call, claims)) return decide(gate, call, state);
  return decideRepeat(gate, claim, claim.run, now, basisOf(state)) as Decision;
};

/** Whether the stored claim is this call's. All who name no caller are one caller, so their conversations must agree. */
function isRepeat({ caller, options }: ValidCall, { own, stored: { claim } }: Claims): boolean {
  // A claim of 0.1.0 binds every tenant, but its approval says whose it is.
  const tenants = [caller, claim?.approval?.caller].flatMap((each) => (each && tenantOf(each)) ?? []);
  if (new Set(tenants).size > 1) return false;
  const conversations = [options.conversationId, claim && namedConversationOf(claim)].filter((id) => id !== undefined);
  return claim?.digest === own.digest && (caller.id !== ANONYMOUS.id || new Set(conversations.map(String)).size < 2);
}

function basisOf({ basis, claims, now }: CallState, ruling?: Ruling): Basis {
  return {
    key: basis.key,
    secrets: basis.secrets,
    notes: basis.notes,
    ruling,
    approval: claims?.approval && withStatus(claims.approval, now),
  };
}

const withStatus = (approval: Approval, now: number): Approval => ({ ...approval, status: statusOf(approval, now) });

/** For a key that has started. A read that never ended may start again, and gives `undefined`. */
function decideRepeat(gate: GateState, claim: Claim, run: Run, now: number, basis: Basis): Decision | undefined {
  if (run.suspended && !run.end) {
    const reply = run.leaseUntil > now ? stillRunning(run.leaseUntil) : neverCompleted(claim.effect);
    return { type: 'replay', ending: { reply, basis, replayed: true } };
  }
  if (!run.end && (gate.running.has(claim.id) || isUnderWay(run, now))) {
    return { type: 'wait', claimId: claim.id, ifAborted: { reply: cancelledWhileRunning(claim.effect), basis } };
  }
  const reply = run.end ?? (claim.effect === 'write' ? PROCESS_STOPPED : undefined);
  return reply && { type: 'replay', ending: { reply, basis, replayed: true } };
}

function replyIfClosed({ status, rule, decision }: Approval): Reply | undefined {
  const reason = decision?.reason;
  if (status === 'cancelled') return { status: 'not_run', text: reason ?? 'This call was cancelled.' };
  if (status === 'expired') {
    return { status: 'denied', cause: status, rule, text: 'The approval for this call expired, so it was not run.' };
  }
  if (status !== 'rejected') return undefined;
  const text = `A person rejected this call, so it was not run.${reason ? ` Their reason: ${reason}` : ''}`;
  return { status: 'denied', cause: status, rule, text };
}

/** The rules under which a new approval is needed. There are none if the call needs none, or has one that still holds. */
async function rulesThatAsk(
  gate: GateState,
  input: RuleInput,
  state: CallState,
  rulesAsk: readonly NamedRule[],
): Promise<NamedRule[]> {
  const { claims, objections } = state;
  // A limit may be full in two ways at once.
  const checksAsk = [
    ...new Map(objections.flatMap((each) => (each.action === 'ask' ? [[each.rule.name, each.rule]] : []))).values(),
  ];
  const approval = claims?.approval;
  if (approval?.decision && checksAsk.every(({ name }) => approval.rules.includes(name))) {
    if (await areEnough(votersOf(approval), [...rulesAsk, ...checksAsk], input, gate.timeoutMs)) return [];
  }
  const asks = claims?.inDoubt ? [...rulesAsk.filter((rule) => rule !== WRITES_ASK), UNSETTLED_WRITE] : rulesAsk;
  const rules = [...asks, ...checksAsk];
  // A call that has once asked does not run unasked because its approval no longer holds.
  const earlier = claims?.stored.claim?.approval;
  return rules.length === 0 && earlier ? [{ ...WRITES_ASK, name: earlier.rule }] : rules;
}
