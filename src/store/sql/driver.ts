import type { Sealed } from '../chain.ts';
import type { Tally } from '../stats.ts';
import type { Columns, StateRow } from './columns.ts';

export type Value = string | number | null;

/** Runs the SQL that SQLite and PostgreSQL have in common. Parameters are written `?`. */
export type Query = <Row>(text: string, values?: readonly Value[]) => Promise<Row[]>;

/** All that one commit writes. Its texts are as the columns hold them. */
export interface Writes {
  rows: StateRow[];
  deleted: string[];
  records: (Sealed & Columns)[];
  tallies: (Tally & { period: number })[];
  /** Fail if the database would not take a record, and leave none. */
  rehearse?: boolean;
}

export interface ExclusiveTransaction {
  query: Query;
  write(writes: Writes): Promise<void>;
}

/** All that differs between the databases. */
export interface Driver {
  name: 'sqlite' | 'postgres';
  now(): number;
  query: Query;
  /** The rows that exist of these, whether or not they have expired. */
  read(ids: readonly string[]): Promise<StateRow[]>;
  /**
   * Makes durable what `decide` writes, provided that the rows which it saw are still the same, and otherwise asks it
   * again. Even with nothing to write, it waits for its turn to write. Gives the last `seq`.
   */
  commit(ids: readonly string[], decide: (rows: StateRow[], now: number) => Writes): Promise<number>;
  /** One durable transaction, during which no other process commits. It may take any time. */
  exclusive<T>(work: (transaction: ExclusiveTransaction) => Promise<T>): Promise<T>;
  /** The schema's version, which is 0 in a database that has no tables of ours yet. */
  version(): Promise<number>;
  /** Calls `wake` when another process may have written records, until the function that it returns is called. */
  watch(wake: () => void): () => void;
  compact(rewrite: boolean): Promise<boolean>;
  close(): Promise<void>;
}

/** How long a driver waits for another process to finish writing. */
export const LOCK_TIMEOUT_MS = 10_000;

/** How often a driver that can't be told of new records looks for them. */
export const POLL_EVERY_MS = 100;
