import type { Path } from '../schema/json.ts';

type Scalar = string | number | boolean | null;

/** Past this, the gate refuses the call anyway. */
const MAX_DEPTH = 64;
const MAX_WORD_LENGTH = 64;
/** A run of characters and whole escapes, inside a string. */
const STRING_RUN = /[^"\\]+|\\u[\da-fA-F]{4}|\\["\\/bfnrt]/y;
const HALF_ESCAPE = /\\(u[\da-fA-F]{0,3})?$/y;
const WORD = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/;

/**
 * Reads JSON text as it arrives, each character once, and reports its scalars: a string piece by piece.
 * It is for display, so it doesn't validate, and falls silent where it can't go on.
 */
export class PartialJson {
  readonly #report: (path: Path, value: Scalar) => void;
  /** A key for each open object, an index for each open array. */
  readonly #path: (string | number)[] = [];
  #state: 'value' | 'before key' | 'key' | 'string' | 'lost' = 'value';
  /** The key, word or piece of a string that is being read. */
  #token = '';
  /** An escape that the last piece cut in two. */
  #rest = '';

  constructor(report: (path: Path, value: Scalar) => void) {
    this.#report = report;
  }

  add(piece: string): void {
    const text = this.#rest + piece;
    this.#rest = '';
    for (let i = 0; i < text.length && this.#state !== 'lost'; ) {
      if (this.#state === 'key' || this.#state === 'string') i = this.#readString(text, i);
      else this.#readMark(text.charAt(i++));
    }
    if (this.#state !== 'string') return;
    // Half of a surrogate pair waits for the other.
    const whole = this.#token.length - (/[\ud800-\udbff]/.test(this.#token.slice(-1)) ? 1 : 0);
    if (whole > 0) this.#report([...this.#path], this.#token.slice(0, whole));
    this.#token = this.#token.slice(whole);
  }

  #readString(text: string, i: number): number {
    if (text[i] === '"') {
      if (this.#state === 'key') this.#path[this.#path.length - 1] = this.#token;
      else this.#report([...this.#path], this.#token);
      this.#token = '';
      this.#state = 'value';
      return i + 1;
    }
    STRING_RUN.lastIndex = i;
    const run = STRING_RUN.exec(text)?.[0];
    if (run) {
      this.#token += run[0] === '\\' ? JSON.parse(`"${run}"`) : run;
      return i + run.length;
    }
    HALF_ESCAPE.lastIndex = i;
    if (HALF_ESCAPE.test(text)) this.#rest = text.slice(i);
    else this.#state = 'lost';
    return text.length;
  }

  #readMark(char: string): void {
    if (!'{}[],:" \t\r\n'.includes(char)) {
      this.#token += char;
      if (this.#token.length > MAX_WORD_LENGTH) this.#state = 'lost';
      return;
    }
    if (WORD.test(this.#token)) this.#report([...this.#path], JSON.parse(this.#token));
    this.#token = '';
    const step = this.#path.at(-1);
    if (char === '"') this.#state = this.#state === 'before key' ? 'key' : 'string';
    else if (char === '{' || char === '[') {
      this.#state = char === '{' ? 'before key' : 'value';
      if (this.#path.push(char === '{' ? '' : 0) > MAX_DEPTH) this.#state = 'lost';
    } else if (char === '}' || char === ']') {
      this.#path.pop();
      this.#state = 'value';
    } else if (char === ',' && typeof step === 'number') this.#path[this.#path.length - 1] = step + 1;
    else if (char === ',') this.#state = 'before key';
  }
}
