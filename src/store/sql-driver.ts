import { createHash } from 'node:crypto';

export type Value = string | number | null;

/** Runs the SQL that SQLite and PostgreSQL have in common. Parameters are written `?`. */
export interface Sql {
  query<Row>(text: string, values?: readonly Value[]): Promise<Row[]>;
  /** Runs a statement that says `VALUES (...)` for all these tuples, in the way that suits the database. */
  forTuples<Row>(text: string, tuples: readonly (readonly Value[])[]): Promise<Row[]>;
}

/** All that differs between the databases. */
export interface Driver {
  /** The column type of a 64-bit primary key. */
  sequenceType: string;
  query: Sql['query'];
  /** One durable transaction, during which no process writes to the store. */
  exclusive<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** How long a driver waits for another process to finish writing. */
export const LOCK_TIMEOUT_MS = 10_000;

export const placeholders = (count: number) => `(${Array(count).fill('?').join(', ')})`;

export const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

const MAX_INDEXED = 400;

/** Text as an indexed column holds it. Escaped, since PostgreSQL refuses NUL, and of a length that an index takes. */
export function toColumn(text: string): string {
  const escaped = JSON.stringify(text).slice(1, -1);
  if (escaped.length <= MAX_INDEXED) return escaped;
  return `${JSON.stringify(text.slice(0, 60)).slice(1, -1)}…${sha256(escaped)}`;
}

export const fromColumn = (column: string): string => JSON.parse(`"${column}"`);
