import { formatPath, type Json, type JsonObject, put } from '../../schema/json.ts';
import { isToolError } from './content.ts';

const MAX_DEPTH = 200;
/** Objects that refer to each other, as an ORM's do, unfold into a tree that grows exponentially. */
const MAX_REPEATED_VALUES = 5_000_000;
/** Repeats are counted only past this many objects, so that a usual result pays nothing for it. */
const UNCOUNTED_OBJECTS = 1000;
const MAX_LISTED_BYTES = 2 ** 20;

/** Like a trip through JSON text, but a value that it would lose or refuse gets a form that a model can read. */
export function toJson(root: unknown): Json {
  const ancestors: object[] = [];
  const path: (string | number)[] = [];

  let objects = 0;
  let values = 0;
  let repeatedValues = 0;
  let cycles = 0;
  /** What each object became, and how many values that holds. One with a cycle has another form in each place. */
  let converted: Map<object, { json: Json | undefined; values: number } | 'cyclic'> | undefined;

  function countRepeats(count: number): void {
    repeatedValues += count;
    if (repeatedValues > MAX_REPEATED_VALUES) {
      throw new TypeError(
        'The value holds the same objects too many times over. Return only the fields that are needed.',
      );
    }
  }

  /** An object that occurs again shares its JSON form, so that memory grows with the value and not with its text. */
  function convertOnce(value: object): Json | undefined {
    converted ??= new Map();
    const earlier = converted.get(value);
    if (typeof earlier === 'object') {
      countRepeats(earlier.values);
      values += earlier.values;
      return earlier.json;
    }
    if (earlier)
      countRepeats(1 + (value instanceof Map || value instanceof Set ? value.size : Object.keys(value).length));
    const [valuesBefore, cyclesBefore] = [values, cycles];
    const json = convertObject(value);
    converted.set(value, cycles > cyclesBefore ? 'cyclic' : { json, values: 1 + values - valuesBefore });
    return json;
  }

  function child(step: string | number, value: unknown): Json | undefined {
    values++;
    path.push(step);
    const json = convert(value);
    path.pop();
    return json;
  }

  function convert(value: unknown): Json | undefined {
    switch (typeof value) {
      case 'string':
      case 'boolean':
        return value;
      case 'number':
        return Number.isFinite(value) ? value : String(value);
      case 'bigint':
        return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
      case 'object': {
        if (value === null) return null;
        if (ancestors.includes(value)) {
          cycles++;
          return '[circular]';
        }
        if (ancestors.length >= MAX_DEPTH) throw new TypeError(`The value is nested over ${MAX_DEPTH} levels deep.`);
        ancestors.push(value);
        const json = ++objects > UNCOUNTED_OBJECTS ? convertOnce(value) : convertObject(value);
        ancestors.pop();
        return json;
      }
      default:
        return undefined;
    }
  }

  function convertObject(value: object): Json | undefined {
    if (Array.isArray(value)) return [...value].map((item, index) => child(index, item) ?? null);
    const plain = Object.getPrototypeOf(value) === Object.prototype;
    if (!plain) {
      // An error's message is for the developer, unless it is a ToolError.
      if (value instanceof Error) return isToolError(value) ? value.message : '[error]';
      if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) {
        const listed =
          Symbol.iterator in value && !(value instanceof Uint8Array) && value.byteLength <= MAX_LISTED_BYTES;
        return listed ? convert([...(value as Int32Array)]) : `[${value.byteLength} bytes]`;
      }
      if (value instanceof String || value instanceof Number || value instanceof Boolean)
        return convert(value.valueOf());
      if (value instanceof RegExp) return String(value);
      if (value instanceof Map && [...value.keys()].every((key) => typeof key === 'string')) {
        return convert(Object.fromEntries(value));
      }
      if (value instanceof Map || value instanceof Set) return convert([...value]);
    }
    if ('toJSON' in value && typeof value.toJSON === 'function') return convert(value.toJSON());
    const keys = Object.keys(value);
    if (!plain && keys.length === 0 && Symbol.toStringTag in value) {
      const place = path.length > 0 ? ` at ${formatPath(path)}` : '';
      throw new TypeError(`The ${value[Symbol.toStringTag]}${place} is not data. Await or read it first.`);
    }
    const json: JsonObject = {};
    for (const key of keys) {
      const item = child(key, (value as Record<string, unknown>)[key]);
      if (item !== undefined) put(json, key, item);
    }
    return json;
  }

  return convert(root) ?? null;
}
