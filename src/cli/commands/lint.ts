import { type Command, Option } from 'commander';
import { APIS, type Api } from '../../dialect/entry.ts';
import { groupBy } from '../../review/group-by.ts';
import { type Finding, SEVERITIES, type Severity } from '../../review/lint/finding.ts';
import { estimateToolTokens } from '../../review/tokens.ts';
import { visibleLine } from '../../schema/visible-text.ts';
import { type DialectName, dialectOption, loadDialect } from '../options.ts';
import { count } from '../output.ts';
import { EXIT, type Session } from '../session.ts';

interface Options {
  off?: string[];
  for?: Api[];
  dialect?: DialectName;
  failOn: Severity;
  hints: boolean;
  labels?: true;
}

export function registerLint(program: Command, session: Session): void {
  const addTo = (text: string, earlier: string[] = []) => [...earlier, ...text.split(',').map((part) => part.trim())];
  program
    .command('lint')
    .description('find names, descriptions and schemas that would mislead a model, and faults in the rules')
    .argument('[source]', 'the definitions (default: the config)')
    .option('--off <rule[:tool]>', 'turn a rule off, for every tool or for a name or glob; repeatable', addTo)
    .addOption(new Option('--for <api...>', 'check against these APIs only').choices(APIS))
    .addOption(dialectOption())
    .addOption(new Option('--fail-on <severity>', 'exit 1 for this or worse').choices(SEVERITIES).default('error'))
    .option('--no-hints', 'leave hints out')
    .option('--labels', 'print a first draft of the provenance labels, in place of the findings')
    .action(async (name: string | undefined, options: Options) => {
      const { definitions, setAside, positionOf, toolbox } = await session.source(name);
      if (options.labels) {
        const { draftAsYaml, draftLabels } = await import('../../review/lint/draft-labels.ts');
        const provenance = draftLabels(definitions);
        return session.report({ provenance }, () => draftAsYaml(provenance).map(visibleLine));
      }
      const { lintTools } = await import('../../review/lint/lint-tools.ts');
      const { rulesOffFor } = await import('../../review/lint/deferred.ts');
      const dialect = await loadDialect(options.dialect);
      const findings = lintTools(definitions, {
        off: [...(options.off ?? []), ...rulesOffFor(toolbox)],
        apis: options.for,
        dialect,
        setAside,
        positionOf,
        toolbox,
      }).filter(({ severity }) => options.hints || severity !== 'hint');
      const tools = definitions.map((tool) => ({ name: tool.name, tokens: estimateToolTokens(tool) }));
      const failing = SEVERITIES.slice(0, SEVERITIES.indexOf(options.failOn) + 1);
      if (findings.some(({ severity }) => failing.includes(severity))) session.exitCode = EXIT.findings;
      session.report({ findings, tools }, () => describe(findings, tools).map(visibleLine));
    });
}

function describe(findings: readonly Finding[], tools: readonly { name: string; tokens: number }[]): string[] {
  const byTool = groupBy(findings, ({ tool }) => tool);
  const headings = new Map(tools.map(({ name, tokens }) => [name, `${name} (about ${tokens} tokens)`]));
  const totals = SEVERITIES.map((level) => count(findings.filter(({ severity }) => severity === level).length, level));
  const tokens = tools.reduce((sum, tool) => sum + tool.tokens, 0);
  return [
    ...[...new Set([...headings.keys(), ...byTool.keys()])].flatMap((tool) => [
      headings.get(tool) ?? (tool || 'All tools'),
      ...(byTool.get(tool) ?? []).flatMap(linesOf),
    ]),
    '',
    `${count(tools.length, 'tool')}, about ${tokens} tokens: ${totals.join(', ')}.`,
  ];
}

function linesOf({ severity, rule, file, line, column, pointer, reason, fix }: Finding): string[] {
  const place = file ? `${file}:${line}:${column}` : pointer;
  return [`  ${severity} ${rule} ${place}`.trimEnd(), `    ${reason}`, `    Fix: ${fix}`];
}
