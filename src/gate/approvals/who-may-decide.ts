// What the rules say of a person and a stored call. The call's owner is not here, so neither are its context and secrets.
import type { JsonObject } from '../../schema/json.ts';
import type { Caller, Context, Tool } from '../../tool/tool.ts';
import { parseArguments } from '../call/input.ts';
import type { Claim } from '../claims/claim.ts';
import { pastCallsOf, readConversation } from '../history/conversation.ts';
import { type Candidate, whyNotApprover } from '../policy/approvers.ts';
import { applyRules, type Ruling, WRITES_ASK } from '../policy/rules.ts';
import type { NamedRule, RuleInput } from '../policy/types.ts';
import { readPerson } from '../secrets/secrets.ts';
import type { GateState } from '../state.ts';
import { allMasked } from './edits.ts';
import { type Deciding, type Refusal, refusal } from './types.ts';

export type Decider = Deciding & Candidate;

export function callerOf({ approval, caller: id, tenant }: Claim): Caller {
  return approval?.caller ?? (typeof tenant === 'string' ? { id, tenant } : { id });
}

/** Why the rules that asked don't accept this person. A write that asked nobody is open to anyone but its caller. */
export async function whyNotDecider(gate: GateState, claim: Claim, decider: Decider): Promise<string | undefined> {
  const { approval } = claim;
  const caller = callerOf(claim);
  const tool = gate.registry.get(claim.tool);
  const named = (name: string) => gate.registry.rules.find((rule) => rule.name === name) ?? { ...WRITES_ASK, name };
  const rules = approval?.rules.map(named) ?? [WRITES_ASK];
  const input = tool && approval && (await inputOf(gate, tool, claim, approval.args, decider.context)).input;
  return ask(gate, rules, { caller, input }, decider);
}

/** Why an edit can't be taken: its schema or a rule refuses it, or a rule that it matches does not accept the person. */
export async function refusalOfEdit(
  gate: GateState,
  tool: Tool,
  claim: Claim,
  args: JsonObject,
  decider: Decider,
): Promise<Refusal | undefined> {
  const { input, fault } = await inputOf(gate, tool, claim, args, decider.context);
  if (fault) return refusal('invalid', fault);
  const ruling = await rulingOnEdit(gate, gate.registry.policyOf(tool.name).rules, input);
  if (ruling.action === 'deny') {
    return refusal('denied', `Rule "${ruling.rule.name}" denies the edited call. ${ruling.rule.reason ?? ''}`.trim());
  }
  const why = await ask(gate, ruling.asks, { caller: input.caller, input }, decider);
  return why ? refusal('not_allowed', why) : undefined;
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

async function inputOf(gate: GateState, tool: Tool, claim: Claim, args: JsonObject, context: Context) {
  const caller = callerOf(claim);
  const uses = gate.registry.usesOf(tool.name);
  const from = { caller, conversationId: claim.conversationId, claimId: claim.id };
  const past = uses.size > 0 ? pastCallsOf(await readConversation(gate, from), uses) : undefined;
  const now = new Date(gate.store().now());
  const parsed = await parseArguments(tool, args, gate.timeoutMs);
  const input = {
    tool,
    args: parsed.ok ? parsed.args : structuredClone(args),
    caller,
    context,
    now,
    ...past,
  } as RuleInput;
  return { input, fault: parsed.ok || allMasked(parsed.fields, args) ? undefined : parsed.error };
}

/** The person is judged as they will be stored, since that is how the rules see them when the call runs. */
function ask(
  gate: GateState,
  rules: readonly NamedRule[],
  call: Parameters<typeof whyNotApprover>[1],
  decider: Decider,
) {
  return whyNotApprover(rules, call, { by: readPerson(decider.by).stored, ownCall: decider.ownCall }, gate.timeoutMs);
}
