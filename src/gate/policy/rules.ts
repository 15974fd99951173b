import type { Caller, Effect } from '../../tool/tool.ts';
import { isThenable, within } from '../time.ts';
import { type NamedLimit, type NamedRule, type RuleInput, USES } from './types.ts';

/** Stands in when no rule matches a write. */
export const WRITES_ASK: NamedRule = { name: 'writes-ask', tools: '*', action: 'ask' };

/** Why a rule or a limit that needs a conversation denies a call that has none. */
export const NO_CONVERSATION = 'the call has no `conversationId`';

/** The rule under which a full limit asks. */
export function askRuleOf({ name, description, tools, approver, approvals, expiresIn }: NamedLimit): NamedRule {
  const reason = `This call would exceed the limit "${name}".`;
  return { name, description, tools, action: 'ask', reason, approver, approvals, expiresIn };
}

/** What the rules say of a call. */
export type Ruling =
  | { action: 'allow'; rule?: NamedRule; asks: readonly [] }
  | { action: 'ask'; rule: NamedRule; asks: readonly NamedRule[] }
  | { action: 'deny'; rule: NamedRule; threw?: { error: unknown }; whyNoHistory?: string };

/** Given the rules that match a call: `deny` beats `ask`, `ask` beats `allow`, and with none a write asks. */
export function rulingOf(effect: Effect, matching: readonly NamedRule[]): Ruling {
  const deny = matching.find(({ action }) => action === 'deny');
  if (deny) return { action: 'deny', rule: deny };
  const unruled = matching.length === 0 && effect === 'write';
  const asks = unruled ? [WRITES_ASK] : matching.filter(({ action }) => action === 'ask');
  return asks[0] ? { action: 'ask', rule: asks[0], asks } : { action: 'allow', rule: matching[0], asks: [] };
}

/** Asks each rule whether it matches, up to the first that denies or throws. */
export async function applyRules(rules: readonly NamedRule[], call: RuleInput, timeoutMs: number): Promise<Ruling> {
  const matching: NamedRule[] = [];
  for (const rule of rules) {
    try {
      if (rule.callers && !asBoolean(await within(rule.callers(call.caller), timeoutMs, 'The rule'), rule)) continue;
      if (call.whyNoHistory && rule.uses?.length) return { action: 'deny', rule, whyNoHistory: call.whyNoHistory };
      if (rule.when && !asBoolean(await within(rule.when(call), timeoutMs, 'The rule'), rule)) continue;
    } catch (error) {
      return { action: 'deny', rule, threw: { error: withAdvice(error, rule) } };
    }
    matching.push(rule);
    if (rule.action === 'deny') break;
  }
  return rulingOf(call.tool.effect, matching);
}

function withAdvice(error: unknown, { name, when, uses = [] }: NamedRule): unknown {
  const use = USES.find((each) => !uses.includes(each) && String(when).includes(each));
  if (!use || !(error instanceof TypeError)) return error;
  return new TypeError(`Rule "${name}" failed. If it reads \`${use}\`, give it uses: ['${use}'].`, { cause: error });
}

/** A forgotten `return` gives `undefined`, which must not switch a rule off. */
export function asBoolean(answer: unknown, { name }: NamedRule): boolean {
  if (typeof answer === 'boolean') return answer;
  const given = answer === undefined || answer === null ? answer : `a value of type ${typeof answer}`;
  throw new TypeError(
    `A condition of rule "${name}" gave ${given}. It must return true or false: add the \`return\`, or wrap the value in Boolean().`,
  );
}

/** Whether the rule denies all calls by this caller; with no caller, by every caller. */
export function hides(rule: NamedRule, caller: Caller | undefined): boolean {
  if (rule.action !== 'deny' || rule.when) return false;
  if (!rule.callers || !caller) return !rule.callers;
  try {
    const answer = rule.callers(caller);
    if (!isThenable(answer)) return asBoolean(answer, rule);
    // A list can't wait for the answer. `applyRules` asks again, and does wait.
    answer.then(undefined, () => {});
    return false;
  } catch {
    return true;
  }
}
