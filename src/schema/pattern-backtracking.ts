// For the patterns that no automaton can run. It backtracks as the native engine does, but it can give up.
import { TooCostly } from './errors.ts';
import { characterClasses, codesOf, EDGES } from './pattern-automaton.ts';
import type { Term } from './pattern-syntax.ts';

const FREE_STEPS = 100_000;
const STEPS_PER_CHARACTER = 50;
/** Bounds the memory. It leaves room for one choice at each character of the longest arguments. */
const MAX_TRIES = 1_200_000;

/** Work that several texts share. It throws `TooCostly` once it is used up. */
export interface Work {
  countStep(): void;
}

/** How far a match has come, and the span of the text that each group has captured. */
interface Progress {
  position: number;
  spans: Readonly<Record<string, [from: number, to: number] | undefined>>;
}

/** Goes on with what follows a term. */
type Next = (progress: Progress) => void;

export function backtrackingMatcher(root: Term, unicode: boolean): (text: string, work?: Work) => boolean {
  const classOf = characterClasses(unicode);

  return (text, work) => {
    const codes = codesOf(text, unicode);
    let stepsLeft = FREE_STEPS + STEPS_PER_CHARACTER * codes.length;

    function firstMatch(whole: Term, start: Progress, backward: boolean): Progress | undefined {
      // What is left to try, with the first choice on top. A long text would overflow the call stack.
      const tries: (() => void)[] = [];
      const attempt = (term: Term, at: Progress, next: Next) => tries.push(() => match(term, at, next));
      const advance = ({ position, spans }: Progress, length: number) => ({
        position: backward ? position - length : position + length,
        spans,
      });

      function match(term: Term, at: Progress, next: Next): void {
        switch (term.kind) {
          case 'character': {
            const code = codes[backward ? at.position - 1 : at.position];
            if (code !== undefined && classOf(term)(code)) next(advance(at, 1));
            break;
          }
          case 'edge':
            if (EDGES[term.at]({ codes }, at.position)) next(at);
            break;
          case 'backreference': {
            const [from, to] = at.spans[`$${term.group}`] ?? [0, 0];
            const offset = backward ? at.position - to : at.position - from;
            let i = from;
            while (i < to && codes[i] === codes[i + offset]) i++;
            stepsLeft -= i - from;
            if (i === to) next(advance(at, to - from));
            break;
          }
          case 'look': {
            const found = firstMatch(term.term, at, term.behind);
            if (!found === term.negated) next({ position: at.position, spans: (found ?? at).spans });
            break;
          }
          case 'sequence':
            sequence(backward ? term.terms.toReversed() : term.terms, 0, at, next);
            break;
          case 'choice':
            for (const option of term.terms.toReversed()) {
              attempt(option, at, (end) => {
                const span = [at.position, end.position].sort((a, b) => a - b) as [number, number];
                next(withSpan(end, term.groups ?? [], span));
              });
            }
            break;
          case 'repeat':
            repeat(term, 0, at, next);
        }
      }

      function sequence(terms: readonly Term[], index: number, at: Progress, next: Next): void {
        const term = terms[index];
        if (term) attempt(term, at, (end) => sequence(terms, index + 1, end, next));
        else next(at);
      }

      function repeat(term: Term & { kind: 'repeat' }, count: number, at: Progress, next: Next): void {
        const isEnough = count >= term.min;
        if (isEnough && !term.lazy) tries.push(() => next(at));
        if (count < term.max) {
          // Each round forgets the captures of the last, and one that is not needed must consume something.
          attempt(term.term, withSpan(at, term.inner, undefined), (end) => {
            if (!isEnough || end.position !== at.position) repeat(term, count + 1, end, next);
          });
        }
        if (isEnough && term.lazy) tries.push(() => next(at));
      }

      let found: Progress | undefined;
      attempt(whole, start, (end) => {
        found = end;
      });
      while (!found && tries.length > 0) {
        if (--stepsLeft < 0 || tries.length > MAX_TRIES) throw new TooCostly();
        work?.countStep();
        tries.pop()?.();
      }
      return found;
    }

    for (let position = 0; position <= codes.length; position++) {
      if (firstMatch(root, { position, spans: {} }, false)) return true;
    }
    return false;
  };
}

/** The keys have a prefix, since a group may be named `constructor`. */
function withSpan(at: Progress, groups: readonly string[], span: Progress['spans'][string]): Progress {
  if (groups.length === 0) return at;
  const spans = { ...at.spans };
  for (const group of groups) spans[`$${group}`] = span;
  return { position: at.position, spans };
}
