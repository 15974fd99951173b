// A tool's policy, for someone who reads no code.
import type { NamedLimit, NamedRule, Policy } from '../../gate/policy.ts';
import { patternsOf } from '../../gate/read-policy.ts';
import { inWords, millisecondsOf } from '../../gate/time.ts';
import type { Effect } from '../../tool/tool.ts';

export interface ApprovalNeed {
  /** `blocked`: the tool never runs at all. */
  needed: 'never' | 'sometimes' | 'always' | 'blocked';
  text: string;
}

const isForAll = ({ when, callers }: NamedRule) => !when && !callers;
const namesOf = (rules: readonly NamedRule[]) => rules.map(({ name }) => `"${name}"`).join(' or ');

/** Whether a person has to agree to a call that no rule refuses. */
export function approvalOf(effect: Effect, rules: readonly NamedRule[]): ApprovalNeed {
  const [denies = [], asks = [], allows = []] = ['deny', 'ask', 'allow'].map((action) =>
    rules.filter((rule) => rule.action === action),
  );
  if (denies.some(isForAll)) return { needed: 'blocked', text: 'It never runs: every call is refused.' };
  const asksByDefault = effect === 'write' && !allows.some(isForAll);
  if (asks.some(isForAll) || (asksByDefault && !allows.length)) {
    return { needed: 'always', text: 'A person must approve every call.' };
  }
  if (asksByDefault) {
    const exception = `unless rule ${namesOf(allows)} applies${asks.length ? ` and ${namesOf(asks)} does not` : ''}`;
    return { needed: 'sometimes', text: `A person must approve each call, ${exception}.` };
  }
  return asks.length
    ? { needed: 'sometimes', text: `A person must approve a call when rule ${namesOf(asks)} applies.` }
    : { needed: 'never', text: 'It runs without approval.' };
}

/**
 * Names the rules and limits that hold code. A hash of a function's text is no answer: it differs from one loader to the
 * next, and stays the same when a constant or a function that it uses changes.
 */
export function codeCaveats({ rules, limits }: Policy): string[] {
  const coded = [
    ...rules.filter((rule) => !isForAll(rule) || rule.approver).map(({ name }) => `rule "${name}"`),
    ...limits.filter(({ per }) => typeof per === 'function').map(({ name }) => `limit "${name}"`),
  ];
  if (!coded.length) return [];
  return [`Code decides a part of ${coded.join(', ')}. That code can change while this text stays the same.`];
}

const DOES = { allow: 'Allows', ask: 'Asks for approval of', deny: 'Refuses' };

export function ruleInWords(rule: NamedRule): string {
  const { action, when, callers, approver, expiresIn, reason, description } = rule;
  const sentences = [
    `${DOES[action]} ${when ? 'certain calls' : 'every call'}${callers ? ' by certain callers' : ''}.`,
    description ?? (!isForAll(rule) && 'The rule has no description, so only its code says which.'),
    action === 'ask' && (approver ? 'Only certain people may approve.' : 'Anyone but the caller may approve.'),
    expiresIn !== undefined && `The approval lasts ${inWords(millisecondsOf(expiresIn, 'expiresIn'))}.`,
    reason && `The reason given: ${reason}`,
  ];
  return sentences.filter(Boolean).join(' ');
}

export function limitInWords({ tools, max, every, concurrent, per = 'caller', description }: NamedLimit): string {
  const calls = (amount: number) => `${amount} ${amount === 1 ? 'call' : 'calls'}`;
  const terms = [
    max && every !== undefined && `${calls(max)} in any ${inWords(millisecondsOf(every, 'every'))}`,
    concurrent && `${calls(concurrent)} at once`,
  ];
  const who = per === 'caller' ? 'each caller' : per === 'all' ? 'all callers together' : 'each group of callers';
  const patterns = patternsOf(tools);
  const shared = patterns.length > 1 || patterns[0]?.includes('*') ? `, shared by ${patterns.join(', ')}` : '';
  return `At most ${terms.filter(Boolean).join(' and ')} for ${who}${shared}.${description ? ` ${description}` : ''}`;
}
