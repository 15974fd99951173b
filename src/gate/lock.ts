import type { Store, Transaction } from '../store/store.ts';
import { inBackground, LEASE_MS, type Timer } from './time.ts';

/** The row outlives the lease, so that a holder that was only slow can go on if nobody has taken its place. */
const ROW_LIFE_MS = 86_400_000;

interface Holder {
  id: string;
  until: number;
}

const holderIn = (row: { value: string } | undefined): Holder | undefined => row && JSON.parse(row.value);

export class LockLostError extends Error {
  override name = 'LockLostError';
}

/** Whether a live process holds the lock in this row. */
export async function isLocked(store: Store, row: string): Promise<boolean> {
  return (holderIn(await store.get(row))?.until ?? 0) > store.now();
}

/** One holder at a time, across processes. It is renewed until it is released, and lapses soon after a crash. */
export class Lock {
  readonly #store: Store;
  readonly #row: string;
  readonly #what: string;
  readonly #id = crypto.randomUUID();
  readonly #lost = new AbortController();
  #until = 0;
  #timer: Timer | undefined;

  /** `what` names the thing that is locked, for the error. */
  constructor(store: Store, row: string, what: string) {
    this.#store = store;
    this.#row = row;
    this.#what = what;
  }

  /** Aborted once it is known that the lock has gone to someone else. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Takes the lock if it is free, and tells whether it was. */
  async tryToTake(): Promise<boolean> {
    this.#until = await this.#store.transact([this.#row], (transaction) => {
      const holder = holderIn(transaction.get(this.#row));
      return holder && holder.id !== this.#id && holder.until > transaction.now ? 0 : this.#extend(transaction);
    });
    if (this.#until === 0) return false;
    // If renewals keep failing, the lease lapses, and the next `transact` finds out.
    this.#timer = setInterval(() => this.transact([], () => {}).catch(() => {}), LEASE_MS / 3);
    inBackground(this.#timer);
    return true;
  }

  /** Throws unless the lock is still ours. It asks the store only if the lease is nearly over. */
  async confirm(): Promise<void> {
    if (this.#until - this.#store.now() < LEASE_MS / 3) await this.transact([], () => {});
    this.#lost.signal.throwIfAborted();
  }

  /** Makes a change and renews the lease, or throws if the lock is no longer ours. */
  transact(ids: string[], change: (transaction: Transaction) => void): Promise<void> {
    return this.#ifOurs(ids, (transaction) => {
      change(transaction);
      return this.#extend(transaction);
    });
  }

  /** Makes a last change and lets go, or throws if the lock is no longer ours. */
  transactAndRelease(ids: string[], change: (transaction: Transaction) => void): Promise<void> {
    clearInterval(this.#timer);
    return this.#ifOurs(ids, (transaction) => {
      change(transaction);
      transaction.set(this.#row, undefined);
      return 0;
    });
  }

  /** It never fails, since a lock that can't be released lapses. */
  async release(): Promise<void> {
    if (this.#until > 0) await this.transactAndRelease([], () => {}).catch(() => {});
  }

  /** `change` gives the new end of the lease. */
  async #ifOurs(ids: string[], change: (transaction: Transaction) => number): Promise<void> {
    const until = await this.#store.transact([this.#row, ...ids], (transaction) =>
      holderIn(transaction.get(this.#row))?.id === this.#id ? change(transaction) : undefined,
    );
    this.#until = until ?? 0;
    if (until !== undefined) return;
    clearInterval(this.#timer);
    this.#lost.abort(new LockLostError(`${this.#what} was taken over by another process, or deleted.`));
    throw this.#lost.signal.reason;
  }

  #extend(transaction: Transaction): number {
    const until = transaction.now + LEASE_MS;
    transaction.set(this.#row, { value: JSON.stringify({ id: this.#id, until }), expiresAt: until + ROW_LIFE_MS });
    return until;
  }
}
