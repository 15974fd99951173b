import { Lease } from '../claims/lease.ts';
import type { Started } from '../claims/run.ts';
import { isToolError } from '../results/content.ts';
import { ABORTED, growingWait, isThenable, sleep, unlessAborted } from '../time.ts';
import type { Ending } from './call.ts';
import { abortedWhileRunning, notRecorded } from './endings.ts';
import { finishRun } from './finish.ts';
import { Handler, type Stop, TIMED_OUT } from './handler.ts';
import { recordOf } from './record.ts';

const MAX_RETRY_WAIT_MS = 5000;

/** Runs the handler under its timeout and its lease. The ending that it gives is on the record. */
export async function run(started: Started): Promise<Ending> {
  const { tool, options } = started.call;
  const { signal } = options;
  const lease = new Lease(started);
  let handler = new Handler(lease);
  const stopping = unlessAborted(handler.endedOrTimedOut, signal);
  let stop = isThenable(stopping) ? await stopping : stopping;
  while (tool.effect === 'read' && handler.attempts <= (tool.retries ?? 0) && isWorthRetrying(stop)) {
    // Calls that failed together don't all come back together.
    const wait = Math.min(growingWait(handler.attempts), MAX_RETRY_WAIT_MS) * (1 - Math.random() / 2);
    const waited = await sleep(wait, signal);
    if (waited) handler = new Handler(lease, handler);
    stop = waited ? await unlessAborted(handler.endedOrTimedOut, signal) : ABORTED;
  }
  lease.callHasEnded = true;
  if (stop === ABORTED && tool.effect === 'write') return abandon(handler);
  if (stop === ABORTED) handler.abort(signal?.reason);
  return await finishRun(handler, stop, 'call');
}

/** A `ToolError` is the handler's answer, unless it says that it doesn't know what happened. */
function isWorthRetrying(stop: Stop): boolean {
  if (typeof stop === 'symbol') return stop === TIMED_OUT;
  return stop.threw && (!isToolError(stop.error) || stop.error.mayHaveApplied);
}

/** An aborted write goes on, since to stop it halfway would be worse. Its caller is told `interrupted`, and equal writes ask. */
async function abandon(handler: Handler): Promise<Ending> {
  const { call, basis } = handler.lease.started;
  const ending = { reply: abortedWhileRunning('write'), basis };
  handler.detach();
  try {
    await handler.lease.change((transaction, run) => {
      transaction.record(recordOf(call, ending, 'call', transaction.now));
      return run && { run: { ...run, abandoned: true } };
    });
    return ending;
  } catch (error) {
    return notRecorded('write', error, basis);
  } finally {
    call.gate.keepOpenFor(Promise.resolve(handler.endedOrTimedOut).then((stop) => finishRun(handler, stop, 'late')));
  }
}
