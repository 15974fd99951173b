import { equal, type JsonObject } from '../../schema/json.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { Transaction } from '../../store/store.ts';
import { fingerprintOf } from '../../tool/fingerprint.ts';
import { canReach, checkIdentity } from '../caller.ts';
import { type Claim, claimIdIn, claimIn, claimRow, isOpen, type StoredApproval, statusOf } from '../claims/claim.ts';
import { getClaim, rowsOf, saveClaim } from '../claims/storage.ts';
import type { Approver } from '../policy/types.ts';
import { readPerson } from '../secrets/secrets.ts';
import type { GateState } from '../state.ts';
import { isoTime } from '../time.ts';
import { decisionRecord, reasonOf } from './decision-record.ts';
import { checkEdit } from './edits.ts';
import { asShown } from './read.ts';
import { summaryOf } from './summary.ts';
import { type Approval, type Decided, type Deciding, type Noted, type Refusal, refusal } from './types.ts';
import { type Decider, refusalOfEdit, whyNotDecider } from './who-may-decide.ts';

type Asked = Claim & { approval: StoredApproval };

interface Change extends Pick<Decider, 'by' | 'ownCall'> {
  status: 'approved' | 'rejected' | 'cancelled';
  editedArgs?: JsonObject;
  /** Of the edited arguments. */
  summary?: string;
  reason?: string;
  note?: string;
}

/** Refuses a decision with a field other than `by`, `context` and `more`. */
export function checkDecision<Decision extends Deciding>(decision: Decision, ...more: string[]): Decision {
  checkIdentity(decision?.by, 'by');
  refuseUnknownFields(decision, ['by', 'context', ...more], 'The decision');
  return decision;
}

export async function approve(
  gate: GateState,
  approvalId: string,
  decider: Decider & Noted & { args?: unknown },
): Promise<Decided> {
  const claim = await findPending(gate, approvalId, decider.by);
  if ('ok' in claim) return claim;
  const { approval } = claim;
  const tool = gate.registry.get(approval.tool);
  if (!tool || fingerprintOf(tool) !== approval.fingerprint) {
    const why = tool ? 'has changed since this was asked. Its owner must ask again' : 'is not available here';
    return refusal('invalid', `The tool "${approval.tool}" ${why}.`);
  }
  const why = await whyNotDecider(gate, claim, decider);
  if (why) return refusal('not_allowed', why);

  const edit = decider.args === undefined ? undefined : checkEdit(tool, approval.args, decider.args);
  if (edit && !edit.ok) return refusal('invalid', edit.message);
  const editedArgs = edit && !equal(edit.args, approval.args) ? edit.args : undefined;
  const refused = editedArgs && (await refusalOfEdit(gate, tool, claim, editedArgs, decider));
  if (refused) return refused;
  const { by, ownCall, note } = decider;
  const summary = editedArgs && (await summaryOf(gate, tool, editedArgs));
  return storeDecision(gate, claim, { status: 'approved', by, ownCall, editedArgs, summary, note: reasonOf(note) });
}

export async function reject(
  gate: GateState,
  approvalId: string,
  decider: Deciding & Noted & { reason?: string },
): Promise<Decided> {
  const { by, reason, note } = decider;
  const claim = await findPending(gate, approvalId, by);
  if ('ok' in claim) return claim;
  const why = by.operator === true || by.id === claim.caller ? undefined : await whyNotDecider(gate, claim, decider);
  return why
    ? refusal('not_allowed', why)
    : storeDecision(gate, claim, { status: 'rejected', by, reason: reasonOf(reason), note: reasonOf(note) });
}

export async function mayApprove(gate: GateState, approvalId: string, decider: Decider): Promise<boolean> {
  const claim = await findPending(gate, approvalId, decider.by);
  return !('ok' in claim) && !(await whyNotDecider(gate, claim, decider));
}

/** Cancels a claim's approval on behalf of its caller, unless it has been used or has come to nothing already. */
export async function cancel(gate: GateState, seen: Claim, reason: string): Promise<Approval | undefined> {
  return gate.store().transact(rowsOf(seen), (transaction) => {
    const claim = claimIn(transaction.get(claimRow(seen.id)));
    const approval = claim?.approval;
    if (!approval || !isOpen(statusOf(approval, transaction.now))) return undefined;
    const change = { status: 'cancelled', by: { id: claim.caller }, editedArgs: approval.editedArgs, reason } as const;
    return changeApproval(transaction, gate, { ...claim, approval }, change);
  });
}

async function findPending(gate: GateState, approvalId: string, by: Approver): Promise<Asked | Refusal> {
  const claim = await getClaim(gate.store(), claimIdIn(approvalId));
  // Another tenant does not even learn that it exists.
  const reached = claim?.approval && canReach(by, claim.approval.caller) ? claim : undefined;
  return ifPending(reached, approvalId, gate.store().now());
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

async function storeDecision(gate: GateState, seen: Asked, change: Change): Promise<Decided> {
  return gate.store().transact(rowsOf(seen), (transaction): Decided => {
    const claim = ifPending(claimIn(transaction.get(claimRow(seen.id))), seen.approval.approvalId, transaction.now);
    return 'ok' in claim ? claim : { ok: true, approval: changeApproval(transaction, gate, claim, change) };
  });
}

function changeApproval(transaction: Transaction, gate: GateState, before: Asked, change: Change): Approval {
  const { now } = transaction;
  const { status, by, ownCall, editedArgs, reason, note } = change;
  const decision = { by: readPerson(by).stored, at: isoTime(now), reason, note };
  const summary = 'summary' in change && editedArgs ? change.summary : before.approval.summary;
  const claim = { ...before, approval: { ...before.approval, status, editedArgs, summary, ownCall, decision } };
  saveClaim(transaction, claim, gate);
  transaction.record(decisionRecord(gate, claim, { outcome: status, by, reason, note }, now));
  return asShown(claim.approval, now);
}
