import { tellChecksOfUnstarted } from '../checks/all-checks.ts';
import type { Report, Started } from '../claims/run.ts';
import type { Outcome } from '../outcome.ts';
import { failure, resultOf } from '../results/result.ts';
import { type Concluded, conclude } from '../results/transforms.ts';
import { suspend } from '../suspension/suspend.ts';
import { ABORTED, inBackground, inWords, isThenable, retry } from '../time.ts';
import type { Call, Ending } from './call.ts';
import type { Committed } from './commit.ts';
import { abortedWhileRunning, wentWrong, withheld } from './endings.ts';
import type { Handler, Stop } from './handler.ts';
import { recordOf } from './record.ts';

/** The pauses between tries to store an end: while the caller of a write waits, and after that. */
const RETRIES_MS = [50, 200, 750, 2000];
const LATE_RETRIES_MS = [2000, 4000, 8000, 15_000, 30_000, 60_000, 180_000];

/** Records the ending of a call whose handler this delivery did not start. Gives the ending that may then be told. */
export async function finishUnstarted(call: Call, { type, ending }: Exclude<Committed, Started>): Promise<Ending> {
  try {
    if (type !== 'replay') await tellChecksOfUnstarted(call);
    if (type === 'asked') return ending;
    await call.gate.store().transact([], (each) => each.record(recordOf(call, ending, 'call', each.now)));
    return ending;
  } catch (error) {
    const { status } = ending.reply;
    if (status === 'ok' || status === 'failed') return withheld(call.tool?.effect, error, ending.basis);
    return { ...ending, thrown: ending.thrown ?? { error } };
  }
}

/** Stores what has become of a call whose handler has stopped. Gives the ending that may then be told. */
export async function finishRun(handler: Handler, stopped: Stop, kind: 'call' | 'late'): Promise<Ending> {
  const { lease } = handler;
  const { call } = lease.started;
  const forMs = handler.suspendsFor(stopped);
  const suspending = forMs && retry(() => suspend(lease, forMs, handler.durationMs, kind), RETRIES_MS);
  const stop = suspending ? await suspending.catch((error) => ({ threw: true, error }) as const) : stopped;
  if (typeof stop === 'object' && 'reply' in stop) {
    lease.release();
    return stop;
  }

  const concluded = await concludeRun(handler, stop);
  const { ending } = concluded;
  const report = reportOf(handler, concluded, stop, 1);
  const store = (as: typeof kind) => lease.report(report, (now) => recordOf(call, ending, as, now));
  try {
    const storing = call.tool.effect === 'write' ? retry(() => store(kind), RETRIES_MS) : store(kind);
    if (isThenable(storing)) await storing;
    return ending;
  } catch (error) {
    retry(() => store('late'), LATE_RETRIES_MS, inBackground).catch(() => {});
    return withheld(call.tool.effect, error, ending.basis);
  } finally {
    lease.release();
    if (report.stillRunning) reportRealEnd(handler).catch(() => {});
  }
}

/** Waits for a handler that was told to stop. How a write then ends goes on the record. */
async function reportRealEnd(handler: Handler): Promise<void> {
  const { lease } = handler;
  const { call } = lease.started;
  const end = await handler.ended;
  const isRead = call.tool.effect === 'read';
  // It is too late to suspend, and the ticket's completion will be a late record.
  if (isRead || handler.suspendsFor(end) !== undefined)
    return lease.report({ number: 2, kept: undefined, applied: isRead ? false : undefined, stillRunning: false });
  const concluded = await concludeRun(handler, end);
  const report = reportOf(handler, concluded, end, 2);
  const record = (now: number) => recordOf(call, concluded.ending, 'late', now);
  await retry(() => lease.report(report, record), LATE_RETRIES_MS, inBackground);
}

function concludeRun({ lease, durationMs, attempts }: Handler, stop: Stop): Promise<Concluded> {
  const { call, basis, input, timeoutMs } = lease.started;
  const { tool } = call;
  const tooSlow = () => wentWrong(tool.effect, `The tool timed out: it did not answer within ${inWords(timeoutMs)}.`);
  const result =
    typeof stop === 'object'
      ? resultOf(tool, stop)
      : failure(stop === ABORTED ? abortedWhileRunning(tool.effect) : tooSlow());
  return conclude(call, result, { tool, args: input.args, basis, durationMs, attempts });
}

function reportOf({ lease }: Handler, { ending, kept, told, applied }: Concluded, stop: Stop, number: 1 | 2): Report {
  const { call, basis, ticket } = lease.started;
  // A read is made again for a repeat of its key if it came to no answer, or its result can't be kept whole.
  const isPartial = !basis.approval && ending.recordedText !== ending.reply.text;
  const readAgain = call.tool.effect === 'read' && (applied === undefined || isPartial);
  const notRun = ending.reply.status === 'not_run';
  const whole = ticket && !readAgain ? kept() : undefined;
  // If the key stays spent, its repeats must not be told that it is free.
  const forRepeats = whole && notRun ? { status: 'failed' as const, text: whole.text } : whole;
  const stillRunning = typeof stop === 'symbol';
  return { number, notRun, kept: forRepeats, told: number === 1 ? told : undefined, applied, stillRunning };
}

export function outcomeOf({ name: tool, key: ownKey }: Call, { reply, basis, thrown }: Ending): Outcome {
  const key = basis?.key ?? ownKey;
  const { text, content = [{ type: 'text', text }] } = reply;
  // Spelt out for the usual case, since copying the rest of an object is slow.
  if (reply.status === 'ok' && reply.data === undefined)
    return { status: 'ok', tool, key, text, content, result: reply.result };
  return { ...reply, ...(thrown && { error: thrown.error }), tool, key, content };
}
