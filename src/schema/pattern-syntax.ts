/** A regular expression, reduced to what decides whether it matches. */
export type Term =
  | { kind: 'character'; source: string; ignoreCase?: boolean }
  | { kind: 'edge'; at: '^' | '$' | '\\b' | '\\B' }
  /** `groups` has the number and the name under which a group captures its match. */
  | { kind: 'sequence' | 'choice'; terms: Term[]; groups?: string[] }
  /** `inner` lists the groups inside it. */
  | { kind: 'repeat'; term: Term; min: number; max: number; lazy: boolean; inner: string[] }
  | { kind: 'backreference'; group: string }
  | { kind: 'look'; term: Term; behind: boolean; negated: boolean };

/** What a pattern may use that not every engine has. `exotic` is any other syntax that only some read alike. */
export type PatternFeature = 'unanchored' | 'lookaround' | 'word-boundary' | 'large-repeat' | 'exotic';

const LARGE_REPEAT = 100;
const MAX_GROUP_DEPTH = 100;

const GROUP = /\((?:\?(?:i?:|<?[=!]|<[^>]+>)|(?!\?))/y;
const EDGE = /[$^]|\\[bB]/y;
const BACKREFERENCE = /\\(?:([1-9]\d*)|k<([^>]+)>)/y;
const QUANTIFIER = /(?:[*+?]|\{(\d+)(,?)(\d*)\})\??/y;
const UNICODE_CHARACTER =
  /\[(?:[^\\\]]|\\.)*\]|\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|[upP]\{[^}]*\}|u\w{4}|x\w\w|c.|[^k1-9])|[^\\(]/suy;
const LEGACY_CHARACTER =
  /\[(?:[^\\\]]|\\.)*\]|\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[a-zA-Z]|0[0-7]{0,2}|[^ck1-9])|[^\\(]/sy;
const EXOTIC_CHARACTER = /\\(?:[pPc0]|u\{)|^\[\^?\]|.\[|\p{Cc}/u;

/**
 * Parses a pattern that `RegExp` has already accepted.
 * Gives nothing for one with syntax that it doesn't know, or with groups that are nested too deeply.
 */
export function parsePattern(source: string, unicode: boolean): { term: Term; uses: Set<PatternFeature> } | undefined {
  const uses = new Set<PatternFeature>(unicode ? [] : ['exotic']);
  let position = 0;
  let supported = true;
  let ignoreCase = false;
  let groupCount = 0;
  const groups: string[] = [];
  const referred: string[] = [];

  function take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = position;
    const match = token.exec(source);
    if (match) position = token.lastIndex;
    return match;
  }

  function choice(depth: number, names?: string[]): Term {
    let current: Term[] = [];
    const terms: Term[] = [{ kind: 'sequence', terms: current }];
    while (position < source.length && source[position] !== ')') {
      if (source[position] === '|') {
        position++;
        current = [];
        terms.push({ kind: 'sequence', terms: current });
      } else current.push(quantified(groups.length, atom(depth)));
    }
    if (terms.length > 1 && terms.some((term) => term.kind === 'sequence' && !term.terms.length)) uses.add('exotic');
    return { kind: 'choice', terms, groups: names };
  }

  function atom(depth: number): Term {
    const at = take(EDGE)?.[0] as '^' | '$' | '\\b' | '\\B' | undefined;
    if (at) {
      if (at.length > 1) uses.add('word-boundary');
      else if (position !== (at === '^' ? 1 : source.length)) uses.add('exotic');
      return { kind: 'edge', at };
    }
    const opening = depth < MAX_GROUP_DEPTH ? take(GROUP)?.[0] : undefined;
    if (opening) return group(opening, depth);
    const reference = ignoreCase ? null : take(BACKREFERENCE);
    if (reference) {
      const name = (reference[1] ?? reference[2]) as string;
      referred.push(name);
      return { kind: 'backreference', group: name };
    }
    const character = take(unicode ? UNICODE_CHARACTER : LEGACY_CHARACTER)?.[0];
    if (character === undefined) {
      supported = false;
      position = source.length;
    } else if (character !== '\\[' && EXOTIC_CHARACTER.test(character)) uses.add('exotic');
    return { kind: 'character', source: character ?? '', ignoreCase };
  }

  function group(opening: string, depth: number): Term {
    const outside = ignoreCase;
    ignoreCase ||= opening === '(?i:';
    const names = opening === '(' || opening.endsWith('>') ? [String(++groupCount)] : [];
    if (opening.endsWith('>')) names.push(opening.slice('(?<'.length, -1));
    groups.push(...names);
    const term = choice(depth + 1, names);
    ignoreCase = outside;
    position++;
    if (opening.endsWith('>') || opening === '(?i:') uses.add('exotic');
    if (!/[=!]$/.test(opening)) return term;
    uses.add('lookaround');
    return { kind: 'look', term, behind: opening.includes('<'), negated: opening.endsWith('!') };
  }

  function quantified(groupsBefore: number, term: Term): Term {
    const match = take(QUANTIFIER);
    if (!match) return term;
    const [text, from, comma, to] = match;
    const lazy = text.length > 1 && text.endsWith('?');
    if (lazy) uses.add('exotic');
    const repeat = { kind: 'repeat', term, lazy, inner: groups.slice(groupsBefore) } as const;
    if (from === undefined) return { ...repeat, min: text[0] === '+' ? 1 : 0, max: text[0] === '?' ? 1 : Infinity };
    if (Number(to || from) > LARGE_REPEAT) uses.add('large-repeat');
    return { ...repeat, min: Number(from), max: comma ? Number(to || Infinity) : Number(from) };
  }

  const term = choice(0);
  if (!touches(term, '^') || !touches(term, '$')) uses.add('unanchored');
  // In the lax syntax, `\1` with no such group is a character.
  return supported && referred.every((name) => groups.includes(name)) ? { term, uses } : undefined;
}

/** Whether every match starts (`^`) or ends (`$`) at the edge of the text. */
function touches(term: Term | undefined, edge: '^' | '$'): boolean {
  if (term?.kind === 'choice') return term.terms.every((option) => touches(option, edge));
  if (term?.kind === 'sequence') return touches(term.terms.at(edge === '^' ? 0 : -1), edge);
  return term?.kind === 'edge' && term.at === edge;
}
