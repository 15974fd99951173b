import { SchemaError } from './errors.ts';
import { linearMatcher, sizeOf } from './pattern-automaton.ts';
import { backtrackingMatcher, type Work } from './pattern-backtracking.ts';
import { type PatternFeature, parsePattern, type Term } from './pattern-syntax.ts';
import { isValid, translatePattern } from './pattern-translation.ts';
import { withUnicodeClasses } from './pattern-unicode.ts';

const MAX_STATES = 200_000;

export interface Pattern {
  source: string;
  uses: ReadonlySet<PatternFeature>;
  /** Missing if no automaton can run it. */
  term?: Term;
  test(text: string, work?: Work): boolean;
}

export interface PatternOptions {
  /** The author wrote it in code: it is in JavaScript's syntax, and may backtrack where it must, within a budget of work. */
  trusted?: boolean;
  /** It is an MCP server's, which checks its own patterns. One that can't be run here is left to that server. */
  fromServer?: boolean;
}

const EXOTIC: ReadonlySet<PatternFeature> = new Set(['exotic']);

/** Patterns run in linear time, with the two exceptions that the options make. */
export function readPattern(source: string, pointer: string, { trusted, fromServer }: PatternOptions): Pattern {
  const standard = isValid(source) && linear(source, true);
  if (standard) return fromServer ? inEitherReading(standard) : standard;
  if (!trusted) {
    // This comes before JavaScript's lax syntax, which would read \A as a letter and [[:alpha:]] as a list of them.
    const translated = translatePattern(source);
    const foreign = isValid(translated.replaceAll('(?i:', '(?:')) && linear(translated, true);
    if (foreign)
      return {
        ...(fromServer ? inEitherReading(foreign) : foreign),
        source,
        uses: new Set([...foreign.uses, ...EXOTIC]),
      };
    if (fromServer) return { source, uses: EXOTIC, test: () => true };
  }
  const native = compile(source, pointer);
  const lax = !native.unicode && linear(source, false);
  if (lax) return lax;
  if (trusted) return backtracking(source, native.unicode, pointer);
  throw new SchemaError(
    pointer,
    "This pattern can't be checked in linear time. Remove its backreferences or very large repeat counts, or define the tool in code.",
  );
}

/** A server doesn't say whether its `\w` is ASCII or Unicode, so a text may match in either reading. */
function inEitherReading(pattern: Pattern): Pattern {
  if (!pattern.term || !/\\[wdsb]/i.test(pattern.source)) return pattern;
  const term = withUnicodeClasses(pattern.term);
  let matches: (text: string) => boolean;
  const matchesAsUnicode = (text: string) => {
    matches ??= sizeOf(term) > MAX_STATES ? () => true : linearMatcher(term, true);
    return matches(text);
  };
  return {
    ...pattern,
    // An API that enforced the ASCII reading would make the model misspell a name.
    uses: /\\[wb]/i.test(pattern.source) ? new Set([...pattern.uses, ...EXOTIC]) : pattern.uses,
    test: (text) => pattern.test(text) || (/[^\0-\x7f]/.test(text) && matchesAsUnicode(text)),
  };
}

function linear(source: string, unicode: boolean): Pattern | undefined {
  const parsed = parsePattern(source, unicode);
  if (!parsed || sizeOf(parsed.term) > MAX_STATES) return undefined;
  let matches: (text: string) => boolean;
  const test = (text: string) => {
    matches ??= linearMatcher(parsed.term, unicode);
    return matches(text);
  };
  return { source, ...parsed, test };
}

function backtracking(source: string, unicode: boolean, pointer: string): Pattern {
  const term = parsePattern(source, unicode)?.term;
  if (term) return { source, uses: EXOTIC, test: backtrackingMatcher(term, unicode) };
  throw new SchemaError(
    pointer,
    "This pattern can't be checked in bounded time. It has over 100 levels of groups, or rare syntax such as (?s:…) or an octal escape. Rewrite it, or check the value in the handler.",
  );
}

function compile(source: string, pointer: string): RegExp {
  try {
    // Published patterns such as [\w-.] are valid only without the u flag.
    return new RegExp(source, isValid(source) ? 'u' : '');
  } catch (error) {
    throw new SchemaError(pointer, `${(error as Error).message}. Write the pattern in JavaScript's syntax.`);
  }
}
