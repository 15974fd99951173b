import { toldOf } from '../history/told.ts';
import type { Outcome } from '../outcome.ts';
import { repliesOf } from '../results/replies.ts';
import { failure, type Result, resultOf } from '../results/result.ts';
import { transform } from '../results/transforms.ts';
import type { GateState } from '../state.ts';
import { ABORTED, inBackground, inWords, isThenable } from '../time.ts';
import type { Call, Ending, ValidCall } from './call.ts';
import { cancelledWhileRunning, wentWrong, withheld } from './endings.ts';
import { type HandlerEnd, type HandlerRun, TIMED_OUT } from './handler.ts';
import type { Lease, Report, Started } from './lease.ts';
import { recordOf } from './record.ts';

/** The pauses between tries to store an end: while the caller of a write waits, and after that. */
const RETRIES_MS = [50, 200, 750, 2000];
const LATE_RETRIES_MS = [2000, 4000, 8000, 15_000, 30_000, 60_000, 180_000];

type Stop = HandlerEnd | typeof TIMED_OUT | typeof ABORTED;

interface Running {
  gate: GateState;
  call: ValidCall;
  started: Started;
  handler: HandlerRun;
  lease: Lease | undefined;
}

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

/** Makes a result of what stopped the handler, and stores it. Gives the ending that may then be told. */
export async function finishRun(running: Running, stop: Stop, kind: 'call' | 'late'): Promise<Ending> {
  const { gate, call, lease } = running;
  const { ending, report } = await conclude(running, stop, 1);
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
  if (call.tool.effect === 'read')
    return lease.report({ number: 2, kept: undefined, applied: false, stillRunning: false });
  const { ending, report } = await conclude(running, end, 2);
  await retry(() => lease.report(report, (now) => recordOf(call, ending, 'late', now)), LATE_RETRIES_MS, inBackground);
}

async function conclude({ gate, call, started, handler }: Running, stop: Stop, number: Report['number']) {
  const { tool } = call;
  const { basis, input, claim, timeoutMs } = started;
  const { durationMs } = handler;
  const stopped = (): Result =>
    failure(
      stop === ABORTED
        ? cancelledWhileRunning(tool.effect)
        : wentWrong(tool.effect, `The tool timed out: it did not answer within ${inWords(timeoutMs)}.`),
    );
  const first = typeof stop === 'symbol' ? stopped() : resultOf(tool, stop);
  const result = await transform(first, { gate, tool, args: input.args, approval: basis.approval });

  // A secret of which a mask took only a part must still be known by what is left of it.
  const known = basis.secrets ?? call.secrets;
  const replies = repliesOf(result, tool, known.with(gate.masker.remainsOf(known.spellings)), gate.maxResultLength);
  const { reply, secrets, recordedText } = replies;
  const ending: Ending = {
    reply,
    basis: secrets === call.secrets ? basis : { ...basis, secrets },
    recordedText,
    thrown: result.thrown,
    durationMs,
  };
  // A read that was cancelled, or whose result can't be kept whole, is made again when its key is repeated.
  const readAgain = stop === ABORTED || (tool.effect === 'read' && !basis.approval && recordedText !== reply.text);
  const kept = claim && !readAgain ? replies.kept() : undefined;
  const told = number === 1 ? () => toldOf(kept ?? replies.kept(), result) : undefined;
  const report = { number, kept, told, applied: result.applied, stillRunning: stop === TIMED_OUT || stop === ABORTED };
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
