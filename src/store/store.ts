import type {
  AuditEntry,
  AuditFilter,
  AuditRecord,
  AuditStats,
  Checkpoint,
  StatsFilter,
  Verification,
} from './record.ts';

/** A value, or the promise of one. The memory store answers at once, and the gate does not wait where it need not. */
export type Awaitable<T> = T | Promise<T>;

/** A piece of the gate's state: a key's claim, an approval, a limit's counter. */
export interface Row {
  /** JSON text. */
  value: string;
  /** A shorter value, which a full memory store may keep in place of `value`. */
  essential?: string;
  /** When the row ceases to exist, in milliseconds since 1970. */
  expiresAt: number;
  /** The list in which `Store.list` finds the row. */
  list?: string;
  /** A full store may drop the row early. */
  expendable?: boolean;
}

/** The rows that a change named, as they are while no one else can touch them. */
export interface Transaction {
  readonly now: number;
  get(id: string): Row | undefined;
  /** `undefined` deletes the row. */
  set(id: string, row: Row | undefined): void;
  record(entry: AuditEntry): void;
}

/**
 * Where the gate keeps its state and its record. A store knows nothing of approvals or limits:
 * it makes changes atomic and durable, so the logic of the gate is the same on every store.
 */
export interface Store {
  /** The store's clock, in milliseconds since 1970. On PostgreSQL it is the database's, once any operation has ended. */
  now(): number;
  /** Fails if a record could not be written now. */
  ready(): Awaitable<void>;
  get(id: string): Awaitable<Row | undefined>;
  list(name: string): AsyncIterable<Row>;
  /**
   * Runs `change` on the rows `ids`, apart from every other change, and answers once all that it did is durable.
   * `change` may run more than once, and only its last run counts, so it must have no effect outside the transaction.
   */
  transact<T>(ids: readonly string[], change: (transaction: Transaction) => T): Awaitable<T>;
  records(filter: AuditFilter, order: 'oldest' | 'newest'): AsyncIterable<AuditRecord>;
  stats(filter: StatsFilter): Promise<AuditStats>;
  verify(checkpoint?: Checkpoint): Promise<Verification>;
  close(): Promise<void>;
}
