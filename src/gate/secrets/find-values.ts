// Finds the known values of secrets in a text.

/** The first this many characters of a longer secret count as the secret. That also keeps the search linear. */
const LONG_PREFIX = 32;
/** How much of the word around a short secret is read on each side. */
const MAX_LABEL = 16;

/** Percent-encodes the five marks that `encodeURIComponent` leaves, and that RFC 3986 and most other encoders don't. */
export const encodeMarks = (text: string) =>
  text.replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);

/** A secret as it is; as it looks in JSON, in JSON within JSON, in a URL and in a form; and bare of spaces and scheme. */
export function spellingsOf(secret: string): string[] {
  const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
  const inUrl = encodeURIComponent(secret.replace(/\p{Surrogate}/gu, '\uFFFD'));
  const inStrictUrl = encodeMarks(inUrl);
  const inForm = new URLSearchParams({ _: secret }).toString().slice('_='.length);
  const bare = secret.trim().replace(/^(bearer|basic|token) +/i, '') || secret;
  const encoded = [inUrl, inStrictUrl, inForm, inStrictUrl.replaceAll('%20', '+')];
  // PHP, among others, escapes slashes in JSON.
  return [secret, inJson(secret), inJson(secret).replaceAll('/', '\\/'), inJson(inJson(secret)), ...encoded, bare];
}

/**
 * Replaces each of the sorted spellings in one pass over the text, however many there are. One that is shorter than
 * `minInWord` is replaced only where it stands alone, since it occurs inside other words by chance.
 */
export function replaceValues(text: string, sorted: readonly string[], mask: string, minInWord: number): string {
  let replaced = '';
  let copied = 0;
  for (let start = 0; start < text.length; start++) {
    const length = matchAt(text, start, sorted, minInWord);
    if (length === 0) continue;
    replaced += text.slice(copied, start) + mask;
    copied = start + length;
    start = copied - 1;
  }
  return replaced + text.slice(copied);
}

/** The length of the longest match that begins here. Each character narrows the range of spellings that still fit. */
function matchAt(text: string, start: number, sorted: readonly string[], minInWord: number): number {
  let [longest, low, high] = [0, 0, sorted.length];
  for (let length = 1; start + length <= text.length; length++) {
    const code = text.charCodeAt(start + length - 1);
    low = firstFrom(code, sorted, length - 1, low, high);
    high = firstFrom(code + 1, sorted, length - 1, low, high);
    if (low === high) break;
    const whole = sorted[low]?.length === length;
    if (length >= LONG_PREFIX || (whole && (length >= minInWord || standsAlone(text, start, length)))) longest = length;
  }
  return longest;
}

/** The first spelling in the range whose character at `offset` is `code` or above. */
function firstFrom(code: number, sorted: readonly string[], offset: number, from: number, to: number): number {
  let low = from;
  let high = to;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as string).charCodeAt(offset) >= code) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Whether it is a word of its own, or has only a label beside it, as in `cvv123`. In an id such as `9f123a` it is there by chance. */
function standsAlone(text: string, start: number, length: number): boolean {
  const end = start + length;
  const runsOn = (place: number) => /\d\d|[a-z]{2}/i.test(text.charAt(place - 1) + text.charAt(place));
  if (runsOn(start) || runsOn(end)) return false;
  const before = /[a-z\d]*$/i.exec(text.slice(Math.max(0, start - MAX_LABEL), start));
  const after = /^[a-z\d]*/i.exec(text.slice(end, end + MAX_LABEL));
  const restOfWord = `${before?.[0]}${after?.[0]}`;
  // The letters a to f alone are taken for hexadecimal digits.
  return !/\d|^[a-f]+$/i.test(restOfWord);
}
