// Nothing runs at the moment when something expires, so followers put that on the record.
import type { Transaction } from '../../store/store.ts';
import { decisionRecord } from '../approvals/decision-record.ts';
import { type Claim, claimIn, claimRow, isOpen, isSuspended } from '../claims/claim.ts';
import { listClaims, rowsOf, SUSPENDED, saveClaim } from '../claims/storage.ts';
import type { GateState } from '../state.ts';
import { expireSuspended } from '../suspension/stored-call.ts';
import { NEVER } from '../time.ts';
import { lastSeq } from './cursors.ts';

/** The lists of the claims that can expire, and the outcomes of the records that tell of a new one. */
const LISTS = ['pending', 'approved', SUSPENDED];
const OUTCOMES = ['pending', 'running'] as const;

/** How many expiries share a commit. */
const BATCH = 100;

/** Gives a function to call now and then. It goes through the waiting calls only when one of them is due. */
export function expiryRecorder(gate: GateState): () => Promise<void> {
  const store = gate.store();
  let due = 0;
  let seen = NEVER;
  return async () => {
    const last = await lastSeq(store);
    for (const outcome of last > seen ? OUTCOMES : []) {
      for await (const { expiresAt } of store.records({ outcome, after: seen, before: last + 1 }, 'oldest')) {
        due = Math.min(due, expiresAt ? Date.parse(expiresAt) : 0);
      }
    }
    seen = last;
    if (due <= store.now()) due = await recordExpiries(gate);
  };
}

/** Gives the time of the next expiry. */
async function recordExpiries(gate: GateState): Promise<number> {
  const store = gate.store();
  const expired: Claim[] = [];
  let next = NEVER;
  for (const list of LISTS) {
    for await (const claim of listClaims(store, list)) {
      if (expiryOf(claim) <= store.now()) expired.push(claim);
      else next = Math.min(next, expiryOf(claim));
    }
  }
  expired.sort((a, b) => expiryOf(a) - expiryOf(b));
  while (expired.length > 0) {
    const batch = expired.splice(0, BATCH);
    const left = await store.transact(batch.flatMap(rowsOf), (transaction) =>
      batch.map(({ id }) => expire(transaction, gate, claimIn(transaction.get(claimRow(id))))),
    );
    next = Math.min(next, ...left);
  }
  return next;
}

function expiryOf(claim: Claim): number {
  const { approval } = claim;
  if (isSuspended(claim)) return claim.run.leaseUntil;
  return approval && isOpen(approval.status) ? Date.parse(approval.expiresAt) : NEVER;
}

/** Gives the time at which the claim has yet to expire, if it does. */
function expire(transaction: Transaction, gate: GateState, claim: Claim | undefined): number {
  const { now } = transaction;
  if (!claim) return NEVER;
  if (expiryOf(claim) > now) return expiryOf(claim);
  if (isSuspended(claim)) expireSuspended(transaction, gate, claim);
  else if (claim.approval) {
    const expired: Claim = { ...claim, approval: { ...claim.approval, status: 'expired' } };
    saveClaim(transaction, expired, gate);
    transaction.record(decisionRecord(gate, expired, { outcome: 'expired' }, now));
  }
  return NEVER;
}
