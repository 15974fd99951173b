// An approval as its call sees it: whether a new one is needed, what is in it, and what the call is told of it.
import { fingerprintOf } from '../../tool/fingerprint.ts';
import type { Basis, ValidCall } from '../call/call.ts';
import type { CallState } from '../call/load.ts';
import { newApprovalId } from '../claims/claim.ts';
import type { Claims } from '../claims/of-call.ts';
import type { Reply } from '../outcome.ts';
import { areEnough } from '../policy/approvers.ts';
import { injectedInto } from '../policy/injection.ts';
import { WRITES_ASK } from '../policy/rules.ts';
import type { NamedRule, RuleInput } from '../policy/types.ts';
import { isoTime, millisecondsOf } from '../time.ts';
import { summaryField } from './summary.ts';
import type { Approval } from './types.ts';
import { votersOf, waitsForAtFirst } from './votes.ts';

/** The rule that asks while an equal write is suspended, or has been interrupted and no one has settled it. */
const UNSETTLED_WRITE: NamedRule = {
  name: 'unsettled-write',
  tools: '*',
  action: 'ask',
  reason: 'An equal write was interrupted or is still under way, and may already have taken effect.',
};

/** Why a person must decide. `basis.approval` is the one that is pending already, if any. */
export interface Asking {
  rules: readonly NamedRule[];
  basis: Basis;
  summary?: string;
}

/** The rules under which a new approval is needed. There are none if the call needs none, or has one that still holds. */
export async function rulesThatAsk(
  { gate }: ValidCall,
  input: RuleInput,
  { claims, objections }: CallState,
  rulesAsk: readonly NamedRule[],
): Promise<NamedRule[]> {
  const all = objections.filter((each) => each.action === 'ask').map(({ rule }) => rule);
  // One limit may ask twice, as when both its rate and its concurrency are reached.
  const checksAsk = all.filter(({ name }, i) => all.findIndex((rule) => rule.name === name) === i);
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

export function newApproval(call: ValidCall, { own, edit }: Claims, asking: Asking, now: number): Approval {
  const { rules, basis, summary } = asking;
  const lives = rules.map(({ expiresIn = call.gate.approvalTtlMs }) => millisecondsOf(expiresIn, 'expiresIn'));
  const injected = injectedInto(call.tool);
  return {
    approvalId: newApprovalId(own.id),
    status: 'pending',
    tool: call.name,
    args: call.shownArgs,
    // The rules were asked about the edit of the approval that this one replaces, so it stays.
    ...(edit && { editedArgs: edit, revision: 1 }),
    summary,
    rule: rules[0]?.name as string,
    rules: rules.map(({ name }) => name),
    reason: rules.flatMap(({ reason }) => reason ?? []).join(' ') || undefined,
    waitsFor: waitsForAtFirst(rules),
    injected: injected && [...injected.fields.keys()],
    notes: basis.notes,
    caller: call.storedCaller,
    key: own.key,
    fingerprint: fingerprintOf(call.tool),
    conversationId: own.conversationId,
    createdAt: isoTime(now),
    expiresAt: isoTime(now + Math.min(...lives)),
  };
}

export function pendingReply(approval: Approval): Reply {
  const { approvalId, editedArgs, rule, expiresAt } = approval;
  const text = "This call needs a person's approval, and has not run. Tell the user that it is waiting.";
  const args = editedArgs ?? approval.args;
  return { status: 'pending', approvalId, args, rule, expiresAt, text, ...summaryField(approval) };
}

export function replyIfClosed({ status, rule, decision }: Approval): Reply | undefined {
  const reason = decision?.reason;
  if (status === 'cancelled') return { status: 'not_run', text: reason ?? 'This call was cancelled.' };
  if (status === 'expired') {
    return { status: 'denied', cause: status, rule, text: 'The approval for this call expired, so it was not run.' };
  }
  if (status !== 'rejected') return undefined;
  const text = `A person rejected this call, so it was not run.${reason ? ` Their reason: ${reason}` : ''}`;
  return { status: 'denied', cause: status, rule, text };
}
