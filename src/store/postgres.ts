import { withHelp } from '../schema/help.ts';
import type { PostgresPool } from './sql/postgres-connection.ts';
import { postgresDriver } from './sql/postgres-driver.ts';
import { type SqlStoreOptions, sqlStore } from './sql/store.ts';
import type { Store } from './store.ts';

export type { PostgresPool };

/**
 * Makes a store for many machines.
 *
 * It uses the pool's current schema. The pool stays yours: `close` does not end it.
 */
export function postgresStore(pool: PostgresPool, options: SqlStoreOptions = {}): Store {
  return withHelp('stores', () => {
    if (typeof pool?.connect !== 'function')
      throw new TypeError("postgresStore needs a pool: new Pool(...) from 'pg'.");
    return sqlStore('postgresStore', () => postgresDriver(pool), options);
  });
}
