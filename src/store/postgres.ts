import { type Driver, LOCK_TIMEOUT_MS, type Sql, sqlFrom, type Value } from './sql-driver.ts';
import { type SqlStoreOptions, sqlStore } from './sql-store.ts';
import type { Store } from './store.ts';

interface ErrorSource {
  on(event: 'error', listener: () => void): unknown;
  removeListener(event: 'error', listener: () => void): unknown;
}

interface Connection extends ErrorSource {
  query(config: { text: string; values?: Value[] }): Promise<{ rows: unknown[] }>;
  release(destroy?: boolean): void;
}

/** What the store needs of a `Pool` from the `pg` package. */
export interface PostgresPool extends ErrorSource {
  connect(): Promise<Connection>;
}

/** A statement takes at most 65,535 parameters. */
const MAX_TUPLES = 2000;
/** A server that has vanished sends no error. */
const QUERY_TIMEOUT_MS = 30_000;
/** By default a pool waits for ever, also when the requests that wait for us hold all of its connections. */
const CONNECT_TIMEOUT_MS = 10_000;

// Every commit extends the one chain, so writers take turns. A writer that freezes is thrown out by the server.
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL lock_timeout = ${2 * LOCK_TIMEOUT_MS};
  SET LOCAL idle_in_transaction_session_timeout = ${LOCK_TIMEOUT_MS};
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
  SELECT pg_advisory_xact_lock(hashtext('toolcrib'), hashtext(current_schema()))`;

/** A store for many machines, in the pool's current schema. The pool stays yours: `close` does not end it. */
export function postgresStore(pool: PostgresPool, options: SqlStoreOptions = {}): Store {
  if (typeof pool?.connect !== 'function') throw new TypeError("postgresStore needs a pool: new Pool(...) from 'pg'.");
  return sqlStore(async () => driverOver(pool), options);
}

// A connection that breaks emits an error, which ends the process if no one listens. The next query reports it.
const ignore = () => {};

function driverOver(pool: PostgresPool): Driver {
  pool.on('error', ignore);
  let offset = Date.now() - performance.now();
  async function readClock(sql: Sql): Promise<number> {
    const [row] = await sql.query<{ now: string }>('SELECT extract(epoch FROM clock_timestamp()) * 1000 AS now');
    offset = Number(row?.now) - performance.now();
    return Math.floor(Number(row?.now));
  }
  return {
    sequenceType: 'BIGINT',
    now: () => Math.floor(performance.now() + offset),
    query: (text, values) =>
      withConnection(pool, async (sql) => {
        await readClock(sql);
        return sql.query(text, values);
      }),
    exclusive: (work) =>
      withConnection(pool, async (sql) => {
        await sql.query(BEGIN);
        const result = await work(sql, await readClock(sql));
        await sql.query('COMMIT');
        return result;
      }),
    close: async () => void pool.removeListener('error', ignore),
  };
}

async function withConnection<T>(pool: PostgresPool, work: (sql: Sql) => Promise<T>): Promise<T> {
  const connection = await connect(pool);
  connection.on('error', ignore);
  try {
    const result = await work(sqlOver(connection));
    connection.removeListener('error', ignore);
    connection.release();
    return result;
  } catch (error) {
    // To drop the connection rolls back, whatever state it is in.
    connection.release(true);
    throw error;
  }
}

function connect(pool: PostgresPool): Promise<Connection> {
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

function sqlOver(connection: Connection): Sql {
  async function query<Row>(statement: string, values: readonly Value[] = []): Promise<Row[]> {
    let count = 0;
    const config = {
      text: statement.replaceAll('?', () => `$${++count}`),
      values: [...values],
      query_timeout: QUERY_TIMEOUT_MS,
    };
    return (await connection.query(config)).rows as Row[];
  }
  return sqlFrom(query, () => MAX_TUPLES);
}
