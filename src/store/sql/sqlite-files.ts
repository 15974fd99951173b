// SQLite goes on writing to a file that was deleted, replaced or overwritten, and keys would then be lost without a word.
import { realpathSync, type Stats, statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type * as Sqlite from '@photostructure/sqlite';
import type { Checkpoint } from '../record.ts';

type Database = Sqlite.DatabaseSyncInstance;

/** The end of the chain in the database's file alone, which lags behind its log. `schema` counts changes of layout. */
type FileHead = Checkpoint & { schema: number };

const statOf = (path: string) => statSync(path, { throwIfNoEntry: false });
const identityOf = (stats: Stats | undefined) => stats && `${stats.dev} ${stats.ino}`;
const versionOf = (stats: Stats | undefined) => stats && `${stats.ctimeMs} ${stats.size}`;

/** The files of an open database. */
export class SqliteFiles {
  readonly #path: string;
  readonly #database: Database;
  readonly #sqlite: typeof Sqlite;
  readonly #identities: [path: string, identity: string | undefined][];
  #version: string | undefined;
  #head: FileHead | undefined;

  constructor(path: string, database: Database, sqlite: typeof Sqlite) {
    this.#path = path;
    this.#database = database;
    this.#sqlite = sqlite;
    this.#identities = [path, `${realpathSync(path)}-wal`].map((each) => [each, identityOf(statOf(each))]);
    this.#version = versionOf(statOf(path));
    this.#head = this.#readHead();
  }

  /** Fails if the files that we have open are no longer the ones at the path. Gives the database's own. */
  checkInPlace(): Stats | undefined {
    return this.#identities.map(([path, identity]) => {
      const stats = statOf(path);
      if (identityOf(stats) === identity) return stats;
      throw new Error(
        `${path} was deleted or replaced while the store was open. Put it back, or restart to use what is there now.`,
      );
    })[0];
  }

  /** Also fails if something else was copied over the database. SQLite changes it too, when it empties the log into it. */
  checkContent(): void {
    const version = versionOf(this.checkInPlace());
    if (version === this.#version) return;
    // The first look may have caught a page while another process wrote it.
    if (!this.#follow() && !this.#follow()) {
      throw new Error(
        `${this.#path} was overwritten while the store was open. Stop every process that uses it, delete its -wal and -shm files, and copy the backup into place again.`,
      );
    }
    this.#version = version;
  }

  /** Takes up the file's new head, if the file has only moved on along our own chain. */
  #follow(): boolean {
    const [before, after] = [this.#head, this.#readHead()];
    if (before && (!after || after.seq < before.seq)) return false;
    if (![before, after].every((head) => !head || this.#isOurs(head))) return false;
    this.#head = after;
    return true;
  }

  /** A record that was pruned can't be compared. */
  #isOurs({ seq, hash, schema }: FileHead): boolean {
    const text = `SELECT 1 FROM toolcrib_head, pragma_schema_version WHERE seq >= ? AND schema_version >= ?
      AND NOT EXISTS (SELECT 1 FROM toolcrib_audit WHERE seq = ? AND hash <> ?)`;
    try {
      return this.#database.prepare(text).all(seq, schema, seq, hash).length > 0;
    } catch (error) {
      // Pages of two databases don't fit together.
      if ((error as Error).message.includes('malformed')) return false;
      throw error;
    }
  }

  /** Gives nothing if the file has no readable head, as when all of a new database is still in its log. */
  #readHead(): FileHead | undefined {
    let alone: Database | undefined;
    try {
      // `immutable` ignores the log. Only SQLite may open the file: any other close would drop this process's locks.
      alone = new this.#sqlite.DatabaseSync(`${pathToFileURL(this.#path)}?immutable=1`, {
        readOnly: true,
        defensive: false,
      });
      // While the log is being emptied, the file is shorter than its header says. This makes SQLite read it anyway.
      alone.exec('PRAGMA writable_schema = ON');
      // A prepared statement would keep the file open until it is collected, so the row comes through a function.
      let head: FileHead | undefined;
      alone.function('found', (seq: number, hash: string, schema: number) => {
        head = { seq, hash, schema };
      });
      alone.exec('SELECT found(seq, hash, schema_version) FROM toolcrib_head, pragma_schema_version');
      return head;
    } catch {
      return undefined;
    } finally {
      alone?.close();
    }
  }
}
