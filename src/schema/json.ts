export type Json = null | boolean | number | string | Json[] | JsonObject;
/** An object of JSON values. */
export interface JsonObject {
  [key: string]: Json;
}
export type JsonType = 'null' | 'boolean' | 'integer' | 'number' | 'string' | 'array' | 'object';

/** Where a value sits inside another: keys and indexes, outermost first. */
export type Path = readonly (string | number)[];

export function isObject(value: Json | undefined): value is JsonObject;
export function isObject(value: unknown): value is Record<string, unknown>;
export function isObject(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function typeOf(value: Json): JsonType {
  if (value === null) return 'null';
  if (typeof value === 'number') return Number.isInteger(value) ? 'integer' : 'number';
  return Array.isArray(value) ? 'array' : (typeof value as JsonType);
}

/** Reads a key that came from outside, so that `constructor` is not found on every object. */
export function own<T>(object: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Writes a key that came from outside, so that `__proto__` is a key like any other. */
export function put<T>(object: Record<string, T>, key: string, value: T): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export function valueAt(root: Json | undefined, path: Path): Json | undefined {
  let value = root;
  for (const step of path) {
    value = typeof value === 'object' && value !== null ? own(value as JsonObject, String(step)) : undefined;
  }
  return value;
}

export function nestsDeeper(value: Json, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (depth === 0) return true;
  for (const child of Object.values(value)) if (typeof child === 'object' && nestsDeeper(child, depth - 1)) return true;
  return false;
}

/** JSON equality: key order makes no difference. */
export function equal(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equal(item, b[i]));
  if (!isObject(a) || !isObject(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => equal(a[key], own(b, key)));
}

/** One text for all equal values: keys sorted, no spaces. */
export function canonical(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  let members = '';
  for (const key of Object.keys(value).sort()) {
    const part = value[key];
    if (part !== undefined) members += `${members && ','}${JSON.stringify(key)}:${canonical(part)}`;
  }
  return `{${members}}`;
}

/** Extends a JSON Pointer by one step. */
export function pointerTo(parent: string, step: string | number): string {
  const text = String(step);
  return `${parent}/${/[~/]/.test(text) ? text.replaceAll('~', '~0').replaceAll('/', '~1') : text}`;
}

/** The steps of a JSON Pointer. */
export function pointerSteps(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** A path as a programmer writes it: `stops[0].town`. */
export function formatPath(path: Path): string {
  return path
    .map((step, i) =>
      typeof step === 'string' && /^[\p{L}_$][\p{L}\d_$-]*$/u.test(step)
        ? `${i ? '.' : ''}${step}`
        : `[${JSON.stringify(step)}]`,
    )
    .join('');
}
