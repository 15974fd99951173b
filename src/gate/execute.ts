import type { Ticket } from './admit.ts';
import { isToolError } from './content.ts';
import { type Ended, HandlerRun, TIMED_OUT } from './handler.ts';
import { Lease } from './lease.ts';
import type { End, ValidCall } from './passage.ts';
import { type Presented, present, unusable } from './present.ts';
import { cancelled, UNKNOWN_OUTCOME } from './standing.ts';
import { cutForModel } from './text.ts';
import { ABORTED, inBackground, inWords, unlessAborted } from './time.ts';

/** The pauses between tries to store the end of a write: while its caller waits, and after that. */
const RETRIES_MS = [50, 200, 750, 2000];
const LATE_RETRIES_MS = [2000, 4000, 8000, 15_000, 30_000, 60_000, 180_000];

type Stop = Ended | typeof TIMED_OUT | typeof ABORTED;

interface Execution extends ValidCall {
  /** The arguments as the handler got them. */
  value: unknown;
  timeoutMs: number;
  run: HandlerRun;
  lease: Lease | undefined;
}

/** Runs the handler of an admitted call, and stores how it ended. */
export async function execute(call: ValidCall, value: unknown, ticket: Ticket): Promise<End> {
  const { passage, tool, args, shown } = call;
  const { site, options } = passage;
  const { timeoutMs } = ticket;
  const lease = ticket.claim || ticket.capped.length > 0 ? new Lease(site, ticket) : undefined;
  passage.started = true;
  const run = new HandlerRun(call, value, ticket.handlerKey, timeoutMs);
  const execution = { passage, tool, args, shown, value, timeoutMs, run, lease };

  const stop = await unlessAborted(run.timely, options.signal);
  if (stop === ABORTED && tool.effect === 'write' && lease) {
    // To stop a write halfway would be worse than to let it end.
    run.detach();
    site.keepOpenFor(Promise.resolve(run.timely).then((later) => finish(execution, later, 'late')));
    return lease.transact((transaction) => {
      lease.update(transaction, { abandoned: true });
      return passage.record(transaction, cancelled('write'));
    });
  }
  if (stop === ABORTED) run.abort(options.signal?.reason);
  return await finish(execution, stop, 'call');
}

async function finish(execution: Execution, stop: Stop, kind: 'call' | 'late'): Promise<End> {
  const { passage, run, lease } = execution;
  const durationMs = run.durationMs;
  passage.facts.durationMs = durationMs;
  try {
    const presented = await interpret(execution, stop);
    if (kind === 'call') passage.say({ step: 'run', passed: presented.end.status === 'ok', durationMs });
    return lease ? await store(execution, lease, stop, presented, kind) : presented.end;
  } finally {
    lease?.release();
    if (lease && goesOn(stop)) recordStraggler(execution, lease).catch(() => {});
  }
}

const goesOn = (stop: Stop) => stop === TIMED_OUT || stop === ABORTED;

/** Settles the key, frees the places and writes the record, all at once. */
async function store(
  { passage, tool }: Execution,
  lease: Lease,
  stop: Stop,
  { end, toKeep }: Presented,
  kind: 'call' | 'late',
): Promise<End> {
  // A read that was cancelled has no outcome to repeat: its key may start again.
  const kept =
    stop === ABORTED ? undefined : (toKeep?.() ?? ({ status: end.status, text: passage.safeTextOf(end) } as End));
  const attempt = (as: typeof kind) =>
    lease.transact((transaction) => {
      const before = lease.update(transaction, { end: kept, leaseUntil: 0 });
      if (!goesOn(stop)) lease.freePlaces(transaction);
      // An earlier try went through, though its answer was lost.
      if (before?.end && !before.settled) return { recorded: true, ...end };
      return passage.record(transaction, end, as);
    });
  lease.stopRenewing();
  if (tool.effect === 'read') return attempt(kind);
  try {
    return await persist(() => attempt(kind), RETRIES_MS);
  } catch (error) {
    persist(() => attempt('late'), LATE_RETRIES_MS, inBackground).catch(() => {});
    throw error;
  }
}

/**
 * Waits for a handler that was told to stop. What a write says then goes on the record, but does not settle its key:
 * it may have returned only because its signal was aborted.
 */
async function recordStraggler(execution: Execution, lease: Lease): Promise<void> {
  const { passage, tool, run } = execution;
  const ended = await run.ended;
  passage.facts.durationMs = run.durationMs;
  const late = tool.effect === 'write' ? await interpret(execution, ended) : undefined;
  await lease.transact((transaction) => {
    lease.freePlaces(transaction);
    if (late) passage.record(transaction, late.end, 'late');
  });
}

async function interpret(execution: Execution, stop: Stop): Promise<Presented> {
  const { passage, tool, value } = execution;
  if (typeof stop === 'symbol' || stop.threw) return withEditsTold(execution, { end: failure(execution, stop) });
  try {
    return withEditsTold(execution, await present(execution, stop.value, value));
  } catch (error) {
    const text = `${unusable(tool.effect)} ${passage.refer(error)}`;
    return withEditsTold(execution, { end: { status: 'failed', text, error } });
  }
}

function failure({ passage, tool, timeoutMs }: Execution, stop: Exclude<Stop, { threw: false }>): End {
  const write = tool.effect === 'write';
  if (stop === ABORTED) return cancelled(tool.effect);
  if (stop === TIMED_OUT) {
    const text = `The tool timed out: it did not answer within ${inWords(timeoutMs)}.`;
    return write ? { status: 'interrupted', text: `${text} ${UNKNOWN_OUTCOME}` } : { status: 'failed', text };
  }
  const { error } = stop;
  if (isToolError(error)) {
    const cut = (text: string) => cutForModel(text || 'The tool refused this call.', passage.site.maxResultLength);
    if (error.cause !== undefined) passage.refer(error.cause);
    return { status: 'failed', text: cut(error.message), safeText: cut(passage.secrets.scrub(error.message)), error };
  }
  const text = `The tool failed with an internal error. ${passage.refer(error)}`;
  return write
    ? { status: 'interrupted', text: `${text} ${UNKNOWN_OUTCOME}`, error }
    : { status: 'failed', text, error };
}

/** The model must not go on as if its own arguments had run. */
function withEditsTold({ passage }: Execution, presented: Presented): Presented {
  const { editedArgs } = passage.facts;
  if (!editedArgs) return presented;
  const note = `An approver changed the arguments, and the tool ran with ${JSON.stringify(editedArgs)}.`;
  const told = (end: End): End => ({
    ...end,
    text: `${note}\n${end.text}`,
    safeText: end.safeText && `${note}\n${end.safeText}`,
    content: end.content && [{ type: 'text', text: note }, ...end.content],
  });
  const { end, toKeep } = presented;
  return { end: told(end), toKeep: toKeep && (() => told(toKeep())) };
}

async function persist<T>(attempt: () => T, pauses: readonly number[], onTimer?: typeof inBackground) {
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
