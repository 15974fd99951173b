import { linkAfter } from './chain.ts';
import { PERIODS, tally } from './query.ts';
import type { AuditEntry, Checkpoint } from './record.ts';
import { columnsOf } from './sql-audit.ts';
import { type Sql, sha256, toColumn } from './sql-driver.ts';
import { readHead } from './sql-schema.ts';
import type { Row, Transaction } from './store.ts';
import { Draft } from './transaction.ts';

export interface Change {
  ids: readonly string[];
  change(transaction: Transaction): unknown;
}

export interface StateRow {
  id: string;
  value: string;
  expires_at: number | string;
}

export const rowOf = ({ value, expires_at }: StateRow): Row => ({ value, expiresAt: Number(expires_at) });

/**
 * Applies changes in order, within one exclusive transaction: one read of the rows that they name, and one write of
 * all that they did. A change that throws fails alone.
 */
export async function commit(
  sql: Sql,
  changes: readonly Change[],
  now: number,
): Promise<PromiseSettledResult<unknown>[]> {
  const head = await readHead(sql);
  const ids = [...new Set(changes.flatMap((each) => each.ids))].map((id) => [toColumn(id)]);
  const found = await sql.forTuples<StateRow>(
    'SELECT id, value, expires_at FROM toolcrib_state WHERE id IN (VALUES (...))',
    ids,
  );
  const stored = new Map(found.map((row) => [row.id, rowOf(row)]));
  const written = new Map<string, Row | undefined>();
  const read = (id: string) => (written.has(id) ? written.get(id) : stored.get(toColumn(id)));
  const entries: AuditEntry[] = [];

  const results = changes.map(({ ids: named, change }): PromiseSettledResult<unknown> => {
    const draft = new Draft(named, read, now);
    try {
      const value = change(draft);
      for (const [id, row] of draft.rows) written.set(id, row);
      entries.push(...draft.entries);
      return { status: 'fulfilled', value };
    } catch (reason) {
      return { status: 'rejected', reason };
    }
  });
  await writeRows(sql, [...written]);
  if (entries.length > 0) await append(sql, head, entries);
  return results;
}

async function writeRows(sql: Sql, rows: [string, Row | undefined][]): Promise<void> {
  await sql.forTuples(
    `INSERT INTO toolcrib_state (id, list, expires_at, value) VALUES (...)
     ON CONFLICT (id) DO UPDATE SET list = excluded.list, expires_at = excluded.expires_at, value = excluded.value`,
    rows.flatMap(([id, row]) => (row ? [[toColumn(id), row.list ?? null, row.expiresAt, row.value]] : [])),
  );
  await sql.forTuples(
    'DELETE FROM toolcrib_state WHERE id IN (VALUES (...))',
    rows.flatMap(([id, row]) => (row ? [] : [[toColumn(id)]])),
  );
}

async function append(sql: Sql, head: Checkpoint, entries: readonly AuditEntry[]): Promise<void> {
  let last = head;
  const records = entries.map((entry) => {
    const link = linkAfter(last, entry, sha256);
    last = link;
    return [link.seq, link.prev, link.hash, link.body, ...Object.values(columnsOf(entry))];
  });
  await sql.forTuples(
    'INSERT INTO toolcrib_audit (seq, prev, hash, body, time, caller, tool, outcome, kind, conversation) VALUES (...)',
    records,
  );
  await sql.query('UPDATE toolcrib_head SET seq = ?, hash = ?', [last.seq, last.hash]);
  await sql.forTuples(
    `INSERT INTO toolcrib_tally (period, start, tool, outcome, field, calls) VALUES (...)
     ON CONFLICT (period, start, tool, outcome, field) DO UPDATE SET calls = toolcrib_tally.calls + excluded.calls`,
    Object.values(PERIODS).flatMap((period) =>
      tally(entries, period).map(({ start, tool, outcome, field, calls }) => {
        return [period, start, toColumn(tool), outcome, toColumn(field), calls];
      }),
    ),
  );
}

/** Fails if the database would not take a record, and leaves none. */
export async function rehearse(sql: Sql): Promise<void> {
  const time = new Date().toISOString();
  await sql.query('SAVEPOINT rehearsal');
  await append(sql, await readHead(sql), [{ time, kind: 'call', outcome: 'not_run', caller: '', tool: '', key: '' }]);
  await sql.query('ROLLBACK TO SAVEPOINT rehearsal');
  // This changes nothing, but the commit must then reach the disk.
  await sql.query('UPDATE toolcrib_head SET seq = seq');
}

const SWEEP_SIZE = 1000;

/** Deletes some expired rows, few enough not to hold up calls. Tells whether there may be more. */
export async function sweep(sql: Sql, now: number): Promise<boolean> {
  const deleted = await sql.query(
    `DELETE FROM toolcrib_state
     WHERE id IN (SELECT id FROM toolcrib_state WHERE expires_at <= ? LIMIT ${SWEEP_SIZE}) RETURNING id`,
    [now],
  );
  return deleted.length === SWEEP_SIZE;
}
