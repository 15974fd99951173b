import { type Command, InvalidArgumentError } from 'commander';
import { millisecondsOf } from '../../gate/time.ts';
import type { CaseFailure, PolicyTestReport } from '../../policy/cases/test-policy.ts';
import type { ReplayExample, ReplayReport } from '../../policy/replay/report.ts';
import { clip } from '../../schema/rule-text.ts';
import { visibleLine } from '../../schema/visible-text.ts';
import { count } from '../output.ts';
import { type ProgressBar, progressBar } from '../progress-bar.ts';
import { EXIT, type Session } from '../session.ts';

export function registerPolicy(program: Command, session: Session): void {
  const policy = program.command('policy').description('test the policy, or try a new one on the recorded calls');

  policy
    .command('test')
    .description('check the verdict of each call in a file of cases; no handler runs')
    .argument('<cases>', 'a YAML or JSON file')
    .action(async (file: string) => {
      const { toolbox, caller, context } = await session.config();
      const { testPolicy } = await import('../../policy/cases/test-policy.ts');
      const report = await testPolicy(toolbox, file, { caller, context });
      if (report.cases.some(({ failure }) => failure)) session.exitCode = EXIT.findings;
      session.report(report, () => describeTest(report).map(visibleLine));
    });

  policy
    .command('replay')
    .description('show which recorded calls a new policy would have treated otherwise; nothing runs or is written')
    .argument('<policy>', "the new policy file, which takes the place of the config's")
    .option('--since <time>', 'from this time on, such as 7d for a week ago, or 2027-01-31', parseTime)
    .option('--until <time>', 'up to this time', parseTime)
    .action(async (file: string, span: { since?: number; until?: number }) => {
      const toolbox = await session.toolbox();
      const { loadPolicy } = await import('../../policy/load.ts');
      const { optionsOf } = await import('../../policy/rehearsal.ts');
      const { replayPolicy } = await import('../../policy/replay/replay-policy.ts');
      let bar: ProgressBar | undefined;
      let shown = 0;
      const report = await replayPolicy(
        toolbox,
        loadPolicy(file, { functions: optionsOf(toolbox).policy?.functions }),
        {
          ...span,
          onProgress({ done, total }) {
            bar ??= progressBar(total);
            if (done - shown < total / 200) return;
            bar.advance(done - shown);
            shown = done;
          },
        },
      ).finally(() => bar?.clear());
      session.report(report, () => describeReplay(report).map(visibleLine));
    });
}

function parseTime(text: string): number {
  if (/^[1-9]\d* ?(s|m|h|d)$/.test(text)) return Date.now() - millisecondsOf(text, 'The time');
  if (/^\d{4}-\d\d-\d\d/.test(text) && !Number.isNaN(Date.parse(text))) return Date.parse(text);
  throw new InvalidArgumentError('Expected a time ago, such as 12h or 7d, or a date such as 2027-01-31T09:00:00Z.');
}

const quoted = (names: readonly string[]) => names.map((name) => `"${name}"`).join(', ');

function describeTest({ cases, unreached: { rules, limits } }: PolicyTestReport): string[] {
  const failed = cases.filter(({ failure }) => failure).length;
  return [
    ...cases.flatMap(({ name, failure }) => (failure ? [`FAIL ${name}`, ...describeFailure(failure)] : `ok   ${name}`)),
    '',
    `${count(cases.length, 'case')}: ${cases.length - failed} passed, ${failed} failed.`,
    ...(rules.length > 0 ? [`No case reached these rules: ${quoted(rules)}.`] : []),
    ...(limits.length > 0 ? [`No case reached these limits: ${quoted(limits)}.`] : []),
  ];
}

function describeFailure({ file, line, column, tool, expected, expectedRule, verdict, rules, details }: CaseFailure) {
  const by = (names: string[]) => (names.length > 0 ? ` by ${quoted(names)}` : '');
  const wanted = expected + by(expectedRule === undefined ? [] : [expectedRule]);
  const lines = [`${file}:${line}:${column}: ${tool}: expected ${wanted}, got ${verdict}${by(rules)}.`, ...details];
  return lines.flatMap((text) => text.split('\n')).map((text) => `     ${text}`);
}

function describeReplay({ judged, changed, older, changes, unjudged }: ReplayReport): string[] {
  const example = ({ seq, time, caller, tool, args }: ReplayExample) =>
    `  ${seq}  ${time}  ${caller}  ${tool}(${args ? clip(JSON.stringify(args), 100) : '…'})`;
  const under = (verdict: string, rule: string | undefined) => (rule === undefined ? verdict : `${verdict} (${rule})`);
  const skipped = unjudged.reduce((sum, { calls }) => sum + calls, 0);
  return [
    ...changes.flatMap(({ from, to, rule, recordedRule, calls, examples }) => [
      `${count(calls, 'call')}: ${under(from, recordedRule)} -> ${under(to, rule)}`,
      ...examples.map(example),
      '',
    ]),
    ...unjudged.flatMap(({ why, calls, examples }) => [
      `${count(calls, 'call')} can't be judged. ${why}`,
      ...examples.map(example),
      '',
    ]),
    `${count(judged, 'call')} judged: ${changed} would change.${skipped > 0 ? ` ${skipped} more can't be judged.` : ''}`,
    ...(older > 0
      ? [`0.1.0 recorded ${count(older, 'call')}, which can be judged only by the arguments and the caller's id.`]
      : []),
  ];
}
