/** Letters that people type without their stroke or ligature, and that Unicode does not take apart. */
const PLAIN_LETTERS: Record<string, string> = { ß: 'ss', æ: 'ae', œ: 'oe', ø: 'o', ł: 'l', đ: 'd', ı: 'i', ς: 'σ' };
const SPECIAL_LETTERS = new RegExp(`[${Object.keys(PLAIN_LETTERS).join('')}]`, 'g');

/** Text in lower case, without accents or invisible characters. */
export function searchable(text: string): string {
  return text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\p{Mn}\p{Cf}]/gu, '')
    .replace(/[‘’]/g, "'")
    .replace(SPECIAL_LETTERS, (letter) => PLAIN_LETTERS[letter] ?? letter);
}

/** Tells whether a `searchable` text has every word of the query, in any order. */
export function wordMatcher(query: string): (text: string) => boolean {
  const words = searchable(query).split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}

/** The keys and values of some JSON as a page shows them: with no quotes, braces or escapes. */
export function plainText(value: unknown): string {
  if (typeof value !== 'object' || value === null) return value === undefined ? '' : String(value);
  return (Array.isArray(value) ? value : Object.entries(value)).map(plainText).join('\n');
}
