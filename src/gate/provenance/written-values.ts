import { keysIn } from './values.ts';

/** The values in a list of texts that mostly grows at its end, as the user's messages do. It is never stored. */
export class WrittenValues {
  readonly #texts: string[] = [];
  readonly #keys = new Set<string>();

  /** The keys of the values in these texts. Use the answer at once. */
  in(texts: readonly string[]): ReadonlySet<string> {
    // The conversation is on another branch.
    if (!this.#texts.every((text, i) => text === texts[i])) {
      this.#texts.length = 0;
      this.#keys.clear();
    }
    for (const text of texts.slice(this.#texts.length)) {
      this.#texts.push(text);
      for (const key of keysIn(text)) this.#keys.add(key);
    }
    return this.#keys;
  }
}

/** Throws if a door was given the user's words, or the author's, as anything but text. */
export function checkTexts({ userMessages = [], trustedText = '' }: { userMessages?: unknown; trustedText?: unknown }) {
  const isList = Array.isArray(userMessages) && userMessages.every((text) => typeof text === 'string');
  if (!isList && typeof userMessages !== 'function') {
    throw new TypeError('`userMessages` is a list of texts: all that the user has written in this conversation.');
  }
  if (typeof trustedText !== 'string') throw new TypeError('`trustedText` must be text, such as your system prompt.');
}
