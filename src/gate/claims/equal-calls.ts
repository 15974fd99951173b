// One row lists the claims that share a digest, so that a call can find its equals without knowing their keys.

import { rememberLast } from '../../schema/remember-last.ts';
import type { Row, Transaction } from '../../store/store.ts';
import { NEVER } from '../time.ts';
import { type Claim, isUnsettled, namedConversationOf } from './claim.ts';

/** Entries of 0.1.0 lack their last item. */
export interface EqualCalls {
  /** The keys of approvals that a call with no key may join, when each expires, and who may join it. */
  waiting: [key: string, until: number, scope?: string][];
  /** The unsettled writes, and from when the outcome of each is in doubt. */
  started: [claimId: string, doubtFrom: number, tenant?: string | null][];
}

type Owner = Pick<Claim, 'tenant' | 'conversationId' | 'byConnection'>;

/** The most approvals of equal calls in one conversation that can be joined. */
const MAX_WAITING = 16;

/** The prefix is part of the database's format. */
export const equalCallsRow = rememberLast((digest: string) => `twins:${digest}`);

export function equalCallsIn(row: Row | undefined): EqualCalls {
  return row ? JSON.parse(row.value) : { waiting: [], started: [] };
}

/** A call joins only an approval of the same tenant and conversation. */
export const scopeOf = (owner: Owner) => JSON.stringify([owner.tenant, namedConversationOf(owner)]);

/** The keys of the approvals that a call of this owner may be able to join. */
export function waitingKeys({ waiting }: EqualCalls, owner: Owner, now: number): string[] {
  return waiting.flatMap(([key, until, scope]) =>
    until > now && (scope === undefined || scope === scopeOf(owner)) ? key : [],
  );
}

/** The claims of this tenant's equal writes: those that are under way, and whether the outcome of any is unknown. */
export function equalWrites({ started }: EqualCalls, { tenant }: Owner, now: number) {
  const own = started.filter(([, , of]) => of === undefined || of === tenant);
  const underWay = own.flatMap(([claimId, doubtFrom]) => (doubtFrom > now ? claimId : []));
  return { underWay, inDoubt: underWay.length < own.length };
}

/** Brings a claim's entries up to date. A rejected approval keeps waiting, until `forgetWaiting`. */
export function listClaim(transaction: Transaction, digest: string, claim: Claim): void {
  const { id, key, tenant, approval, run } = claim;
  change(transaction, digest, ({ waiting, started }) => {
    const running = started.filter(([each]) => each !== id);
    if (run && isUnsettled(claim))
      running.push([id, run.abandoned || run.suspended || run.end ? 0 : run.leaseUntil, tenant]);
    // An approved call is on the list already, unless its handler started and gave the approval back.
    const isBack = approval?.status === 'approved' && !run && without(waiting, claim).length === waiting.length;
    if (!approval || (approval.status !== 'pending' && !isBack)) {
      return { waiting: run || approval?.status === 'cancelled' ? without(waiting, claim) : waiting, started: running };
    }
    const scope = scopeOf(claim);
    const others = without(waiting, claim);
    const crowdedOut = others.filter(([, , of]) => of === scope).at(-MAX_WAITING);
    const kept = others.filter((entry) => entry !== crowdedOut);
    return { waiting: [...kept, [key, Date.parse(approval.expiresAt), scope]], started: running };
  });
}

export function forgetWaiting(transaction: Transaction, claim: Claim): void {
  change(transaction, claim.digest, ({ waiting, started }) => ({ waiting: without(waiting, claim), started }));
}

function without(waiting: EqualCalls['waiting'], claim: Claim): EqualCalls['waiting'] {
  return waiting.filter(([key, , scope]) => key !== claim.key || (scope !== undefined && scope !== scopeOf(claim)));
}

function change(transaction: Transaction, digest: string, changed: (calls: EqualCalls) => EqualCalls): void {
  const id = equalCallsRow(digest);
  const row = transaction.get(id);
  const { waiting: all, started } = changed(equalCallsIn(row));
  const waiting = all.filter(([, until]) => until > transaction.now);
  const expiresAt = started.length > 0 ? NEVER : waiting.reduce((latest, [, until]) => Math.max(latest, until), 0);
  // JSON would turn a missing tenant into `null`, which is a tenant of its own.
  const value = { waiting, started: started.map((entry) => (entry[2] === undefined ? entry.slice(0, 2) : entry)) };
  if (expiresAt > 0) transaction.set(id, { value: JSON.stringify(value), expiresAt });
  else if (row) transaction.set(id, undefined);
}
