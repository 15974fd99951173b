// The whole tokens of what a person has written.
import { splitNumbers } from './account-numbers.ts';
import { splitLinks, UNSPACED, withoutClosingMarks } from './links.ts';

export interface Tokens {
  /** Links and e-mail addresses. */
  links: string[];
  /** Account numbers, quoted phrases and other words. */
  words: string[];
}

/** A comma between digits is part of a number. */
const SEPARATORS = /[\p{White_Space};<>()[\]{}"“”„«»‘`|，。、；：！？（）「」]|(?<!\d),|,(?!\d)/u;

const QUOTES = ['""', '“”', '„“', '``', '«»', '「」', '『』', '《》'];
const QUOTED = new RegExp(
  [
    ...QUOTES.map(([open, close]) => String.raw`${open}[^${open}${close}\n]{1,200}${close}`),
    String.raw`(?<!\S)['\u2018][^'\u2018\u2019\n]{1,200}['\u2019](?![\p{L}\p{N}])`,
  ].join('|'),
  'gu',
);

/** As in `#1234` or `ID:AB12`. With no digit, as in `staging:users`, what comes before the colon is part of a name. */
const LABELLED = /^#(.+)|^\p{L}+:((?=\D*\d)[a-z\d-]+)$/iu;

/** The places where a token may end with no space after it. */
const HIDDEN_BREAKS = new RegExp(
  [
    `(?<=${UNSPACED})-?(?=[a-zA-Z0-9+])|(?<=[a-zA-Z0-9])(?=${UNSPACED})`,
    '[，。、；：！？（）「」『』【】《》]',
    // Marks of writing direction, which come along when an address is copied.
    String.raw`\p{Bidi_Control}`,
    // Chat programs send a link as <address|label>.
    String.raw`\|(?=[^<>|]*>)`,
  ].join('|'),
  'gu',
);

export function tokensOf(text: string): Tokens {
  const tokens = spacedTokensOf(text);
  const spaced = text.replace(HIDDEN_BREAKS, ' ');
  if (spaced === text) return tokens;
  // A file's name may mix scripts, so of the other words only ids and numbers are taken to end at such a place.
  const { links, words } = spacedTokensOf(spaced);
  const ids = words.filter((word) => /^[a-z\d+][\w\s()-]*$/i.test(word));
  return { links: tokens.links.concat(links), words: tokens.words.concat(ids) };
}

function spacedTokensOf(text: string): Tokens {
  const { links, rest: withoutLinks } = splitLinks(text, { wholeOnly: true });
  const { numbers: words, rest } = splitNumbers(withoutLinks);
  for (const part of rest.split(SEPARATORS)) {
    const word = withoutClosingMarks(part.replace(/^['*]+/, '')).replace(/['’]s$/, '');
    const [, numbered, named] = LABELLED.exec(word) ?? [];
    for (const each of [word, numbered, named]) if (each) words.push(each);
  }
  // French puts a space inside its quotation marks.
  for (const [quoted] of text.matchAll(QUOTED)) words.push(quoted.replace(/^«\s|^.|\s»$|.$/gu, ''));
  return { links, words };
}
