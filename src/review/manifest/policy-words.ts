// A tool's policy, for someone who reads no code.

import { rulingOf } from '../../gate/policy/rules.ts';
import { patternsOf } from '../../gate/policy/tool-patterns.ts';
import type { NamedLimit, NamedRule, Policy } from '../../gate/policy/types.ts';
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
  const certain = rules.filter(isForAll);
  const possible = (action: NamedRule['action']) => rules.filter((rule) => rule.action === action && !isForAll(rule));
  const [allows, asks] = [possible('allow'), possible('ask')];
  const actionIf = (matching: readonly NamedRule[]) => rulingOf(effect, [...certain, ...matching]).action;
  if (actionIf([]) === 'deny') return { needed: 'blocked', text: 'It never runs: every call is refused.' };
  if (actionIf(allows) === 'ask') return { needed: 'always', text: 'A person must approve every call.' };
  if (actionIf([]) === 'ask') {
    const exception = `unless rule ${namesOf(allows)} applies${asks.length ? ` and ${namesOf(asks)} does not` : ''}`;
    return { needed: 'sometimes', text: `A person must approve each call, ${exception}.` };
  }
  return actionIf(asks) === 'ask'
    ? { needed: 'sometimes', text: `A person must approve a call when rule ${namesOf(asks)} applies.` }
    : { needed: 'never', text: 'It runs without approval.' };
}

/**
 * Names the rules and limits that hold code. A hash of a function's text is no answer: it differs from one loader to the
 * next, and stays the same when a constant or a function that it uses changes.
 */
export function codeCaveats({ rules, limits }: Policy): string[] {
  const coded = [
    ...rules
      .filter((rule) => !isForAll(rule) || [rule.approver].flat().some((test) => typeof test === 'function'))
      .map(({ name }) => `rule "${name}"`),
    ...limits.filter(({ per }) => typeof per === 'function').map(({ name }) => `limit "${name}"`),
  ];
  if (!coded.length) return [];
  return [`Code decides a part of ${coded.join(', ')}. That code can change while this text stays the same.`];
}

const DOES = { allow: 'Allows', ask: 'Asks for approval of', deny: 'Refuses' };

function whoApproves(approver: NamedRule['approver']): string {
  if (!approver) return 'Anyone but the caller may approve.';
  const tests = [approver].flat();
  if (!tests.includes('caller')) return 'Only certain people may approve.';
  return tests.every((test) => test === 'caller')
    ? 'The caller confirms.'
    : 'The caller, or certain other people, may approve.';
}

export function ruleInWords(rule: NamedRule): string {
  const { action, when, callers, approver, expiresIn, reason, description } = rule;
  const sentences = [
    `${DOES[action]} ${when ? 'certain calls' : 'every call'}${callers ? ' by certain callers' : ''}.`,
    description ?? (!isForAll(rule) && 'The rule has no description, so only its code says which.'),
    action === 'ask' && whoApproves(approver),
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
