import type { Awaitable } from '../../store/store.ts';
import type { Caller, Context, Progress, RunContext } from '../../tool/tool.ts';
import { notify } from '../notify.ts';
import type { Secrets } from '../secrets/secrets.ts';
import { inBackground, isThenable, startTimer, type Timer } from '../time.ts';
import type { ValidCall } from './call.ts';

export type HandlerEnd = { threw: false; value: unknown } | { threw: true; error: unknown };

export const TIMED_OUT = Symbol('timed out');

/** Most handlers never look at their signal, and to make one costs more than the rest of a call. */
class LazyContext implements RunContext {
  declare readonly signal: AbortSignal;
  readonly caller: Caller;
  readonly context: Context;
  readonly key: string;
  readonly progress: RunContext['progress'];
  readonly #controller: () => AbortController;

  // An own property, so that `{ ...call }` keeps it. One getter for all, since a new one each time is slow to collect.
  static readonly #signal = {
    enumerable: true,
    get(this: LazyContext) {
      return this.#controller().signal;
    },
  };

  constructor({ caller, context, key, progress }: Omit<RunContext, 'signal'>, controller: () => AbortController) {
    this.caller = caller;
    this.context = context;
    this.key = key;
    this.progress = progress;
    this.#controller = controller;
    Object.defineProperty(this, 'signal', LazyContext.#signal);
  }
}

interface HandlerInput {
  args: unknown;
  key: string;
  secrets: Secrets;
  timeoutMs: number;
}

/** A handler that has been started. */
export class HandlerRun {
  /** How the handler ends, if it ever does. */
  readonly ended: Awaitable<HandlerEnd>;
  /** The same, unless its time runs out first. */
  readonly endedOrTimedOut: Awaitable<HandlerEnd | typeof TIMED_OUT>;
  readonly #startedAt = performance.now();
  #controller: AbortController | undefined;
  #timer: Timer | undefined;

  constructor({ tool, caller, options, masker }: ValidCall, { args, key, secrets, timeoutMs }: HandlerInput) {
    const progress = ({ message, ...update }: Progress) => {
      if (options.onProgress)
        notify(
          options.onProgress,
          message ? { ...update, message: masker.apply(secrets.hideInText(message)) } : update,
        );
    };
    const context = new LazyContext({ caller, context: options.context, key, progress }, () => this.#abortController());
    const ended = callHandler(() => tool.run(args, context));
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
    return Math.round((performance.now() - this.#startedAt) * 100) / 100;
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
