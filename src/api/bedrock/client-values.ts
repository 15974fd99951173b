// The AWS client takes and gives values that JSON can't hold: bytes and, from Node 22 on, exact long numbers.
import { fromBase64, toBase64 } from '../../schema/base64.ts';
import { isObject, type JsonObject } from '../../schema/json.ts';

const BYTE_FIELDS = new Set(['bytes', 'redactedContent']);
/** These hold the model's or a tool's own data, whose keys mean nothing to us. */
const DOCUMENT_FIELDS = new Set(['input', 'json']);

export function withBytes(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withBytes);
  if (!isObject(value) || value instanceof Uint8Array) return value;
  const fields = Object.entries(value).map(([key, field]) => {
    if (BYTE_FIELDS.has(key) && typeof field === 'string') return [key, fromBase64(field)];
    return [key, DOCUMENT_FIELDS.has(key) ? field : withBytes(field)];
  });
  return Object.fromEntries(fields);
}

export function asJson(value: object): JsonObject {
  // `this[key]` is the value as it was before a Buffer's own toJSON.
  const text = JSON.stringify(value, function (this: Record<string, unknown>, key, field: unknown) {
    const original = this[key];
    if (original instanceof Uint8Array) return toBase64(original);
    // The gate refuses what this rounds beyond 2^53. Infinity would be written as null, and might pass.
    return isLongNumber(field) ? Math.max(-Number.MAX_VALUE, Math.min(Number(String(field)), Number.MAX_VALUE)) : field;
  });
  return JSON.parse(text);
}

/** A BigInt, or the client's `NumericValue`. A plain object that looks like one is the model's own. */
function isLongNumber(value: unknown): boolean {
  if (!isObject(value)) return typeof value === 'bigint';
  return (
    value.type === 'bigDecimal' && value.toString !== Object.prototype.toString && typeof value.toString === 'function'
  );
}
