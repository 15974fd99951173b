import type { Dialect } from '../../dialect/dialect.ts';
import { APIS, type Api } from '../../dialect/entry.ts';
import type { Position } from '../../files/data-file.ts';
import { matchesGlob } from '../../gate/policy/tool-patterns.ts';
import { withHelp } from '../../schema/help.ts';
import { nearest } from '../../schema/nearest.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import { definitionFault, schemaOf } from '../../tool/schemas.ts';
import type { SetAside, Tool, ToolDefinition } from '../../tool/tool.ts';
import { type Term, termsOf } from '../../toolbox/search/words.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import { fieldsOf } from '../fields.ts';
import { groupBy } from '../group-by.ts';
import { checkMentions, checkSimilarTools } from './across-tools.ts';
import { apiCheck, checkCount } from './apis.ts';
import { checkDescription } from './descriptions.ts';
import { isEnglish } from './english.ts';
import { type Finding, inSchema, LINT_RULES, type LintedTool, type Problem, SEVERITIES } from './finding.ts';
import { checkLabels } from './labels.ts';
import { checkName } from './names.ts';
import { checkParameters } from './parameters.ts';
import { checkPolicy } from './policy.ts';
import { checkPromptInjection } from './prompt-injection.ts';
import { checkProse } from './prose.ts';

export interface LintOptions {
  /**
   * Turns rules off, as `'vague-name'` or `'vague-name:legacy_*'`.
   *
   * The first form is for every tool, and the second for a name or glob.
   */
  off?: readonly string[];
  /** Selects the APIs to check (default all). */
  apis?: readonly Api[];
  /** Overrides their rules. */
  dialect?: Partial<Dialect>;
  /** Adds the tools that have no usable definition. */
  setAside?: readonly SetAside[];
  /** Has its rules, limits and labels checked too. */
  toolbox?: Pick<Toolbox, 'policyOf'>;
  /** Locates findings. `readToolFile` returns one. */
  positionOf?(definition: ToolDefinition, pointer?: string): Position;
}

const CHECKS = [checkPromptInjection, checkName, checkDescription, checkParameters, checkProse];

/**
 * Finds what could mislead a model or a reviewer.
 *
 * The findings are in the tools' order, the gravest first.
 */
export function lintTools(definitions: Iterable<ParsedDefinition>, options: LintOptions = {}): Finding[] {
  return withHelp('review', () => {
    const steps = lintInSteps(definitions, options);
    for (;;) {
      const step = steps.next();
      if (step.done) return step.value;
    }
  });
}

/** `lintTools`, with a pause after each tool, so that a server can do other work meanwhile. */
export function* lintInSteps(
  definitions: Iterable<ParsedDefinition>,
  options: LintOptions = {},
): Generator<void, Finding[]> {
  refuseUnknownFields(options, ['off', 'apis', 'dialect', 'setAside', 'positionOf', 'toolbox'], 'lintTools');
  const { apis = APIS, setAside = [], positionOf } = options;
  const isOff = parseOffOption(options.off ?? []);
  const stems = new Map<string, Term[]>();
  const lintedTools: LintedTool[] = [];
  const problems = new Map<LintedTool | undefined, Problem[]>();
  for (const tool of definitions) {
    const linted = prepareTool(tool, stems);
    lintedTools.push(linted);
    problems.set(linted, [...problemsOfOneTool(linted)]);
    yield;
  }

  const byName = [...groupBy(lintedTools, ({ tool }) => tool.name).values()];
  const distinct = byName.map(([first]) => first);
  const usable = distinct.filter(({ schema }) => schema);
  for (const duplicate of byName.flatMap((group) => group.slice(1))) problems.get(duplicate)?.push(DUPLICATE);
  const others = setAside.map(({ name }) => name);
  for (const check of [checkSimilarTools(distinct), checkMentions(lintedTools, others)]) {
    for (const [linted, problem] of check) problems.get(linted)?.push(problem);
    yield;
  }
  for (const [linted, problem] of options.toolbox ? checkPolicy(options.toolbox, usable) : [])
    problems.get(linted)?.push(problem);
  const checkApis = apiCheck(apis, options.dialect);
  for (const linted of usable) {
    problems.get(linted)?.push(...checkApis(linted), ...(options.toolbox ? checkLabels(options.toolbox, linted) : []));
    yield;
  }
  problems.set(undefined, checkCount(usable.length, apis, options.dialect));

  const findingsOf = (tool: string, found: readonly Problem[], definition?: ToolDefinition): Finding[] =>
    // A definition that several fields refer to has its problems reported once.
    [
      ...new Map(
        found.map((problem) => [`${problem.rule} ${problem.pointer} ${problem.fix} ${problem.reason}`, problem]),
      ).values(),
    ]
      .filter(({ rule }) => !isOff(rule, tool))
      .map(({ rule, zodFix, ...problem }) => ({
        rule,
        severity: LINT_RULES[rule],
        tool,
        ...(definition && positionOf?.(definition, problem.pointer)),
        ...problem,
        ...(zodFix && (definition as Tool | undefined)?.parse?.vendor === 'zod' && { fix: zodFix }),
      }))
      .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  return [
    ...setAside.flatMap(({ name, reason }) => findingsOf(name, [unusable('', reason)])),
    ...[...problems].flatMap(([linted, found]) => findingsOf(linted?.tool.name ?? '', found, linted?.tool)),
  ];
}

const DUPLICATE: Problem = {
  rule: 'duplicate-name',
  pointer: '/name',
  reason: 'An earlier tool has this name, so this one is never offered.',
  fix: 'Rename one of them.',
};

function unusable(pointer: string, reason: string): Problem {
  return { rule: 'unusable', pointer, reason, fix: 'Correct the definition. Until then, the tool is not offered.' };
}

function prepareTool(tool: ParsedDefinition, stems: Map<string, Term[]>): LintedTool {
  const description = typeof tool.description === 'string' ? tool.description.trim() : '';
  const terms = termsOf(description, stems);
  const schema = definitionFault(tool) ? undefined : schemaOf(tool);
  const fields = schema ? fieldsOf(schema.shape) : [];
  const paths = new Map<string, string>();
  for (const { path, layers } of fields) {
    for (const { pointer } of layers) if (!paths.has(pointer)) paths.set(pointer, path || 'the arguments');
  }
  return { tool, description, terms, isEnglish: isEnglish(description, terms), schema, fields, paths };
}

function* problemsOfOneTool(linted: LintedTool): Generator<Problem> {
  const fault = definitionFault(linted.tool);
  if (fault)
    yield unusable(fault.message.startsWith('In outputSchema') ? '/outputSchema' : inSchema(fault), fault.message);
  if (typeof linted.tool.name === 'string') for (const check of CHECKS) yield* check(linted);
}

function parseOffOption(entries: readonly string[]): (rule: string, tool: string) => boolean {
  const switches = entries.map((entry) => {
    const [rule = '', ...glob] = entry.split(':');
    if (Object.hasOwn(LINT_RULES, rule)) return { rule, glob: glob.join(':') || '*' };
    const [guess] = nearest(rule, Object.keys(LINT_RULES), 1);
    const advice = guess ? `Did you mean ${guess}?` : `The rules are ${Object.keys(LINT_RULES).join(', ')}.`;
    throw new TypeError(`There is no lint rule named "${rule}". ${advice}`);
  });
  return (rule, tool) => switches.some((off) => off.rule === rule && matchesGlob(off.glob, tool));
}
