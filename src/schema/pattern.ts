import { SchemaError } from './errors.ts';
import { linearMatcher, sizeOf } from './pattern-automaton.ts';
import { type PatternFeature, parsePattern } from './pattern-syntax.ts';

const MAX_STATES = 200_000;

export interface Pattern {
  source: string;
  uses: ReadonlySet<PatternFeature>;
  test(text: string): boolean;
}

/** Patterns run in linear time. Only a `trusted` one may fall back on the native engine, where they can't. */
export function readPattern(source: string, pointer: string, trusted: boolean): Pattern {
  const native = compile(source, pointer);
  const parsed = parsePattern(source, native.unicode);
  if (parsed && sizeOf(parsed.term) <= MAX_STATES) {
    let matches: (text: string) => boolean;
    const test = (text: string) => {
      matches ??= linearMatcher(parsed.term, native.unicode);
      return matches(text);
    };
    return { source, uses: parsed.uses, test };
  }
  if (trusted) return { source, uses: new Set(['exotic']), test: (text) => native.test(text) };
  throw new SchemaError(
    pointer,
    "This pattern can't be checked in linear time. Remove its backreferences, inline flags or very large repeat counts, or define the tool in code.",
  );
}

function compile(source: string, pointer: string): RegExp {
  try {
    return new RegExp(source, 'u');
  } catch {
    // Published patterns such as [\w-.] are valid only without the u flag.
    try {
      return new RegExp(source);
    } catch (error) {
      throw new SchemaError(pointer, `${(error as Error).message}. Write the pattern in JavaScript's syntax.`);
    }
  }
}
