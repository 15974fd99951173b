import type { Transaction } from '../../store/store.ts';
import { counterRow, limitCheck, whenFull } from './allowance.ts';
import type { CallCheck, Rows } from './check.ts';

/** How many runs have a lease that ends at each time. */
type Running = Map<number, number>;

/** Leases are grouped by when they end, so that a row stays small however many calls run. */
const GROUP_MS = 250;

/** No one knows when a running call will end. */
const RETRY_AFTER_MS = 1000;

/** At most `concurrent` runs at once. A run whose process has died loses its place with its lease. */
export const concurrencyCaps = limitCheck(
  ({ concurrent }) => concurrent,
  (limit, holder) => {
    const row = counterRow('running', limit, holder);
    return {
      ...placesUnder({ rows: [row] }),
      verdict(rows) {
        const running = [...runningIn(rows, row).values()].reduce((a, b) => a + b, 0);
        return running >= (limit.concurrent ?? 0) ? whenFull(limit, RETRY_AFTER_MS) : undefined;
      },
      receiptIfSuspended: () => ({ check: 'concurrent', rows: [row] }),
    };
  },
);

/** One place in each of these rows. */
export function placesUnder({ rows }: { rows: string[] }) {
  const count = (transaction: Transaction, leaseUntil: number, change: 1 | -1) => {
    for (const row of rows) changeCount(transaction, row, leaseUntil - (leaseUntil % GROUP_MS), change);
  };
  return {
    rows,
    start: (transaction, leaseUntil) => count(transaction, leaseUntil, 1),
    renew(transaction, leaseUntil, renewedUntil) {
      count(transaction, leaseUntil, -1);
      count(transaction, renewedUntil, 1);
    },
    end: (transaction, { leaseUntil }) => count(transaction, leaseUntil, -1),
  } satisfies CallCheck;
}

function runningIn(rows: Rows, row: string): Running {
  const groups: [number, number][] = JSON.parse(rows.get(row)?.value ?? '[]');
  return new Map(groups.filter(([until]) => until > rows.now));
}

function changeCount(transaction: Transaction, row: string, until: number, change: number): void {
  const running = runningIn(transaction, row);
  const count = (running.get(until) ?? 0) + change;
  if (count > 0) running.set(until, count);
  else running.delete(until);
  const expiresAt = Math.max(...running.keys());
  transaction.set(row, running.size > 0 ? { value: JSON.stringify([...running]), expiresAt } : undefined);
}
