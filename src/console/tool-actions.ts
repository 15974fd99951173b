import { APIS, type Api } from '../dialect/entry.ts';
import { hides } from '../gate/policy/rules.ts';
import { maskedPaths } from '../gate/secrets/fields.ts';
import type { Verdict } from '../gate/types.ts';
import { refusal } from '../mcp/http-guard.ts';
import { approvalOf, labelInWords, limitInWords, ruleInWords } from '../review/manifest/policy-words.ts';
import { isDeferred } from '../review/toolbox.ts';
import { fingerprintOf } from '../tool/fingerprint.ts';
import type { Tool } from '../tool/tool.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { action, NO_INPUT, TEXT } from './action.ts';
import { type Sent, sentForm, toolNamed } from './catalog.ts';
import { compare, tokensOf } from './comparison.ts';
import { findingsIn } from './findings.ts';
import { formOf } from './form.ts';
import { fieldErrorsOf } from './form-errors.ts';

export const toolActions = {
  tools: action(NO_INPUT, async (_, { toolbox }) => {
    const tools = toolbox.tools({ all: true });
    const findingsOf = await findingsIn(toolbox);
    const deferred = isDeferred(toolbox);
    return {
      deferred,
      tools: tools.map((tool) => ({
        name: tool.name,
        description: tool.description,
        effect: tool.effect,
        alwaysLoaded: deferred && tool.alwaysLoaded === true,
        rules: toolbox.policyOf(tool.name).rules.map(({ name, action }) => ({ name, action })),
        hasTargets: toolbox.policyOf(tool.name).label?.targets !== undefined,
        severities: findingsOf(tool.name).map(({ severity }) => severity),
      })),
      findings: findingsOf(''),
      setAside: toolbox.setAside.map(({ name, reason }) => ({ name, reason })),
    };
  }),

  tool: action(
    { properties: { name: TEXT, api: { enum: [...APIS] } }, required: ['name', 'api'] },
    async ({ name, api }, { toolbox }) => {
      const tool = toolNamed(toolbox, name);
      if (!tool) return noSuchTool(name);
      const { description, effect, stage, examples } = tool;
      const offered = !toolbox.policyOf(name).rules.some((rule) => hides(rule, undefined));
      const forms = {} as Record<Api, Sent>;
      for (const each of APIS) forms[each] = await sentForm(toolbox, tool, each);
      return {
        name,
        description,
        effect,
        stage,
        fingerprint: fingerprintOf(tool),
        offered,
        deferred: offered && !toolbox.tools().includes(tool),
        // Rules and limits apply to the call that `call_tool` carries.
        policy: toolbox.tools({ all: true }).includes(tool) ? policyOf(toolbox, tool) : undefined,
        findings: (await findingsIn(toolbox))(name),
        form: formOf(tool),
        example: examples?.[0],
        costs: APIS.map((each) => ({ api: each, tokens: tokensOf(forms[each]) })),
        comparison: compare(tool, forms[api]),
      };
    },
  ),

  form: action({ properties: { name: TEXT }, required: ['name'] }, async ({ name }, { toolbox }) => {
    const tool = toolNamed(toolbox, name);
    return tool ? formOf(tool) : noSuchTool(name);
  }),

  try: action(
    { needs: 'try', properties: { name: TEXT, args: TEXT, key: TEXT }, required: ['name', 'args', 'key'] },
    async ({ name, args, key }, { toolbox, caller, context }) => {
      const verdicts: Verdict[] = [];
      const { status, text } = await toolbox.call(
        { name, arguments: args },
        { caller, context, key: `console:${key}`, onVerdict: (verdict) => void verdicts.push(verdict) },
      );
      const shown = status === 'invalid' && !hadSecrets(verdicts) ? text : recordedText(verdicts);
      const tool = toolNamed(toolbox, name);
      const errors = status === 'invalid' && tool ? fieldErrorsOf(tool, args) : [];
      return { status, verdicts, text: shown, redacted: shown !== text, errors };
    },
  ),
};

export const noSuchTool = (name: string) => refusal(404, `This toolbox has no tool named ${JSON.stringify(name)}.`);

function policyOf(toolbox: Toolbox, tool: Tool) {
  const { rules, limits, label } = toolbox.policyOf(tool.name);
  return {
    approval: approvalOf(tool.effect, { rules, limits, label }).text,
    label: label && labelInWords(label),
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
