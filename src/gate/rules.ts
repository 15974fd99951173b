import type { Caller } from '../tool/tool.ts';
import type { Approver, NamedRule, RuleInput } from './policy.ts';
import { isThenable, within } from './time.ts';

/** Stands in when no rule matches a write. */
export const WRITES_ASK: NamedRule = { name: 'writes-ask', tools: '*', action: 'ask' };

/** Stands in while an equal write has been interrupted, and no one has settled it. */
export const UNSETTLED_WRITE: NamedRule = {
  name: 'unsettled-write',
  tools: '*',
  action: 'ask',
  reason: 'An equal write was interrupted, and may already have taken effect.',
};

export type Ruling =
  | { action: 'allow'; rule?: NamedRule; asks: readonly [] }
  | { action: 'ask'; rule: NamedRule; asks: readonly NamedRule[] }
  | { action: 'deny'; rule: NamedRule; threw?: { error: unknown } };

/** Asks every rule, up to the first that denies or throws. */
export async function judge(rules: readonly NamedRule[], call: RuleInput, timeoutMs: number): Promise<Ruling> {
  const asks: NamedRule[] = [];
  let allow: NamedRule | undefined;
  for (const rule of rules) {
    try {
      if (rule.callers && !(await within(rule.callers(call.caller), timeoutMs, 'The rule'))) continue;
      if (rule.when && !(await within(rule.when(call), timeoutMs, 'The rule'))) continue;
    } catch (error) {
      return { action: 'deny', rule, threw: { error } };
    }
    if (rule.action === 'deny') return { action: 'deny', rule };
    if (rule.action === 'ask') asks.push(rule);
    else allow ??= rule;
  }
  if (asks.length === 0 && !allow && call.tool.effect === 'write') asks.push(WRITES_ASK);
  return asks[0] ? { action: 'ask', rule: asks[0], asks } : { action: 'allow', rule: allow, asks: [] };
}

/** Whether the rule denies all calls by this caller; with no caller, by every caller. */
export function hides(rule: NamedRule, caller: Caller | undefined): boolean {
  if (rule.action !== 'deny' || rule.when) return false;
  if (!rule.callers || !caller) return !rule.callers;
  try {
    const answer = rule.callers(caller);
    if (!isThenable(answer)) return Boolean(answer);
    // A list can't wait for the answer. `judge` asks again, and does wait.
    answer.then(undefined, () => {});
    return false;
  } catch {
    return true;
  }
}

export interface Candidate {
  by: Approver;
  /** The door lets a caller confirm their own call, where the rule doesn't say who may. */
  ownCall?: boolean;
}

/** Why this person may not approve the call, or `undefined` if every rule accepts them. */
export async function objection(
  asks: readonly NamedRule[],
  call: RuleInput,
  { by, ownCall }: Candidate,
  timeoutMs: number,
): Promise<string | undefined> {
  for (const { name, approver } of asks) {
    if (!approver) {
      if (by.id === call.caller.id && !ownCall) return `Under rule "${name}", a caller can't approve their own call.`;
      continue;
    }
    try {
      if (await within(approver({ ...call, by }), timeoutMs, 'The rule')) continue;
      return `Rule "${name}" does not accept ${by.id} as an approver.`;
    } catch {
      return `The approver function of rule "${name}" failed. If it needs a context, pass one with the decision.`;
    }
  }
  return undefined;
}
