import { sha256 } from '../tool/sha256.ts';
import { recordOf, verifyChain } from './chain.ts';
import { AuditRing } from './memory-audit.ts';
import { matcherOf, periodsOf, summarise, tally } from './query.ts';
import type { Row, Store } from './store.ts';
import { Draft, unexpired } from './transaction.ts';

export interface MemoryStoreOptions {
  /** How many audit records are kept. 10,000 by default. */
  maxRecords?: number;
  /** How many keys, approvals and counters are kept. 100,000 by default. */
  maxRows?: number;
}

const SWEEP_EVERY_MS = 1000;

/** Rows, with a bound on their number and on their size. */
class Shelf {
  readonly rows = new Map<string, Row>();
  readonly #maxRows: number;
  readonly #maxCharacters: number;
  #characters = 0;

  constructor(maxRows: number, maxCharacters: number) {
    this.#maxRows = maxRows;
    this.#maxCharacters = maxCharacters;
  }

  get full(): boolean {
    return this.rows.size >= this.#maxRows || this.#characters >= this.#maxCharacters;
  }

  set(id: string, row: Row | undefined): void {
    this.#characters += (row?.value.length ?? 0) - (this.rows.get(id)?.value.length ?? 0);
    if (row) this.rows.set(id, row);
    else this.rows.delete(id);
  }

  drop(unwanted: (row: Row, index: number) => boolean): void {
    let index = 0;
    for (const [id, row] of this.rows) if (unwanted(row, index++)) this.set(id, undefined);
  }
}

/** A bounded store in this process: the default. Its guarantees end with the process. */
export function memoryStore({ maxRecords = 10_000, maxRows = 100_000 }: MemoryStoreOptions = {}): Store {
  if (![maxRecords, maxRows].every((count) => Number.isInteger(count) && count > 0)) {
    throw new TypeError('`maxRecords` and `maxRows` must be whole numbers above 0.');
  }
  const ring = new AuditRing(maxRecords);
  const live = new Shelf(maxRows, 128_000_000);
  const expendable = new Shelf(10_000, 16_000_000);
  const read = (id: string) => live.rows.get(id) ?? expendable.rows.get(id);
  let sweptAt = 0;

  function write({ rows, now }: Draft): void {
    // Expired rows count as gone, so only a full shelf needs sweeping.
    if (live.full && Math.abs(now - sweptAt) >= SWEEP_EVERY_MS) {
      live.drop((row) => row.expiresAt <= now);
      sweptAt = now;
    }
    // A row that exists may always change, so that a write that has started can finish.
    if (live.full && [...rows].some(([id, row]) => row && !row.expendable && !live.rows.has(id))) {
      throw new Error('The memory store is full of live keys. Use sqliteStore or postgresStore, or a shorter keyTtl.');
    }
    if (expendable.full) {
      const half = expendable.rows.size / 2;
      expendable.drop((_, index) => index < half);
    }
    for (const [id, row] of rows) {
      live.set(id, row?.expendable ? undefined : row);
      expendable.set(id, row?.expendable ? row : undefined);
    }
  }

  return {
    now: () => Date.now(),
    ready() {},
    get: (id) => unexpired(read(id), Date.now()),
    async *list(name) {
      yield* [...live.rows.values()].filter((row) => row.list === name && unexpired(row, Date.now()));
    },
    transact(ids, change) {
      const draft = new Draft(ids, read, Date.now());
      const result = change(draft);
      if (draft.rows.size > 0) write(draft);
      for (const entry of draft.entries) ring.push(entry);
      return result;
    },
    async *records(filter, order) {
      const matches = matcherOf(filter);
      const { links } = ring.read();
      for (const link of order === 'newest' ? links.toReversed() : links) {
        const record = recordOf(link);
        if (matches(record)) yield record;
      }
    },
    async stats(filter) {
      const { period, since, until } = periodsOf(filter);
      const records = ring.read().links.map(recordOf);
      const tallies = tally(records.filter(matcherOf({ tenant: filter.tenant })), period).filter(
        ({ start, tool }) => start >= since && start < until && (filter.tool ?? tool) === tool,
      );
      return summarise(tallies, tallies);
    },
    verify: (checkpoint) => verifyChain(ring.read(), sha256, checkpoint),
    async close() {},
  };
}
