// A tool's policy, for someone who reads no code.

import { rulingOf } from '../../gate/policy/rules.ts';
import { patternsOf } from '../../gate/policy/tool-patterns.ts';
import type { Asking, Label, NamedInjection, NamedLimit, NamedRule, Policy } from '../../gate/policy/types.ts';
import { type Duration, inWords, millisecondsOf } from '../../gate/time.ts';
import { hasCode, treeOf } from '../../policy/expression/tree.ts';
import type { Effect } from '../../tool/tool.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import { conditionInWords, valueInWords } from './condition-words.ts';

export interface ApprovalNeed {
  /** `blocked`: the tool never runs at all. */
  needed: 'never' | 'sometimes' | 'always' | 'blocked';
  text: string;
}

const isForAll = ({ when, callers }: NamedRule) => !when && !callers;
const namesOf = (rules: readonly { name: string }[]) => rules.map(({ name }) => `"${name}"`).join(' or ');

/** Whether a person has to agree to a call that no rule refuses. */
export function approvalOf(effect: Effect, { rules, limits, label }: Policy): ApprovalNeed {
  const need = needUnderRules(effect, rules);
  const asking = limits.filter((limit) => limit.else);
  const text = [
    ...(asking.length > 0 ? [`A person must approve a call that would exceed the limit ${namesOf(asking)}.`] : []),
    ...(label?.targets ? ["A person must approve a call whose target can't be traced."] : []),
  ].join(' ');
  if (!text || need.needed === 'blocked' || need.needed === 'always') return need;
  return { needed: 'sometimes', text: need.needed === 'never' ? text : `${need.text} ${text}` };
}

function needUnderRules(effect: Effect, rules: readonly NamedRule[]): ApprovalNeed {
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

/** It says nothing about the agent, so a kept manifest that lacks it is not stale. */
export const ADVICE = 'Move these conditions to a policy file, and they are shown here and checked for changes.';

/**
 * Names the rules, limits and injections that hold code. A hash of a function's text is no answer: it differs from one
 * loader to the next, and stays the same when a constant or a function that it uses changes.
 */
export function codeCaveats(toolbox: Toolbox): string[] {
  const { rules, limits, inject } = toolbox;
  const coded = [
    ...rules.map(({ name, when, callers, approver }) => ({
      what: `rule "${name}"`,
      parts: [when, callers, approver].flat(),
    })),
    ...limits.map(({ name, sum, per, approver }) => ({ what: `limit "${name}"`, parts: [sum, per, approver].flat() })),
    ...inject.map(({ name, args }) => ({ what: `injection "${name}"`, parts: Object.values(args) })),
    ...toolbox
      .tools({ all: true })
      .map(({ name }) => ({ what: `the label of "${name}"`, parts: [toolbox.policyOf(name).label?.approver].flat() })),
  ].filter(({ parts }) => parts.some(hasCode));
  if (!coded.length) return [];
  const canMove = coded.some(({ parts }) => !parts.some(treeOf));
  return [
    `Code decides a part of ${coded.map(({ what }) => what).join(', ')}. That code can change while this text stays the same.`,
    ...(canMove ? [ADVICE] : []),
  ];
}

const DOES = { allow: 'Allows', ask: 'Asks for approval of', deny: 'Refuses' };

function durationInWords(duration: Duration): string {
  const milliseconds = millisecondsOf(duration, 'A duration');
  // `inWords` rounds up, and a manifest must be exact.
  const isExact = inWords(milliseconds) !== inWords(milliseconds + 1) && milliseconds % 1000 === 0;
  return isExact ? inWords(milliseconds) : `${milliseconds / 1000} seconds`;
}

function whoApproves(approver: Asking['approver']): string {
  if (!approver) return 'Anyone but the caller may approve.';
  const tests = [approver].flat();
  const conditions = tests.flatMap((test) => treeOf(test) ?? []).map(conditionInWords);
  const hasCaller = tests.includes('caller');
  if (conditions.length > 0) {
    const others = `omeone other than the caller may approve if ${conditions.join(', or if ')}.`;
    return hasCaller ? `The caller may confirm, and s${others}` : `S${others}`;
  }
  if (!hasCaller) return 'Only certain people may approve.';
  return tests.every((test) => test === 'caller')
    ? 'The caller confirms.'
    : 'The caller, or certain other people, may approve.';
}

function askingInWords({ approver, approvals = 1, expiresIn }: Asking): string {
  const sentences = [
    whoApproves(approver),
    approvals > 1 && `It takes ${approvals} different people.`,
    expiresIn !== undefined && `The approval lasts ${durationInWords(expiresIn)}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

/** What a label says of a tool, a sentence or two for each part. */
export function labelInWords({ targets, vouches, userOnly, approver }: Label): string {
  const listed = (kinds: object) =>
    Object.entries(kinds)
      .map(([path, kind]) => `${path === '.' ? 'the whole value' : path} (${kind})`)
      .join(', ');
  const source = userOnly ? "the user's own words" : "the user's words, a trusted source or an earlier approval";
  const sentences = [
    targets && `Its targets must come from ${source}, or else it asks: ${listed(targets)}. ${whoApproves(approver)}`,
    vouches && `These fields of its result are a trusted source: ${listed(vouches)}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

function callsInWords({ when, callers }: NamedRule): string {
  const [whose, which] = [callers, when].map(treeOf).map((tree) => tree && conditionInWords(tree));
  const calls = which ? `a call if ${which}` : when ? 'certain calls' : 'every call';
  return whose ? `${calls}, but only when ${whose}` : `${calls}${callers ? ' by certain callers' : ''}`;
}

export function ruleInWords(rule: NamedRule): string {
  const { action, when, callers, reason, description } = rule;
  const isUnreadable = [when, callers].some((test) => test && !treeOf(test));
  const sentences = [
    `${DOES[action]} ${callsInWords(rule)}.`,
    description ?? (isUnreadable && 'The rule has no description, so only its code says which.'),
    action === 'ask' && askingInWords(rule),
    reason && `The reason given: ${reason}`,
  ];
  return sentences.filter(Boolean).join(' ');
}

const HOLDERS = { caller: 'each caller', all: 'all callers together', conversation: 'each conversation' };

function valueOr(given: unknown, otherwise: string): string {
  const tree = treeOf(given);
  return tree ? valueInWords(tree) : otherwise;
}

/** How much a limit allows, and to whom. */
export function allowanceInWords({ tools, sum, max, every, concurrent, per = 'caller' }: NamedLimit): string {
  const calls = (amount: number) => `${amount} ${amount === 1 ? 'call' : 'calls'}`;
  const most = max && (sum ? `${max} in total of ${valueOr(sum, 'an amount that code gives')}` : calls(max));
  const terms = [
    most && every !== undefined && `${most} in any ${durationInWords(every)}`,
    concurrent && `${calls(concurrent)} at once`,
  ];
  const who =
    typeof per === 'string'
      ? HOLDERS[per]
      : `each ${treeOf(per) ? 'different ' : ''}${valueOr(per, 'group of callers').replace(/^the /, '')}`;
  const patterns = patternsOf(tools);
  const shared = patterns.length > 1 || patterns[0]?.includes('*') ? `, shared by ${patterns.join(', ')}` : '';
  return `At most ${terms.filter(Boolean).join(' and ')} for ${who}${shared}.`;
}

export function limitInWords(limit: NamedLimit): string {
  const sentences = [
    allowanceInWords(limit),
    limit.description,
    limit.else && `A call beyond that asks for approval. ${askingInWords(limit)}`,
  ];
  return sentences.filter(Boolean).join(' ');
}

export function injectionInWords(key: string, { args, description }: NamedInjection): string {
  return `${key} is ${valueOr(args[key], 'a value that code gives')}, and the model can't set it.${description ? ` ${description}` : ''}`;
}
