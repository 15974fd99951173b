import { isObject, type Json } from '../../schema/json.ts';
import { mapParts } from '../secrets/fields.ts';
import { renameKeys } from '../secrets/secrets.ts';

/** What stands where a mask matched. */
export const MASKED = '[masked]';

/**
 * A pattern to hide, or a function that rewrites text.
 *
 * Each match of a pattern is replaced. A function gives the text as it may be shown.
 */
export type Mask = RegExp | ((text: string) => string);

/** A toolbox's masks, applied in order to each text, number and key of a value. */
export class Masker {
  readonly #steps: ((text: string) => unknown)[];

  constructor(masks: readonly Mask[] = []) {
    const advice =
      '`mask` is a list of regular expressions and functions, such as [cardNumbers, /\\d{3}-\\d{2}-\\d{4}/g].';
    if (!Array.isArray(masks)) throw new TypeError(advice);
    this.#steps = masks.map((mask) => {
      if (typeof mask === 'function') return mask;
      if (!(mask instanceof RegExp)) throw new TypeError(advice);
      // Without `g` only the first match would go, and with `y` only one at the start.
      const pattern = new RegExp(mask.source, `${mask.flags.replace(/[gy]/g, '')}g`);
      return (text) => text.replace(pattern, (match) => match && MASKED);
    });
  }

  get isEmpty(): boolean {
    return this.#steps.length === 0;
  }

  /** The value, masked. If nothing matches, it is the very same one. It throws if a mask does. */
  applyOrThrow<T extends Json | undefined>(value: T): T {
    return this.#walk(value, (text) => this.#inText(text));
  }

  /** The same, but a text on which a mask fails is left out whole. */
  apply<T extends Json | undefined>(value: T): T {
    if (this.isEmpty) return value;
    return this.#walk(value, (text) => {
      try {
        return this.#inText(text);
      } catch {
        return MASKED;
      }
    });
  }

  /** What is left of each of these texts that is masked in part. */
  remainsOf(texts: readonly string[]): string[] {
    if (this.isEmpty) return [];
    return texts.map((text) => this.apply(text)).filter((masked, i) => masked !== texts[i] && masked !== MASKED);
  }

  #inText(original: string): string {
    return this.#steps.reduce((text, step) => {
      const masked = step(text);
      if (typeof masked === 'string') return masked;
      throw new TypeError(`A \`mask\` function gave ${typeof masked}. It must return the text, and can't be async.`);
    }, original);
  }

  #walk<T extends Json | undefined>(root: T, inText: (text: string) => string): T {
    if (root === undefined) return root;
    // Rows repeat their keys, and may share a long text.
    const done = new Map<string, string>();
    function once(text: string): string {
      const masked = done.get(text) ?? inText(text);
      done.set(text, masked);
      return masked;
    }
    function visit(value: Json): Json {
      if (value === null || typeof value === 'boolean') return value;
      if (typeof value !== 'object') {
        const masked = once(String(value));
        return masked === String(value) ? value : masked;
      }
      const masked = mapParts(value, visit);
      return isObject(masked) ? renameKeys(masked, once) : masked;
    }
    return visit(root) as T;
  }
}
