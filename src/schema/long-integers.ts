// JSON from a server may hold integers that a JavaScript number would round, such as 64-bit ids.
import type { Json } from './json.ts';
import type { Problem } from './problem.ts';
import { problemsOf } from './problems.ts';
import { replaceRefused } from './replace-refused.ts';
import type { Schema } from './schema.ts';

/** A string ends at a quote after an even number of backslashes. A group for each escape would overflow the stack. */
const STRING_OR_NUMBER = /".*?(?<!\\)(?:\\\\)*"|-?\d[\d.e+-]*/gis;

/** Text with no match has no such integer. The digits of a fraction, or at the start of a string, don't count. */
const MAY_HAVE_LONG = /(?<![\d."])\d{16}/;

/** It may have a fraction, since decimal types write ids with `.0`. With an exponent, as in 6.022e23, it is no id. */
const isLong = (token: unknown) =>
  typeof token === 'string' &&
  /^-?[1-9]\d{15,}(\.\d+)?$/.test(token) &&
  Math.abs(Number(token)) > Number.MAX_SAFE_INTEGER;

const rounded = (scalar: Json) => (isLong(scalar) ? Number(scalar) : scalar);

/** Valid JSON text with each such integer as a string of its digits. */
export function quoteLongIntegers(text: string): string {
  if (!MAY_HAVE_LONG.test(text)) return text;
  return text.replace(STRING_OR_NUMBER, (token) => (isLong(token) ? `"${token}"` : token));
}

/** Parses JSON, and gives each such integer as a string of its digits. */
export function parseKeepingDigits(text: string): Json {
  const value: Json = JSON.parse(text);
  const quoted = quoteLongIntegers(text);
  return quoted === text ? value : JSON.parse(quoted);
}

/** What is wrong with a value that was parsed so. Where the schema wants a number, such a string counts as one. */
export function problemsKeepingDigits(schema: Schema, value: Json): readonly Problem[] {
  const problems = problemsOf(schema, value);
  if (problems.length === 0 || problems.some(({ kind }) => kind === 'unreadable')) return problems;
  const remaining = problemsOf(schema, replaceRefused(value, schema.rootGroup, rounded) as Json);
  if (remaining.length === 0) return remaining;
  // A string is left as it is if any schema at its place takes it, though another, or a condition, may want a number.
  const allRounded = JSON.parse(JSON.stringify(value), (_, part) => rounded(part));
  return problemsOf(schema, allRounded).length === 0 ? [] : remaining;
}
