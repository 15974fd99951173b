import { TooCostly } from './errors.ts';
import type { Term } from './pattern-syntax.ts';

const MAX_STEPS = 30_000_000;

/** Consumes a character if it has `accepts`; otherwise passes straight on, where its `guard` holds. */
interface State {
  next: State[];
  accepts?: (code: number) => boolean;
  guard?: (text: Text, position: number) => boolean;
  visited: number;
}

interface Automaton {
  start: State;
  end: State;
  backward: boolean;
}

interface Text {
  codes: number[];
  steps: number;
  /** For each lookaround, the positions at which it matches. One scan finds them all, which keeps it linear. */
  looks: Map<Automaton, Uint8Array>;
}

/** How many states a term's automaton has, at most. No automaton can follow a backreference. */
export function sizeOf(term: Term): number {
  switch (term.kind) {
    case 'sequence':
    case 'choice':
      return term.terms.reduce((sum, part) => sum + sizeOf(part), 1);
    case 'repeat':
      return (sizeOf(term.term) + 1) * (term.max === Infinity ? term.min + 1 : term.max || 1);
    case 'backreference':
      return Infinity;
    case 'look':
      return sizeOf(term.term) + 1;
    default:
      return 1;
  }
}

/** A matcher that follows all alternatives at once, and so never backtracks. */
export function linearMatcher(root: Term, unicode: boolean): (text: string) => boolean {
  const classOf = characterClasses(unicode);
  const state = (next: State[], accepts?: State['accepts'], guard?: State['guard']): State => ({
    next,
    accepts,
    guard,
    visited: 0,
  });

  function automaton(term: Term, backward: boolean): Automaton {
    const end = state([]);
    return { start: build(term, end, backward), end, backward };
  }

  function build(term: Term, next: State, backward: boolean): State {
    switch (term.kind) {
      case 'character':
        return state([next], classOf(term));
      case 'backreference':
        throw new TooCostly();
      case 'edge':
        return state([next], undefined, EDGES[term.at]);
      case 'choice':
        return state(term.terms.map((option) => build(option, next, backward)));
      case 'sequence':
        return (backward ? term.terms : term.terms.toReversed()).reduce(
          (rest, part) => build(part, rest, backward),
          next,
        );
      case 'look': {
        const inner = automaton(term.term, !term.behind);
        return state([next], undefined, (text, position) => {
          if (!text.looks.has(inner)) text.looks.set(inner, scan(inner, text));
          return (text.looks.get(inner)?.[position] === 1) !== term.negated;
        });
      }
      case 'repeat': {
        let rest = next;
        if (term.max === Infinity) {
          rest = state([next]);
          rest.next.push(build(term.term, rest, backward));
        } else for (let i = term.min; i < term.max; i++) rest = state([next, build(term.term, rest, backward)]);
        for (let i = 0; i < term.min; i++) rest = build(term.term, rest, backward);
        return rest;
      }
    }
  }

  const whole = automaton(root, false);
  return (text) => scan(whole, { codes: codesOf(text, unicode), steps: 0, looks: new Map() }).includes(1);
}

export function codesOf(text: string, unicode: boolean): number[] {
  const codes: number[] = [];
  for (let i = 0; i < text.length; i++) {
    const code = unicode ? (text.codePointAt(i) as number) : text.charCodeAt(i);
    if (code > 0xffff) i++;
    codes.push(code);
  }
  return codes;
}

let lastVisit = 0;

/** Marks every position at which a match, begun anywhere, reaches its end. */
function scan({ start, end, backward }: Automaton, text: Text): Uint8Array {
  const { length } = text.codes;
  const matches = new Uint8Array(length + 1);
  let pending: State[] = [];
  let following: State[] = [];
  for (let done = 0; done <= length; done++) {
    const position = backward ? length - done : done;
    const code = text.codes[backward ? position - 1 : position];
    const visit = ++lastVisit;
    for (let state: State | undefined = start; state; state = pending.pop()) {
      if (state.visited === visit) continue;
      state.visited = visit;
      if (++text.steps > MAX_STEPS) throw new TooCostly();
      if (state === end) matches[position] = 1;
      else if (state.accepts) {
        if (code !== undefined && state.accepts(code)) following.push(state.next[0] as State);
      } else if (!state.guard || state.guard(text, position)) for (const next of state.next) pending.push(next);
    }
    [pending, following] = [following, pending];
  }
  return matches;
}

/** Gives the test of each character term, and makes it only once. */
export function characterClasses(unicode: boolean) {
  const classes = new Map<string, (code: number) => boolean>();
  return ({ source, ignoreCase }: Term & { kind: 'character' }) => {
    const flags = (unicode ? 'u' : '') + (ignoreCase ? 'i' : '');
    const key = `${source}/${flags}`;
    const accepts = classes.get(key) ?? characterClass(source, flags);
    classes.set(key, accepts);
    return accepts;
  };
}

/** The native engine judges single characters, so classes and escapes mean exactly what they mean in JavaScript. */
function characterClass(source: string, flags: string): (code: number) => boolean {
  const native = new RegExp(`^${source}$`, flags);
  const ascii: boolean[] = new Array(128);
  return (code) => {
    if (code > 127) return native.test(String.fromCodePoint(code));
    ascii[code] ??= native.test(String.fromCharCode(code));
    return ascii[code];
  };
}

type Characters = Pick<Text, 'codes'>;

const isWord = (code: number | undefined) => code !== undefined && code < 128 && /\w/.test(String.fromCharCode(code));
const atWordEdge = ({ codes }: Characters, position: number) => isWord(codes[position - 1]) !== isWord(codes[position]);
export const EDGES = {
  '^': (_: Characters, position: number) => position === 0,
  $: (text: Characters, position: number) => position === text.codes.length,
  '\\b': atWordEdge,
  '\\B': (text: Characters, position: number) => !atWordEdge(text, position),
};
