// A library's hooks see its own schemas, and we see only the JSON Schema that comes out. So the hooks leave marks in
// the JSON, which are taken out again before anyone else sees it.
import { isObject, type Json, type JsonObject } from '../../schema/json.ts';

const MARK = 'x-toolcrib';
const DATE = 'Date';

const libraryFormats = new WeakSet<JsonObject>();
const dates = new WeakSet<JsonObject>();

/** Marks that the library's parse checks the `format` of this subschema. */
export function markLibraryFormat(schema: JsonObject): JsonObject {
  return Object.assign(schema, { [MARK]: schema.format });
}

/** Text for a date that the library reads by itself. */
export const dateText = (): JsonObject => markLibraryFormat({ type: 'string', format: 'date-time' });

/** Text for a date that the library takes only as a `Date`. */
export const dateObject = (): JsonObject => ({ ...dateText(), [MARK]: DATE });

/** Turns every `dateObject` inside into `dateText`. */
export const keepDatesAsText = (schema: JsonObject) =>
  changeMarks(schema, (mark) => (mark === DATE ? 'date-time' : mark));

/** Has every format inside checked by the standard too. */
export const unmarkFormats = (schema: JsonObject) => changeMarks(schema, (mark) => (mark === DATE ? mark : ''));

/** Parts may be shared with other schemas, so they are copied. */
function changeMarks(schema: JsonObject, change: (mark: string) => string): void {
  const changed = JSON.stringify(schema, (key, value) => (key === MARK ? change(value) : value));
  if (changed !== JSON.stringify(schema)) Object.assign(schema, JSON.parse(changed));
}

/**
 * A copy without marks, of which `libraryChecksFormat` and `standsForDate` can be asked. `checksFormat` stands in for
 * the marks of a library that has no hook to leave them.
 */
export function takeMarks(marked: object, checksFormat?: (schema: JsonObject) => boolean): JsonObject {
  return JSON.parse(JSON.stringify(marked), (_, value: Json) => {
    if (!isObject(value)) return value;
    const mark = value[MARK];
    delete value[MARK];
    if (mark === DATE) dates.add(value);
    else if (typeof value.format === 'string' && (mark === value.format || checksFormat?.(value)))
      libraryFormats.add(value);
    return value;
  });
}

export const libraryChecksFormat = (schema: JsonObject): boolean => libraryFormats.has(schema);
export const standsForDate = (schema: JsonObject): boolean => dates.has(schema);

export function someSubschema(part: Json, test: (schema: JsonObject) => boolean): boolean {
  if (typeof part !== 'object' || part === null) return false;
  return test(part as JsonObject) || Object.values(part).some((child) => someSubschema(child, test));
}
