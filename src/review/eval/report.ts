import { addHelp } from '../../schema/help.ts';
import { groupBy } from '../group-by.ts';
import { type Trial, VERDICTS, type Verdict } from './score.ts';
import type { ExpectedCall } from './suite.ts';

export interface CaseResult {
  /** Its name, or the start of its prompt. */
  label: string;
  expected: ExpectedCall[];
  trials: Trial[];
}

export interface EvalReport {
  /** The share of right answers, from 0 to 1. */
  accuracy: number;
  /** Its 95% Wilson interval. Repeats of one prompt are not independent, so each case counts once. */
  interval: [low: number, high: number];
  verdicts: Record<Verdict, number>;
  /** How often the model called what. Several tools are joined with ` + `, and no call is `null`. */
  confusion: { expected: string | null; called: string | null; count: number }[];
  cases: CaseResult[];
  usage: { inputTokens: number; outputTokens: number };
  /** Why the run ended early, if it did. The figures then cover only what was asked. */
  stopped?: string;
}

const UNREADABLE = '(unreadable)';
const Z_95 = 1.959964;

const shareRight = ({ trials }: CaseResult) =>
  trials.filter(({ verdict }) => verdict === 'right').length / trials.length;

export function summarise(cases: CaseResult[]): Omit<EvalReport, 'usage' | 'stopped'> {
  const asked = cases.filter(({ trials }) => trials.length);
  const accuracy = asked.reduce((sum, result) => sum + shareRight(result), 0) / (asked.length || 1);
  const byVerdict = groupBy(
    asked.flatMap(({ trials }) => trials),
    ({ verdict }) => verdict,
  );
  const verdicts = Object.fromEntries(VERDICTS.map((verdict) => [verdict, byVerdict.get(verdict)?.length ?? 0]));
  return {
    accuracy,
    interval: wilson(accuracy, asked.length),
    verdicts: verdicts as EvalReport['verdicts'],
    confusion: confusionOf(asked),
    cases,
  };
}

function wilson(share: number, size: number): [number, number] {
  if (!size) return [0, 1];
  const weight = Z_95 ** 2 / size;
  const centre = (share + weight / 2) / (1 + weight);
  const reach = Math.sqrt(weight * share * (1 - share) + weight ** 2 / 4) / (1 + weight);
  return [Math.max(0, centre - reach), Math.min(1, centre + reach)];
}

function confusionOf(cases: readonly CaseResult[]): EvalReport['confusion'] {
  const joined = (calls: readonly { tool: string }[]) =>
    calls
      .map(({ tool }) => tool)
      .sort()
      .join(' + ') || null;
  const pairs = cases.flatMap(({ expected, trials }) =>
    trials
      .filter(({ verdict }) => verdict !== 'no_answer')
      .map(({ calls, detail }) => ({
        expected: joined(expected),
        called: joined(calls) ?? (detail ? UNREADABLE : null),
      })),
  );
  return Array.from(groupBy(pairs, (pair) => JSON.stringify(pair)).values(), (same) => ({
    ...same[0],
    count: same.length,
  }));
}

export interface EvalComparison {
  /** The cases in which the first run was right more often than the second, and less often. */
  better: number;
  worse: number;
  /** The chance of a split this uneven if neither is better: an exact, two-sided sign test. */
  p: number;
}

/**
 * Compares two runs of the same cases.
 *
 * It goes case by case.
 */
export function compareEvals(first: EvalReport, second: EvalReport): EvalComparison {
  if (first.cases.length !== second.cases.length)
    throw addHelp(new TypeError('Only two runs of the same cases can be compared.'), 'testing');
  const gains = first.cases.map((result, i) => shareRight(result) - shareRight(second.cases[i] as CaseResult));
  const [better, worse] = [gains.filter((gain) => gain > 0).length, gains.filter((gain) => gain < 0).length];
  // In logarithms, since 2 to the power of a thousand cases overflows.
  let logChance = -(better + worse) * Math.LN2;
  let tail = 0;
  for (let k = 0; k <= Math.min(better, worse); k++) {
    tail += Math.exp(logChance);
    logChance += Math.log((better + worse - k) / (k + 1));
  }
  return { better, worse, p: Math.min(1, 2 * tail) };
}
