// In Python, Rust and .NET, `\w`, `\d`, `\s` and `\b` cover every script. In JavaScript, Go and Java, they cover ASCII.
import type { Term } from './pattern-syntax.ts';

const WORD = String.raw`\p{L}\p{M}\p{N}\p{Pc}`;
/** As the inside of a class. */
const MEMBERS: Record<string, string> = { w: WORD, d: String.raw`\p{Nd}`, s: String.raw`\p{White_Space}` };

/** The same term, with its shorthand classes and word edges read as Unicode. It needs the `u` flag. */
export function withUnicodeClasses(term: Term): Term {
  switch (term.kind) {
    case 'character':
      return { ...term, source: widened(term.source) };
    case 'backreference':
      return term;
    case 'edge':
      return term.at === '^' || term.at === '$' ? term : wordEdge(term.at === '\\b');
    case 'sequence':
    case 'choice':
      return { ...term, terms: term.terms.map(withUnicodeClasses) };
    default:
      return { ...term, term: withUnicodeClasses(term.term) };
  }
}

/** A class can't hold the complement of several sets, so each complement becomes an alternative beside it. */
function widened(source: string): string {
  if (!/\\[wds]/i.test(source)) return source;
  const [, negation, inside = source] = /^\[(\^?)(.*)\]$/s.exec(source) ?? [];
  const complements: string[] = [];
  const members = inside.replace(/\\(.)/gs, (escaped, letter: string) => {
    const set = MEMBERS[letter.toLowerCase()];
    if (!set || letter in MEMBERS) return set ?? escaped;
    complements.push(`[^${set}]`);
    // An empty set keeps the neighbours from forming a range.
    return String.raw`\P{Any}`;
  });
  const any = `(?:${[`[${members.replace(/^\^/, '\\^')}]`, ...complements].join('|')})`;
  return negation ? `(?!${any})[^]` : any;
}

function wordEdge(isEdge: boolean): Term {
  const term: Term = { kind: 'character', source: `[${WORD}]` };
  const between = (wordBefore: boolean, wordAfter: boolean): Term => ({
    kind: 'sequence',
    terms: [
      { kind: 'look', term, behind: true, negated: !wordBefore },
      { kind: 'look', term, behind: false, negated: !wordAfter },
    ],
  });
  return { kind: 'choice', terms: [between(true, !isEdge), between(false, isEdge)] };
}
