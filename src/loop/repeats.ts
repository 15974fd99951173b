import { comparable } from '../api/echo.ts';
import type { Answered } from '../api/turn.ts';
import { canonical } from '../schema/json.ts';

/** How many turns may make the same mistake before the loop ends. */
export const MAX_REPEATS = 3;
/** An equal read gets more turns, since the model may be waiting for something to change. */
const MAX_EQUAL_READS = 5;

const NOTHING_NEW =
  '[You have made this call before, with the same result. Use that result, or do something else, or give your answer.]';

interface Stuck {
  call: Answered;
  count: number;
}

/** Notices a model that goes in circles: it repeats a call that fails, or a read that tells it nothing new. */
export class Repeats {
  /** For each call, how many turns have made it with one outcome. `result` is missing if it failed. */
  #seen = new Map<string, { count: number; result?: string }>();
  /** A result that is new repeats nothing, so turns wait here, with their arguments unread, until one comes again. */
  readonly #results = new Set<string | undefined>();
  readonly #uncounted: { others: Answered[]; hasWrite: boolean }[] = [];

  /**
   * Takes the calls of a turn, and adds a warning to the reply of a read that repeats itself.
   * Gives the call that has now been made too often, if any, and in how many turns.
   */
  note(calls: readonly Answered[], isWrite: (call: Answered) => boolean): Stuck | undefined {
    const others = calls.filter((call) => call.reply.isError || !isWrite(call));
    this.#uncounted.push({ others, hasWrite: others.length < calls.length });
    const known = this.#results.size;
    for (const { reply } of others) this.#results.add(reply.isError ? undefined : reply.text);
    if (this.#results.size === known + others.length) return undefined;
    return this.#uncounted
      .splice(0)
      .map(({ others, hasWrite }) => this.#count(others, hasWrite))
      .at(-1);
  }

  #count(others: readonly Answered[], hasWrite: boolean): Stuck | undefined {
    const bySignature = new Map(others.map((call) => [canonical([call.name, comparable(call.arguments)]), call]));
    // Only a write changes things. It may have cured the failures that this turn did not repeat.
    if (hasWrite) {
      const failsAgain = ([signature]: [string, unknown]) => bySignature.get(signature)?.reply.isError;
      this.#seen = new Map([...this.#seen].filter(failsAgain));
    }
    let stuck: Stuck | undefined;
    for (const [signature, call] of bySignature) {
      const { text, isError, images = [] } = call.reply;
      const result = isError ? undefined : text + images.map(({ data }) => data).join();
      const before = this.#seen.get(signature);
      const count = before && before.result === result ? before.count + 1 : 1;
      this.#seen.set(signature, { count, result });
      if (!isError && count >= MAX_REPEATS) call.reply = { ...call.reply, text: `${text}\n${NOTHING_NEW}` };
      if (count >= (isError ? MAX_REPEATS : MAX_EQUAL_READS)) stuck ??= { call, count };
    }
    return stuck;
  }
}
