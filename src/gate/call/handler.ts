import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { Awaitable } from '../../store/store.ts';
import type { Progress, RunContext, Suspended } from '../../tool/tool.ts';
import { forHandler } from '../approvals/votes.ts';
import type { Lease } from '../claims/lease.ts';
import type { Started } from '../claims/run.ts';
import { notify } from '../notify.ts';
import type { HandlerEnd } from '../results/result.ts';
import { ticketOf } from '../suspension/suspend.ts';
import { type ABORTED, inBackground, isThenable, millisecondsOf, startTimer, type Timer } from '../time.ts';

export const TIMED_OUT = Symbol('timed out');

/** Why a call no longer waits for its handler. */
export type Stop = HandlerEnd | typeof TIMED_OUT | typeof ABORTED;

const SUSPENDED = Object.freeze({}) as Suspended;

/** One start of a handler. */
export class Handler {
  readonly lease: Lease;
  /** How the handler ends, if it ever does. */
  readonly ended: Awaitable<HandlerEnd>;
  /** The same, unless its time runs out first. */
  readonly endedOrTimedOut: Awaitable<HandlerEnd | typeof TIMED_OUT>;
  readonly attempts: number;
  readonly #firstStartedAt: number;
  #controller: AbortController | undefined;
  #timer: Timer | undefined;
  #suspendsForMs: number | undefined;

  constructor(lease: Lease, previous?: Handler) {
    const { call, input, timeoutMs } = lease.started;
    this.lease = lease;
    this.attempts = (previous?.attempts ?? 0) + 1;
    this.#firstStartedAt = previous ? previous.#firstStartedAt : performance.now();
    const ended = endOf(() => call.tool.run(input.args, new HandlerContext(this)));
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

  get durationMs(): number {
    return Math.round((performance.now() - this.#firstStartedAt) * 100) / 100;
  }

  get controller(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  suspend(options: Parameters<RunContext['suspend']>[0] = {}): Suspended {
    refuseUnknownFields(options, ['expiresIn'], 'suspend');
    this.#suspendsForMs = millisecondsOf(
      options.expiresIn ?? this.lease.started.call.gate.approvalTtlMs,
      '`expiresIn`',
    );
    ticketOf(this.lease);
    return SUSPENDED;
  }

  /** For how long the call is suspended, if it is. To call `suspend()` and return nothing counts too. */
  suspendsFor(stop: Stop): number | undefined {
    if (typeof stop === 'symbol' || stop.threw) return undefined;
    return stop.value === SUSPENDED || stop.value === undefined ? this.#suspendsForMs : undefined;
  }

  abort(reason: unknown): void {
    clearTimeout(this.#timer);
    this.controller.abort(reason);
  }

  /** No one waits any more, so the timeout alone does not keep the process alive. */
  detach(): void {
    inBackground(this.#timer);
  }
}

/** Most handlers never look at their signal or their ticket, and to make one costs more than the rest of a call. */
class HandlerContext implements RunContext {
  declare readonly signal: AbortSignal;
  declare readonly ticket: string;
  readonly caller;
  readonly context;
  readonly key;
  readonly approval;
  // Not assigned in the constructor: V8 takes such a function for long-lived, and the whole call would stay in memory with it.
  readonly progress: RunContext['progress'] = (update) => tellProgress(this.#handler.lease.started, update);
  readonly suspend: RunContext['suspend'] = (options) => this.#handler.suspend(options);
  readonly #handler: Handler;

  // Own properties, so that `{ ...call }` keeps them. One getter for all, since a new one each time is slow to collect.
  static readonly #signal = {
    enumerable: true,
    get(this: HandlerContext) {
      return this.#handler.controller.signal;
    },
  };
  static readonly #ticket = {
    enumerable: true,
    get(this: HandlerContext) {
      return ticketOf(this.#handler.lease);
    },
  };

  constructor(handler: Handler) {
    const { started } = handler.lease;
    this.caller = started.call.caller;
    this.context = started.call.options.context;
    this.key = started.handlerKey;
    this.approval = started.basis.approval && forHandler(started.basis.approval);
    this.#handler = handler;
    Object.defineProperty(this, 'signal', HandlerContext.#signal);
    Object.defineProperty(this, 'ticket', HandlerContext.#ticket);
  }
}

function tellProgress({ call, basis }: Started, { message, ...update }: Progress): void {
  const { gate, options } = call;
  if (!options.onProgress) return;
  const shown = message && gate.masker.apply((basis.secrets ?? call.secrets).hideInText(message));
  notify(options.onProgress, shown ? { ...update, message: shown } : update);
}

// An error that is returned is taken as thrown, so that its text doesn't reach the model as a result.
const returned = (value: unknown): HandlerEnd => (value instanceof Error ? threw(value) : { threw: false, value });
const threw = (error: unknown): HandlerEnd => ({ threw: true, error });

function endOf(run: () => unknown): Awaitable<HandlerEnd> {
  try {
    const value = run();
    return isThenable(value) ? Promise.resolve(value).then(returned, threw) : returned(value);
  } catch (error) {
    return threw(error);
  }
}
