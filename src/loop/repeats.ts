import type { Answered } from '../api/turn.ts';
import { canonical } from '../schema/json.ts';

/** How many turns may make the same mistake before the loop ends. */
export const MAX_REPEATS = 3;

/** Counts the turns that have made each failing call. */
export class Repeats {
  #counts = new Map<string, number>();

  /** Takes the calls of a turn, and gives the one that has now failed too often, if any. */
  note(calls: readonly Answered[]): Answered | undefined {
    const failed = calls.filter((call) => call.reply.isError);
    const bySignature = new Map(failed.map((call) => [canonical([call.name, call.arguments]), call]));
    // A success may have cured the failures that this turn did not repeat.
    if (failed.length < calls.length && this.#counts.size > 0) {
      this.#counts = new Map([...this.#counts].filter(([signature]) => bySignature.has(signature)));
    }
    for (const [signature, call] of bySignature) {
      const count = (this.#counts.get(signature) ?? 0) + 1;
      if (count >= MAX_REPEATS) return call;
      this.#counts.set(signature, count);
    }
    return undefined;
  }
}
