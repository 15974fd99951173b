import { claimIdOf, claimIn, claimRow, isOpen, rowsOf, saveClaim, statusOf } from './claims.ts';
import type { End, Passage } from './passage.ts';
import { noteApproval } from './standing.ts';
import { isoTime } from './time.ts';

/**
 * Ends a call that its door will not make, and cancels its unused approval.
 * Returns `undefined` if the key already has an outcome, which the usual way will find.
 */
export async function withdraw(
  passage: Passage,
  { status, text }: { status: 'not_run' | 'interrupted'; text: string },
): Promise<End | undefined> {
  const { site, caller, key } = passage;
  const row = claimRow(claimIdOf(caller.id, key));
  const known = passage.named ? claimIn(await site.store().get(row)) : undefined;
  if (!known) return { status, text };

  return site.store().transact(rowsOf(known), (transaction) => {
    const { now } = transaction;
    const claim = claimIn(transaction.get(row));
    if (!claim?.approval || !isOpen(statusOf(claim.approval, now))) return undefined;
    // A call that still waited is known not to have run, whatever the door feared.
    const reason = status === 'not_run' ? text : 'This call was cancelled while it waited, so it was not run.';
    const decision = { by: { id: caller.id }, at: isoTime(now), reason };
    const approval = { ...claim.approval, status: 'cancelled' as const, decision };
    saveClaim(transaction, { ...claim, approval }, site.keyTtlMs);
    noteApproval(passage, approval);
    transaction.record(passage.entry('decision', 'cancelled', now));
    return passage.record(transaction, { status: 'not_run', text: reason });
  });
}
