import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { addHelp, withHelp } from '../schema/help.ts';
import { IN_MEMORY, openSqlite } from './sql/sqlite-connection.ts';
import { sqliteDriver } from './sql/sqlite-driver.ts';
import { type SqlStoreOptions, sqlStore } from './sql/store.ts';
import type { Store } from './store.ts';

/**
 * Makes a store for the processes of one machine.
 *
 * It is one file, for any number of processes. The file and its folders are made on first use.
 */
export function sqliteStore(location: string | URL, options: SqlStoreOptions = {}): Store {
  const path = location instanceof URL ? fileURLToPath(location) : location;
  if (typeof path !== 'string' || path === '') {
    throw addHelp(new TypeError("sqliteStore needs the path of a file, such as 'crib.db'."), 'stores');
  }
  const file = path === IN_MEMORY ? path : resolve(path);
  async function connect() {
    try {
      return sqliteDriver(await openSqlite(file));
    } catch (cause) {
      throw new Error(`Can't open the store at ${file}: ${(cause as Error).message}`, { cause });
    }
  }
  const store = withHelp('stores', () => sqlStore('sqliteStore', connect, options));
  return Object.assign(store, { fileInWorkingFolder: path === IN_MEMORY || isAbsolute(path) ? undefined : file });
}
