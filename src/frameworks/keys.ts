// A call must have the same key each time that it comes back, though some servers repeat call ids and apps prune their
// histories. So a new call is keyed by its id and the history that led to it, and one that pauses is noted in the store.
import { cached } from '../toolbox/compile-cache.ts';
import { asWritten } from './arguments.ts';
import type { Conversation } from './conversation.ts';
import { type FrameworkCall, outlineOf } from './history.ts';
import type { TurnFacts } from './turn-facts.ts';

export interface CallKey {
  key: string;
  turnId: string;
  /** The store has a note that this very call paused. */
  hasPaused?: boolean;
  /** The user has written again since it did. */
  isAbandoned?: boolean;
}

/** The keys of the calls of one turn. */
export class TurnKeys {
  readonly turnId: string;
  readonly #conversation: Conversation;
  readonly #facts: TurnFacts;
  readonly #origin: string;
  readonly #found = new Map<string, Promise<CallKey>>();

  constructor(conversation: Conversation, facts: TurnFacts) {
    this.#conversation = conversation;
    this.#facts = facts;
    this.#origin = facts.id ?? outlineOf(facts.history);
    this.turnId = facts.id ?? `${this.#origin}:${facts.calls[0]?.id ?? ''}`;
  }

  /** The key of a call that has never paused. */
  first({ id }: FrameworkCall): string {
    return `${this.#conversation.options.conversationId}:${this.#origin}:${id}`;
  }

  of(call: FrameworkCall): Promise<CallKey> {
    return cached(this.#found, call.id, () => this.#find(call));
  }

  async #find(call: FrameworkCall): Promise<CallKey> {
    const { gate, options } = this.#conversation;
    const { id, isResumed, earlierKey } = this.#facts;
    const { turnId } = this;
    const key = this.first(call);
    const paused = await gate.pausedCalls.find(options, asWritten(call));
    if (isResumed) {
      if (!paused || (id !== undefined && paused.turnId !== id))
        return { key: (await earlierKey?.(call)) ?? key, turnId };
      return { key: paused.key, turnId: paused.turnId, hasPaused: paused.isEqual, isAbandoned: paused.isAbandoned };
    }
    if (paused?.key !== key && !paused?.key.startsWith(`${key}#`)) return { key, turnId };
    // A pruned history may look like an earlier one. Where a person would be asked again, it counts as a new call.
    const number = Number(paused.key.slice(key.length + 1)) + 1;
    return { key: paused.approvalIsOver ? `${key}#${number}` : paused.key, turnId };
  }
}
