// What the rules say of a person and a stored call. The call's owner is not here, so neither are its context and secrets.

import type { JsonObject } from '../../schema/json.ts';
import type { Context, Tool } from '../../tool/tool.ts';
import { parseArguments } from '../call/arguments.ts';
import { type Claim, callerOf } from '../claims/claim.ts';
import { pastCallsOf, readConversation } from '../history/conversation.ts';
import { type AskedCall, type Candidate, whyNotApprover } from '../policy/approvers.ts';
import { applyRules, type Ruling, WRITES_ASK } from '../policy/rules.ts';
import type { NamedRule, RuleInput } from '../policy/types.ts';
import { asksOfEdit, UNTRACED_TARGET, untracedRule } from '../provenance/labels.ts';
import { originsOfEdit } from '../provenance/targets.ts';
import { readPerson } from '../secrets/secrets.ts';
import type { GateState } from '../state.ts';
import { allMasked } from './edits.ts';
import { type Deciding, type Refusal, refusal } from './types.ts';

export type Decider = Deciding & Candidate;

type StoredCall = Pick<Claim, 'id' | 'caller' | 'tenant' | 'conversationId' | 'approval' | 'run'>;

/** The rules under which the call asked, and those that an edit has added. For a write that asked nobody, the default. */
export function rulesOf(gate: GateState, { approval, tool }: Claim): NamedRule[] {
  const names = new Set([
    ...(approval?.rules ?? [WRITES_ASK.name]),
    ...(approval?.waitsFor ?? []).map(({ rule }) => rule),
  ]);
  const { asks, labels } = gate.registry.policy;
  const ofCheck = (name: string) =>
    name === UNTRACED_TARGET ? untracedRule(labels.get(tool)) : { ...WRITES_ASK, name };
  return [...names].map((name) => asks.find((rule) => rule.name === name) ?? ofCheck(name));
}

/** Which rules accept a person, and why each of the others does not. */
export interface Acceptance {
  accepting: string[];
  whyNot: Map<string, string>;
}

/** What these rules say of the person, for the arguments that would run. */
export async function acceptanceOf(gate: GateState, claim: Claim, decider: Decider, rules = rulesOf(gate, claim)) {
  const { approval } = claim;
  const tool = gate.registry.get(claim.tool);
  const args = approval?.editedArgs ?? approval?.args;
  const input = tool && args && (await inputOf(gate, tool, claim, args, decider.context)).input;
  return ask(gate, rules, { caller: callerOf(claim), input }, decider);
}

/** Why no rule accepts the person, if none does. */
export const whyNone = ({ accepting, whyNot }: Acceptance) =>
  accepting.length > 0 ? undefined : [...new Set(whyNot.values())].join(' ');

/** Why the person may not settle a write. If any of its rules names approvers, one of those must accept them. */
export async function whyNotSettler(gate: GateState, claim: Claim, decider: Decider): Promise<string | undefined> {
  const rules = rulesOf(gate, claim);
  const choosy = rules.filter(({ approver }) => approver);
  return whyNone(await acceptanceOf(gate, claim, decider, choosy.length > 0 ? choosy : rules));
}

/**
 * The rules whose approvals an edit needs, and those for which its author's vote counts. It is refused if its schema
 * or a rule denies it, or if it takes the call out of what its author may approve.
 */
export async function rulesOfEdit(
  gate: GateState,
  { tool, claim, args }: { tool: Tool; claim: Claim; args: JsonObject },
  decider: Decider,
  before: Acceptance,
): Promise<Refusal | { rules: NamedRule[]; accepting: string[] }> {
  const { input, fault } = await inputOf(gate, tool, claim, args, decider.context);
  if (fault) return refusal('invalid', fault);
  const { rules, label } = gate.registry.policyOf(tool.name);
  const ruling = await rulingOnEdit(gate, rules, input);
  if (ruling.action === 'deny') {
    return refusal('denied', `Rule "${ruling.rule.name}" denies the edited call. ${ruling.rule.reason ?? ''}`.trim());
  }
  const asks = [...ruling.asks, ...asksOfEdit(label, input.origins)];
  const after = await ask(gate, asks, { caller: input.caller, input }, decider);
  const [, why] = [...after.whyNot].find(([name]) => !before.whyNot.has(name)) ?? [];
  if (why) return refusal('not_allowed', why);
  // What a check asked for, such as a full limit, is not known to have gone with the edit.
  const ofChecks = rulesOf(gate, claim).filter(
    ({ name }) => ![...rules, ...asks, WRITES_ASK].some((rule) => rule.name === name),
  );
  return { rules: [...asks, ...ofChecks], accepting: [...new Set([...before.accepting, ...after.accepting])] };
}

/**
 * A rule that throws may need the owner's context, with which it is asked before the call runs. Until then it is taken
 * to allow, so that it neither stops the edit nor brings in the default for writes.
 */
async function rulingOnEdit(gate: GateState, rules: readonly NamedRule[], input: RuleInput): Promise<Ruling> {
  const ruling = await applyRules(rules, input, gate.timeoutMs);
  if (ruling.action !== 'deny' || !ruling.threw || input.context !== undefined) return ruling;
  const { name, tools } = ruling.rule;
  const others = rules.filter((rule) => rule.name !== name);
  return rulingOnEdit(gate, [...others, { name, tools, action: 'allow' }], input);
}

export async function inputOf(gate: GateState, tool: Tool, claim: StoredCall, args: JsonObject, context: Context) {
  const caller = callerOf(claim);
  const uses = gate.registry.usesOf(tool.name);
  const from = { caller, conversationId: claim.conversationId, repeatOf: claim.run && claim.id };
  const past = uses.size > 0 ? pastCallsOf(await readConversation(gate, from, uses), uses) : undefined;
  const now = new Date(gate.store().now());
  const parsed = await parseArguments(tool, args, gate.timeoutMs);
  const { label } = gate.registry.policyOf(tool.name);
  const input = {
    tool,
    args: parsed.ok ? parsed.args : structuredClone(args),
    caller,
    context,
    now,
    // The user's words are not stored, so these come from the approval.
    origins: label?.targets ? originsOfEdit(label, args, claim.approval?.notes?.origins ?? []) : [],
    ...past,
  } as RuleInput;
  return { input, fault: parsed.ok || allMasked(parsed.fields, args) ? undefined : parsed.error };
}

/** The person is judged as they will be stored, since that is how the rules see them when the call runs. */
async function ask(
  gate: GateState,
  rules: readonly NamedRule[],
  call: AskedCall,
  decider: Decider,
): Promise<Acceptance> {
  const candidate = { by: readPerson(decider.by).stored, ownCall: decider.ownCall };
  const found: Acceptance = { accepting: [], whyNot: new Map() };
  for (const rule of rules) {
    const why = await whyNotApprover(rule, call, candidate, gate.timeoutMs);
    if (why) found.whyNot.set(rule.name, why);
    else found.accepting.push(rule.name);
  }
  return found;
}
