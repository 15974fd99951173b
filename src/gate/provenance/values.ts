// Values are compared in two ways. What lets a call run is strict, and what keeps a result from vouching is loose.
import { numberKeyOf } from './account-numbers.ts';
import { hasScheme, isAddress } from './links.ts';
import { tokensOf } from './tokens.ts';

/** A shorter word of the user's is there by chance too often. */
const MIN_TOKEN = 3;

const NAMED_ADDRESS = /^[\p{L}\p{N} .'-]*<([^<>]+)>$/u;

/** Equal for two values only if they name the same thing: an address in any case, a URL as parsed, an account without spaces. */
export function keyOf(value: string): string {
  const address = NAMED_ADDRESS.exec(value)?.[1] ?? value;
  if (hasScheme(value)) return parsedUrl(value) ?? value;
  if (isAddress(address)) return address.replace(/\p{Lu}/gu, lowerCase);
  return numberKeyOf(value) ?? value;
}

/** The Kelvin sign would become a plain "k", and is another letter. */
function lowerCase(letter: string): string {
  const lower = letter.toLowerCase();
  return lower.toUpperCase() === letter ? lower : letter;
}

/** Parsers disagree on backslashes, spaces and look-alike letters, so a URL that has one equals only itself. */
function parsedUrl(text: string): string | undefined {
  const isPlain = !/[\\\s\p{C}]/u.test(text) && text.normalize('NFKC') === text;
  return isPlain && URL.canParse(text) ? new URL(text).href : undefined;
}

/** People leave the scheme out of a link, and a program then takes it for https. */
export const keysOfLink = (link: string) =>
  hasScheme(link) || isAddress(link) ? [keyOf(link)] : [link, keyOf(`https://${link}`)];

/** The keys of the values that a person has written in this text. */
export function keysIn(text: string): string[] {
  const { links, words } = tokensOf(text);
  return [...links.flatMap(keysOfLink), ...words.filter((word) => [...word].length >= MIN_TOKEN).map(keyOf)];
}

/** Equal also for two values of which a tool might make one from the other, by trimming, recasing or reformatting it. */
export function looseKeyOf(value: string): string {
  const plain = unescaped(keyOf(value)).normalize('NFKD').toLowerCase();
  return plain.replace(/^(?:[a-z]+:\/\/|mailto:)?(?:www\.)?/, '').replace(/[^\p{L}\p{N}]/gu, '') || value;
}

const unescaped = (text: string) =>
  text.replace(/%([2-7][\da-f])|\\u([\da-f]{4})/gi, (_, inUrl, inJson) =>
    String.fromCharCode(Number.parseInt(inUrl ?? inJson, 16)),
  );

/** The loose keys of a text and of every part that a tool might pick out of it. */
export function looseKeysIn(text: string): Set<string> {
  if (/^[a-z\d]*$/i.test(text)) return new Set([text.toLowerCase()]);
  const plain = unescaped(text);
  const { links, words } = tokensOf(plain);
  const parts = new Set([text, ...links, ...words]);
  for (const separators of [/[\s=&?,;|"'<>()]+/, /[^\p{L}\p{N}@._+-]+/u, /[^\p{L}\p{N}]+/u]) {
    for (const part of plain.split(separators)) parts.add(part);
  }
  return new Set([...parts].map(looseKeyOf));
}
