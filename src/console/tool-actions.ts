import { APIS } from '../dialect/entry.ts';
import { maskedPaths } from '../gate/edits.ts';
import { hides } from '../gate/rules.ts';
import type { Verdict } from '../gate/types.ts';
import { refusal } from '../mcp/http-guard.ts';
import { groupBy } from '../review/group-by.ts';
import type { Finding } from '../review/lint/finding.ts';
import { lintTools } from '../review/lint/lint-tools.ts';
import { approvalOf, limitInWords, ruleInWords } from '../review/manifest/policy-words.ts';
import { clip } from '../schema/rule-text.ts';
import { fingerprintOf } from '../tool/fingerprint.ts';
import type { Tool } from '../tool/tool.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { action, NO_INPUT, TEXT } from './action.ts';
import { perList, sentForm, toolNamed } from './catalog.ts';
import { compare, tokensOf } from './comparison.ts';
import { fieldsOf } from './fields.ts';

const SUMMARY_LENGTH = 400;

const findingsIn = perList((tools) => groupBy(lintTools(tools), ({ tool }) => tool));

export const toolActions = {
  tools: action(NO_INPUT, async (_, { toolbox }) => ({
    tools: toolbox.tools({ all: true }).map((tool) => ({
      name: tool.name,
      summary: clip(tool.description, SUMMARY_LENGTH),
      effect: tool.effect,
      rules: toolbox.policyOf(tool.name).rules.map(({ name, action }) => ({ name, action })),
      severities: findingsOf(toolbox, tool.name).map(({ severity }) => severity),
    })),
    findings: findingsOf(toolbox, ''),
    setAside: toolbox.setAside.map(({ name, reason }) => ({ name, reason })),
  })),

  tool: action(
    { properties: { name: TEXT, api: { enum: [...APIS] } }, required: ['name', 'api'] },
    async ({ name, api }, { toolbox }) => {
      const tool = toolNamed(toolbox, name);
      if (!tool) return refusal(404, `This toolbox has no tool named ${JSON.stringify(name)}.`);
      const { description, effect, stage, examples } = tool;
      const offered = !toolbox.policyOf(name).rules.some((rule) => hides(rule, undefined));
      return {
        name,
        description,
        effect,
        stage,
        fingerprint: fingerprintOf(tool),
        offered,
        deferred: offered && !toolbox.tools().includes(tool),
        ...policyOf(toolbox, tool),
        findings: findingsOf(toolbox, name),
        fields: fieldsOf(tool),
        example: examples?.[0],
        costs: APIS.map((each) => ({ api: each, tokens: tokensOf(sentForm(toolbox, tool, each)) })),
        comparison: compare(tool, sentForm(toolbox, tool, api)),
      };
    },
  ),

  try: action(
    { needs: 'try', properties: { name: TEXT, args: TEXT, key: TEXT }, required: ['name', 'args', 'key'] },
    async ({ name, args, key }, { toolbox, caller, context }) => {
      const verdicts: Verdict[] = [];
      const { status, text } = await toolbox.call(
        { name, arguments: args },
        { caller, context, key: `console:${key}`, onVerdict: (verdict) => void verdicts.push(verdict) },
      );
      const shown = status === 'invalid' && !hadSecrets(verdicts) ? text : recordedText(verdicts);
      return { status, verdicts, text: shown, redacted: shown !== text };
    },
  ),
};

/** Findings on the set as a whole have no tool's name. */
function findingsOf(toolbox: Toolbox, name: string): Finding[] {
  return findingsIn(toolbox.tools({ all: true })).get(name) ?? [];
}

function policyOf(toolbox: Toolbox, tool: Tool) {
  const { rules, limits } = toolbox.policyOf(tool.name);
  return {
    approval: approvalOf(tool.effect, rules).text,
    rules: rules.map((rule) => ({ name: rule.name, action: rule.action, words: ruleInWords(rule) })),
    limits: limits.map((limit) => ({ name: limit.name, words: limitInWords(limit) })),
  };
}

/** The record's text for invalid arguments quotes no value at all. That is needed only if one may be a secret. */
function hadSecrets(verdicts: Verdict[]): boolean {
  return verdicts.some(
    (verdict) => verdict.step === 'validate' && (!verdict.args || maskedPaths(verdict.args).length > 0),
  );
}

function recordedText(verdicts: Verdict[]): string {
  return verdicts.find((verdict) => verdict.step === 'record')?.text ?? '';
}
