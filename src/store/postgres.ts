import { type Driver, LOCK_TIMEOUT_MS, type Sql, sqlFrom, type Value } from './sql-driver.ts';
import { type SqlStoreOptions, sqlStore } from './sql-store.ts';
import type { Store } from './store.ts';

interface Connection {
  query(config: { text: string; values?: Value[] }): Promise<{ rows: unknown[] }>;
  on(event: 'error', listener: () => void): unknown;
  removeListener(event: 'error', listener: () => void): unknown;
}

/** What the store needs of a `Pool` from the `pg` package. */
export interface PostgresPool extends Connection {
  connect(): Promise<Connection & { release(destroy?: boolean): void }>;
}

/** A statement takes at most 65,535 parameters. */
const MAX_TUPLES = 2000;
/** A server that has vanished sends no error. */
const QUERY_TIMEOUT_MS = 30_000;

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

function driverOver(pool: PostgresPool): Driver {
  // A connection that breaks emits an error, which ends the process if no one listens. The next query reports it.
  const ignore = () => {};
  pool.on('error', ignore);
  return {
    sequenceType: 'BIGINT',
    query: sqlOver(pool).query,
    async exclusive(work) {
      const connection = await pool.connect();
      const sql = sqlOver(connection);
      connection.on('error', ignore);
      try {
        await sql.query(BEGIN);
        const result = await work(sql);
        await sql.query('COMMIT');
        connection.removeListener('error', ignore);
        connection.release();
        return result;
      } catch (error) {
        // To drop the connection rolls back, whatever state it is in.
        connection.release(true);
        throw error;
      }
    },
    close: async () => void pool.removeListener('error', ignore),
  };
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
