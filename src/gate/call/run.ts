import { isToolError } from '../results/content.ts';
import type { GateState } from '../state.ts';
import { ABORTED, growingWait, sleep, unlessAborted } from '../time.ts';
import type { Ending, ValidCall } from './call.ts';
import { cancelledWhileRunning, withheld } from './endings.ts';
import { finishRun } from './finish.ts';
import { type Stop, TIMED_OUT } from './handler.ts';
import type { Started } from './lease.ts';
import { recordOf } from './record.ts';
import { Running } from './running.ts';

const MAX_RETRY_WAIT_MS = 5000;

/** Runs the handler under its timeout and its lease. The ending that it gives is on the record. */
export async function run(gate: GateState, call: ValidCall, started: Started): Promise<Ending> {
  const { signal } = call.options;
  const running = new Running(gate, call, started);
  let stop = await unlessAborted(running.handler.endedOrTimedOut, signal);
  if (call.tool.retries && call.tool.effect === 'read') stop = await retryRead(running, stop);
  running.isOver = true;

  const { handler, lease } = running;
  if (stop !== ABORTED || call.tool.effect === 'read' || !lease) {
    if (stop === ABORTED) handler.abort(signal?.reason);
    return await finishRun(running, stop, 'call');
  }
  // To stop a write halfway would be worse than to let it end.
  handler.detach();
  const ending = { reply: cancelledWhileRunning('write'), basis: started.basis };
  const abandoned = lease
    .abandon((now) => recordOf(call, ending, 'call', now))
    .then(
      () => ending,
      (error) => withheld('write', error, started.basis),
    );
  gate.keepOpenFor(abandoned.then(async () => finishRun(running, await handler.endedOrTimedOut, 'late')));
  return abandoned;
}

async function retryRead(running: Running, first: Stop): Promise<Stop> {
  const { tool, options } = running.call;
  let stop = first;
  while (running.attempts <= (tool.retries ?? 0) && mayPass(stop)) {
    // Calls that failed together don't all come back together.
    const wait = Math.min(growingWait(running.attempts), MAX_RETRY_WAIT_MS) * (1 - Math.random() / 2);
    if (!(await sleep(wait, options.signal))) return ABORTED;
    running.tryAgain();
    stop = await unlessAborted(running.handler.endedOrTimedOut, options.signal);
  }
  return stop;
}

/** A `ToolError` is the handler's answer, unless it says that it doesn't know what happened. */
function mayPass(stop: Stop): boolean {
  if (typeof stop === 'symbol') return stop === TIMED_OUT;
  return stop.threw && (!isToolError(stop.error) || stop.error.mayHaveApplied);
}
