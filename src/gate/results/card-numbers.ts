import { MASKED } from './mask.ts';

const [MIN_DIGITS, MAX_DIGITS] = [13, 19];
const MAX_GROUP = 6;

/** A UUID and the decimals of a number are matched so as to be passed over. */
const NO_CARD = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<=\d\.)\d{13}\d*`;

/** Its group is a run of digits and separators. With `{12,}`, V8 would use its stack for each character of a run. */
const CANDIDATE = new RegExp(String.raw`${NO_CARD}|(\d[\d -]{12}[\d -]*)`, 'gi');

/** The same in a URL, where a space is `+` or `%20`. */
const CANDIDATE_IN_URL = new RegExp(String.raw`${NO_CARD}|([\d%][\d%+-]{12}[\d%+-]*)`, 'gi');

/**
 * Masks payment card numbers.
 *
 * It finds 13 to 19 digits that pass the Luhn check, with or without spaces or dashes. A number that begins with 0 or
 * 1, as a timestamp does, is left alone.
 */
export function cardNumbers(text: string): string {
  const masked = maskCards(text, CANDIDATE);
  return /%\d\d|\d\+\d/.test(masked) ? maskCards(masked, CANDIDATE_IN_URL) : masked;
}

function maskCards(text: string, candidate: RegExp): string {
  let masked = '';
  let copied = 0;
  for (const { 1: run, index } of inAscii(text).matchAll(candidate)) {
    for (const [start, end] of run ? cardsIn(run) : []) {
      // Spans that overlap become one mask, since either may be the card.
      if (index + start >= copied) masked += text.slice(copied, index + start) + MASKED;
      copied = Math.max(copied, index + end);
    }
  }
  return masked + text.slice(copied);
}

/** The text with its digits and separators in ASCII, each at the place that it had. */
function inAscii(text: string): string {
  if (!/[^\0-\x7f]/.test(text)) return text;
  return text
    .replace(/[\u00a0\u2009\u202f\u3000]/g, ' ')
    .replace(/[\u2010-\u2015\u2212\u30fc\uff0d]/g, '-')
    .replace(/[^\P{Nd}0-9\u{10000}-\u{10ffff}]/gu, (digit) => {
      // A script's ten digits either start or end a row of sixteen codes.
      const code = digit.charCodeAt(0);
      return String((code % 16) - (/\p{Nd}/u.test(String.fromCharCode(code | 15)) ? 6 : 0));
    });
}

/** A card number may have other numbers beside it, such as its expiry date, so each span of groups is tried. */
function* cardsIn(run: string): Generator<[start: number, end: number]> {
  // The digits of an escape such as `%22` are no part of a number.
  const matches = run.matchAll(/(?<!%\d?)\d+/g);
  // A run may be of any length, so only the groups that one card could span are held.
  const groups: RegExpExecArray[] = [];
  for (let isFirst = true; ; isFirst = false, groups.shift()) {
    while (groups.length <= MAX_DIGITS) {
      const { value } = matches.next();
      if (!value) break;
      groups.push(value);
    }
    const [first] = groups;
    if (!first) return;
    let digits = '';
    for (const [last, { 0: group, index }] of groups.entries()) {
      if (digits.length + group.length > MAX_DIGITS) break;
      digits += group;
      if (!isCardNumber(digits)) continue;
      const isWholeRun = isFirst && last === groups.length - 1 && new Set(run.trim().match(/\D+/g)).size === 1;
      const span = groups.slice(0, last + 1).map(([each]) => each);
      if (isWholeRun || isGroupedAsCard(span)) yield [first.index, index + group.length];
    }
  }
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
