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
 *
 * Limits, expiries and leases go by the database's clock. Commits are synchronous, whatever the server's default. A
 * follower holds one connection for `LISTEN`, or polls if it is behind a pooler or the pool has fewer than three.
 */
export function postgresStore(pool: PostgresPool, options: SqlStoreOptions = {}): Store {
  return withHelp('stores', () => {
    if (typeof pool?.connect !== 'function')
      throw new TypeError("postgresStore needs a pool: new Pool(...) from 'pg'.");
    return sqlStore('postgresStore', () => postgresDriver(pool), options);
  });
}
