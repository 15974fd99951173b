import type { Masker } from '../results/mask.ts';
import { type Claim, isOpen, mayStart, type StoredApproval, statusOf } from './claim.ts';

/** An approver is shown the arguments whole, so they are masked only once the approval has ended. */
export function maskIfEnded(claim: Claim, masker: Masker, now: number): Claim {
  const { approval, run } = claim;
  // A read that has not ended may start again, with the approver's edit.
  if (!approval || masker.isEmpty || (run && mayStart(claim))) return claim;
  return { ...claim, approval: maskedApproval(approval, masker, now) };
}

export function maskedApproval(approval: StoredApproval, masker: Masker, now: number): StoredApproval {
  if (masker.isEmpty || approval.masked || isOpen(statusOf(approval, now))) return approval;
  const { args, editedArgs, decision, votes } = approval;
  return {
    ...approval,
    masked: true,
    args: masker.apply(args),
    notes: masker.apply(approval.notes),
    editedArgs: masker.apply(editedArgs),
    votes: votes?.map((vote) => (vote.note ? { ...vote, note: masker.apply(vote.note) } : vote)),
    decision: decision && { ...decision, reason: masker.apply(decision.reason), note: masker.apply(decision.note) },
  };
}
