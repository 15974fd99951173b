import { formatPath, isObject, type Json } from '../../schema/json.ts';
import { clip } from '../../schema/rule-text.ts';
import { isLongerThan, textLength } from './cut.ts';

/** How deep in a result a list is looked for. */
const MAX_DEPTH = 4;
const MAX_PARSED = 5_000_000;

export interface CutList {
  /** The value with fewer items in its list. */
  value: Json;
  /** What the model is told of that. */
  note: string;
}

/**
 * Fits a value in `length` characters by dropping whole items from the end of its list: the value itself, or its
 * largest field. Gives nothing if it fits already, or if not even one item would. A text may be such a value as JSON.
 */
export function cutList(given: Json, length: number): CutList | undefined {
  if (typeof given !== 'string') return shorten(given, length, []);
  // To parse a long integer would round it.
  if (given.length <= length || given.length > MAX_PARSED || /[:,[]\s*-?\d{16}/.test(given)) return undefined;
  try {
    return shorten(JSON.parse(given), length, []);
  } catch {
    return undefined;
  }
}

function shorten(value: Json, length: number, path: string[]): CutList | undefined {
  if (Array.isArray(value)) {
    let room = length - 1;
    const count = value.findIndex((item) => {
      room -= isLongerThan(item, room) ? length : textLength(item) + 1;
      return room < 0;
    });
    if (count < 1) return undefined;
    const where = path.length > 0 ? ` in ${clip(formatPath(path), 100)}` : '';
    const note = `[Cut: these are the first ${count} of ${value.length} items${where}. To see the rest, ask for less at a time.]`;
    return { value: value.slice(0, count), note };
  }
  if (!isObject(value) || path.length === MAX_DEPTH) return undefined;
  const sizes = Object.entries(value).map(([key, field]) => ({ key, field, size: textLength(field) }));
  const largest = sizes.reduce((a, b) => (b.size > (a?.size ?? 0) ? b : a), sizes[0]);
  if (!largest) return undefined;
  const { key, field } = largest;
  const cut = shorten(field, length - textLength({ ...value, [key]: 0 }) + 1, [...path, key]);
  return cut && { value: { ...value, [key]: cut.value }, note: cut.note };
}
