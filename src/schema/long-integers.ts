// JSON from a server may hold integers that a JavaScript number would round, such as 64-bit ids.
import type { Json } from './json.ts';
import type { Problem } from './problem.ts';
import { problemsOf } from './problems.ts';
import { replaceRefused } from './replace-refused.ts';
import type { Schema } from './schema.ts';

/** A string ends at a quote after an even number of backslashes. A group for each escape would overflow the stack. */
const STRING_OR_NUMBER = /".*?(?<!\\)(?:\\\\)*"|-?\d[\d.e+-]*/gis;

/** Decimal types write an id with a fraction of zero. A number with an exponent is a quantity, such as 6.022e23. */
const isLong = (token: Json) =>
  typeof token === 'string' && /^-?\d+(\.\d+)?$/.test(token) && Math.abs(Number(token)) > Number.MAX_SAFE_INTEGER;

/** Valid JSON text with each such integer as a string of its digits. */
export function quoteLongIntegers(text: string): string {
  if (!/\d{16}/.test(text)) return text;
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
  const rounded = replaceRefused(value, schema.rootGroup, (scalar) => (isLong(scalar) ? Number(scalar) : scalar));
  return problemsOf(schema, rounded as Json);
}
