import { own } from './json.ts';

/** The classes of POSIX, as the inside of a JavaScript class. */
const POSIX_CLASSES: Record<string, string> = {
  alnum: 'A-Za-z0-9',
  alpha: 'A-Za-z',
  ascii: '\\x00-\\x7f',
  blank: ' \\t',
  cntrl: '\\x00-\\x1f\\x7f',
  digit: '0-9',
  graph: '!-~',
  lower: 'a-z',
  print: ' -~',
  punct: '!-/:-@\\[-`{-~',
  space: ' \\t-\\r',
  upper: 'A-Z',
  word: 'A-Za-z0-9_',
  xdigit: '0-9A-Fa-f',
};
const EDGES: Record<string, string> = { '\\A': '^', '\\Z': '$', '\\z': '$' };
const MULTILINE_EDGES: Record<string, string> = { '^': '(?<![^\\n])', $: '(?![^\\n])' };

const ESCAPE = /\\(?:[pPxu]\{[^}\\]*\}|[pP]\w|x\w\w|u\w{4}|U\w{8}|c.|.)/suy;
const QUOTED = /\\Q(.*?)(?:\\E|$)/sy;
const FLAGS = /\(\?([imsxuaU]*)(?:-([imsx]*))?([:)])/y;
const GROUP = /\((?:\?(?:<?[=!]|P?<\w+>))?/y;
const QUANTIFIER = /[*+?]|\{(?:\d+,?\d*|,\d+)\}/y;
const COMMENT = /\(\?#[^)]*\)?/y;
const VERBOSE_SPACE = /\s+|#.*/y;
/** A `]` that comes first is a member, unless that would leave the class open, as in JavaScript's `[^]`. */
const CLASS_START = /\[(\^?)(\](?=[^[\]]*\]|\[:))?/y;
const POSIX_CLASS = /\[:(\w+):\]/y;
const CHARACTER = /./suy;

const literal = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;

/**
 * Rewrites a pattern from the syntax of Python, Go or POSIX into JavaScript's with the `u` flag. A character that ignores
 * case is put in `(?i:)`. What has no equal, such as an atomic group, is left as it is, for `RegExp` to refuse.
 */
export function translatePattern(source: string): string {
  let position = 0;
  let flags = '';
  /** The flags to go back to at the end of each open group. */
  const outerFlags: string[] = [];

  function take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = position;
    const match = token.exec(source);
    if (match) position = token.lastIndex;
    return match;
  }

  const cased = (character: string) => (flags.includes('i') ? `(?i:${character})` : character);

  function next(): string {
    if (take(COMMENT) || (flags.includes('x') && take(VERBOSE_SPACE))) return '';
    const [setting, on = '', off = '', end] = take(FLAGS) ?? [];
    if (setting) {
      if (end === ':') outerFlags.push(flags);
      flags = [...new Set(flags + on)].filter((flag) => !off.includes(flag)).join('');
      return end === ':' ? '(?:' : '';
    }
    const group = take(GROUP)?.[0];
    if (group) {
      outerFlags.push(flags);
      return group.endsWith('>') ? '(?:' : group;
    }
    const quantifier = take(QUANTIFIER)?.[0];
    if (quantifier) return quantifier.replace('{,', '{0,');
    const quoted = take(QUOTED)?.[1];
    if (quoted !== undefined) return Array.from(quoted, (character) => cased(literal(character))).join('');
    const classStart = take(CLASS_START);
    if (classStart) return cased(`[${classStart[1]}${classStart[2] ? '\\]' : ''}${restOfClass()}`);
    const escaped = take(ESCAPE)?.[0];
    if (escaped) return own(EDGES, escaped) ?? (/^\\[bB]$/.test(escaped) ? escaped : cased(escapeOf(escaped, false)));

    const character = take(CHARACTER)?.[0] as string;
    if (character === ')') flags = outerFlags.pop() ?? flags;
    if (character === '.' && flags.includes('s')) return '[^]';
    if (flags.includes('m') && own(MULTILINE_EDGES, character)) return MULTILINE_EDGES[character] as string;
    if ('^$|).\\'.includes(character)) return character;
    return cased('{}]'.includes(character) ? literal(character) : character);
  }

  function restOfClass(): string {
    let members = '';
    let afterSet = false;
    while (position < source.length) {
      const posix = take(POSIX_CLASS)?.[1];
      const escaped = posix ? undefined : take(ESCAPE)?.[0];
      // An unknown name gives an escape that `RegExp` refuses.
      if (posix) members += own(POSIX_CLASSES, posix) ?? '\\p{}';
      else if (escaped) members += escapeOf(escaped, true);
      else {
        const character = take(CHARACTER)?.[0];
        if (character === ']') return `${members}]`;
        // Beside a set such as \w, a hyphen is no range.
        const besideSet = afterSet || /^(\\[dswp]|\[:)/i.test(source.slice(position, position + 2));
        if (character === '-' && besideSet) members += '\\-';
        // Rust, Java and Ruby nest and intersect classes, where Python and Go read plain characters.
        else if (character === '&' && source[position] === '&') members += '\\p{}';
        else members += character;
      }
      afterSet = posix !== undefined || /^\\[dswp]/i.test(escaped ?? '');
    }
    return members;
  }

  let translated = '';
  while (position < source.length) translated += next();
  return translated;
}

function escapeOf(escaped: string, inClass: boolean): string {
  const [, letter = '', ...rest] = escaped;
  const name = rest.join('').replace(/^\{|\}$/g, '');
  if (letter === 'p' || letter === 'P') return propertyOf(name, letter === 'P', inClass);
  if ((letter === 'x' && rest[0] === '{') || (letter === 'U' && name)) return `\\u{${name}}`;
  if (letter === 'a') return '\\x07';
  return /[a-z\d]/i.test(letter) ? escaped : literal(letter);
}

/** `\pL`, `\p{Greek}` and `\p{^Greek}` are Go's, and `\p{Alnum}` and `\p{IsGreek}` are Java's. */
function propertyOf(written: string, negated: boolean, inClass: boolean): string {
  const name = written.replace(/^\^/, '').replace(/^Is(?=[A-Z])/, '');
  const letter = negated === written.startsWith('^') ? 'p' : 'P';
  const known = [name, `Script=${name}`].map((each) => `\\${letter}{${each}}`).find(isValid);
  const posix = own(POSIX_CLASSES, name.toLowerCase());
  if (known || !posix || (inClass && letter === 'P')) return known ?? '\\p{}';
  return inClass ? posix : `[${letter === 'P' ? '^' : ''}${posix}]`;
}

export function isValid(source: string): boolean {
  try {
    new RegExp(source, 'u');
    return true;
  } catch {
    return false;
  }
}
