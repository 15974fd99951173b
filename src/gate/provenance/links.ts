// Finds links and e-mail addresses in text. Each pattern starts only where a word does, so a search takes linear time.

const LETTER = String.raw`\p{L}\p{N}\p{M}\p{Cf}`;
/** A letter of a script in which a word may touch a Latin one, with no space between them. */
export const UNSPACED = `[${['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar', 'Hebrew', 'Arabic'].map((script) => String.raw`\p{sc=${script}}`).join('')}ー]`;
const HOST = String.raw`[${LETTER}_-]+(?:\.[${LETTER}_-]+)+`;
const LOCAL = `[${LETTER}.!#$%&'*+/=?^_~-]`;
const ADDRESS = `${LOCAL}+@${HOST}`;

/** A link goes on up to white space, a tag, a closing quote, or the middle of a Markdown link. */
const REST = String.raw`(?:[^\p{White_Space}<>"\x60\]]|\](?!\()|["\x60](?=\.?[${LETTER}]))*`;
const SCHEME = String.raw`(?<![a-z])(?:https?:(?=\S)|[a-z]+:\/\/)|(?<![${LETTER}/])\/\/(?=${HOST})`;
const WITH_SCHEME = new RegExp(`(?:${SCHEME})${REST}`, 'giu');

/** `1.5/2` has no path, since it does not end as a host does. */
const PATH = String.raw`(?<=\.\p{L}{2,}|\.xn--[\w-]+|\d\.\d+\.\d+\.\d+)(?::\d+|\.)?(?:\/|[?#](?=[${LETTER}]))${REST}`;
const WITHOUT_SCHEME = new RegExp(String.raw`(?<!${LOCAL})(${ADDRESS})|(?<![${LETTER}_-]\.?)${HOST}(${PATH})?`, 'giu');
const WHOLE_ADDRESS = new RegExp(`^${ADDRESS}$`, 'u');

/** With no scheme and no path, `report.pdf` and `example.com` differ only in their endings. */
const ENDINGS = 'com|net|org|edu|gov|info|biz|io|co|ai|app|dev|xyz|me|ly|us|uk|de|fr|eu|ru|cn';
const COMMON_HOST = new RegExp(String.raw`(?:^|${UNSPACED})www\.|\.(?:${ENDINGS})(?:$|${UNSPACED})`, 'iu');

export const isAddress = (text: string) => text.includes('@') && WHOLE_ADDRESS.test(text);

export const hasScheme = (text: string) => /^[a-z][a-z\d+.-]*:\/\//i.test(text);

/**
 * The links and addresses of a text, and the text without them. A host in the middle of a word, as in a file's path, is
 * a link in what a model writes, but is no whole token of what a person wrote.
 */
export function splitLinks(text: string, { wholeOnly = false } = {}): { links: string[]; rest: string } {
  const links: string[] = [];
  if (!/[.:]\S/.test(text)) return { links, rest: text };
  const take = (link: string) => {
    links.push(link);
    return ' ';
  };
  const rest = text
    .replace(WITH_SCHEME, (link) => take(withoutClosingMarks(link)))
    .replace(
      WITHOUT_SCHEME,
      (match, address: string | undefined, path: string | undefined, at: number, all: string) => {
        if (address) return take(address.replace(/^['*]+/, ''));
        const before = all.charAt(at - 1);
        if (wholeOnly && /[/\\@.]/.test(before)) return match;
        const isLink = path || COMMON_HOST.test(match) || (before === '@' && /\p{L}$/u.test(match));
        return isLink ? take(withoutClosingMarks(match)) : match;
      },
    );
  return { links, rest };
}

const OPENING: Record<string, string> = { ')': '(', ']': '[', '}': '{' };

/** Drops the punctuation after a word. A bracket stays if the word opens it. */
export function withoutClosingMarks(word: string): string {
  const count = (mark: string, end: number) => word.slice(0, end).split(mark).length - 1;
  /** For each closing bracket, how many of them close nothing. */
  const surplus: Record<string, number> = {};
  let end = word.length;
  for (; end > 0; end--) {
    const mark = word.charAt(end - 1);
    const opening = OPENING[mark];
    if (opening) surplus[mark] = (surplus[mark] ?? count(mark, end) - count(opening, end) + 1) - 1;
    if (opening ? Number(surplus[mark]) <= 0 : !".,;:!?'*’”…。".includes(mark)) break;
  }
  return word.slice(0, end);
}
