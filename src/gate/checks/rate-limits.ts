import { rememberLast } from '../../schema/remember-last.ts';
import type { Transaction } from '../../store/store.ts';
import type { RowEraser } from '../audit/row-eraser.ts';
import { millisecondsOf } from '../time.ts';
import { counterRow, groupOf, hashedRow, limitCheck, whenFull } from './allowance.ts';
import type { Rows } from './check.ts';

/** Groups of starts, oldest first: when the last of them was, and how many there were. */
type Starts = [time: number, count: number][];

const OLDER = 'limit:';
const movedRow = (olderRow: string) => hashedRow('moved-limit', olderRow);

/** 0.1.0 counted for every tenant together. That row, and the one to which an erasure moves it, are only read. */
const olderRows = rememberLast((counter: string) => [movedRow(OLDER + counter), OLDER + counter]);

/** 0.1.0 had the caller in a counter's id. The count moves to an id that names nobody, so no limit is reset. */
export const olderCounterEraser: RowEraser = {
  prefix: OLDER,
  plan({ gate, subject }, id) {
    if (!subject.isIn(id)) return undefined;
    const move = (transaction: Transaction) => {
      const row = transaction.get(id);
      if (row) transaction.set(movedRow(id), row);
      transaction.set(id, undefined);
    };
    return { countsAs: [], apply: () => gate.store().transact([id, movedRow(id)], move) };
  },
};

/** At most `max` starts in any span of `every`. */
export const rateLimits = limitCheck(
  ({ max, sum }) => max && !sum,
  (limit, holder) => {
    const { name, max = 0, every = 0 } = limit;
    const windowMs = millisecondsOf(every, 'every');
    const row = counterRow('starts', limit, holder);
    const all = [row, ...olderRows(JSON.stringify([name, holder[0]]))];
    return {
      rows: all,
      verdict(rows) {
        let used = 0;
        for (const each of all) {
          for (const [time, count] of startsIn(rows, each, windowMs).reverse()) {
            used += count;
            if (used >= max) return whenFull(limit, time + windowMs - rows.now);
          }
        }
        return undefined;
      },
      start: (transaction) => countStart(transaction, row, windowMs),
    };
  },
);

function countStart(transaction: Transaction, row: string, windowMs: number): void {
  const starts = startsIn(transaction, row, windowMs);
  const last = starts.at(-1);
  // If the clock has gone back, the start joins the last group, which keeps the groups in order.
  const time = Math.max(transaction.now, last?.[0] ?? 0);
  if (last && groupOf(time, windowMs) === groupOf(last[0], windowMs)) starts.splice(-1, 1, [time, last[1] + 1]);
  else starts.push([time, 1]);
  transaction.set(row, { value: JSON.stringify({ starts }), expiresAt: time + windowMs });
}

const parseStarts = rememberLast((text: string): Starts => JSON.parse(text).starts);

function startsIn(rows: Rows, row: string, windowMs: number): Starts {
  const stored = rows.get(row);
  return stored ? parseStarts(stored.value).filter(([time]) => time + windowMs > rows.now) : [];
}
