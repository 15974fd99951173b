import { setImmediate } from 'node:timers/promises';
import type { Row } from '../store.ts';
import { unexpired } from '../transaction.ts';
import { rowOf, type StateRow, toColumn } from './columns.ts';
import type { Driver } from './driver.ts';

const MAX_SHARED_READS = 256;

/** Makes one query of the reads that are asked for in one turn of the event loop. */
export function sharedReads(open: () => Promise<Driver>, now: () => number): (id: string) => Promise<Row | undefined> {
  let next: { ids: Set<string>; rows: Promise<Map<string, StateRow>> } | undefined;
  async function readSoon(ids: Set<string>): Promise<Map<string, StateRow>> {
    await setImmediate();
    if (next?.ids === ids) next = undefined;
    return new Map((await (await open()).read([...ids])).map((row) => [row.id, row]));
  }
  return (id) => {
    if (!next || next.ids.size === MAX_SHARED_READS) {
      const ids = new Set<string>();
      next = { ids, rows: readSoon(ids) };
    }
    const column = toColumn(id);
    next.ids.add(column);
    return next.rows.then((rows) => {
      const row = rows.get(column);
      return row && unexpired(rowOf(row), now());
    });
  };
}
