import type { Outcome } from '../outcome.ts';
import { failure, type Result, resultOf } from '../results/result.ts';
import type { GateState } from '../state.ts';
import { ABORTED, inBackground, inWords, isThenable } from '../time.ts';
import type { Call, Ending } from './call.ts';
import { conclude } from './conclude.ts';
import { cancelledWhileRunning, wentWrong, withheld } from './endings.ts';
import { type Stop, TIMED_OUT } from './handler.ts';
import type { Lease } from './lease.ts';
import { recordOf } from './record.ts';
import type { Report } from './report.ts';
import type { Running } from './running.ts';
import { suspend } from './suspend.ts';

/** The pauses between tries to store an end: while the caller of a write waits, and after that. */
const RETRIES_MS = [50, 200, 750, 2000];
const LATE_RETRIES_MS = [2000, 4000, 8000, 15_000, 30_000, 60_000, 180_000];

/** Records the ending of a call whose handler this delivery did not start. Gives the ending that may then be told. */
export async function finish(gate: GateState, call: Call, ending: Ending): Promise<Ending> {
  try {
    await storeRecord(gate, call, ending, 'call');
    return ending;
  } catch (error) {
    const { status } = ending.reply;
    if (status === 'ok' || status === 'failed') return withheld(call.tool?.effect, error, ending.basis);
    return { ...ending, thrown: ending.thrown ?? { error } };
  }
}

/** Stores what has become of a call whose handler has stopped. Gives the ending that may then be told. */
export function finishRun(running: Running, stop: Stop, kind: 'call' | 'late'): Promise<Ending> {
  const forMs = running.handler.suspendsFor(stop);
  return forMs === undefined ? endRun(running, stop, kind) : suspendRun(running, forMs, kind);
}

async function suspendRun(running: Running, forMs: number, kind: 'call' | 'late'): Promise<Ending> {
  const suspending = retry(() => suspend(running, forMs, kind), RETRIES_MS);
  const next = await suspending.catch((error) => ({ threw: true, error }) as const);
  if ('threw' in next) return endRun(running, next, kind);
  running.lease?.release();
  return next;
}

async function endRun(running: Running, stop: Stop, kind: 'call' | 'late'): Promise<Ending> {
  const { gate, call, lease } = running;
  const { ending, report } = await reportOn(running, stop, 1);
  const store = (as: typeof kind) =>
    lease ? lease.report(report, (now) => recordOf(call, ending, as, now)) : storeRecord(gate, call, ending, as);
  try {
    const storing = call.tool.effect === 'write' ? retry(() => store(kind), RETRIES_MS) : store(kind);
    if (isThenable(storing)) await storing;
    return ending;
  } catch (error) {
    retry(() => store('late'), LATE_RETRIES_MS, inBackground).catch(() => {});
    return withheld(call.tool.effect, error, ending.basis);
  } finally {
    lease?.release();
    if (lease && report.stillRunning) reportRealEnd(running, lease).catch(() => {});
  }
}

/** Waits for a handler that was told to stop. How a write then ends goes on the record. */
async function reportRealEnd(running: Running, lease: Lease): Promise<void> {
  const { call, handler } = running;
  const end = await handler.ended;
  const isRead = call.tool.effect === 'read';
  // It is too late to suspend, and the ticket's completion will be a late record.
  if (isRead || handler.suspendsFor(end) !== undefined)
    return lease.report({ number: 2, kept: undefined, applied: isRead ? false : undefined, stillRunning: false });
  const { ending, report } = await reportOn(running, end, 2);
  await retry(() => lease.report(report, (now) => recordOf(call, ending, 'late', now)), LATE_RETRIES_MS, inBackground);
}

async function reportOn(running: Running, stop: Stop, number: Report['number']) {
  const { gate, call, started, durationMs, attempts } = running;
  const { tool } = call;
  const { basis, input, ticket, timeoutMs } = started;
  const stopped = (): Result =>
    failure(
      stop === ABORTED
        ? cancelledWhileRunning(tool.effect)
        : wentWrong(tool.effect, `The tool timed out: it did not answer within ${inWords(timeoutMs)}.`),
    );
  const first = typeof stop === 'symbol' ? stopped() : resultOf(tool, stop);
  const ran = { tool, args: input.args, basis, durationMs, attempts: attempts > 1 ? attempts : undefined };
  const { ending, kept, told, applied } = await conclude(gate, call, first, ran);

  // A read is made again for a repeat of its key if it came to no answer, or its result can't be kept whole.
  const isPartial = !basis.approval && ending.recordedText !== ending.reply.text;
  const readAgain = tool.effect === 'read' && (applied === undefined || isPartial);
  const notRun = ending.reply.status === 'not_run';
  const forRepeats = ticket && !readAgain ? kept() : undefined;
  const report: Report = {
    number,
    notRun,
    // If the key stays spent, its repeats must not be told that it is free.
    kept: forRepeats && notRun ? { status: 'failed', text: forRepeats.text } : forRepeats,
    told: number === 1 ? told : undefined,
    applied,
    stillRunning: stop === TIMED_OUT || stop === ABORTED,
  };
  return { ending, report };
}

function storeRecord(gate: GateState, call: Call, ending: Ending, kind: 'call' | 'late') {
  return gate.store().transact([], (transaction) => transaction.record(recordOf(call, ending, kind, transaction.now)));
}

async function retry<T>(attempt: () => T, pauses: readonly number[], onTimer?: typeof inBackground) {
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

export function outcomeOf({ name: tool, key: ownKey }: Call, { reply, basis, thrown }: Ending): Outcome {
  const key = basis?.key ?? ownKey;
  const { text, content = [{ type: 'text', text }] } = reply;
  // Spelt out for the usual case, since copying the rest of an object is slow.
  if (reply.status === 'ok' && reply.data === undefined)
    return { status: 'ok', tool, key, text, content, result: reply.result };
  return { ...reply, ...(thrown && { error: thrown.error }), tool, key, content };
}
