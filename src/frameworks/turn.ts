import type { Call, Stop } from '../api/turn.ts';
import type { Withdrawal } from '../gate/call/operations.ts';
import { notify } from '../gate/notify.ts';
import { isPaused, type Outcome } from '../gate/outcome.ts';
import type { GateOptions } from '../gate/types.ts';
import { cached } from '../toolbox/compile-cache.ts';
import { isWrite, needsKeys, notRun, withdrawalFor } from '../toolbox/turn-calls.ts';
import { asWritten } from './arguments.ts';
import { CallQueue } from './call-queue.ts';
import { type Conversation, offers } from './conversation.ts';
import { answeredCalls, type FrameworkCall, type History, outlineOf } from './history.ts';

/** What a framework knows of one response of its model. */
export interface TurnFacts {
  /** What the model had been given. */
  history: History;
  /** The server keeps the conversation, so `history` is only its end. */
  isPartial?: boolean;
  calls: readonly FrameworkCall[];
  /** The framework's id for the turn, if it has one that lasts over a pause. */
  id?: string;
  stop?: Stop;
  /** The turn comes back after a pause or a crash, so its calls may have been sent before. */
  isResumed?: boolean;
  /** The key of a resumed call of which the store has no note. */
  earlierKey?(call: FrameworkCall): Promise<string | undefined>;
  /** For a resumed call: random text that the framework keeps with it, and that the store does not have. */
  secretOf?(call: FrameworkCall): string | undefined;
  signal?: AbortSignal;
}

/** What has become of a call. While it `waits`, the framework must pause, and tell the model nothing. */
export interface Sent {
  outcome: Outcome;
  waits: boolean;
}

interface Identity {
  key: string;
  turnId: string;
  /** The store has a note that this very call paused. */
  hasPaused?: boolean;
}

const GONE = notRun('the tool is no longer available.');
const NOT_OFFERED = notRun('the tool was not offered in this step.');

/** Takes the calls of one response through the gate, as the framework comes to them. */
export class Turn {
  readonly #conversation: Conversation;
  readonly #facts: TurnFacts;
  readonly #queue = new CallQueue();
  readonly #sent = new Map<string, Promise<Sent>>();
  readonly #identities = new Map<string, Promise<Identity>>();
  readonly #places: Map<string, number>;
  readonly #origin: string;
  readonly #isKeyed: boolean;
  #seen: FrameworkCall[] | undefined;
  #lastToAsk: Promise<number> | undefined;

  constructor(conversation: Conversation, facts: TurnFacts) {
    this.#conversation = conversation;
    this.#facts = facts;
    this.#places = new Map(facts.calls.map(({ id }, place) => [id, place]));
    this.#origin = facts.id ?? outlineOf(facts.history);
    this.#isKeyed = facts.isResumed === true || this.#needsKeys(facts.calls);
  }

  /**
   * Sends a call in its turn, once. A framework may ask about one call at a time, so the reads that follow a read are
   * started with it. A write starts only when it is asked about itself.
   */
  answer(call: FrameworkCall): Promise<Sent> {
    if (this.#sent.has(call.id)) return this.#sendOnce(call);
    const sending = this.#sendOnce(call);
    const { calls } = this.#facts;
    const next = this.#isWrite(call) ? calls.length : (this.#places.get(call.id) ?? calls.length) + 1;
    for (const later of calls.slice(next)) {
      if (this.#isWrite(later) || this.#sent.has(later.id)) break;
      // The framework gets the error when it asks about that call.
      this.#sendOnce(later).catch(() => {});
    }
    return sending;
  }

  /** Runs `send` when the calls before this one have ended. If it throws, the calls after it are held. */
  inOrder<T>(call: FrameworkCall, send: (held: boolean) => Promise<T>): Promise<T> {
    return this.#queue.add(this.#isWrite(call), send, () => false);
  }

  /** Sends a call now. One that is `held` may ask for approval, but does not start. */
  async send(call: FrameworkCall, held: boolean): Promise<Sent> {
    const { gate, options } = this.#conversation;
    const withdrawal = withdrawalFor(this.#facts.stop ?? 'complete');
    if (withdrawal) return this.withdraw(call, withdrawal);
    const isGone = this.#facts.isResumed && !offers(this.#conversation, call.name);
    if (isGone && (await this.identityOf(call)).hasPaused) return this.withdraw(call, GONE);
    const sending = await this.#optionsOf(call);
    const outcome = await (held ? gate.hold : gate.callInTurn)(asWritten(call), sending);
    // The store is down. It may know that this call ran, so the model is told nothing yet.
    if (this.#facts.isResumed && outcome.status === 'not_run' && outcome.error) throw outcome.error;
    const isHeld = held && outcome.status === 'not_run';
    const waits = isHeld || isPaused(outcome);
    if (waits) await gate.pausedCalls.add(options, asWritten(call), sending.turnId, outcome);
    if (!isHeld) this.#tell(outcome);
    const secret = outcome.status === 'ok' && this.#facts.secretOf?.(call);
    return { outcome: secret ? await gate.pausedCalls.restoreOutcome(options, outcome, secret) : outcome, waits };
  }

  /** For a call that has ended while the turn stays paused, so that the framework may not keep its result. */
  async keep(call: FrameworkCall, outcome: Outcome): Promise<void> {
    const secret = outcome.status === 'ok' && this.#facts.secretOf?.(call);
    if (secret) await this.#conversation.gate.pausedCalls.keepOutcome(this.#conversation.options, outcome, secret);
  }

  /** Ends a call that will not be made, and cancels its approval. If it has started already, that outcome stands. */
  async withdraw(call: FrameworkCall, withdrawal: Withdrawal): Promise<Sent> {
    const outcome = await this.#conversation.gate.withdraw(asWritten(call), withdrawal, await this.#optionsOf(call));
    this.#tell(outcome);
    return { outcome, waits: false };
  }

  /** Puts on the record a call to a tool that the model was not offered. It can't run. */
  refuse(call: FrameworkCall): Promise<Sent> {
    return offers(this.#conversation, call.name) ? this.withdraw(call, NOT_OFFERED) : this.send(call, false);
  }

  /** Opens or finds the approval that a call must wait for. It starts nothing. */
  async askForApproval(call: FrameworkCall) {
    const { gate, options } = this.#conversation;
    const sending = await this.#optionsOf(call);
    const pending = await gate.askForApproval(asWritten(call), sending);
    if (pending) await gate.pausedCalls.add(options, asWritten(call), sending.turnId, pending);
    return pending;
  }

  /** Whether this is a write, and a call after it must wait for approval. It opens that approval. */
  async isWriteBeforeApproval(call: FrameworkCall): Promise<boolean> {
    if (!this.#isWrite(call) || (this.#facts.stop ?? 'complete') !== 'complete') return false;
    this.#lastToAsk ??= this.#findLastToAsk((this.#places.get(call.id) ?? 0) + 1);
    return (await this.#lastToAsk) > (this.#places.get(call.id) ?? 0);
  }

  async #findLastToAsk(from: number): Promise<number> {
    const { calls } = this.#facts;
    for (let place = calls.length - 1; place >= from; place--) {
      if (await this.askForApproval(calls[place] as FrameworkCall)) return place;
    }
    return -1;
  }

  /** A call is sent with the same key and turn id each time that it comes back. */
  identityOf(call: FrameworkCall): Promise<Identity> {
    return cached(this.#identities, call.id, () => this.#identify(call));
  }

  async #identify(call: FrameworkCall): Promise<Identity> {
    const { gate, options } = this.#conversation;
    const { id, isResumed, earlierKey } = this.#facts;
    const turnId = this.#turnId();
    const key = this.#firstKeyOf(call);
    const paused = await gate.pausedCalls.find(options, asWritten(call));
    if (isResumed) {
      const isOwn = paused && (id === undefined || paused.turnId === id);
      if (isOwn) return { key: paused.key, turnId: paused.turnId, hasPaused: paused.isEqual };
      return { key: (await earlierKey?.(call)) ?? key, turnId };
    }
    if (paused?.key !== key && !paused?.key.startsWith(`${key}#`)) return { key, turnId };
    // A pruned history may look like an earlier one. Where a person would be asked again, it counts as a new call.
    const number = Number(paused.key.slice(key.length + 1)) + 1;
    return { key: paused.approvalIsOver ? `${key}#${number}` : paused.key, turnId };
  }

  async #optionsOf(call: FrameworkCall): Promise<GateOptions & { turnId: string }> {
    const { history, isPartial, signal } = this.#facts;
    const { gate, options } = this.#conversation;
    const isKeyed =
      this.#isKeyed ||
      this.#needsKeys([call]) ||
      (await gate.hasSuspended(gate.toolOf(asWritten(call), options.compiledList)?.name ?? ''));
    const { key, turnId } = isKeyed ? await this.identityOf(call) : { key: undefined, turnId: this.#turnId() };
    const seen = isPartial ? undefined : () => (this.#seen ??= answeredCalls(history));
    return { ...options, key, keyIfSuspended: this.#firstKeyOf(call), turnId, signal, seen };
  }

  /** Some servers repeat call ids from turn to turn. */
  #firstKeyOf({ id }: FrameworkCall): string {
    return `${this.#conversation.options.conversationId}:${this.#origin}:${id}`;
  }

  #turnId(): string {
    return this.#facts.id ?? `${this.#origin}:${this.#facts.calls[0]?.id ?? ''}`;
  }

  #sendOnce(call: FrameworkCall): Promise<Sent> {
    const send = (held: boolean) => this.send(call, held);
    return cached(this.#sent, call.id, () => this.#queue.add(this.#isWrite(call), send, ({ waits }) => waits));
  }

  #isWrite(call: FrameworkCall): boolean {
    return isWrite(this.#conversation.gate, this.#conversation.options.compiledList, asWritten(call) as Call);
  }

  #needsKeys(calls: readonly FrameworkCall[]): boolean {
    return needsKeys(this.#conversation.gate, this.#conversation.options.compiledList, calls.map(asWritten) as Call[]);
  }

  #tell(outcome: Outcome): void {
    const { onOutcome } = this.#conversation;
    if (onOutcome) notify(onOutcome, outcome);
  }
}

/** Frameworks pass on the API's own word for why a response ended. */
export function stopOf(reason: unknown): Stop {
  if (/^(length|max_tokens|model_context_window_exceeded|incomplete)$/i.test(String(reason))) return 'cut_off';
  return /^(content.filter(ed)?|refusal|safety|guardrail_intervened)$/i.test(String(reason)) ? 'refused' : 'complete';
}
