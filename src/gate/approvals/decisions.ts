import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { Transaction } from '../../store/store.ts';
import { canReach, checkIdentity } from '../caller.ts';
import { type Claim, claimIdIn, claimIn, claimRow, isOpen, statusOf } from '../claims/claim.ts';
import { getClaim, rowsOf, saveClaim } from '../claims/storage.ts';
import type { Approver } from '../policy/types.ts';
import { readPerson } from '../secrets/secrets.ts';
import type { GateState } from '../state.ts';
import { isoTime } from '../time.ts';
import { decisionRecord, reasonOf, recordRefusal } from './decision-record.ts';
import { asShown } from './read.ts';
import {
  type Approval,
  type Approving,
  type Decided,
  type Deciding,
  type Noted,
  type Refusal,
  refusal,
} from './types.ts';
import { hasVoted } from './votes.ts';
import { type Asked, castVote, prepareVote } from './voting.ts';
import { acceptanceOf, type Decider, whyNone } from './who-may-decide.ts';

/** Refuses a decision with a field other than `by`, `context` and `more`. */
export function checkDecision<Decision extends Deciding>(decision: Decision, ...more: string[]): Decision {
  checkIdentity(decision?.by, 'by');
  refuseUnknownFields(decision, ['by', 'context', ...more], 'The decision');
  return decision;
}

export function approve(gate: GateState, approvalId: string, decider: Decider & Approving): Promise<Decided> {
  return attempt(gate, approvalId, decider.by, async (seen) => {
    const vote = await prepareVote(gate, seen, decider);
    return 'ok' in vote
      ? vote
      : whilePending(gate, seen, (transaction, claim) => castVote(transaction, gate, claim, vote));
  });
}

export function reject(
  gate: GateState,
  approvalId: string,
  decider: Deciding & Noted & { reason?: string },
): Promise<Decided> {
  const { by, reason, note } = decider;
  return attempt(gate, approvalId, by, async (seen) => {
    const why =
      by.operator === true || by.id === seen.caller ? undefined : whyNone(await acceptanceOf(gate, seen, decider));
    if (why) return refusal('not_allowed', why);
    const rejection = { status: 'rejected', by, reason: reasonOf(reason), note: reasonOf(note) } as const;
    return whilePending(gate, seen, (transaction, claim) => ({
      ok: true,
      approval: close(transaction, gate, claim, rejection),
    }));
  });
}

export async function mayApprove(gate: GateState, approvalId: string, decider: Decider): Promise<boolean> {
  const claim = ifPending(await getClaim(gate.store(), claimIdIn(approvalId)), approvalId, gate.store().now());
  return (
    !('ok' in claim) && !hasVoted(claim.approval, decider.by.id) && !whyNone(await acceptanceOf(gate, claim, decider))
  );
}

/** Cancels a claim's approval on behalf of its caller, unless it has been used or has come to nothing already. */
export async function cancel(gate: GateState, seen: Claim, reason: string): Promise<Approval | undefined> {
  return gate.store().transact(rowsOf(seen), (transaction) => {
    const claim = claimIn(transaction.get(claimRow(seen.id)));
    const approval = claim?.approval;
    if (!approval || !isOpen(statusOf(approval, transaction.now))) return undefined;
    return close(transaction, gate, { ...claim, approval }, { status: 'cancelled', by: { id: claim.caller }, reason });
  });
}

/** Has `decide` act on the approval if it is pending. If it exists, a refusal goes on the record. */
async function attempt(gate: GateState, approvalId: string, by: Approver, decide: (claim: Asked) => Promise<Decided>) {
  const claim = await getClaim(gate.store(), claimIdIn(approvalId));
  // Another tenant does not even learn that it exists.
  const reached = claim?.approval && canReach(by, claim.approval.caller) ? claim : undefined;
  const pending = ifPending(reached, approvalId, gate.store().now());
  const decided = 'ok' in pending ? pending : await decide(pending);
  if (!decided.ok && claim?.approval?.approvalId === approvalId) await recordRefusal(gate, claim, by, decided);
  return decided;
}

function ifPending(claim: Claim | undefined, approvalId: string, now: number): Asked | Refusal {
  const approval = claim?.approval;
  if (!approval || approval.approvalId !== approvalId)
    return refusal('not_found', `There is no approval ${approvalId}.`);
  const status = statusOf(approval, now);
  if (status === 'pending') return { ...claim, approval };
  if (status === 'expired') return refusal('expired', `This approval expired at ${approval.expiresAt}.`);
  const what = status === 'used' ? 'approved' : status;
  return refusal(
    'already_decided',
    `This call was already ${what} by ${approval.decision?.by.id} at ${approval.decision?.at}.`,
  );
}

function whilePending(gate: GateState, seen: Asked, change: (transaction: Transaction, claim: Asked) => Decided) {
  return gate.store().transact(rowsOf(seen), (transaction) => {
    const claim = ifPending(claimIn(transaction.get(claimRow(seen.id))), seen.approval.approvalId, transaction.now);
    return 'ok' in claim ? claim : change(transaction, claim);
  });
}

/** Ends an approval without a run. */
function close(
  transaction: Transaction,
  gate: GateState,
  before: Asked,
  { status, by, reason, note }: { status: 'rejected' | 'cancelled'; by: Approver; reason?: string; note?: string },
): Approval {
  const { now } = transaction;
  const decision = { by: readPerson(by).stored, at: isoTime(now), reason, note };
  const claim = { ...before, approval: { ...before.approval, status, decision } };
  saveClaim(transaction, claim, gate);
  transaction.record(decisionRecord(gate, claim, { outcome: status, by, reason, note }, now));
  return asShown(claim.approval, now);
}
