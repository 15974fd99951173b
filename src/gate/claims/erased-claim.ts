import { impersonalPart } from '../../store/chain.ts';
import type { Transaction } from '../../store/store.ts';
import type { Reply } from '../outcome.ts';
import type { Claim, Run, StoredApproval } from './claim.ts';

/**
 * A claim with only what keeps its key spent, and an unsettled write open to be settled. The fields that stay are named,
 * so that one which is added later goes.
 */
export function withoutContent(claim: Claim): Claim {
  const { id, digest, editedDigest, tool, effect, caller, tenant, key, conversationId, byConnection } = claim;
  const { approval, run } = claim;
  return {
    ...{ id, digest, editedDigest, tool, effect, caller, tenant, key, conversationId, byConnection },
    erased: true,
    callerHash: claim.callerHash,
    approval: approval && approvalWithoutContent(approval, claim),
    run: run && runWithoutContent(run),
  };
}

function approvalWithoutContent(approval: StoredApproval, { caller, key, conversationId }: Claim): StoredApproval {
  const { approvalId, status, tool, rule, rules, fingerprint, createdAt, expiresAt, decision } = approval;
  return {
    ...{ approvalId, status, tool, rule, rules, fingerprint, createdAt, expiresAt, key, conversationId },
    args: {},
    masked: true,
    erased: true,
    caller: { id: caller, tenant: approval.caller.tenant },
    decision: decision && { by: { id: decision.by.id }, at: decision.at },
  };
}

function runWithoutContent(run: Run): Run {
  const { id, startedAt, handlerKey, leaseUntil, abandoned, settled, reports, receipts, end, late } = run;
  return {
    ...{ id, startedAt, handlerKey, leaseUntil, abandoned, settled, reports, receipts },
    suspended: run.suspended && {},
    completed: run.completed,
    completedLate: run.completedLate,
    early: run.early,
    args: {},
    end: end && replyFor(end.status),
    late: late && { status: late.status, text: replyFor(late.status).text },
  };
}

function replyFor(status: Reply['status']): Reply {
  const how =
    status === 'ok' ? 'succeeded' : status === 'interrupted' ? 'may have taken effect, so do not repeat it' : 'failed';
  return { status, text: `This call ran earlier, and ${how}. Its result has been erased.` } as Reply;
}

/** For a call that was erased while it ran: its end goes on the record as if it had been erased with the rest. */
export function recordingNoContent(
  transaction: Transaction,
  { caller, tenant, key, conversationId }: Claim,
): Transaction {
  const ids = { caller, tenant: tenant ?? undefined, key, conversationId };
  return {
    now: transaction.now,
    get: (id) => transaction.get(id),
    set: (id, row) => transaction.set(id, row),
    record: (entry) => transaction.record({ ...impersonalPart(entry), ...ids }),
  };
}
