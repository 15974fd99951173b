import { setTimeout } from 'node:timers/promises';
import { entryOf } from '../chain.ts';
import type { Edit, Log } from '../log.ts';
import type { AuditEntry } from '../record.ts';
import { recordToWrite } from './batch.ts';
import { columnsOf, sha256 } from './columns.ts';
import type { Driver, ExclusiveTransaction, Query, Value } from './driver.ts';
import { readCheckedLinks, readLinks } from './records.ts';
import { type HeadRow, headOf, readHead } from './schema.ts';
import { dropEmptyTallies, dropTallies, tallyChanges } from './tallies.ts';

export function sqlLog(open: () => Promise<Driver>, query: Query, now: () => number): Log {
  /** After work that held up calls, leaves the database to them for as long. */
  async function takingTurns<T>(work: (driver: Driver) => Promise<T>): Promise<T> {
    const driver = await open();
    const start = performance.now();
    const result = await work(driver);
    await setTimeout(Math.min(performance.now() - start, 100));
    return result;
  }

  return {
    sha256,
    now,
    evicted: () => 0,
    async end() {
      const rows = await query<HeadRow & { last: Value }>(
        'SELECT version, seq, hash, (SELECT MAX(seq) FROM toolcrib_audit) AS last FROM toolcrib_head',
      );
      return { head: headOf(rows), last: Number(rows[0]?.last) };
    },
    links: (filter, order) => readLinks(query, filter, order),
    checkedLinks: (last) => readCheckedLinks(query, last),
    append: (entry, edits) => takingTurns((driver) => driver.exclusive(appending(entry, edits))),
    async dropThrough(seq) {
      await takingTurns(() => query('DELETE FROM toolcrib_audit WHERE seq <= ?', [seq]));
    },
    dropTallies: (which) => dropTallies((text, values) => takingTurns(() => query(text, values)), query, which),
  };
}

/** All that can be computed is computed before the transaction begins. */
function appending(entry: AuditEntry, edits: readonly Edit[]) {
  const records = [recordToWrite(entry)];
  const tallies = tallyChanges(edits);
  const seqs = edits.map(({ before }) => before.seq);
  const values = edits.flatMap(({ before, body }) => {
    const { caller, tenant, tool, conversation } = columnsOf(entryOf(body));
    return [before.seq, body, caller, tenant, tool, conversation];
  });

  return async ({ query, write }: ExclusiveTransaction): Promise<boolean> => {
    const head = await readHead(query);
    if (edits.length > 0) {
      const found = await query<{ erased_by: Value }>(
        `SELECT erased_by FROM toolcrib_audit WHERE seq IN (${seqs.map(() => '?').join(', ')}) ORDER BY seq`,
        seqs,
      );
      const unchanged = ({ before }: Edit, i: number) => Number(found[i]?.erased_by) === (before.erasedBy ?? 0);
      if (!edits.every(unchanged)) return false;
      await query(
        `WITH edits (at, body, caller, tenant, tool, conversation)
           AS (VALUES ${edits.map(() => '(CAST(? AS BIGINT), ?, ?, ?, ?, ?)').join(', ')})
         UPDATE toolcrib_audit SET erased_by = ?, body = edits.body, caller = edits.caller, tenant = edits.tenant,
           tool = edits.tool, conversation = edits.conversation
         FROM edits WHERE seq = edits.at`,
        [...values, head.seq + 1],
      );
    }
    await write({ rows: [], deleted: [], records, tallies });
    await dropEmptyTallies(query, tallies);
    return true;
  };
}
