const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
/** Digits in groups of three, with one kind of separator, and then any decimals after another. */
const GROUPED = /^([1-9]\d{0,2}([ ',.])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?$/;
const UNGROUPED = /^(\d*)(?:[.,](\d*))?$/;

/** Reads a number as people write it, such as `1,234.50`, `1 234,5` or `+.5`, into JSON text with the same digits. */
export function readNumber(typed: string): { json: string } | { error: string } {
  // Only full-width forms are converted: NFKC would also read 10² as 102.
  const text = typed
    .replace(/[\uff01-\uff5e]/g, (character) => character.normalize('NFKC'))
    .replace(/\s/g, ' ')
    .replaceAll('−', '-')
    .replaceAll('’', "'")
    .trim();
  if (JSON_NUMBER.test(text)) return { json: text };

  const sign = text.startsWith('-') ? '-' : '';
  const digits = text.replace(/^[+-]/, '');
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(digits)) {
    const [thousands, decimal] = ['', '.'].map((mark) => sign + digits.replace(/[.,]/, mark));
    return { error: `This can be read in two ways. Write ${thousands} or ${decimal}.` };
  }
  const grouped = GROUPED.exec(digits);
  const [whole = '', decimals = ''] = grouped ? [grouped[1], grouped[3]] : (UNGROUPED.exec(digits)?.slice(1) ?? []);
  if (!whole && !decimals) return { error: 'Write a number in digits, such as 1250 or 12.5, with no unit.' };
  return { json: `${sign}${BigInt(whole.replace(/\D/g, ''))}${decimals && `.${decimals}`}` };
}
