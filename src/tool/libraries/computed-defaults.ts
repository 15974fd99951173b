// A library calls a default such as `() => crypto.randomUUID()` once, and writes that value into the JSON Schema. It
// would mislead the model, and change the tool's fingerprint at each start. Zod and ArkType don't tell a function from
// a constant, so a computed default is known by its value.
import { equal, isObject, type Json, type JsonObject, own } from '../../schema/json.ts';

/** Milliseconds since 1970, or a time of day with milliseconds. */
const PRECISE_TIME = /\d{13}|:\d\d\.\d{3}/;
/** In some runtimes the clock stands still while code runs. */
const MAX_CLOCK_READS = 200_000;

/** The schema that `write` gives, without each default that is the present time or differs when written again. */
export function withoutComputedDefaults(write: () => JsonObject): JsonObject {
  const start = Date.now();
  const schema = write();
  const text = JSON.stringify(schema);
  if (!text.includes('"default":')) return schema;
  const end = Date.now();
  if (PRECISE_TIME.test(text.replaceAll(String(Number.MAX_SAFE_INTEGER), ''))) {
    for (let reads = 0; reads < MAX_CLOCK_READS && Date.now() === end; reads++);
  }

  const visit = (part: Json | undefined, again: Json | undefined, keyedByName: boolean): void => {
    if (typeof part !== 'object' || part === null) return;
    for (const [key, value] of Object.entries(part)) {
      const other = typeof again === 'object' && again !== null ? own(again as JsonObject, key) : undefined;
      if (keyedByName || !/^(default|const|enum|examples)$/.test(key)) {
        visit(value, other, !keyedByName && /^(properties|patternProperties|\$defs)$/.test(key));
      } else if (key === 'default' && (!equal(value, other) || holdsTime(value, start, end))) {
        delete (part as JsonObject).default;
      }
    }
  };
  visit(schema, write(), false);
  return schema;
}

/** Whether a value holds a moment between `start` and `end`, as a count since 1970 or as that day's date. */
function holdsTime(value: Json, start: number, end: number): boolean {
  if (Array.isArray(value) || isObject(value)) return Object.values(value).some((part) => holdsTime(part, start, end));
  if (typeof value === 'number') {
    const isSeconds = value >= Math.floor(start / 1000) && value <= Math.ceil(end / 1000);
    // A clock that stands at 1970 would make a time of every 0.
    return value > 1e9 && (isSeconds || (value >= start && value <= end));
  }
  const local = end - new Date(end).getTimezoneOffset() * 60_000;
  const days = [start, end, local].map((time) => new Date(time).toISOString().slice(0, 10));
  return typeof value === 'string' && days.some((day) => value.includes(day));
}
