import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import type Database from 'libsql';
import { type Driver, LOCK_TIMEOUT_MS, sqlFrom, type Value } from './sql-driver.ts';
import { type SqlStoreOptions, sqlStore } from './sql-store.ts';
import type { Store } from './store.ts';

const IN_MEMORY = ':memory:';

/** A store in one file, for any number of processes on one machine. The file and its folders are made on first use. */
export function sqliteStore(path: string, options: SqlStoreOptions = {}): Store {
  if (typeof path !== 'string' || path === '')
    throw new TypeError("sqliteStore needs the path of a file, such as 'crib.db'.");
  const file = path === IN_MEMORY ? path : resolve(path);
  return sqlStore(async () => {
    try {
      return await connect(file);
    } catch (cause) {
      throw new Error(`Can't open the store at ${file}: ${(cause as Error).message}`, { cause });
    }
  }, options);
}

async function connect(file: string): Promise<Driver> {
  const { default: Libsql } = await import('libsql');
  if (file !== IN_MEMORY) createPrivately(file);
  const database = new Libsql(file);
  // FULL syncs the log at each commit. On macOS, only `fullfsync` makes that reach the disk.
  await whenFree(() => database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON'));
  return driverOver(database);
}

/** SQLite gives its log files the mode of the database. */
function createPrivately(file: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    // Never open a file that exists: to close it would drop the locks that this process holds on it.
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

function driverOver(database: Database.Database): Driver {
  const statements = new Map<string, Database.Statement<unknown[]>>();
  function run<Row>(text: string, values: readonly Value[] = []): Row[] {
    const statement = statements.get(text) ?? database.prepare(text);
    // A statement that has failed is not used again: the driver leaves it unfinished.
    statements.delete(text);
    let rows: unknown[] = [];
    if (/^SELECT|RETURNING/.test(text)) rows = statement.all(values);
    else statement.run(values);
    statements.set(text, statement);
    return rows as Row[];
  }
  // Powers of two, so that there are few statements to keep prepared.
  const sql = sqlFrom(
    async (text, values) => run(text, values),
    (left) => Math.min(64, 2 ** Math.floor(Math.log2(left))),
  );

  return {
    sequenceType: 'INTEGER',
    now: () => Date.now(),
    async query(text, values) {
      // A transaction never waits for I/O, so after one turn of the event loop none is open. Reading also lets others run.
      await setImmediate();
      return whenFree(() => run(text, values));
    },
    async exclusive(work) {
      await whenFree(() => database.exec('BEGIN IMMEDIATE'));
      try {
        const result = await work(sql, Date.now());
        database.exec('COMMIT');
        return result;
      } catch (error) {
        if (database.inTransaction) database.exec('ROLLBACK');
        throw error;
      }
    },
    async close() {
      statements.clear();
      try {
        // The driver lets go of the file only when its statements are collected. This leaves the file whole by itself.
        database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
      } catch {
        // Another process is at work, or we may only read. Nothing is lost: the log stays.
      }
      database.close();
    },
  };
}

/** Waits for another process's lock. SQLite's own way of waiting would block the event loop. */
async function whenFree<T>(attempt: () => T): Promise<T> {
  const deadline = performance.now() + LOCK_TIMEOUT_MS;
  for (;;) {
    try {
      return attempt();
    } catch (error) {
      const busy = String((error as { code?: string }).code).startsWith('SQLITE_BUSY');
      if (!busy || performance.now() > deadline) throw error;
    }
    await setTimeout(1 + Math.random() * 4);
  }
}
