// The operators on JSON values. What is not JSON, such as a time, is left to the library.
import { type Kind, snippet } from './library.ts';
import type { Operator } from './tree.ts';

/** A double holds this many decimal digits of any number. What arithmetic leaves beyond them is noise. */
const DIGITS = 15;

/** A caller may be an instance of a class, so any object that is nothing else is a map. */
export function isMap(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  return !Array.isArray(value) && !(value instanceof Date) && !(value instanceof Uint8Array) && !isLibraryValue(value);
}

const LIBRARY_CLASSES = ['duration("1s")', 'string'].map((text) => Object.getPrototypeOf(snippet(text)([])));
const isLibraryValue = (value: object) => LIBRARY_CLASSES.includes(Object.getPrototypeOf(value));

export function kindOf(value: unknown): Kind {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'number') return 'number';
  if (typeof value === 'boolean') return 'bool';
  if (value === null || value === undefined) return 'null';
  if (Array.isArray(value)) return 'list';
  if (isMap(value)) return 'map';
  if (value instanceof Date) return 'timestamp';
  if (value instanceof Uint8Array) return 'bytes';
  return Object.getPrototypeOf(value) === LIBRARY_CLASSES[0] ? 'duration' : 'type';
}

/** `undefined` if there is no such field. What every object inherits, such as `constructor`, is none. */
export function fieldIn(value: unknown, key: string): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return undefined;
  const field = (value as Record<string, unknown>)[key];
  if (typeof field === 'string') return field;
  if (typeof field === 'function' || (key === '__proto__' && !Object.hasOwn(value, key))) return undefined;
  return typeof field === 'bigint' && Number.isSafeInteger(Number(field)) ? Number(field) : field;
}

const equalInLibrary = snippet('a == b');

function equal(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equal(item, b[i]));
  if (!isMap(a) || !isMap(b)) return !isMap(a) && !isMap(b) && equalInLibrary([a, b]) === true;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => equal(a[key], fieldIn(b, key)));
}

function contains(item: unknown, collection: unknown): boolean {
  if (Array.isArray(collection)) return collection.some((each) => equal(item, each));
  if (isMap(collection)) return fieldIn(collection, String(item)) !== undefined;
  throw new TypeError('`in` needs a list or a map on its right.');
}

type Apply = (a: unknown, b: unknown) => unknown;

function ordering(sign: Operator, compare: (a: number, b: number) => boolean): Apply {
  const other = snippet(`a ${sign} b`);
  return (a, b) => {
    // Every comparison with NaN is false, which would switch a `deny` off.
    if (Number.isNaN(a) || Number.isNaN(b)) throw new TypeError(`\`${sign}\` was given a value that is not a number.`);
    return typeof a === 'number' && typeof b === 'number' ? compare(a, b) : other([a, b]);
  };
}

function arithmetic(sign: Operator, calculate: (a: number, b: number) => number): Apply {
  const other = snippet(`a ${sign} b`);
  return (a, b) => {
    if (typeof a !== 'number' || typeof b !== 'number') return other([a, b]);
    const result = calculate(a, b);
    if (!Number.isFinite(result)) throw new RangeError(`\`${sign}\` gave no number, as when dividing by zero.`);
    // The noise of a difference is as large as that of its larger operand.
    return asWritten(
      result,
      sign === '*' || sign === '/' ? result : Math.max(Math.abs(a), Math.abs(b), Math.abs(result)),
    );
  };
}

/** Rounds the noise off, so that 0.1 + 0.2 is 0.3. */
function asWritten(value: number, magnitude: number): number {
  if (Number.isInteger(value)) return value;
  const decimals = DIGITS - 1 - Math.floor(Math.log10(Math.abs(magnitude)));
  return decimals > 100 ? value : Number(value.toFixed(Math.max(decimals, 0)));
}

export const OPERATORS: Record<Operator, Apply> = {
  '==': equal,
  '!=': (a, b) => !equal(a, b),
  in: contains,
  '<': ordering('<', (a, b) => a < b),
  '<=': ordering('<=', (a, b) => a <= b),
  '>': ordering('>', (a, b) => a > b),
  '>=': ordering('>=', (a, b) => a >= b),
  '+': arithmetic('+', (a, b) => a + b),
  '-': arithmetic('-', (a, b) => a - b),
  '*': arithmetic('*', (a, b) => a * b),
  '/': arithmetic('/', (a, b) => a / b),
  '%': arithmetic('%', (a, b) => {
    // 0.3 is a multiple of 0.1, though the nearest doubles leave a remainder of nearly 0.1.
    return Number.isInteger(a) && Number.isInteger(b) ? a % b : a - b * Math.trunc(asWritten(a / b, a / b));
  }),
};
