import { decimal } from './bounds.ts';
import { type Json, type JsonObject, type Path, put } from './json.ts';

export const MAX_ARGUMENT_LENGTH = 1_048_576;
const MAX_ARGUMENT_DEPTH = 64;

/** `reason` never quotes a value. `detail` may. */
export type Reading = { ok: true; value: Json } | { ok: false; reason: string; path?: Path; detail?: string };

class Refusal {
  readonly path: (string | number)[] = [];
  readonly reason: string;
  constructor(reason: string) {
    this.reason = reason;
  }
}

const TOO_LONG = `longer than the limit of ${MAX_ARGUMENT_LENGTH} characters; send less in one call`;
const TOO_DEEP = `nested deeper than the limit of ${MAX_ARGUMENT_DEPTH} levels`;
const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const STRINGS = new RegExp(STRING, 'g');
const KEYS_AND_BRACES = new RegExp(String.raw`(${STRING})(\s*:)?|[{}]`, 'g');

/** `JSON.parse`, but for what it would get wrong in silence: a repeated key, or an integer that it has to round. */
export function parseJson(text: string): Reading {
  if (text.length > MAX_ARGUMENT_LENGTH) return { ok: false, reason: TOO_LONG };
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch (error) {
    return { ok: false, reason: 'not valid JSON', detail: (error as Error).message };
  }
  let hasLongNumber: boolean | undefined;
  const copier = new Copier(() => {
    const long = () => text.replace(STRINGS, '').match(/[\d.]{14,}(e\+?\d+)?/gi) ?? [];
    hasLongNumber ??= long().some((literal) => Number(literal) > Number.MAX_SAFE_INTEGER);
    return !hasLongNumber;
  });
  const reading = copier.read(parsed);
  if (!reading.ok || copier.keys === colonsIn(text)) return reading;
  return { ok: false, reason: `ambiguous JSON: the key ${repeatedKey(text)} appears twice in one object` };
}

/** Whether `text`, which `JSON.parse` read as `parsed`, has a key twice in one object. It may have any size and depth. */
export function repeatsKey(text: string, parsed: unknown): boolean {
  let keys = 0;
  for (const open = [parsed]; open.length > 0; ) {
    const value = open.pop();
    if (typeof value !== 'object' || value === null) continue;
    const parts = Object.values(value);
    if (!Array.isArray(value)) keys += parts.length;
    for (const part of parts) if (typeof part === 'object') open.push(part);
  }
  return keys !== colonsIn(text);
}

/** A copy of a value that someone else parsed, under the same checks. */
export function copyJson(value: unknown): Reading {
  // The digits are gone, so only a number that JSON itself writes with an exponent can pass for a quantity.
  return new Copier((number) => Math.abs(number) >= 1e21).read(value);
}

class Copier {
  keys = 0;
  #length = 0;
  readonly #hadExponent: (number: number) => boolean;

  constructor(hadExponent: (number: number) => boolean) {
    this.#hadExponent = hadExponent;
  }

  read(value: unknown): Reading {
    try {
      return { ok: true, value: this.#copy(value, 0) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const whole = error.reason === TOO_LONG || error.reason === TOO_DEEP;
      return { ok: false, reason: error.reason, path: whole ? [] : error.path };
    }
  }

  #copy(value: unknown, depth: number): Json {
    this.#length += typeof value === 'string' ? value.length + 1 : 1;
    if (this.#length > MAX_ARGUMENT_LENGTH) throw new Refusal(TOO_LONG);
    if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
    if (typeof value === 'number') return this.#number(value);
    if (depth >= MAX_ARGUMENT_DEPTH) throw new Refusal(TOO_DEEP);
    if (Array.isArray(value)) return Array.from(value, (item, i) => this.#part(item, i, depth));
    if (Object.prototype.toString.call(value) !== '[object Object]') throw new Refusal('not a JSON value');
    const copy: JsonObject = {};
    for (const key of Object.keys(value as object)) {
      const part = (value as Record<string, unknown>)[key];
      this.keys++;
      this.#length += key.length;
      if (part !== undefined) put(copy, key, this.#part(part, key, depth));
    }
    return copy;
  }

  #part(value: unknown, step: string | number, depth: number): Json {
    try {
      return this.#copy(value, depth + 1);
    } catch (error) {
      if (error instanceof Refusal) error.path.unshift(step);
      throw error;
    }
  }

  /** Beyond 2^53 only a quantity such as 6.022e23 passes: anything else may be an id that lost digits. */
  #number(value: number): number {
    if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
    if (!Number.isFinite(value)) throw new Refusal('not a finite number');
    if (decimal(value)[0] < 10n ** 12n && this.#hadExponent(value)) return value;
    throw new Refusal(
      `a number beyond ±${Number.MAX_SAFE_INTEGER}, which can't be carried exactly; send it as a string if the tool allows one`,
    );
  }
}

/** Outside strings, valid JSON has one colon for each key. */
function colonsIn(text: string): number {
  let colons = 0;
  for (let i = 0, inString = false; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code === 0x5c) i++;
    else if (code === 0x22) inString = !inString;
    else if (code === 0x3a && !inString) colons++;
  }
  return colons;
}

function repeatedKey(text: string): string | undefined {
  const open: Set<string>[] = [];
  for (const [token, literal, colon] of text.matchAll(KEYS_AND_BRACES)) {
    if (token === '{') open.push(new Set());
    else if (token === '}') open.pop();
    else if (literal && colon) {
      const key: string = JSON.parse(literal);
      if (open.at(-1)?.has(key)) return JSON.stringify(key.slice(0, 80));
      open.at(-1)?.add(key);
    }
  }
  return undefined;
}
