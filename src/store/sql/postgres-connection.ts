import type { Value } from './driver.ts';

interface ErrorSource {
  on(event: 'error', listener: () => void): unknown;
  removeListener(event: 'error', listener: () => void): unknown;
}

export interface Connection extends ErrorSource {
  on(event: 'error' | 'notification', listener: (message: { payload?: string }) => void): unknown;
  query(config: { text: string; values?: Value[] }): Promise<{ rows: unknown[] }>;
  release(destroy?: boolean): void;
}

/**
 * A `Pool` from `pg`.
 *
 * This is what the store needs of one.
 */
export interface PostgresPool extends ErrorSource {
  connect(): Promise<Connection>;
  options?: { max?: number };
}

/** A server that has vanished sends no error. */
const QUERY_TIMEOUT_MS = 30_000;
/** By default a pool waits for ever, also when the requests that wait for us hold all of its connections. */
const CONNECT_TIMEOUT_MS = 10_000;

// A connection that breaks emits an error, which ends the process if no one listens. The next query reports it.
export const ignore = () => {};

/** The database's time, in milliseconds since 1970. */
export const CLOCK = 'floor(extract(epoch FROM clock_timestamp()) * 1000)';

export const quoteName = (name: string) => `"${name.replaceAll('"', '""')}"`;

export async function withConnection<T>(pool: PostgresPool, work: (connection: Connection) => Promise<T>): Promise<T> {
  const connection = await connect(pool);
  connection.on('error', ignore);
  try {
    const result = await work(connection);
    connection.removeListener('error', ignore);
    connection.release();
    return result;
  } catch (error) {
    // To drop the connection rolls back, whatever state it is in.
    connection.release(true);
    throw error;
  }
}

export function connect(pool: PostgresPool): Promise<Connection> {
  const connecting = pool.connect();
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      connecting.then((late) => late.release(), ignore);
      const advice = 'Check the server. If your requests hold connections, give the store a pool of its own.';
      reject(new Error(`The pool gave no connection within ${CONNECT_TIMEOUT_MS} ms. ${advice}`));
    }, CONNECT_TIMEOUT_MS);
    connecting.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Gives the rows of the last statement in `text` that has any. No statement is prepared, which a pooler would not allow. */
export async function send<Row>(
  connection: Connection,
  text: string,
  values: readonly Value[] = [],
  timeoutMs = QUERY_TIMEOUT_MS,
): Promise<Row[]> {
  const config = { text, values: [...values], query_timeout: timeoutMs };
  const results = [await connection.query(config)].flat();
  return (results.findLast(({ rows }) => rows.length > 0)?.rows ?? []) as Row[];
}

export function numberParameters(text: string): string {
  let count = 0;
  return text.replaceAll('?', () => `$${++count}`);
}
