import { MASKED } from './mask.ts';

const [MIN_DIGITS, MAX_DIGITS] = [13, 19];
const MAX_GROUP = 6;

/** A UUID and the decimals of a number are matched so as to be passed over. */
const NO_CARD = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<=\d\.)\d{13,}`;

/** Its group is a run of digits and separators. */
const CANDIDATE = new RegExp(String.raw`${NO_CARD}|(\d[\d \u00a0\u2009\u202f\u2010-\u2015-]{12,})`, 'gi');

/** The same in a URL, where a space is `+` or `%20`. */
const CANDIDATE_IN_URL = new RegExp(String.raw`${NO_CARD}|([\d%][\d%+-]{12,})`, 'gi');

/**
 * A mask for payment card numbers: 13 to 19 digits that pass the Luhn check, with or without spaces or dashes.
 * A number that begins with 0 or 1, as a timestamp does, is left alone.
 */
export function cardNumbers(text: string): string {
  const masked = text.replace(CANDIDATE, (match, run?: string) => (run ? maskCardsIn(run) : match));
  if (!/%\d\d|\d\+\d/.test(masked)) return masked;
  return masked.replace(CANDIDATE_IN_URL, (match, run?: string) => (run ? maskCardsIn(run) : match));
}

/** A card number may have other numbers beside it, such as its expiry date, so each span of groups is tried. */
function maskCardsIn(run: string): string {
  // The digits of an escape such as `%22` are no part of a number.
  const groups = [...run.matchAll(/(?<!%\d?)\d+/g)];
  const all = groups.map(([digits]) => digits);
  let masked = '';
  let copied = 0;
  for (const [first, { index: start }] of groups.entries()) {
    let digits = '';
    for (let last = first; last < groups.length && digits.length < MAX_DIGITS; last++) {
      const { 0: group, index } = groups[last] as RegExpExecArray;
      digits += group;
      const isWholeRun = first === 0 && last === groups.length - 1 && new Set(run.trim().match(/\D+/g)).size === 1;
      if (!isCardNumber(digits) || !(isWholeRun || isGroupedAsCard(all.slice(first, last + 1)))) continue;
      // Spans that overlap become one mask, since either may be the card.
      if (start >= copied) masked += run.slice(copied, start) + MASKED;
      copied = Math.max(copied, index + group.length);
    }
  }
  return masked + run.slice(copied);
}

/** One group, or groups such as 4-4-4-4, 4-6-5 and 4-4-4-1. Dates and lists of small numbers are not. */
function isGroupedAsCard(groups: readonly string[]): boolean {
  const fits = ({ length }: string, i: number) => length <= MAX_GROUP && (length >= 4 || i === groups.length - 1);
  return groups.length === 1 || groups.every(fits);
}

function isCardNumber(digits: string): boolean {
  if (digits.length < MIN_DIGITS || digits.length > MAX_DIGITS || digits < '2') return false;
  let sum = 0;
  for (let i = 0; i < digits.length; i++) {
    const value = Number(digits[digits.length - 1 - i]) * (1 + (i % 2));
    sum += value > 9 ? value - 9 : value;
  }
  return sum % 10 === 0;
}
