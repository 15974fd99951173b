import { rememberLast } from '../schema/remember-last.ts';
import type { Awaitable } from '../store/store.ts';

/**
 * Milliseconds, or text such as `'30s'`, `'5m'`, `'2h'` or `'7d'`.
 *
 * `'500ms'` works too.
 */
export type Duration = number | string;

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const CENTURY = 36_500 * 86_400_000;
/** A longer timer would fire at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** The `expiresAt` of a row that is kept until it is deleted. */
export const NEVER = Number.MAX_SAFE_INTEGER;

/** How long after its last sign of life a process is taken to be at work. */
export const LEASE_MS = 10_000;

const parseDuration = rememberLast((text: string) => {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/.exec(text) ?? [];
  return Number(amount) * (UNITS[unit] ?? 0);
});

/** `what` names the setting, for the error. */
export function millisecondsOf(duration: Duration, what: string): number {
  const milliseconds = typeof duration === 'number' ? duration : parseDuration(String(duration));
  if (milliseconds > 0) return Math.ceil(Math.min(milliseconds, CENTURY));
  throw new TypeError(
    `${what} is ${JSON.stringify(duration)}. Give milliseconds above 0, or text such as '30s' or '7d'.`,
  );
}

/** A length of time in words, rounded up. */
export function inWords(milliseconds: number): string {
  const [unit, length] =
    milliseconds > 7_200_000 ? ['hour', 3_600_000] : milliseconds > 120_000 ? ['minute', 60_000] : ['second', 1000];
  const count = Math.max(1, Math.ceil(milliseconds / length));
  return `${count} ${unit}${count === 1 ? '' : 's'}`;
}

export const isoTime = rememberLast((time: number) => new Date(time).toISOString());

export function isThenable<T>(value: Awaitable<T>): value is Promise<T> {
  return typeof (value as Promise<T> | undefined)?.then === 'function';
}

export type Timer = ReturnType<typeof setTimeout>;

export function startTimer(fire: () => void, milliseconds: number): Timer {
  return setTimeout(fire, Math.min(milliseconds, LONGEST_TIMER));
}

/** Lets the process end while this timer waits, where the platform has such a notion. */
export function inBackground(timer: Timer | undefined): void {
  timer?.unref?.();
}

/** Fails if `work` takes too long. `what` names it, for the error. */
export function within<T>(work: Awaitable<T>, milliseconds: number, what: string): Awaitable<T> {
  if (!isThenable(work)) return work;
  return new Promise((resolve, reject) => {
    const timer = startTimer(() => reject(new Error(`${what} took over ${milliseconds} ms.`)), milliseconds);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

export const ABORTED = Symbol('aborted');

/** Stops waiting for `work` when the signal aborts. */
export function unlessAborted<T>(work: Awaitable<T>, signal: AbortSignal | undefined): Awaitable<T | typeof ABORTED> {
  if (!signal || !isThenable(work)) return work;
  return new Promise((resolve, reject) => {
    const waiters = waitersOn(signal);
    const stop = () => resolve(ABORTED);
    if (signal.aborted) stop();
    waiters.add(stop);
    work.then(resolve, reject).finally(() => waiters.delete(stop));
  });
}

const waiting = new WeakMap<AbortSignal, Set<() => void>>();

/** Parallel calls share one listener, since Node warns of a leak when a signal has more than ten. */
function waitersOn(signal: AbortSignal): Set<() => void> {
  const known = waiting.get(signal);
  if (known) return known;
  const waiters = new Set<() => void>();
  waiting.set(signal, waiters);
  signal.addEventListener('abort', () => {
    for (const stop of waiters) stop();
  });
  return waiters;
}

/** Waits, and tells whether it did so to the end: an abort cuts it short. */
export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<boolean> {
  let timer: Timer | undefined;
  const end = await unlessAborted(new Promise<void>((resolve) => (timer = startTimer(resolve, milliseconds))), signal);
  clearTimeout(timer);
  return end !== ABORTED;
}

/** Tries again after each of these pauses, until an attempt succeeds. */
export async function retry<T>(attempt: () => T, pauses: readonly number[], onTimer?: typeof inBackground) {
  for (const pause of pauses) {
    try {
      return await attempt();
    } catch {
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, pause);
        onTimer?.(timer);
      });
    }
  }
  return attempt();
}

/** The wait after this many failures in a row: a tenth of a second, doubled each time, up to a minute. */
export const growingWait = (failures: number) => Math.min(50 * 2 ** failures, 60_000);

/**
 * A signal that is aborted with any of these, or by `abort`, which also lets go of them. `AbortSignal.any` would
 * leak under a signal that lives long.
 */
export function anySignal(signals: readonly (AbortSignal | undefined)[]) {
  const controller = new AbortController();
  const given = signals.filter((signal) => signal !== undefined);
  const abort = (reason?: unknown) => {
    for (const signal of given) waitersOn(signal).delete(abort);
    controller.abort(reason ?? given.find(({ aborted }) => aborted)?.reason);
  };
  for (const signal of given) waitersOn(signal).add(abort);
  if (given.some(({ aborted }) => aborted)) abort();
  return { signal: controller.signal, abort };
}
