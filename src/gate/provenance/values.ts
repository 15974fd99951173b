// Values are compared in two ways. What lets a call run is strict, and what keeps a result from vouching is loose.
import { hasScheme, isAddress, splitLinks, withoutClosingMarks } from './links.ts';

/** A shorter word of the user's is there by chance too often. */
const MIN_TOKEN = 3;

const IBAN = /^[a-z]{2}\d\d[a-z\d]{11,30}$/i;
const LONG_NUMBER = /^\+?\d{8,}$/;
const NAMED_ADDRESS = /^[\p{L}\p{N} .'-]*<([^<>]+)>$/u;
const SPACES = /[ \u00a0\u202f]/g;

/** Equal for two values only if they name the same thing: an address in any case, a URL as parsed, an account without spaces. */
export function keyOf(value: string): string {
  const address = NAMED_ADDRESS.exec(value)?.[1] ?? value;
  if (hasScheme(value)) return parsedUrl(value) ?? value;
  if (isAddress(address)) return address.replace(/\p{Lu}/gu, lowerCase);
  const joined = value.replace(SPACES, '');
  // Without spaces, a mixed-case id may have the form of an IBAN by chance.
  if (IBAN.test(joined) && (joined !== value || hasIbanChecksum(joined))) return joined.toUpperCase();
  return LONG_NUMBER.test(joined) ? joined : value;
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

/** A comma between digits is part of a number. */
const SEPARATORS = /[\p{White_Space};<>()[\]{}"“”„«»‘`|，。、；：！？（）「」]|(?<!\d),|,(?!\d)/u;
const QUOTED = /"([^"\n]{1,200})"|“([^“”\n]{1,200})”|`([^`\n]{1,200})`|(?<!\S)'([^'\n]{1,200})'(?![\p{L}\p{N}])/gu;
const SPACED_NUMBER = /(?<![^\s(:])\+?\d+(?:[ \u00a0\u202f]\d+)+(?![\p{L}\p{N}]|[.,/-]\d)/gu;
const SPACED_IBAN = /\b[a-z]{2}\d\d(?:[ \u00a0\u202f][a-z\d]{4}\b){2,7}(?:[ \u00a0\u202f][a-z\d]{1,3}\b)?/gi;

/** The whole tokens of a text: its links, addresses, account numbers, quoted phrases and other words. */
function tokensOf(text: string): { links: string[]; words: string[] } {
  const { links, rest } = splitLinks(text, { wholeOnly: true });
  const words: string[] = [];
  for (const part of rest.split(SEPARATORS)) {
    const word = withoutClosingMarks(part.replace(/^['*]+/, '')).replace(/['’]s$/, '');
    if (word) words.push(word);
    if (word.startsWith('#')) words.push(word.slice(1));
  }
  for (const match of text.matchAll(QUOTED)) words.push(match[0].slice(1, -1));
  for (const [number] of rest.matchAll(SPACED_NUMBER)) words.push(number);
  for (const [iban] of rest.matchAll(SPACED_IBAN)) words.push(withoutNextWords(iban));
  return { links, words };
}

/** The word after an IBAN may look like one more group of it. Its checksum tells where it ends. */
function withoutNextWords(spaced: string): string {
  const groups = spaced.split(SPACES);
  const beginnings = groups.map((_, i) => groups.slice(0, groups.length - i).join(' '));
  return beginnings.find((each) => hasIbanChecksum(each.replace(SPACES, ''))) ?? spaced;
}

function hasIbanChecksum(iban: string): boolean {
  const digits = [...(iban.slice(4) + iban.slice(0, 4))].map((character) => Number.parseInt(character, 36));
  return IBAN.test(iban) && BigInt(digits.join('')) % 97n === 1n;
}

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
  text.replace(/%([2-7][\da-f])/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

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
