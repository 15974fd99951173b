import type { Caller } from '../../tool/tool.ts';
import { canReach, isSamePerson } from '../caller.ts';
import { within } from '../time.ts';
import { asBoolean } from './rules.ts';
import type { Approver, NamedRule, RuleInput } from './types.ts';

/** Someone who wants to approve a call. */
export interface Candidate {
  by: Approver;
  /** The caller owns the process, as over stdio, and so may confirm their call where the rule names no approver. */
  ownCall?: boolean;
}

/**
 * Why this person may not approve the call, or `undefined` if every rule accepts them.
 * `input` is missing if the tool is, and a rule's function can't be asked then.
 */
export async function whyNotApprover(
  rules: readonly NamedRule[],
  { caller, input }: { caller: Caller; input: RuleInput | undefined },
  { by, ownCall }: Candidate,
  timeoutMs: number,
): Promise<string | undefined> {
  if (!canReach(by, caller)) return `${by.id} belongs to another tenant than the caller.`;
  for (const rule of rules) {
    const tests = rule.approver === undefined ? undefined : [rule.approver].flat();
    // Someone with the caller's id and no tenant may be the caller, so they count as neither the caller nor another.
    if (by.id === caller.id) {
      if (isSamePerson(by, caller) && (tests ? tests.includes('caller') : ownCall)) continue;
      return `Under rule "${rule.name}", a caller can't approve their own call. Only a rule with approver: 'caller' lets them.`;
    }
    try {
      let accepted = !tests;
      for (const test of tests ?? []) {
        if (accepted || test === 'caller' || !input) continue;
        accepted = asBoolean(await within(test({ ...input, by }), timeoutMs, 'The rule'), rule);
      }
      if (!accepted) return `Rule "${rule.name}" does not accept ${by.id} as an approver.`;
    } catch {
      return `The approver function of rule "${rule.name}" failed, or gave neither true nor false. If it needs a context, pass one with the decision.`;
    }
  }
  return undefined;
}
