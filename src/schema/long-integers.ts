// JSON from a server may hold integers that a JavaScript number would round, such as 64-bit ids.
import type { Json } from './json.ts';

/** A string ends at a quote after an even number of backslashes. A group for each escape would overflow the stack. */
const STRING_OR_NUMBER = /".*?(?<!\\)(?:\\\\)*"|-?\d[\d.e+-]*/gis;

const isLong = (token: string) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));

/** Valid JSON text with each such integer as a string of `prefix` and its digits. */
function quoteLongIntegers(text: string, prefix = ''): string {
  if (!/\d{16}/.test(text)) return text;
  return text.replace(STRING_OR_NUMBER, (token) => (isLong(token) ? `"${prefix}${token}"` : token));
}

/** Parses JSON, and gives each such integer as a string of its digits. */
export function parseKeepingDigits(text: string): Json {
  const value: Json = JSON.parse(text);
  const quoted = quoteLongIntegers(text);
  return quoted === text ? value : JSON.parse(quoted);
}

/** The text of the part that `pick` takes from valid JSON, with all its digits. Nothing if that part has no such integer. */
export function textWithLongIntegers(text: string, pick: (value: Json) => Json | undefined): string | undefined {
  if (!/\d{16}/.test(text)) return undefined;
  // No string of the server's can start with this, so only the integers lose their quotes again.
  const mark = crypto.randomUUID();
  const part: string | undefined = JSON.stringify(pick(JSON.parse(quoteLongIntegers(text, mark))));
  return part?.includes(mark) ? part.replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1') : undefined;
}
