import type {
  AuditEntry,
  AuditFilter,
  AuditRecord,
  AuditStats,
  Checkpoint,
  StatsFilter,
  Time,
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

export interface Progress {
  done: number;
  total: number;
}

interface Removal {
  /** Who removes, and why, for the record. */
  entry: Pick<AuditEntry, 'caller' | 'tenant' | 'reason'>;
  /** Only count. */
  dryRun?: boolean;
  onProgress?(progress: Progress): void;
}

export interface EraseRequest extends Removal {
  filter: AuditFilter;
  /** The fields to blank in a record that the filter matches. Those that are never personal stay all the same. */
  fieldsOf(record: AuditRecord): readonly string[];
  /** Finds the statistics that must go too, since they may outlast their records. */
  matches?: TallyMatcher;
}

/** `tenant` is empty for calls that have none. `madeUp` has the names that a model may have written. */
export type TallyMatcher = (tenant: string, madeUp: readonly string[]) => boolean;

export interface PruneRequest extends Removal {
  before: Time;
  /** Also drop records that a follower has not been given. */
  force?: boolean;
}

export interface Pruned {
  records: number;
  /** The follower whose cursor kept some of the records. */
  heldBy?: string;
}

/** The list of the followers' cursors. The value of each row is `{ name, seq }`. */
export const FOLLOWERS = 'followers';

/**
 * Where the gate keeps its state and its record.
 *
 * A store knows nothing of approvals or limits: it makes changes atomic and durable, so the logic of the gate is the
 * same on every store.
 */
export interface Store {
  /** The store's clock, in milliseconds since 1970. On PostgreSQL it is the database's, once any operation has ended. */
  now(): number;
  get(id: string): Awaitable<Row | undefined>;
  list(name: string): AsyncIterable<Row>;
  /** Every row, with its id. The rows that have expired are deleted first, so no value is left unseen. */
  scan(): AsyncIterable<[id: string, row: Row]>;
  /**
   * Runs `change` on the rows `ids`, apart from every other change, and answers once all that it did is durable.
   * Even a change that writes nothing fails if a record could not be written now.
   * `change` may run more than once, and only its last run counts, so it must have no effect outside the transaction.
   */
  transact<T>(ids: readonly string[], change: (transaction: Transaction) => T): Awaitable<T>;
  /** `seq` has no gaps, and a record is visible only once it is durable and those before it are visible. */
  records(filter: AuditFilter, order: 'oldest' | 'newest'): AsyncIterable<AuditRecord>;
  /**
   * Gives the last `seq` as soon as it is above `after`, whichever process wrote it, so -1 reads it at once.
   * It also answers when the signal aborts or the store is closed.
   */
  waitForRecords(after: number, signal?: AbortSignal): Promise<number>;
  stats(filter: StatsFilter): Promise<AuditStats>;
  verify(checkpoint?: Checkpoint): Promise<Verification>;
  /** Blanks fields of records, and tells of how many. */
  erase(request: EraseRequest): Promise<number>;
  prune(request: PruneRequest): Promise<Pruned>;
  /**
   * Removes from the store's files the copies of what was deleted, and tells whether it is sure that none is left.
   * With `rewrite` it does so even if calls must wait long.
   */
  compact(rewrite?: boolean): Promise<boolean>;
  close(): Promise<void>;
  /** The file of a SQLite store, if it was named by a relative path. */
  readonly fileInWorkingFolder?: string;
}
