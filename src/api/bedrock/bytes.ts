// The AWS client takes and gives bytes as Uint8Array, which JSON can't hold.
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

export function withBase64(value: object): JsonObject {
  // `this[key]` is the value as it was before a Buffer's own toJSON.
  const text = JSON.stringify(value, function (this: Record<string, unknown>, key, field: unknown) {
    const original = this[key];
    return original instanceof Uint8Array
      ? btoa(Array.from(original, (byte) => String.fromCharCode(byte)).join(''))
      : field;
  });
  return JSON.parse(text);
}

const fromBase64 = (text: string) => Uint8Array.from(atob(text), (char) => char.charCodeAt(0));
