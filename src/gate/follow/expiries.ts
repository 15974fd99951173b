// Nothing runs at the moment when something expires, so followers put that on the record.
import type { Store, Transaction } from '../../store/store.ts';
import { decisionRecord } from '../approvals/decision-record.ts';
import { type Claim, claimIn, claimRow, isOpen, isSuspended } from '../claims/claim.ts';
import { getClaim, listClaims, rowsOf, SUSPENDED, saveClaim } from '../claims/storage.ts';
import type { GateState } from '../state.ts';
import { expireSuspended } from '../suspension/stored-call.ts';
import { NEVER } from '../time.ts';
import { lastSeq } from './cursors.ts';

/** The lists of the claims that can expire, and the outcomes of the records that tell of a new one. */
const LISTS = ['pending', 'approved', SUSPENDED];
const OUTCOMES = ['pending', 'running'] as const;

/** How many expiries share a commit. */
const BATCH = 100;

/** A call that waited when the lists were read. */
interface Waiting {
  claimId: string;
  expiry: number;
}

/** Gives a function to call now and then. It reads the lists again only when a call that came after them is due. */
export function expiryRecorder(gate: GateState): () => Promise<void> {
  const store = gate.store();
  let waiting: Waiting[] = [];
  let firstUnlisted = 0;
  let seen = NEVER;
  return async () => {
    const last = await lastSeq(store);
    for (const outcome of last > seen ? OUTCOMES : []) {
      for await (const { expiresAt } of store.records({ outcome, after: seen, before: last + 1 }, 'oldest')) {
        firstUnlisted = Math.min(firstUnlisted, expiresAt ? Date.parse(expiresAt) : 0);
      }
    }
    seen = last;
    if (firstUnlisted <= store.now()) [waiting, firstUnlisted] = [await listWaiting(store), NEVER];
    for (;;) {
      const due = waiting.slice(-BATCH).filter(({ expiry }) => expiry <= store.now());
      if (due.length === 0) return;
      firstUnlisted = Math.min(firstUnlisted, await recordExpiries(gate, due.reverse()));
      waiting.length -= due.length;
    }
  };
}

/** The one that expires first comes last. */
async function listWaiting(store: Store): Promise<Waiting[]> {
  const waiting: Waiting[] = [];
  for (const list of LISTS) {
    for await (const claim of listClaims(store, list)) waiting.push({ claimId: claim.id, expiry: expiryOf(claim) });
  }
  return waiting.sort((a, b) => a.expiry - b.expiry).reverse();
}

/** Gives the first expiry of those that have been put off since they were listed. */
async function recordExpiries(gate: GateState, due: readonly Waiting[]): Promise<number> {
  const store = gate.store();
  const found = await Promise.all(due.map(({ claimId }) => getClaim(store, claimId)));
  const claims = found.filter((claim): claim is Claim => claim !== undefined && expiryOf(claim) < NEVER);
  if (claims.length === 0) return NEVER;
  const later = await store.transact(
    claims.flatMap((claim) => rowsOf(claim)),
    (transaction) => claims.map(({ id }) => expire(transaction, gate, claimIn(transaction.get(claimRow(id))))),
  );
  return Math.min(...later);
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
