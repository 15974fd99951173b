import { seal } from '../chain.ts';
import type { AuditEntry } from '../record.ts';
import { PERIODS, rollUp, tally } from '../stats.ts';
import type { Row, Transaction } from '../store.ts';
import { Draft } from '../transaction.ts';
import { columnsOf, rowOf, type StateRow, sha256, toColumn } from './columns.ts';
import type { Writes } from './driver.ts';

export interface Change {
  ids: readonly string[];
  change(transaction: Transaction): unknown;
}

/** Once a batch writes this much, the changes that are left wait for the next. */
const MAX_CHARACTERS = 8_000_000;

/** Runs changes in order, each on the rows as those before it left them. A change that throws fails alone. */
export function runBatch(changes: readonly Change[], found: readonly StateRow[], now: number) {
  const stored = new Map(found.map((row) => [row.id, rowOf(row)]));
  const written = new Map<string, Row | undefined>();
  const read = (id: string) => (written.has(id) ? written.get(id) : stored.get(toColumn(id)));
  const entries: AuditEntry[] = [];
  const records: Writes['records'] = [];
  const results: PromiseSettledResult<unknown>[] = [];
  let characters = 0;

  for (const { ids, change } of changes) {
    if (characters > MAX_CHARACTERS) break;
    const draft = new Draft(ids, read, now);
    try {
      const value = change(draft);
      for (const record of draft.entries.map(recordToWrite)) {
        records.push(record);
        characters += record.body.length;
      }
      for (const entry of draft.entries) entries.push(entry);
      for (const [id, row] of draft.rows) {
        written.set(id, row);
        characters += row?.value.length ?? 0;
      }
      results.push({ status: 'fulfilled', value });
    } catch (reason) {
      results.push({ status: 'rejected', reason });
    }
  }

  const writes: Writes = { rows: [], deleted: [], records, tallies: talliesOf(entries) };
  for (const [name, row] of written) {
    const id = toColumn(name);
    if (row) writes.rows.push({ id, list: row.list ?? null, expires_at: Math.ceil(row.expiresAt), value: row.value });
    else if (stored.has(id)) writes.deleted.push(id);
  }
  return { results, writes };
}

export const recordToWrite = (entry: AuditEntry) => Object.assign(columnsOf(entry), seal(entry, sha256));

export function talliesOf(entries: readonly AuditEntry[]): Writes['tallies'] {
  const byMinute = tally(entries, PERIODS.minute);
  return Object.values(PERIODS).flatMap((period) =>
    rollUp(byMinute, period).map(({ start, tenant, tool, outcome, field, bucket, calls }) => {
      return {
        period,
        start,
        tenant: toColumn(tenant),
        tool: toColumn(tool),
        outcome,
        field: toColumn(field),
        bucket,
        calls,
      };
    }),
  );
}
