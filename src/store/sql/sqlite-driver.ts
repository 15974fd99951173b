import { setImmediate } from 'node:timers/promises';
import { linkAfter } from '../chain.ts';
import { recordToWrite } from './batch.ts';
import { type StateRow, sha256 } from './columns.ts';
import { type Driver, POLL_EVERY_MS, type Writes } from './driver.ts';
import { type HeadRow, headOf, SELECT_HEAD } from './schema.ts';
import { busy, type SqliteConnection } from './sqlite-connection.ts';

/** A file up to this size is rewritten in a fraction of a second. */
const SMALL_FILE_BYTES = 32_000_000;

/** CROSS JOIN keeps the order of the tables, so each id is looked up in the index. */
const SELECT_ROWS = `SELECT state.id, list, expires_at, state.value
  FROM json_each(?) AS wanted CROSS JOIN toolcrib_state AS state ON state.id = wanted.value`;

export function sqliteDriver(connection: SqliteConnection): Driver {
  const { run, whenFree, checkFiles, rollBack } = connection;
  const read = (ids: readonly string[]) => (ids.length === 0 ? [] : run<StateRow>(SELECT_ROWS, [JSON.stringify(ids)]));

  function commit(): void {
    run('COMMIT');
    checkFiles();
  }

  return {
    name: 'sqlite',
    now: () => Date.now(),
    async query(text, values) {
      // A long job is many queries, and calls run between them.
      await setImmediate();
      return whenFree(() => run(text, values));
    },
    read: (ids) => whenFree(() => read(ids)),
    commit: (ids, decide) =>
      whenFree(() => {
        run('BEGIN IMMEDIATE');
        try {
          const lastSeq = write(connection, decide(read(ids), Date.now()));
          commit();
          return lastSeq;
        } finally {
          rollBack();
        }
      }),
    async exclusive(work) {
      await whenFree(() => run('BEGIN IMMEDIATE'));
      try {
        const result = await work({
          query: async (text, values) => run(text, values),
          write: async (writes) => void write(connection, writes),
        });
        commit();
        return result;
      } finally {
        rollBack();
      }
    },
    version: () =>
      whenFree(() => {
        const exists = run("SELECT 1 FROM sqlite_schema WHERE name = 'toolcrib_head'").length > 0;
        return exists ? (run<HeadRow>(SELECT_HEAD)[0]?.version ?? 0) : 0;
      }),
    watch(wake) {
      const timer = setInterval(wake, POLL_EVERY_MS);
      return () => clearInterval(timer);
    },
    // What is deleted is overwritten at once, but SQLite leaves stray copies when it moves rows between pages.
    async compact(rewrite) {
      const [size] = await whenFree(() =>
        run<{ bytes: number }>('SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size'),
      );
      const rewriting = rewrite || Number(size?.bytes) <= SMALL_FILE_BYTES;
      if (rewriting) await whenFree(() => run('VACUUM'));
      const emptyingLog = whenFree(() => {
        if (run<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)')[0]?.busy) throw busy();
      });
      // A reader in another program can keep the log from being emptied.
      return emptyingLog.then(
        () => rewriting,
        () => false,
      );
    },
    close: async () => connection.close(),
  };
}

/** Gives the last `seq`. */
function write(connection: SqliteConnection, { rows, deleted, records, tallies, rehearse }: Writes): number {
  const { run } = connection;
  if (rehearse) {
    const time = new Date().toISOString();
    run('SAVEPOINT rehearsal');
    append(connection, [recordToWrite({ time, kind: 'call', outcome: 'not_run', caller: '', tool: '', key: '' })]);
    run('ROLLBACK TO SAVEPOINT rehearsal');
    // This changes nothing, but the commit must then reach the disk.
    run('UPDATE toolcrib_head SET seq = seq + 1');
    run('UPDATE toolcrib_head SET seq = seq - 1');
  }
  const lastSeq = append(connection, records);
  for (const { id, list, expires_at, value } of rows) {
    run(
      `INSERT INTO toolcrib_state (id, list, expires_at, value) VALUES (?, ?, ?, ?)
       ON CONFLICT (id) DO UPDATE SET list = excluded.list, expires_at = excluded.expires_at, value = excluded.value`,
      [id, list, expires_at, value],
    );
  }
  for (const id of deleted) run('DELETE FROM toolcrib_state WHERE id = ?', [id]);
  for (const { period, start, tenant, tool, outcome, field, bucket, calls } of tallies) {
    run(
      'INSERT INTO toolcrib_tally VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET calls = calls + excluded.calls',
      [period, start, tenant, tool, outcome, field, bucket, calls],
    );
  }
  return lastSeq;
}

function append({ run }: SqliteConnection, records: Writes['records']): number {
  let head = headOf(run<HeadRow>(SELECT_HEAD));
  for (const record of records) {
    const { seq, prev, hash, body } = linkAfter(head, record, sha256);
    const { time, caller, tenant, tool, outcome, kind, conversation } = record;
    run(
      `INSERT INTO toolcrib_audit (seq, prev, hash, body, time, caller, tenant, tool, outcome, kind, conversation)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      [seq, prev, hash, body, time, caller, tenant, tool, outcome, kind, conversation],
    );
    head = { seq, hash };
  }
  if (records.length > 0) run('UPDATE toolcrib_head SET seq = ?, hash = ?', [head.seq, head.hash]);
  return head.seq;
}
