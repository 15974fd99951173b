import { MASKED } from './mask.ts';

const [MIN_DIGITS, MAX_DIGITS] = [13, 19];
const MAX_GROUP = 6;

/** A UUID and the decimals of a number are matched so as to be passed over. The last choice is digits and separators. */
const CANDIDATE =
  /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<=\d\.)\d{13,}|(\d[\d \u00a0\u2009\u202f\u2010-\u2015-]{12,})/gi;

/**
 * A mask for payment card numbers: 13 to 19 digits that pass the Luhn check, with or without spaces or dashes.
 * A number that begins with 0 or 1, as a timestamp does, is left alone.
 */
export function cardNumbers(text: string): string {
  return text.replace(CANDIDATE, (match, digits?: string) => (digits ? maskCardsIn(digits) : match));
}

/** A card number may have other numbers beside it, such as its expiry date, so each span of groups is tried. */
function maskCardsIn(run: string): string {
  const groups = [...run.matchAll(/\d+/g)];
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
