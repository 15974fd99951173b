import { type Json, type JsonObject, put } from '../../schema/json.ts';
import { clip } from '../../schema/rule-text.ts';

/** Cuts a text that a model will read, and tells the model so. `omitted` characters of it are gone already. */
export function cutForModel(text: string, length: number, omitted = 0): string {
  if (text.length <= length && omitted === 0) return text;
  return `${clip(text, length)}\n[Cut: these are the first ${length} of ${text.length + omitted} characters. To see the rest, ask for less at a time.]`;
}

/**
 * The value without the parts that begin past `length` characters of its text; the very same value if it has none.
 * Rows that share one object may make a text that no heap holds. Strings stay whole, so that a secret in one is found.
 */
export function beginningOf(root: Json, length: number): Json {
  let room = length;
  function shorten(value: Json): Json {
    room -= typeof value === 'string' ? value.length + 2 : 1;
    if (typeof value !== 'object' || value === null) return value;
    const keys = Array.isArray(value) ? undefined : Object.keys(value);
    const parts = Array.isArray(value) ? value : Object.values(value);
    for (let i = 0; i < parts.length; i++) {
      room -= keys?.[i]?.length ?? 0;
      const part = shorten(parts[i] as Json);
      if (room >= 0 || (part === parts[i] && i === parts.length - 1)) continue;
      const kept = [...parts.slice(0, i), part];
      if (!keys) return kept;
      const object: JsonObject = {};
      for (const [place, each] of kept.entries()) put(object, keys[place] as string, each);
      return object;
    }
    return value;
  }
  return shorten(root);
}

/** The length of a value's JSON text, without making that. */
export function textLength(value: Json): number {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value).length;
  const parts = Array.isArray(value) ? value : Object.values(value);
  const keys = Array.isArray(value) ? 0 : Object.keys(value).reduce((sum, key) => sum + textLength(key) + 1, 0);
  return parts.reduce((sum: number, part) => sum + textLength(part), 1 + Math.max(parts.length, 1) + keys);
}

/** Whether a value's text is longer than about `length`. It takes no longer to tell than to write that much. */
export function isLongerThan(value: Json, length: number): boolean {
  const withEnd = [value, null];
  return beginningOf(withEnd, length) !== withEnd;
}
