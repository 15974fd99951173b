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

/** `input` is missing if the tool is, and a rule's function can't be asked then. */
export interface AskedCall {
  caller: Caller;
  input: RuleInput | undefined;
}

/** Why the rule does not accept this person as an approver of the call, or `undefined` if it does. */
export async function whyNotApprover(
  rule: NamedRule,
  { caller, input }: AskedCall,
  { by, ownCall }: Candidate,
  timeoutMs: number,
): Promise<string | undefined> {
  if (!canReach(by, caller)) return `${by.id} belongs to another tenant than the caller.`;
  const tests = rule.approver === undefined ? undefined : [rule.approver].flat();
  // Someone with the caller's id and no tenant may be the caller, so they count as neither the caller nor another.
  if (by.id === caller.id) {
    if (isSamePerson(by, caller) && (tests ? tests.includes('caller') : ownCall)) return undefined;
    return `Under rule "${rule.name}", a caller can't approve their own call. Only a rule with approver: 'caller' lets them.`;
  }
  if (!tests) return undefined;
  let why = `Rule "${rule.name}" does not accept ${by.id} as an approver.`;
  for (const test of tests) {
    try {
      if (test !== 'caller' && input && asBoolean(await within(test({ ...input, by }), timeoutMs, 'The rule'), rule))
        return undefined;
    } catch {
      why = `The approver function of rule "${rule.name}" failed, or gave neither true nor false. Check that ${by.id} has the fields that it reads, and if it needs a context, pass one with the decision.`;
    }
  }
  return why;
}

/** Whether each rule accepts as many of these people as it needs. */
export async function areEnough(
  people: readonly Candidate[],
  rules: readonly NamedRule[],
  input: RuleInput,
  timeoutMs: number,
): Promise<boolean> {
  for (const rule of rules) {
    let needed = rule.approvals ?? 1;
    for (const person of people)
      if (!(await whyNotApprover(rule, { caller: input.caller, input }, person, timeoutMs))) needed--;
    if (needed > 0) return false;
  }
  return true;
}
