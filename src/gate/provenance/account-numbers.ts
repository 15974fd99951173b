// Account and phone numbers, which people write in groups.

const IBAN = /^[a-z]{2}\d\d[a-z\d]{11,30}$/i;
const LONG_NUMBER = /^\+?\d{8,}$/;
const SPACES = /[ \u00a0\u202f]/g;

/** The same for each way to write a number. `undefined` if the value is no such number. */
export function numberKeyOf(value: string): string | undefined {
  const joined = value.replace(SPACES, '');
  // Without spaces, a mixed-case id may have the form of an IBAN by chance.
  if (IBAN.test(joined) && (joined !== value || hasIbanChecksum(joined))) return joined.toUpperCase();
  const digits = joined.startsWith('+') ? joined.replace(/[()-]/g, '') : joined;
  return LONG_NUMBER.test(digits) ? digits : undefined;
}

/** A first group of eight digits is a number by itself, and what follows it is another, such as an amount. */
const SPACED_NUMBER =
  /(?<![^\s(:])(?:\+\d+(?:(?:[ \u00a0\u202f-]|[ \u00a0]?\(\d+\)[ \u00a0-]?)\d+)+|\d{1,7}(?:[ \u00a0\u202f]\d+)+)(?![\p{L}\p{N}]|[.,/-]\d)/gu;
const SPACED_IBAN = /\b[a-z]{2}\d\d(?:[ \u00a0\u202f][a-z\d]{4}\b){2,7}(?:[ \u00a0\u202f][a-z\d]{1,3}\b)?/gi;

/** The numbers that a text has in groups, and the text without its IBANs, since a group of one is no value by itself. */
export function splitNumbers(text: string): { numbers: string[]; rest: string } {
  const numbers: string[] = [];
  const rest = text.replace(SPACED_IBAN, (spaced) => {
    const iban = validBeginning(spaced);
    numbers.push(iban ?? spaced);
    return iban ? ` ${spaced.slice(iban.length)}` : spaced;
  });
  for (const [number] of rest.matchAll(SPACED_NUMBER)) numbers.push(number);
  return { numbers, rest };
}

/** The word after an IBAN may look like one more group of it. Its checksum tells where it ends. */
function validBeginning(spaced: string): string | undefined {
  const groups = spaced.split(SPACES);
  const beginnings = groups.map((_, i) => groups.slice(0, groups.length - i).join(' '));
  return beginnings.find((each) => hasIbanChecksum(each.replace(SPACES, '')));
}

function hasIbanChecksum(iban: string): boolean {
  const digits = [...(iban.slice(4) + iban.slice(0, 4))].map((character) => Number.parseInt(character, 36));
  return IBAN.test(iban) && BigInt(digits.join('')) % 97n === 1n;
}
