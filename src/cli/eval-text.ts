import { relative } from 'node:path';
import type { CaseResult, EvalComparison, EvalReport } from '../review/eval/report.ts';
import { VERDICTS } from '../review/eval/score.ts';
import { groupBy } from '../review/group-by.ts';
import { clip } from '../schema/rule-text.ts';
import { visibleLine } from '../schema/visible-text.ts';
import { count, table } from './output.ts';

type Run = EvalReport & { source: string };

const MAX_CASES_SHOWN = 20;
const MAX_COLUMNS = 8;
const MAX_LINE = 200;

const percent = (share: number) => `${Math.round(100 * share)}%`;
const inWords = (verdict: string) => verdict.replace('_', ' ');
const nameOf = ({ source }: Run) => (source.startsWith(process.cwd()) ? relative('.', source) : source);
const toolOrNone = (tool: string | null) => tool ?? '(no call)';

/** What went wrong in each run, and then the runs' figures side by side. */
export function describeEval(runs: readonly Run[], comparison?: EvalComparison): string[] {
  const row = (label: string, cell: (run: Run) => string | number) => [label, ...runs.map((run) => String(cell(run)))];
  const figures = table([
    row('', nameOf),
    row('accuracy', ({ accuracy }) => percent(accuracy)),
    row('95% interval', ({ interval }) => interval.map(percent).join(' to ')),
    ...VERDICTS.map((verdict) => row(inWords(verdict), ({ verdicts }) => verdicts[verdict])),
    row('tokens in, out', ({ usage }) => `${usage.inputTokens}, ${usage.outputTokens}`),
  ]);
  const details = runs.flatMap((run) => [visibleLine(nameOf(run)), ...failures(run), '', ...confusion(run), '']);
  return [...details, ...figures, ...(comparison ? ['', compared(comparison)] : [])];
}

function compared({ better, worse, p }: EvalComparison): string {
  const chance = p < 0.001 ? 'p < 0.001' : `p = ${p.toFixed(3)}`;
  return `The first did better in ${count(better, 'case')} and worse in ${worse} (sign test, ${chance}).`;
}

function failures({ cases }: Run): string[] {
  const failed = cases.filter(({ trials }) => trials.some(({ verdict }) => verdict !== 'right'));
  const lines = failed.slice(0, MAX_CASES_SHOWN).flatMap(failure);
  if (failed.length > MAX_CASES_SHOWN)
    lines.push(`  And ${failed.length - MAX_CASES_SHOWN} more. Add --json to see all.`);
  return lines.map((line) => visibleLine(clip(line, MAX_LINE)));
}

function failure({ label, trials }: CaseResult): string[] {
  const wrong = groupBy(
    trials.filter(({ verdict }) => verdict !== 'right'),
    ({ verdict }) => verdict,
  );
  const lines = Array.from(wrong, ([verdict, same]) => {
    const [{ calls, detail }] = same;
    const said = [
      ...calls.map(({ tool, args }) => `${tool} ${typeof args === 'string' ? args : JSON.stringify(args)}`),
      ...(detail ? [detail] : []),
    ];
    const times = trials.length > 1 ? ` (${same.length} of ${trials.length})` : '';
    return `    ${inWords(verdict)}${times}${said.length ? `: ${said.join('; ').replaceAll('\n', ' ')}` : ''}`;
  });
  return [`  ${label}`, ...lines];
}

/** A grid, or with many tools, a list of the commonest confusions. */
function confusion({ confusion: cells }: Run): string[] {
  const rows = groupBy(cells, ({ expected }) => expected);
  const columns = [...new Set([...rows.keys(), ...cells.map(({ called }) => called)])];
  if (columns.length > MAX_COLUMNS) {
    const mistakes = cells.filter(({ expected, called }) => expected !== called).sort((a, b) => b.count - a.count);
    const listed = mistakes
      .slice(0, MAX_CASES_SHOWN)
      .map(({ expected, called, count }) => ['', toolOrNone(expected), toolOrNone(called), String(count)]);
    return table([['', 'expected', 'called', 'times'], ...listed]);
  }
  const grid = Array.from(rows, ([expected, own]) => [
    '',
    toolOrNone(expected),
    ...columns.map((column) => String(own.find(({ called }) => called === column)?.count ?? '.')),
  ]);
  return table([['', 'expected \\ called', ...columns.map(toolOrNone)], ...grid]);
}
