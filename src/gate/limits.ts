import type { Transaction } from '../store/store.ts';
import type { Caller } from '../tool/tool.ts';
import type { NamedLimit } from './policy.ts';
import { millisecondsOf } from './time.ts';

/** One limit, as it applies to one caller. */
export interface Allowance {
  row: string;
  limit: NamedLimit;
  windowMs: number;
}

interface Counter {
  /** Groups of starts, oldest first: when the last of them was, and how many there were. */
  starts: [time: number, count: number][];
  /** The calls that are running, and until when each is taken to be alive. */
  running: Record<string, number>;
}

/** Starts are grouped, so that a counter stays small under any `max`. A group leaves the window with its last start. */
const GROUPS_PER_WINDOW = 100;

/** No one knows when a running call will end. */
const RETRY_WHEN_BUSY_MS = 1000;

export function allowancesOf(limits: readonly NamedLimit[], caller: Caller): Allowance[] {
  return limits.map((limit) => {
    const { name, every, per = 'caller' } = limit;
    const holder = per === 'all' ? '' : per === 'caller' ? caller.id : per(caller);
    const windowMs = every === undefined ? 0 : millisecondsOf(every, 'every');
    return { row: `limit:${JSON.stringify([name, holder])}`, limit, windowMs };
  });
}

/** Counts a start against every allowance, or against none. If one is used up, tells which has the longest wait. */
export function take(
  transaction: Transaction,
  allowances: readonly Allowance[],
  runId: string,
  leaseMs: number,
): { limit: NamedLimit; retryAfterMs: number } | undefined {
  const { now } = transaction;
  const counters = allowances.map((allowance) => {
    const counter = readCounter(transaction, allowance);
    return { allowance, counter, retryAfterMs: waitFor(counter, allowance, now) };
  });
  const [longest] = counters.toSorted((a, b) => b.retryAfterMs - a.retryAfterMs);
  if (longest?.retryAfterMs) return { limit: longest.allowance.limit, retryAfterMs: longest.retryAfterMs };

  for (const { allowance, counter } of counters) {
    if (allowance.limit.concurrent) counter.running[runId] = now + leaseMs;
    if (allowance.limit.max) {
      const groupOf = (time: number) => Math.floor((time * GROUPS_PER_WINDOW) / allowance.windowMs);
      const last = counter.starts.at(-1);
      // A machine whose clock is behind joins the last group, which keeps the groups in order.
      if (last && groupOf(now) <= groupOf(last[0])) counter.starts.splice(-1, 1, [Math.max(now, last[0]), last[1] + 1]);
      else counter.starts.push([now, 1]);
    }
    writeCounter(transaction, allowance, counter);
  }
  return undefined;
}

/** Keeps a call's place under each concurrency cap until the given time. A time in the past frees it. */
export function holdPlaces(transaction: Transaction, capped: readonly Allowance[], runId: string, until: number): void {
  for (const allowance of capped) {
    const counter = readCounter(transaction, allowance);
    counter.running[runId] = until;
    writeCounter(transaction, allowance, counter);
  }
}

function waitFor({ starts, running }: Counter, { limit, windowMs }: Allowance, now: number): number {
  let used = 0;
  for (const [time, count] of starts.toReversed()) {
    used += count;
    if (limit.max && used >= limit.max) return time + windowMs - now;
  }
  return limit.concurrent && Object.keys(running).length >= limit.concurrent ? RETRY_WHEN_BUSY_MS : 0;
}

function readCounter(transaction: Transaction, { row, windowMs }: Allowance): Counter {
  const { now } = transaction;
  const { starts = [], running = {} }: Partial<Counter> = JSON.parse(transaction.get(row)?.value ?? '{}');
  return {
    starts: starts.filter(([time]) => time + windowMs > now),
    running: Object.fromEntries(Object.entries(running).filter(([, until]) => until > now)),
  };
}

function writeCounter(transaction: Transaction, { row, windowMs }: Allowance, counter: Counter): void {
  const expiresAt = Math.max((counter.starts.at(-1)?.[0] ?? 0) + windowMs, ...Object.values(counter.running));
  transaction.set(row, expiresAt > transaction.now ? { value: JSON.stringify(counter), expiresAt } : undefined);
}
