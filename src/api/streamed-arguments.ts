import { equal, type JsonObject, own } from '../schema/json.ts';
import { endOfObject } from './doubtful-arguments.ts';
import { parseObject } from './echo.ts';

const isPlaceholder = (text: string) => text.length < 8 && /^\s*(\{\s*\}|\[\]|""|null)\s*$/.test(text);

/**
 * The arguments of one streamed call. The APIs send pieces to be joined. Compatible servers also open with a placeholder
 * such as `{}`, send all the text so far in each piece, or send the whole again at the end.
 */
export class StreamedArguments {
  #joined = '';
  /** The same, without the placeholder and without what a piece repeated. */
  #text = '';
  /** Whether `#text` ends in a brace. Looking there for each piece would copy it each time. */
  #closed = false;

  /** Takes a piece, and gives the part of it that is new. */
  add(piece: string): string {
    this.#joined += piece;
    if (this.isEmpty && piece.trim()) this.#text = '';
    const repeats = piece.length >= this.#text.length && piece.startsWith(this.#text);
    const fresh = repeats ? piece.slice(this.#text.length) : piece;
    this.#text += fresh;
    if (piece.trim()) this.#closed = piece.trimEnd().endsWith('}');
    return isPlaceholder(this.#text) && fresh === this.#text ? '' : fresh;
  }

  /** The pieces as they came. */
  get joined(): string {
    return this.#joined;
  }

  /** Nothing has come, or only a placeholder. */
  get isEmpty(): boolean {
    return this.#text === '' || isPlaceholder(this.#text);
  }

  get isWhole(): boolean {
    return this.#closed && parseObject(this.text) !== undefined;
  }

  /** The pieces joined, if that is an object. Otherwise their one other reading, or else text that the gate refuses. */
  get text(): string {
    if (this.#joined.length !== this.#text.length && parseObject(this.#joined)) return this.#joined;
    return fullestOf(this.#text) ?? this.#text;
  }
}

/** Of several objects in a row, the one that says all that the others say. */
function fullestOf(text: string): string | undefined {
  if (!/\}\s*\{/.test(text)) return undefined;
  const includes = (whole: JsonObject, part: JsonObject) =>
    Object.entries(part).every(([key, value]) => equal(own(whole, key), value));
  let fullest = { text: '', value: {} };
  for (let start = 0, end = 0; start < text.trimEnd().length; start = end) {
    end = endOfObject(text, start);
    const value = parseObject(text.slice(start, end));
    if (value && includes(value, fullest.value)) fullest = { text: text.slice(start, end), value };
    else if (!value || !includes(fullest.value, value)) return undefined;
  }
  return fullest.text;
}
