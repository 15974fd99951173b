import type { GateState } from '../state.ts';
import { ABORTED, unlessAborted } from '../time.ts';
import type { Ending, ValidCall } from './call.ts';
import { cancelledWhileRunning, withheld } from './endings.ts';
import { finishRun } from './finish.ts';
import { HandlerRun } from './handler.ts';
import { Lease, type Started } from './lease.ts';
import { recordOf } from './record.ts';

/** Runs the handler under its timeout and its lease. The ending that it gives is on the record. */
export async function run(gate: GateState, call: ValidCall, started: Started): Promise<Ending> {
  const { input, basis, claim, checks, handlerKey, timeoutMs } = started;
  const { signal } = call.options;
  const lease = claim || checks.length > 0 ? new Lease(gate, started) : undefined;
  const handler = new HandlerRun(call, {
    args: input.args,
    key: handlerKey,
    secrets: basis.secrets ?? call.secrets,
    timeoutMs,
  });
  const running = { gate, call, started, handler, lease };

  const stop = await unlessAborted(handler.endedOrTimedOut, signal);
  if (stop !== ABORTED || call.tool.effect === 'read' || !lease) {
    if (stop === ABORTED) handler.abort(signal?.reason);
    return await finishRun(running, stop, 'call');
  }
  // To stop a write halfway would be worse than to let it end.
  handler.detach();
  const ending = { reply: cancelledWhileRunning('write'), basis };
  const abandoned = lease
    .abandon((now) => recordOf(call, ending, 'call', now))
    .then(
      () => ending,
      (error) => withheld('write', error, basis),
    );
  gate.keepOpenFor(abandoned.then(async () => finishRun(running, await handler.endedOrTimedOut, 'late')));
  return abandoned;
}
