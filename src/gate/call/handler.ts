import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { Awaitable } from '../../store/store.ts';
import type { Caller, Context, Progress, RunContext, Suspended } from '../../tool/tool.ts';
import { forHandler } from '../approvals/votes.ts';
import { notify } from '../notify.ts';
import type { GateState } from '../state.ts';
import { type ABORTED, inBackground, isThenable, millisecondsOf, startTimer, type Timer } from '../time.ts';
import type { ValidCall } from './call.ts';
import type { Started } from './lease.ts';

export type HandlerEnd = { threw: false; value: unknown } | { threw: true; error: unknown };

export const TIMED_OUT = Symbol('timed out');

/** Why a call no longer waits for its handler. */
export type Stop = HandlerEnd | typeof TIMED_OUT | typeof ABORTED;

const SUSPENDED = Object.freeze({}) as Suspended;

interface HandlerInput {
  readonly gate: GateState;
  readonly call: ValidCall;
  readonly started: Started;
  readonly ticket: string;
}

/** Most handlers never look at their signal or their ticket, and to make one costs more than the rest of a call. */
class LazyContext implements RunContext {
  declare readonly signal: AbortSignal;
  declare readonly ticket: string;
  readonly caller: Caller;
  readonly context: Context;
  readonly key: string;
  readonly approval: RunContext['approval'];
  readonly progress: RunContext['progress'];
  readonly suspend: RunContext['suspend'];
  readonly #input: HandlerInput;
  readonly #handler: HandlerRun;

  // Own properties, so that `{ ...call }` keeps them. One getter for all, since a new one each time is slow to collect.
  static readonly #signal = {
    enumerable: true,
    get(this: LazyContext) {
      return this.#handler.signal;
    },
  };
  static readonly #ticket = {
    enumerable: true,
    get(this: LazyContext) {
      return this.#input.ticket;
    },
  };

  constructor(input: HandlerInput, handler: HandlerRun) {
    this.caller = input.call.caller;
    this.context = input.call.options.context;
    this.key = input.started.handlerKey;
    this.approval = input.started.basis.approval && forHandler(input.started.basis.approval);
    this.progress = (update) => tellProgress(input, update);
    this.suspend = (options) => handler.suspend(options);
    this.#input = input;
    this.#handler = handler;
    Object.defineProperty(this, 'signal', LazyContext.#signal);
    Object.defineProperty(this, 'ticket', LazyContext.#ticket);
  }
}

function tellProgress({ call, started }: HandlerInput, { message, ...update }: Progress): void {
  const { options, masker } = call;
  if (!options.onProgress) return;
  const secrets = started.basis.secrets ?? call.secrets;
  notify(options.onProgress, message ? { ...update, message: masker.apply(secrets.hideInText(message)) } : update);
}

/** One start of a handler. */
export class HandlerRun {
  /** How the handler ends, if it ever does. */
  readonly ended: Awaitable<HandlerEnd>;
  /** The same, unless its time runs out first. */
  readonly endedOrTimedOut: Awaitable<HandlerEnd | typeof TIMED_OUT>;
  readonly #input: HandlerInput;
  #controller: AbortController | undefined;
  #timer: Timer | undefined;
  #suspension: { ticket: string; forMs: number } | undefined;

  constructor(input: HandlerInput) {
    const { call, started } = input;
    const { timeoutMs } = started;
    this.#input = input;
    const context = new LazyContext(input, this);
    const ended = callHandler(() => call.tool.run(started.input.args, context));
    this.ended = ended;
    this.endedOrTimedOut = !isThenable(ended)
      ? ended
      : new Promise((resolve) => {
          this.#timer = startTimer(() => {
            resolve(TIMED_OUT);
            this.abort(new DOMException(`The tool took over ${timeoutMs} ms.`, 'TimeoutError'));
          }, timeoutMs);
          ended.then((how) => {
            clearTimeout(this.#timer);
            resolve(how);
          });
        });
  }

  get signal(): AbortSignal {
    return this.#abortController().signal;
  }

  suspend(options: Parameters<RunContext['suspend']>[0] = {}): Suspended {
    refuseUnknownFields(options, ['expiresIn'], 'suspend');
    const forMs = millisecondsOf(options.expiresIn ?? this.#input.gate.approvalTtlMs, '`expiresIn`');
    this.#suspension = { ticket: this.#input.ticket, forMs };
    return SUSPENDED;
  }

  /** For how long the call is suspended, if it is. A handler that forgot to return `suspend()` is not done either. */
  suspendsFor(stop: Stop): number | undefined {
    if (typeof stop === 'symbol' || stop.threw) return undefined;
    return stop.value === SUSPENDED || stop.value === undefined ? this.#suspension?.forMs : undefined;
  }

  abort(reason: unknown): void {
    clearTimeout(this.#timer);
    this.#abortController().abort(reason);
  }

  /** No one waits any more, so the timeout alone does not keep the process alive. */
  detach(): void {
    inBackground(this.#timer);
  }

  #abortController(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }
}

// An error that is returned is taken as thrown, so that its text doesn't reach the model as a result.
const returned = (value: unknown): HandlerEnd => (value instanceof Error ? threw(value) : { threw: false, value });
const threw = (error: unknown): HandlerEnd => ({ threw: true, error });

function callHandler(run: () => unknown): Awaitable<HandlerEnd> {
  try {
    const value = run();
    return isThenable(value) ? Promise.resolve(value).then(returned, threw) : returned(value);
  } catch (error) {
    return threw(error);
  }
}
