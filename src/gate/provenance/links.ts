// Finds links and e-mail addresses in text. Each pattern starts only where a word does, so a search takes linear time.

const LETTER = String.raw`\p{L}\p{N}\p{M}\p{Cf}`;
const HOST_PART = `[${LETTER}_-]+`;
const LOCAL = `[${LETTER}.!#$%&'*+/=?^_~-]`;
const ADDRESS = String.raw`${LOCAL}+@${HOST_PART}(?:\.${HOST_PART})+`;

/** Up to white space, a quote, a tag, or the middle of a Markdown link. */
const REST = String.raw`(?:[^\p{White_Space}<>"\x60\]]|\](?!\())*`;
const WITH_SCHEME = String.raw`(?:(?<![a-z])https?:(?=\S)|(?<![a-z])[a-z]+:\/\/|(?<![${LETTER}/])\/\/(?=${HOST_PART}\.[${LETTER}]))${REST}`;
const BARE_HOST = String.raw`(?<![${LETTER}_-]\.?)${HOST_PART}(?:\.${HOST_PART})+(?:(?::\d+|\.)?(?:\/|[?#](?=[${LETTER}]))${REST})?`;
const CANDIDATES = new RegExp(`(${WITH_SCHEME})|(?<!${LOCAL})(${ADDRESS})|${BARE_HOST}`, 'giu');
const WHOLE_ADDRESS = new RegExp(`^${ADDRESS}$`, 'u');

/** With no scheme and no path, `report.pdf` and `example.com` differ only in their endings. */
const LIKE_A_LINK =
  /^www\.|^[^/?#]*\.(?:com|net|org|edu|gov|info|biz|io|co|ai|app|dev|xyz|me|ly|us|uk|de|fr|eu|ru|cn)$|^[^/?#]*\.(?:\p{L}{2,}|xn--[\w-]+)\.?(?::\d+)?[/?#]|^\d+(?:\.\d+){3}[:/]/iu;

export const isAddress = (text: string) => text.includes('@') && WHOLE_ADDRESS.test(text);

export const hasScheme = (text: string) => /^[a-z][a-z\d+.-]*:\/\//i.test(text);

/** The links and addresses of a text, and the text without them. */
export function splitLinks(text: string): { links: string[]; rest: string } {
  const links: string[] = [];
  if (!/[.:]\S/.test(text)) return { links, rest: text };
  const rest = text.replace(CANDIDATES, (match, withScheme?: string, address?: string) => {
    if (!withScheme && !address && !LIKE_A_LINK.test(match)) return match;
    links.push(address ? address.replace(/^['*]+/, '') : withoutClosingMarks(match));
    return ' ';
  });
  return { links, rest };
}

const OPENING: Record<string, string> = { ')': '(', ']': '[', '}': '{' };

/** Drops the punctuation after a word. A bracket stays if the word opens it. */
export function withoutClosingMarks(word: string): string {
  const opened = new Set(word.match(/[([{]/g));
  let end = word.length;
  for (; end > 0; end--) {
    const mark = word.charAt(end - 1);
    const opening = OPENING[mark];
    if (opening ? opened.has(opening) : !".,;:!?'*’”…。".includes(mark)) break;
  }
  return word.slice(0, end);
}
