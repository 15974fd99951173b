import type { Transaction } from '../../store/store.ts';
import type { RowEraser } from '../audit/row-eraser.ts';
import { millisecondsOf } from '../time.ts';
import type { Check, Objection, Rows } from './check.ts';
import { counterRow, hashedRow, holderOf } from './counter-row.ts';

/** Groups of starts, oldest first: when the last of them was, and how many there were. */
type Starts = [time: number, count: number][];

interface Counter {
  name: string;
  max: number;
  windowMs: number;
  row: string;
  /** Where 0.1.0 counted, for every tenant together, and where an erasure moves that. Both are only read. */
  olderRows: string[];
}

/** Starts are grouped, so that a counter stays small under any `max`. A group leaves the window with its last start. */
const GROUPS_PER_WINDOW = 100;

const OLDER = 'limit:';
const movedRow = (olderRow: string) => hashedRow('moved-limit', olderRow);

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
export const rateLimits: Check = ({ policy, call: { caller } }) => {
  const counters = policy.limits.flatMap((limit): Counter | [] => {
    const { name, max, every } = limit;
    if (!max || !every) return [];
    const olderRow = OLDER + JSON.stringify([name, holderOf(limit, caller)]);
    const olderRows = [olderRow, movedRow(olderRow)];
    return { name, max, windowMs: millisecondsOf(every, 'every'), row: counterRow('starts', limit, caller), olderRows };
  });
  if (counters.length === 0) return undefined;
  return {
    rows: counters.flatMap(({ row, olderRows }) => [row, ...olderRows]),
    verdict: (rows) =>
      counters
        .flatMap((counter) => objectionOf(rows, counter) ?? [])
        .sort((a, b) => b.retryAfterMs - a.retryAfterMs)
        .at(0),
    start(transaction) {
      for (const counter of counters) countStart(transaction, counter);
    },
  };
};

function objectionOf(rows: Rows, counter: Counter): (Objection & { action: 'limit' }) | undefined {
  const { name, max, windowMs, row, olderRows } = counter;
  let used = 0;
  for (const [time, count] of [...olderRows, row].flatMap((each) => startsIn(rows, each, windowMs)).reverse()) {
    used += count;
    if (used >= max) return { action: 'limit', name, retryAfterMs: time + windowMs - rows.now };
  }
  return undefined;
}

function countStart(transaction: Transaction, { row, windowMs }: Counter): void {
  const starts = startsIn(transaction, row, windowMs);
  const groupOf = (time: number) => Math.floor((time * GROUPS_PER_WINDOW) / windowMs);
  const last = starts.at(-1);
  // If the clock has gone back, the start joins the last group, which keeps the groups in order.
  const time = Math.max(transaction.now, last?.[0] ?? 0);
  if (last && groupOf(time) === groupOf(last[0])) starts.splice(-1, 1, [time, last[1] + 1]);
  else starts.push([time, 1]);
  transaction.set(row, { value: JSON.stringify({ starts }), expiresAt: time + windowMs });
}

function startsIn(rows: Rows, row: string, windowMs: number): Starts {
  const stored = rows.get(row);
  const starts: Starts = stored ? JSON.parse(stored.value).starts : [];
  return starts.filter(([time]) => time + windowMs > rows.now);
}
