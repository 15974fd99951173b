// A library calls a default such as `() => crypto.randomUUID()` once, and writes that value into the JSON Schema. It
// would mislead the model, and change the tool's fingerprint at each start. Zod and ArkType don't tell a function from
// a constant, and `() => []` is as good as one. So a default is read again, and counts as computed if it changes.
// One that stays the same throughout a process, such as its host name, therefore counts as a constant.
import { equal, type Json, type JsonObject, own } from '../../schema/json.ts';

/** A choice between two values comes out the same this often once in four billion starts. */
const REREADS = 32;
/** 37 days, 5 hours, 7 minutes and 11 seconds: each step changes every part of a date, the weekday too. */
const CLOCK_STEP_MS = (((37 * 24 + 5) * 60 + 7) * 60 + 11) * 1000;

/** Removes the `default` of one subschema if it is computed. `read` gives the default anew. */
export function dropDefaultIfComputed(schema: JsonObject, read: () => unknown): void {
  if (schema.default === undefined) return;
  const text = JSON.stringify(schema.default);
  // An asynchronous function has no value to show, and may be costly to call.
  if (schema.default instanceof Promise || holdsPresentTime(text)) delete schema.default;
  for (let i = 0; i < REREADS && 'default' in schema; i++) {
    if ((reread(i, () => JSON.stringify(read())) ?? text) !== text) delete schema.default;
  }
}

/** The same for a whole schema, of a library that has no hook for a default. `write` gives the schema anew. */
export function dropComputedDefaults(schema: JsonObject, write: () => JsonObject): void {
  let defaultsRemain = JSON.stringify(schema).includes('"default":');
  const visit = (part: Json | undefined, again: Json | undefined, keyedByName: boolean): void => {
    if (typeof part !== 'object' || part === null) return;
    for (const [key, value] of Object.entries(part)) {
      const other = typeof again === 'object' && again !== null ? own(again as JsonObject, key) : undefined;
      if (keyedByName || !/^(default|const|enum|examples)$/.test(key)) {
        visit(value, other, !keyedByName && /^(properties|patternProperties|\$defs)$/.test(key));
      } else if (key === 'default') {
        if (equal(value, other) && !holdsPresentTime(JSON.stringify(value))) defaultsRemain = true;
        else delete (part as JsonObject).default;
      }
    }
  };
  for (let i = 0; i < REREADS && defaultsRemain; i++) {
    defaultsRemain = false;
    visit(schema, reread(i, write) ?? schema, false);
  }
}

/**
 * Calls `read` with `Date` set back by `steps`, which shows up a default such as tomorrow's date. No other code can run
 * meanwhile. The clock never goes forward, since a generator of ordered ids would remember that. One that refuses a
 * clock that goes back throws, and then there is no reading.
 */
function reread<Value>(steps: number, read: () => Value): Value | undefined {
  const RealDate = Date;
  const now = () => RealDate.now() - steps * CLOCK_STEP_MS;
  const EarlierDate = new Proxy(RealDate, {
    construct: (target, args, newTarget) => Reflect.construct(target, args.length ? args : [now()], newTarget),
    get: (target, key) => (key === 'now' ? now : Reflect.get(target, key)),
  });
  if (steps > 0) Reflect.set(globalThis, 'Date', EarlierDate);
  try {
    return read();
  } catch {
    return undefined;
  } finally {
    Reflect.set(globalThis, 'Date', RealDate);
  }
}

/** An ISO time with a fraction of a second, or seconds or milliseconds since 1970. */
const TIMESTAMP = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z|(?<!\d)\d{10}(?:\d{3})?(?!\d)/g;

/** `.default(Date.now)` holds on to the real clock, and `.default(Date.now())` has read it already. */
function holdsPresentTime(text: string): boolean {
  return (text.match(TIMESTAMP) ?? []).some((stamp) => {
    const time = stamp.endsWith('Z') ? Date.parse(stamp) : Number(stamp.padEnd(13, '0'));
    return Math.abs(time - Date.now()) < 60_000;
  });
}
