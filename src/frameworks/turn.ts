import type { Call } from '../api/turn.ts';
import type { Withdrawal } from '../gate/call/operations.ts';
import { notify } from '../gate/notify.ts';
import { isPaused, type Outcome } from '../gate/outcome.ts';
import type { GateOptions } from '../gate/types.ts';
import { cached } from '../toolbox/compile-cache.ts';
import { couldNotBeChecked, isWrite, needsKeys, notRun, withdrawalFor } from '../toolbox/turn-calls.ts';
import { asWritten } from './arguments.ts';
import { CallQueue } from './call-queue.ts';
import { type Conversation, offers, WROTE_AGAIN } from './conversation.ts';
import { answeredCalls, type FrameworkCall, userMessagesIn } from './history.ts';
import { TurnKeys } from './keys.ts';
import type { TurnFacts } from './turn-facts.ts';

/** What has become of a call. While it `waits`, the framework must pause, and tell the model nothing. */
export interface Sent {
  outcome: Outcome;
  waits: boolean;
}

const GONE = notRun('the tool is no longer available.');
const NOT_OFFERED = notRun('the tool was not offered in this step.');

/** Takes the calls of one response through the gate, as the framework comes to them. */
export class Turn {
  readonly keys: TurnKeys;
  readonly #conversation: Conversation;
  readonly #facts: TurnFacts;
  readonly #queue = new CallQueue();
  readonly #sent = new Map<string, Promise<Sent>>();
  readonly #places: Map<string, number>;
  readonly #isKeyed: boolean;
  /** The outcomes that the framework may lose if the turn pauses. */
  readonly #ended: { outcome: Outcome; secret: string }[] = [];
  #seen: FrameworkCall[] | undefined;
  #noting: Promise<void> | undefined;

  constructor(conversation: Conversation, facts: TurnFacts) {
    this.#conversation = conversation;
    this.#facts = facts;
    this.#places = new Map(facts.calls.map(({ id }, place) => [id, place]));
    this.keys = new TurnKeys(conversation, facts);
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
    const { gate } = this.#conversation;
    const withdrawal = await this.#withdrawalOf(call);
    if (withdrawal) return this.withdraw(call, withdrawal);
    const sending = await this.#optionsOf(call);
    const outcome = await (held ? gate.hold : gate.callInTurn)(asWritten(call), sending);
    if (this.#facts.isResumed && couldNotBeChecked(outcome)) throw outcome.error;
    const isHeld = held && outcome.status === 'not_run';
    const waits = isHeld || isPaused(outcome);
    if (waits) await this.#pause(call, sending.turnId, outcome);
    if (!isHeld) this.#tell(outcome);
    return { outcome: await this.#whole(call, outcome), waits };
  }

  /** Ends a call that will not be made, and cancels its approval. If it has started already, that outcome stands. */
  async withdraw(call: FrameworkCall, withdrawal: Withdrawal): Promise<Sent> {
    const told = (await this.#ifLate(call)) ?? withdrawal;
    const outcome = await this.#conversation.gate.withdraw(asWritten(call), told, await this.#optionsOf(call));
    this.#tell(outcome);
    return { outcome: await this.#whole(call, outcome), waits: false };
  }

  /** Puts on the record a call to a tool that the model was not offered. It can't run. */
  refuse(call: FrameworkCall): Promise<Sent> {
    return offers(this.#conversation, call.name) ? this.withdraw(call, NOT_OFFERED) : this.send(call, false);
  }

  /** Opens or finds the approval that a call must wait for. It starts nothing. */
  async askForApproval(call: FrameworkCall) {
    const { gate } = this.#conversation;
    if (await this.#withdrawalOf(call)) return undefined;
    const sending = await this.#optionsOf(call);
    const pending = await gate.askForApproval(asWritten(call), sending);
    if (pending) await this.#pause(call, sending.turnId, pending);
    return pending;
  }

  async #pause(call: FrameworkCall, turnId: string, outcome: Outcome): Promise<void> {
    const { gate, options } = this.#conversation;
    this.#noting ??= this.#notePause(turnId);
    await this.#noting;
    await gate.pausedCalls.add(options, asWritten(call), turnId, outcome);
    for (const ended of this.#ended.splice(0))
      await gate.wholeOutcomes.keep(ended.outcome, options.caller, ended.secret);
  }

  async #notePause(turnId: string): Promise<void> {
    const { gate, options } = this.#conversation;
    const writes = this.#facts.calls.filter((call) => this.#isWrite(call));
    const keys = await Promise.all(writes.map(async (call) => (await this.keys.of(call)).key));
    if (keys.length > 0) await gate.pausedTurns.add(`${options.conversationId}:${turnId}`, keys, options.caller);
  }

  async #ifLate(call: FrameworkCall): Promise<Withdrawal | undefined> {
    if (!this.#facts.isResumed) return undefined;
    const { gate, options } = this.#conversation;
    const { key, turnId } = await this.keys.of(call);
    return gate.pausedTurns.withdrawalIfLate(`${options.conversationId}:${turnId}`, key, options.caller);
  }

  /** A repeat of a key gives its result without secrets. This puts back those that were kept at a pause. */
  async #whole(call: FrameworkCall, given: Outcome): Promise<Outcome> {
    const { gate, options } = this.#conversation;
    const secret = given.status === 'ok' && this.#facts.secretOf?.(call);
    if (!secret) return given;
    const outcome = this.#facts.isResumed ? await gate.wholeOutcomes.restore(given, options.caller, secret) : given;
    this.#ended.push({ outcome, secret });
    return outcome;
  }

  /** Why a call will not be made, whatever the rules say. */
  async #withdrawalOf(call: FrameworkCall): Promise<Withdrawal | undefined> {
    const { stop = 'complete', isResumed } = this.#facts;
    if (stop !== 'complete' || !isResumed) return withdrawalFor(stop);
    const { hasPaused, isAbandoned } = await this.keys.of(call);
    if (isAbandoned) return WROTE_AGAIN;
    if (hasPaused && !offers(this.#conversation, call.name)) return GONE;
    return this.#isWrite(call) ? this.#ifLate(call) : undefined;
  }

  async #optionsOf(call: FrameworkCall): Promise<GateOptions & { turnId: string }> {
    const { history, isPartial, signal } = this.#facts;
    const { gate, options } = this.#conversation;
    const isKeyed =
      this.#isKeyed ||
      this.#needsKeys([call]) ||
      (await gate.hasSuspended(gate.toolOf(asWritten(call), options.compiledList)?.name ?? ''));
    const { key, turnId } = isKeyed ? await this.keys.of(call) : { key: undefined, turnId: this.keys.turnId };
    const seen = isPartial ? undefined : () => (this.#seen ??= answeredCalls(history));
    const userMessages = options.userMessages ?? (() => userMessagesIn(history));
    // Spelt out, since a spread with more fields after it is slow.
    const { caller, context, conversationId, compiledList, trustedText } = options;
    const keyIfSuspended = this.keys.first(call);
    return {
      caller,
      context,
      conversationId,
      compiledList,
      key,
      keyIfSuspended,
      turnId,
      signal,
      seen,
      userMessages,
      trustedText,
    };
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
