/** A shorter secret is masked only where it stands alone, since it occurs in other words by chance. */
const SHORT = 4;
/** This much of a longer secret's beginning is an echo already. That also keeps the search linear. */
const TELLING = 32;

/** A secret as it is; as it looks in JSON, in JSON within JSON, in a URL and in a form; and bare of spaces and scheme. */
export function spellingsOf(secret: string): string[] {
  const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
  const inUrl = encodeURIComponent(secret.replace(/\p{Surrogate}/gu, '\uFFFD'));
  const inForm = new URLSearchParams({ _: secret }).toString().slice('_='.length);
  const bare = secret.trim().replace(/^(bearer|basic|token) +/i, '') || secret;
  return [secret, inJson(secret), inJson(inJson(secret)), inUrl, inForm, bare];
}

const FIELD = /"([\w .-]{1,64})"\s*:\s*/g;
/** A string, also one that was cut off, or a number. */
const SCALAR = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?\d[\d.]*/y;

/** Replaces the values of fields in JSON that is held as text. The JSON need not be whole, nor all of the text. */
export function replaceFields(text: string, isSecret: (name: string) => boolean, mask: string): string {
  if (!text.includes('"')) return text;
  let replaced = '';
  let copied = 0;
  for (const { 0: field, 1: name = '', index } of text.matchAll(FIELD)) {
    SCALAR.lastIndex = index + field.length;
    if (index < copied || !isSecret(name) || !SCALAR.test(text)) continue;
    replaced += `${text.slice(copied, index)}${field}"${mask}"`;
    copied = SCALAR.lastIndex;
  }
  return replaced + text.slice(copied);
}

/** Replaces each of the sorted spellings in one pass over the text, however many there are. */
export function replaceEchoes(text: string, sorted: readonly string[], mask: string): string {
  let replaced = '';
  let copied = 0;
  for (let start = 0; start < text.length; start++) {
    const length = echoAt(text, start, sorted);
    if (length === 0) continue;
    replaced += text.slice(copied, start) + mask;
    copied = start + length;
    start = copied - 1;
  }
  return replaced + text.slice(copied);
}

/** The length of the longest echo that begins here. Each character narrows the range of spellings that still fit. */
function echoAt(text: string, start: number, sorted: readonly string[]): number {
  let [longest, low, high] = [0, 0, sorted.length];
  for (let length = 1; start + length <= text.length; length++) {
    const code = text.charCodeAt(start + length - 1);
    low = firstFrom(code, sorted, length - 1, low, high);
    high = firstFrom(code + 1, sorted, length - 1, low, high);
    if (low === high) break;
    const whole = sorted[low]?.length === length;
    if (length >= TELLING || (whole && (length >= SHORT || standsAlone(text, start, length)))) longest = length;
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

function standsAlone(text: string, start: number, length: number): boolean {
  return !/[a-z\d]/i.test(text.charAt(start - 1) + text.charAt(start + length));
}
