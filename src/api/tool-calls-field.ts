// The `tool_calls` field of Chat and Ollama. Servers also give one call with no list around it, and JSON text.
import { isObject, type Json, type JsonObject } from '../schema/json.ts';
import { parseJson } from '../schema/parse-json.ts';

/** Gives `undefined` if any of it can't be read, since the calls that are left might be half of a plan. */
export function readToolCalls(field: Json | undefined): JsonObject[] | undefined {
  if (!field) return [];
  const given = parsed(field);
  if (isObject(given)) return given.function ? [given] : Object.keys(given).length === 0 ? [] : undefined;
  if (!Array.isArray(given)) return given ? undefined : [];
  const calls = given.map(parsed).filter(Boolean);
  return calls.every((call) => isObject(call)) ? calls : undefined;
}

function parsed(value: Json): Json {
  if (typeof value !== 'string') return value;
  const reading = parseJson(value.trim() || 'null');
  return reading.ok ? reading.value : value;
}

/** Reads the field from the chunks of a stream, in which its text may come in pieces. */
export class StreamedToolCalls {
  readonly #add: (call: JsonObject) => void;
  #unread = '';

  constructor(add: (call: JsonObject) => void) {
    this.#add = add;
  }

  add(field: Json | undefined): void {
    const calls = this.#unread && typeof field === 'string' ? undefined : readToolCalls(field);
    if (calls) for (const call of calls) this.#add(call);
    else this.#unread += typeof field === 'string' ? field : JSON.stringify([field]);
  }

  /** Gives the text that could not be read, which stands in place of all the calls. */
  finish(): string {
    const text = this.#unread;
    this.#unread = '';
    this.add(text);
    return this.#unread;
  }
}
