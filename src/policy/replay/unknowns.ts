import { MASKED } from '../../gate/results/mask.ts';
import { MASK, mapParts } from '../../gate/secrets/fields.ts';
import type { JsonObject } from '../../schema/json.ts';

/** Why a call can't be judged. */
export const WHY = {
  context: "A function reads the `context`, which the record doesn't have.",
  older: "The record is from 0.1.0, which kept neither the caller's fields nor the turns of a conversation.",
  hidden: 'A rule reads a value that is secret or masked on the record.',
  result: "A rule reads a result that the record doesn't have whole.",
  origins: "Under these labels it depends on the user's words or on earlier results, and the record doesn't say how.",
  erased: 'The record is erased or damaged.',
  tool: 'The tool is gone, or its schema no longer fits the arguments.',
  state: 'It was stopped for what ran at the same time, or for an interrupted write.',
} as const;

/**
 * Stands in for what the record lacks, and notes when that is read. To throw would not do: a condition may catch the
 * error, and seem to have an answer.
 */
export class Unknowns {
  /** Set once something unknown has been read. Clear it for each call. */
  why: string | undefined;

  /** An object that has only the fields of `known`. */
  partial<T extends object>(known: T, why: string): T {
    return new Proxy(known, {
      get: (target, key) => (Object.hasOwn(target, key) ? Reflect.get(target, key) : this.#read(why)),
      has: (target, key) => Object.hasOwn(target, key) || Boolean(this.#read(why)),
      ownKeys: (target) => this.#read(why) ?? Reflect.ownKeys(target),
    });
  }

  /** Makes one field unknown. */
  without<T extends object>(object: T, key: string, why: string): T {
    return Object.defineProperty(object, key, { enumerable: true, get: () => this.#read(why) });
  }

  /** The value, in which each text that has had something taken out is unknown. */
  withoutHidden<T>(value: T): T {
    if (typeof value !== 'object' || value === null || value instanceof Date) return value;
    let result = mapParts(value as JsonObject, (part) => this.withoutHidden(part)) as object;
    for (const [key, part] of Object.entries(value)) {
      if (typeof part !== 'string' || !(part.includes(MASK) || part.includes(MASKED))) continue;
      if (result === value) result = Object.assign(Array.isArray(value) ? [] : {}, value);
      this.without(result, key, WHY.hidden);
    }
    return result as T;
  }

  #read(why: string): undefined {
    this.why ??= why;
    return undefined;
  }
}
