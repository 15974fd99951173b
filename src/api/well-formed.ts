/// <reference lib="es2024.string" />
import { isObject, type Json } from '../schema/json.ts';

/**
 * Half of a surrogate pair, as cutting a text leaves behind, makes an API refuse the whole request as invalid JSON.
 * This puts U+FFFD in its place. A value that has none is returned itself.
 */
export const wellFormed = <T extends Json>(value: T): T => (isWellFormed(value) ? value : (mended(value) as T));

/** `JSON.stringify` writes half a pair as an escape, so the text tells whether the value needs a closer look. */
export function wellFormedJson(value: Json): string {
  const text = JSON.stringify(value);
  return text.includes('\\ud') ? JSON.stringify(wellFormed(value)) : text;
}

function isWellFormed(value: Json | undefined): boolean {
  if (typeof value === 'string') return value.isWellFormed();
  if (Array.isArray(value)) return value.every(isWellFormed);
  if (isObject(value)) for (const key in value) if (!key.isWellFormed() || !isWellFormed(value[key])) return false;
  return true;
}

function mended(value: Json): Json {
  if (typeof value === 'string') return value.toWellFormed();
  if (Array.isArray(value)) return value.map(wellFormed);
  return Object.fromEntries(Object.entries(value ?? {}).map(([key, part]) => [key.toWellFormed(), wellFormed(part)]));
}
