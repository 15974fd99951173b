import type { Awaitable, Transaction } from '../store/store.ts';
import type { Ticket } from './admit.ts';
import { claimIn, claimRow, type Run, rowsOf, saveClaim } from './claims.ts';
import { holdPlaces } from './limits.ts';
import type { Site } from './site.ts';
import { inBackground } from './time.ts';

/** What a running handler holds in the store: its key's claim, and its places under concurrency caps. */
export class Lease {
  readonly #site: Site;
  readonly #ticket: Ticket;
  readonly #renewal: ReturnType<typeof setInterval>;
  #wakeDuplicates: (() => void) | undefined;

  constructor(site: Site, ticket: Ticket) {
    this.#site = site;
    this.#ticket = ticket;
    // If renewals fail, the lease lapses and others take the write for interrupted. That is the safe side.
    this.#renewal = setInterval(() => this.#renew().catch(() => {}), ticket.leaseMs / 3);
    inBackground(this.#renewal);
    if (ticket.claim) site.running.set(ticket.claim.id, new Promise<void>((wake) => (this.#wakeDuplicates = wake)));
  }

  /** A transaction on the rows that the lease holds. */
  transact<T>(change: (transaction: Transaction) => T): Awaitable<T> {
    const { claim, capped } = this.#ticket;
    return this.#site.store().transact([...rowsOf(claim), ...capped.map(({ row }) => row)], change);
  }

  /** Changes the stored run, if it has not ended. Returns it as it was. */
  update(transaction: Transaction, change: Partial<Run>): Run | undefined {
    const { claim: held, runId } = this.#ticket;
    const claim = held && claimIn(transaction.get(claimRow(held.id)));
    if (claim?.run?.id !== runId) return undefined;
    const before = claim.run;
    if (before.end) return before;
    claim.run = Object.assign({}, before, change);
    saveClaim(transaction, claim, this.#site.keyTtlMs);
    return before;
  }

  freePlaces(transaction: Transaction): void {
    holdPlaces(transaction, this.#ticket.capped, this.#ticket.runId, 0);
  }

  stopRenewing(): void {
    clearInterval(this.#renewal);
  }

  /** Lets the duplicates in this process look at the store again. */
  release(): void {
    this.stopRenewing();
    if (this.#ticket.claim) this.#site.running.delete(this.#ticket.claim.id);
    this.#wakeDuplicates?.();
  }

  async #renew(): Promise<void> {
    const { capped, runId, leaseMs } = this.#ticket;
    await this.transact((transaction) => {
      const leaseUntil = transaction.now + leaseMs;
      this.update(transaction, { leaseUntil });
      holdPlaces(transaction, capped, runId, leaseUntil);
    });
  }
}
