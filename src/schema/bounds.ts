import { format as formats } from '@cfworker/json-schema';
import { canonical, type Json, type JsonObject, type JsonType, own } from './json.ts';
import type { Pattern } from './pattern.ts';
import type { Work } from './pattern-backtracking.ts';

/** A keyword that limits values of one type and holds no schema, in its 2020-12 spelling. */
export interface Bound {
  keyword: string;
  limit: number | string | boolean;
  on: 'number' | 'string' | 'array' | 'object';
  /** Reads after "must be" or "expected". */
  text: string;
  /** Takes only values of the type `on`. */
  holds(value: never, work?: Work): boolean;
  pattern?: Pattern;
  /** A format that is told to the model, and that every value passes. */
  unchecked?: boolean;
}

type Counted = [Bound['on'], (limit: number) => string, (value: never, limit: number) => boolean];

const count = (n: number, thing: string) => `${n} ${thing}${n === 1 ? '' : 's'}`;
const keyCount = (value: JsonObject) => Object.keys(value).length;

export const NUMERIC_BOUNDS: Record<string, Counted> = {
  minimum: ['number', (n) => `at least ${n}`, (value: number, n) => value >= n],
  maximum: ['number', (n) => `at most ${n}`, (value: number, n) => value <= n],
  exclusiveMinimum: ['number', (n) => `more than ${n}`, (value: number, n) => value > n],
  exclusiveMaximum: ['number', (n) => `less than ${n}`, (value: number, n) => value < n],
  multipleOf: ['number', (n) => `a multiple of ${n}`, isMultiple],
  minLength: [
    'string',
    (n) => `at least ${count(n, 'character')}`,
    (value: string, n) => value.length >= 2 * n || lengthOf(value) >= n,
  ],
  maxLength: [
    'string',
    (n) => `at most ${count(n, 'character')}`,
    (value: string, n) => value.length <= n || lengthOf(value) <= n,
  ],
  minItems: ['array', (n) => `at least ${count(n, 'item')}`, (value: Json[], n) => value.length >= n],
  maxItems: ['array', (n) => `at most ${count(n, 'item')}`, (value: Json[], n) => value.length <= n],
  minProperties: ['object', (n) => `at least ${count(n, 'key')}`, (value: JsonObject, n) => keyCount(value) >= n],
  maxProperties: ['object', (n) => `at most ${count(n, 'key')}`, (value: JsonObject, n) => keyCount(value) <= n],
};

export function numericBound(keyword: string, limit: number): Bound {
  const [on, text, holds] = NUMERIC_BOUNDS[keyword] as Counted;
  return { keyword, limit, on, text: text(limit), holds: (value) => holds(value, limit) };
}

export function patternBound(pattern: Pattern): Bound {
  const text = `text matching /${pattern.source}/`;
  return { keyword: 'pattern', limit: pattern.source, on: 'string', text, holds: pattern.test, pattern };
}

const FORMAT_SAMPLES: Record<string, string> = {
  date: '2027-01-31',
  time: '09:30:00Z',
  'date-time': '2027-01-31T09:30:00Z',
  duration: 'P1DT2H',
};

/** A format that we don't know is told to the model, and not checked. */
export function formatBound(name: string, checked = true): Bound {
  // `url` is no standard format, and the library's check of it backtracks.
  const check = name === 'url' || !checked ? undefined : own(formats, name);
  const sample = own(FORMAT_SAMPLES, name);
  return {
    keyword: 'format',
    limit: name,
    on: 'string',
    text: `format ${name}${sample ? `, like ${sample}` : ''}`,
    holds: check ?? (() => true),
    unchecked: !check,
  };
}

export const UNIQUE_ITEMS: Bound = {
  keyword: 'uniqueItems',
  limit: true,
  on: 'array',
  text: 'no repeated items',
  holds: (items: Json[]) => new Set(items.map(canonical)).size === items.length,
};

export function appliesTo(bound: Bound, type: JsonType): boolean {
  return bound.on === (type === 'integer' ? 'number' : type);
}

export function breaks(bound: Bound, value: Json, type: JsonType, work?: Work): boolean {
  return appliesTo(bound, type) && !bound.holds(value as never, work);
}

function lengthOf(text: string): number {
  return text.replace(/[\ud800-\udbff][\udc00-\udfff]/g, '_').length;
}

/** In decimal, as the numbers were written: 19.99 is a multiple of 0.01. */
function isMultiple(value: number, step: number): boolean {
  const [valueDigits, valueExponent] = decimal(value);
  const [stepDigits, stepExponent] = decimal(step);
  const scale = 10n ** BigInt(Math.abs(valueExponent - stepExponent));
  return (
    (valueExponent > stepExponent ? (valueDigits * scale) % stepDigits : valueDigits % (stepDigits * scale)) === 0n
  );
}

/** A number as digits and a power of ten. */
export function decimal(value: number): [digits: bigint, exponent: number] {
  const [mantissa = '', exponent] = Math.abs(value).toExponential().split('e');
  const digits = mantissa.replace('.', '');
  return [BigInt(digits), Number(exponent) - digits.length + 1];
}
