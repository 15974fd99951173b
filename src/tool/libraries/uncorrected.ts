// Some of what a library writes is corrected: Valibot calls `09:30` a `time`, which the standard doesn't. A correction
// is no change of the tool, so fingerprints, and the conversations that were sent it, go by what the library wrote.
import type { JsonObject } from '../../schema/json.ts';

const originals = new WeakMap<JsonObject, JsonObject>();

export function setUncorrected(corrected: JsonObject, original: JsonObject): void {
  originals.set(corrected, original);
}

export const uncorrected = (schema: JsonObject): JsonObject => originals.get(schema) ?? schema;
