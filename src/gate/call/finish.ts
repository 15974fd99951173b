import type { RecordKind } from '../../store/record.ts';
import { tellChecksOfUnstarted } from '../checks/all-checks.ts';
import type { Started } from '../claims/run.ts';
import type { Outcome } from '../outcome.ts';
import { failure, resultOf } from '../results/result.ts';
import { conclude } from '../results/transforms.ts';
import { suspend } from '../suspension/suspend.ts';
import { ABORTED, inBackground, inWords, isThenable, retry } from '../time.ts';
import type { Call, Ending } from './call.ts';
import type { Committed } from './commit.ts';
import { abortedWhileRunning, failedOrInterrupted, notRecorded } from './endings.ts';
import type { Handler, Stop } from './handler.ts';
import { recordOf } from './record.ts';

/** The pauses between tries to store an end: while the caller of a write waits, and after that. */
const RETRIES_MS = [50, 200, 750, 2000];
const LATE_RETRIES_MS = [2000, 4000, 8000, 15_000, 30_000, 60_000, 180_000];

/** Records the ending of a call whose handler this delivery did not start. Gives the ending for the caller. */
export async function finishUnstarted(call: Call, { type, ending }: Exclude<Committed, Started>): Promise<Ending> {
  try {
    if (type !== 'replay') await tellChecksOfUnstarted(call);
    if (type === 'asked') return ending;
    await call.gate.store().transact([], (each) => each.record(recordOf(call, ending, 'call', each.now)));
    return ending;
  } catch (error) {
    const { status } = ending.reply;
    if (status === 'ok' || status === 'failed') return notRecorded(call.tool?.effect, error, ending.basis);
    return { ...ending, thrown: ending.thrown ?? { error } };
  }
}

/** Stores what has become of a call whose handler has stopped. Gives the ending for the caller. */
export async function finishRun(handler: Handler, stopped: Stop, kind: RecordKind): Promise<Ending> {
  const { lease } = handler;
  const { call } = lease.started;
  const forMs = handler.suspendsFor(stopped);
  const suspending = forMs && retry(() => suspend(lease, forMs, handler.durationMs, kind), RETRIES_MS);
  const stop = suspending ? await suspending.catch((error) => ({ threw: true, error }) as const) : stopped;
  if (typeof stop === 'object' && 'reply' in stop) {
    lease.wakeRepeats();
    return stop;
  }

  const { ending, store } = await concludeRun(handler, stop, 1);
  try {
    const storing = call.tool.effect === 'write' ? retry(() => store(kind), RETRIES_MS) : store(kind);
    if (isThenable(storing)) await storing;
    return ending;
  } catch (error) {
    retry(() => store('late'), LATE_RETRIES_MS, inBackground).catch(() => {});
    return notRecorded(call.tool.effect, error, ending.basis);
  } finally {
    lease.wakeRepeats();
    if (typeof stop === 'symbol') reportRealEnd(handler).catch(() => {});
  }
}

/** Waits for a handler that was told to stop. How a write then ends goes on the record. */
async function reportRealEnd(handler: Handler): Promise<void> {
  const { lease } = handler;
  const end = await handler.ended;
  const isRead = lease.started.call.tool.effect === 'read';
  // A read's late result is of no use. A write can't be suspended any more: its ticket's completion will be a late record.
  if (isRead || handler.suspendsFor(end) !== undefined)
    return lease.report({ number: 2, kept: undefined, applied: isRead ? false : undefined, stillRunning: false });
  const { store } = await concludeRun(handler, end, 2);
  await retry(() => store('late'), LATE_RETRIES_MS, inBackground);
}

/** Works out how a run has ended. `store` makes that its report of this `number`, and may be tried again. */
async function concludeRun({ lease, durationMs, attempts }: Handler, stop: Stop, number: 1 | 2) {
  const { call, basis, input, ticket, timeoutMs } = lease.started;
  const { tool } = call;
  const stillRunning = typeof stop === 'symbol';
  const tooSlow = () =>
    failedOrInterrupted(tool.effect, `The tool timed out: it did not answer within ${inWords(timeoutMs)}.`);
  const result = stillRunning
    ? failure(stop === ABORTED ? abortedWhileRunning(tool.effect) : tooSlow())
    : resultOf(tool, stop);
  const ran = { tool, args: input.args, basis, durationMs, attempts };
  const { ending, kept, told, applied } = await conclude(call, result, ran);

  // A read is made again for a repeat of its key if it came to no answer, or if secrets were taken out of its result.
  const lostSecrets = !basis.approval && ending.recordedText !== ending.reply.text;
  const readAgain = tool.effect === 'read' && (applied === undefined || lostSecrets);
  const notRun = ending.reply.status === 'not_run';
  const whole = ticket && !readAgain ? kept() : undefined;
  // If the key stays spent, its repeats must not be told that it is free.
  const forRepeats = whole && notRun ? { status: 'failed' as const, text: whole.text } : whole;
  const report = { number, notRun, kept: forRepeats, told: number === 1 ? told : undefined, applied, stillRunning };
  return { ending, store: (kind: RecordKind) => lease.report(report, (now) => recordOf(call, ending, kind, now)) };
}

export function outcomeOf({ name: tool, key: ownKey }: Call, { reply, basis, thrown }: Ending): Outcome {
  const key = basis?.key ?? ownKey;
  const { text, content = [{ type: 'text', text }] } = reply;
  // Spelt out for the usual case, since copying the rest of an object is slow.
  if (reply.status === 'ok' && reply.data === undefined)
    return { status: 'ok', tool, key, text, content, result: reply.result };
  return { ...reply, ...(thrown && { error: thrown.error }), tool, key, content };
}
