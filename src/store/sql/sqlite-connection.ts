import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type * as Sqlite from '@photostructure/sqlite';
import { LOCK_TIMEOUT_MS, type Value } from './driver.ts';
import { SqliteFiles } from './sqlite-files.ts';

export const IN_MEMORY = ':memory:';

/** The driver gives some errors no code, so this is told by SQLite's own words for it. */
const BUSY = 'database is locked';
const MAX_PREPARED = 200;

export interface SqliteConnection {
  run<Row>(text: string, values?: readonly Value[]): Row[];
  /** Tries `attempt` until no other transaction is in its way. SQLite's own way of waiting would block the event loop. */
  whenFree<T>(attempt: () => T): Promise<T>;
  /** Fails if the files that we have open are no longer the ones at the path. */
  checkFiles(): void;
  rollBack(): void;
  close(): void;
}

export const busy = () => new Error(BUSY);

export async function openSqlite(file: string): Promise<SqliteConnection> {
  const sqlite = await loadSqlite();
  if (file !== IN_MEMORY) createPrivately(file);
  const database = new sqlite.DatabaseSync(file, { timeout: 0 });
  const statements = new Map<string, Sqlite.StatementSyncInstance>();
  let files: SqliteFiles | undefined;

  const connection: SqliteConnection = {
    run<Row>(text: string, values: readonly Value[] = []) {
      let statement = statements.get(text);
      if (!statement) {
        if (statements.size === MAX_PREPARED) statements.clear();
        statement = database.prepare(text);
        statements.set(text, statement);
      }
      return statement.all(...values) as Row[];
    },
    async whenFree(attempt) {
      const deadline = performance.now() + LOCK_TIMEOUT_MS;
      for (;;) {
        try {
          if (database.isTransaction) throw busy();
          files?.checkContent();
          return attempt();
        } catch (error) {
          if ((error as Error).message !== BUSY || performance.now() > deadline) throw error;
        }
        await setTimeout(1 + Math.random() * 4);
      }
    },
    checkFiles: () => void files?.checkInPlace(),
    rollBack: () => void (database.isTransaction && database.exec('ROLLBACK')),
    close() {
      statements.clear();
      try {
        // The driver lets go of the file only when its statements are collected. This leaves the file whole by itself.
        files?.checkContent();
        database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
      } catch {
        // Another process is at work, or we may only read. Nothing is lost: the log stays.
      }
      database.close();
    },
  };

  try {
    // FULL syncs the log at each commit. On macOS, only `fullfsync` makes that reach the disk. The read opens the log.
    await connection.whenFree(() =>
      database.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
        PRAGMA secure_delete = ON; SELECT COUNT(*) FROM sqlite_schema`),
    );
  } catch (error) {
    database.close();
    throw error;
  }
  if (file !== IN_MEMORY) files = new SqliteFiles(file, database, sqlite);
  return connection;
}

/** The build copies the driver to `dist/sqlite`. It is native code, so it is loaded in a way that no bundler follows. */
async function loadSqlite(): Promise<typeof Sqlite> {
  const { default: modules } = await import('node:module');
  // A CommonJS bundle has no `import.meta.url`.
  const load = modules.createRequire(import.meta.url ?? process.argv[1]);
  return load(join(dirname(load.resolve('toolcrib/package.json')), 'dist/sqlite/dist/index.cjs'));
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
