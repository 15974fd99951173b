import { checkFilter } from '../audit/audit.ts';
import { tenantOf } from '../caller.ts';
import { claimIdIn, type StoredApproval, statusOf } from '../claims/claim.ts';
import { maskedApproval } from '../claims/mask-claim.ts';
import { getClaim, listClaims, STARTED, SUSPENDED } from '../claims/storage.ts';
import type { GateState } from '../state.ts';
import { APPROVAL_STATUSES, type Approval, type ApprovalFilter } from './types.ts';

/** The store's lists in which approvals of a status lie, where that is not just the list of that name. */
const LISTS: Record<string, string[]> = {
  expired: ['pending', 'approved', 'expired'],
  used: [STARTED, SUSPENDED, 'used'],
  all: ['pending', 'approved', 'rejected', 'cancelled', 'expired', STARTED, SUSPENDED, 'used'],
};

export async function listApprovals(gate: GateState, filter: ApprovalFilter = {}): Promise<Approval[]> {
  checkFilter(filter, ['status', 'caller', 'tenant', 'tool', 'conversationId', 'limit']);
  const { status = 'pending', caller, tenant, tool, conversationId, limit } = filter;
  if (status !== 'all' && !APPROVAL_STATUSES.includes(status)) {
    throw new TypeError(`"${status}" is no status of an approval. Use ${APPROVAL_STATUSES.join(', ')} or all.`);
  }
  const store = gate.store();
  // An approval may move on to the next list while we read.
  const found = new Map<string, Approval>();
  for (const list of LISTS[status] ?? [status]) {
    for await (const { approval: stored } of listClaims(store, list)) {
      const approval = stored && asShown(maskedApproval(stored, gate.masker, store.now()), store.now());
      if (!approval || (status !== 'all' && approval.status !== status)) continue;
      const fields = [
        [caller, approval.caller.id],
        [tenant, tenantOf(approval.caller)],
        [tool, approval.tool],
        [conversationId, approval.conversationId],
      ];
      if (fields.every(([wanted, is]) => wanted === undefined || wanted === is))
        found.set(approval.approvalId, approval);
    }
  }
  return [...found.values()].sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt)).slice(0, limit);
}

export async function getApproval(gate: GateState, approvalId: string): Promise<Approval | undefined> {
  const approval = (await getClaim(gate.store(), claimIdIn(approvalId)))?.approval;
  const now = gate.store().now();
  return approval?.approvalId === approvalId ? asShown(maskedApproval(approval, gate.masker, now), now) : undefined;
}

export function asShown({ ownCall, masked, ...approval }: StoredApproval, now: number): Approval {
  return { ...approval, status: statusOf(approval, now) };
}
