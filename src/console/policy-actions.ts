import { patternsOf } from '../gate/policy/tool-patterns.ts';
import type { ToolPattern } from '../gate/policy/types.ts';
import { injectionInWords, labelInWords, limitInWords, ruleInWords } from '../review/manifest/policy-words.ts';
import { action, TIME } from './action.ts';
import { MAX_READ } from './activity.ts';
import { useOfBudget } from './budgets.ts';
import { toolNamed } from './catalog.ts';
import { BUILT_IN_RULES } from './rule-descriptions.ts';
import type { VisibleCalls } from './visible-calls.ts';

/** How many calls a rule decided, and the record of the latest. */
export interface Decisions {
  calls: number;
  latest: { seq: number; time: string };
}

export const policyActions = {
  policy: action({ properties: { since: TIME }, required: [] }, async ({ since }, visit) => {
    const { toolbox, calls } = visit;
    const at = new Date().toISOString();
    const { byRule, countedFrom } = await decisionsIn(calls, since);
    const entryOf = (name: string, words: string, tools: ToolPattern = []) => ({
      name,
      words,
      tools: patternsOf(tools).map((pattern) => ({ pattern, isTool: toolNamed(toolbox, pattern) !== undefined })),
      decisions: byRule.get(name),
    });
    const { rules, limits, inject } = toolbox;
    const known = new Set([...BUILT_IN_RULES.keys(), ...[...rules, ...limits, ...inject].map(({ name }) => name)]);
    return {
      at,
      countedFrom,
      rules: rules.map((rule) => ({ ...entryOf(rule.name, ruleInWords(rule), rule.tools), action: rule.action })),
      limits: await Promise.all(
        limits.map(async (limit) => ({
          ...entryOf(limit.name, limitInWords(limit), limit.tools),
          budget: limit.sum && { isShared: limit.per === 'all', use: await useOfBudget(limit, visit) },
        })),
      ),
      injections: inject.map((injection) => {
        const words = Object.keys(injection.args).map((key) => injectionInWords(key, injection));
        return entryOf(injection.name, words.join(' '), injection.tools);
      }),
      labels: toolbox.tools({ all: true }).flatMap(({ name }) => {
        const { label } = toolbox.policyOf(name);
        return label ? { tool: name, words: labelInWords(label) } : [];
      }),
      builtIn: [...BUILT_IN_RULES].map(([name, words]) => entryOf(name, words)),
      former: [...byRule.keys()].filter((name) => !known.has(name)).map((name) => entryOf(name, '')),
    };
  }),
};

/** The store keeps no counts by rule, so the latest calls are read. `countedFrom` is set if there are earlier ones. */
async function decisionsIn({ audit }: VisibleCalls, since: string | undefined) {
  const byRule = new Map<string, Decisions>();
  const approvals = new Set<string>();
  let read = 0;
  for await (const record of audit.records({ since, kind: 'call', newestFirst: true })) {
    const { seq, time, rule, approvalId, replayed } = record;
    if (++read > MAX_READ) return { byRule, countedFrom: time };
    if (typeof rule !== 'string' || replayed) continue;
    // A call that asks is on the record each time its owner comes back for it.
    const asked = JSON.stringify([rule, approvalId]);
    if (approvals.has(asked)) continue;
    if (approvalId !== undefined) approvals.add(asked);
    const { calls = 0, latest = { seq, time } } = byRule.get(rule) ?? {};
    byRule.set(rule, { calls: calls + 1, latest });
  }
  return { byRule };
}
