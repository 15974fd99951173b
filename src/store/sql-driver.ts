import { createHash } from 'node:crypto';

export type Value = string | number | null;

/** Runs the SQL that SQLite and PostgreSQL have in common. Parameters are written `?`. */
export interface Sql {
  query<Row>(text: string, values?: readonly Value[]): Promise<Row[]>;
  /** Runs a statement that says `VALUES (...)` for all these tuples. */
  forTuples<Row>(text: string, tuples: readonly (readonly Value[])[]): Promise<Row[]>;
}

/** All that differs between the databases. */
export interface Driver {
  /** The column type of a 64-bit primary key. */
  sequenceType: string;
  now(): number;
  query: Sql['query'];
  /** One durable transaction, during which no process writes to the store. */
  exclusive<T>(work: (sql: Sql, now: number) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** How long a driver waits for another process to finish writing. */
export const LOCK_TIMEOUT_MS = 10_000;

/** `sizeOf` says how many of the tuples that are left the next statement takes. */
export function sqlFrom(query: Sql['query'], sizeOf: (left: number) => number): Sql {
  async function forTuples<Row>(text: string, tuples: readonly (readonly Value[])[]): Promise<Row[]> {
    const tuple = `(${tuples[0]?.map(() => '?').join(', ')})`;
    const rows: Row[] = [];
    for (let done = 0; done < tuples.length; ) {
      const some = tuples.slice(done, done + sizeOf(tuples.length - done));
      rows.push(...(await query<Row>(text.replace('(...)', some.map(() => tuple).join(', ')), some.flat())));
      done += some.length;
    }
    return rows;
  }
  return { query, forTuples };
}

export const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

const MAX_INDEXED = 400;

/** Text as an indexed column holds it. Escaped, since PostgreSQL refuses NUL, and of a length that an index takes. */
export function toColumn(text: string): string {
  const escaped = JSON.stringify(text).slice(1, -1);
  if (escaped.length <= MAX_INDEXED) return escaped;
  return `${JSON.stringify(text.slice(0, 60)).slice(1, -1)}…${sha256(escaped)}`;
}

export const fromColumn = (column: string): string => JSON.parse(`"${column}"`);
