import { comparable } from '../api/echo.ts';
import type { Answered } from '../api/turn.ts';
import { canonical } from '../schema/json.ts';

/** How many turns may make the same mistake before the loop ends. */
export const MAX_REPEATS = 3;
/** An equal read gets more turns, since the model may be waiting for something to change. */
const MAX_EQUAL_READS = 5;

const NOTHING_NEW =
  '[You have made this call before, with the same result. Use that result, or do something else, or give your answer.]';

/** Notices a model that goes in circles: it repeats a call that fails, or a read that tells it nothing new. */
export class Repeats {
  /** For each call, how many turns have made it with one outcome. `result` is missing if it failed. */
  #seen = new Map<string, { count: number; result?: string }>();

  /**
   * Takes the calls of a turn, and adds a warning to the reply of a read that repeats itself.
   * Gives the call that has now been made too often, if any, and in how many turns.
   */
  note(
    calls: readonly Answered[],
    isWrite: (call: Answered) => boolean,
  ): { call: Answered; count: number } | undefined {
    const others = calls.filter((call) => call.reply.isError || !isWrite(call));
    const bySignature = new Map(others.map((call) => [canonical([call.name, comparable(call.arguments)]), call]));
    // Only a write changes things. It may have cured the failures that this turn did not repeat.
    if (others.length < calls.length) {
      const failsAgain = ([signature]: [string, unknown]) => bySignature.get(signature)?.reply.isError;
      this.#seen = new Map([...this.#seen].filter(failsAgain));
    }
    let stuck: { call: Answered; count: number } | undefined;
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
