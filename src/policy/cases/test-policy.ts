import type { Position } from '../../files/data-file.ts';
import { ANONYMOUS } from '../../gate/caller.ts';
import { originInWords } from '../../gate/provenance/in-words.ts';
import { ToolError } from '../../gate/results/content.ts';
import type { Verdict } from '../../gate/types.ts';
import { withHelp } from '../../schema/help.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { Caller, Context } from '../../tool/tool.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import { type PolicyVerdict, rehearsalOf, scratchStore, verdictOf } from '../rehearsal.ts';
import { fileSource } from '../source.ts';
import { type Case, readCases, type Step } from './read-cases.ts';

/** The first step of a case that failed. */
export interface CaseFailure extends Partial<Position> {
  /** From 1. */
  step: number;
  tool: string;
  expected: PolicyVerdict;
  expectedRule?: string;
  verdict: PolicyVerdict;
  /** Those that decided. */
  rules: string[];
  /** What the model would read, any error, and why a vote was refused. */
  details: string[];
}

export interface PolicyTestReport {
  cases: { name: string; failure?: CaseFailure }[];
  /** The rules that decided no call, and the limits that no call found full. */
  unreached: { rules: string[]; limits: string[] };
}

/**
 * Checks the verdicts on a file of cases. No handler runs.
 *
 * The calls of the YAML or JSON file go through a copy of the gate, so the store is not touched. A step has these
 * fields besides its call:
 *
 * - `caller`: a name from `callers`, an object, or an id if there is no `callers`. By default it is the option
 *   `caller`.
 * - `user`: what the user writes before this call, for provenance.
 * - `expect`: `allow`, `ask`, `deny`, `limit` or `invalid`. A step without it must be allowed.
 * - `rule`: the rule or limit that must decide.
 * - `result`, `error`: what the handler is taken to return, or the `ToolError` that it is taken to throw.
 * - `approvers`: people who approve if the call asks. `expect` is then about the call when it is repeated.
 * - `after`: the time before this step, such as `25h`. `now`, on the file or a case, is when its calls start.
 */
export function testPolicy(
  toolbox: Toolbox,
  file: string | URL,
  options: { caller?: Caller; context?: Context } = {},
): Promise<PolicyTestReport> {
  return withHelp('policy', () => runFile(toolbox, file, options));
}

async function runFile(
  toolbox: Toolbox,
  file: string | URL,
  options: { caller?: Caller; context?: Context },
): Promise<PolicyTestReport> {
  refuseUnknownFields(options, ['caller', 'context'], 'The third argument of testPolicy');
  const { caller = ANONYMOUS, context } = options;
  const cases = readCases(fileSource(file), { tools: toolbox.tools({ all: true }).map(({ name }) => name), caller });
  const reached = new Set<string>();
  const results: PolicyTestReport['cases'] = [];
  for (const each of cases) results.push({ name: each.name, failure: await runCase(toolbox, each, context, reached) });
  const unreached = (items: readonly { name: string }[]) =>
    items.flatMap(({ name }) => (reached.has(name) ? [] : name));
  // Steps run one after another, so no case can fill `concurrent`.
  const limits = unreached(toolbox.limits.filter(({ max }) => max));
  return { cases: results, unreached: { rules: unreached(toolbox.rules), limits } };
}

async function runCase(toolbox: Toolbox, { steps, startsAt }: Case, context: Context, reached: Set<string>) {
  let now = startsAt;
  let current: Step | undefined;
  const userMessages: string[] = [];
  const run = () => (current?.error === undefined ? current?.result : Promise.reject(new ToolError(current.error)));
  const copy = rehearsalOf(toolbox, run, { store: scratchStore(() => now) });
  for (const [index, step] of steps.entries()) {
    current = step;
    now += step.afterMs;
    if (step.user !== undefined) userMessages.push(step.user);
    const { tool, expect: expected, rule: expectedRule, position } = step;
    const { asked, ...got } = await runStep(copy, step, { key: String(index), context, userMessages });
    for (const name of [...asked, ...got.rules]) reached.add(name);
    if (got.verdict === expected && (expectedRule === undefined || got.rules.includes(expectedRule))) continue;
    return { ...position, step: index + 1, tool, expected, expectedRule, ...got };
  }
  return undefined;
}

async function runStep(
  copy: Toolbox,
  { tool, args, caller, approvers }: Step,
  options: { key: string; context: Context; userMessages: string[] },
) {
  const asked: string[] = [];
  const details: string[] = [];
  let allowing: string | undefined;
  const onVerdict = (verdict: Verdict) => {
    if (verdict.step === 'rules' && verdict.action === 'allow') allowing = verdict.rule;
  };
  const send = () =>
    copy.call({ name: tool, arguments: args }, { ...options, caller, conversationId: 'case', onVerdict });

  let outcome = await send();
  if (outcome.status === 'pending') {
    const { approvalId } = outcome;
    const approval = await copy.approvals.get(approvalId);
    asked.push(...(approval?.rules ?? []));
    details.push(...(approval?.notes?.origins ?? []).filter(({ traced }) => !traced).map(originInWords));
    for (const by of approvers) {
      const decided = await copy.approvals.approve(approvalId, { by, context: options.context });
      if (!decided.ok) details.push(decided.message);
    }
    if (approvers.length > 0) outcome = await send();
  }
  const verdict = verdictOf(outcome.status) ?? 'deny';
  // A rule whose approval was given has no part in a refusal that follows.
  const rules = new Set<string | undefined>(verdict === 'allow' || verdict === 'ask' ? asked : []);
  rules.add('rule' in outcome ? outcome.rule : 'limit' in outcome ? outcome.limit : allowing);
  if (verdict !== 'allow' && verdict !== 'ask') details.push(outcome.text);
  if (verdict === 'deny' && outcome.error !== undefined) details.push(String(outcome.error));
  return { verdict, asked, rules: [...rules].filter((name) => name !== undefined), details };
}
