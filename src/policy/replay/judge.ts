import { checkArguments } from '../../dialect/arguments.ts';
import { parseArguments } from '../../gate/call/arguments.ts';
import { budgets } from '../../gate/checks/budgets.ts';
import { type CallCheck, objectionsOf, type Rows } from '../../gate/checks/check.ts';
import { rateLimits } from '../../gate/checks/rate-limits.ts';
import { isMissing, wholeTool } from '../../gate/policy/injection.ts';
import { usesOf } from '../../gate/policy/policy-index.ts';
import { applyRules } from '../../gate/policy/rules.ts';
import type { RuleInput } from '../../gate/policy/types.ts';
import { UNTRACED_TARGET } from '../../gate/provenance/labels.ts';
import type { Origin } from '../../gate/provenance/types.ts';
import type { Json, JsonObject } from '../../schema/json.ts';
import type { AuditRecord } from '../../store/record.ts';
import { callSchemaOf } from '../../tool/schemas.ts';
import type { Caller, Tool } from '../../tool/tool.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import type { PolicyVerdict } from '../rehearsal.ts';
import type { Conversations } from './conversations.ts';
import { recordedOrigins } from './origins.ts';
import { type Unknowns, WHY } from './unknowns.ts';

const TIMEOUT_MS = 30_000;

/** What the new policy says of a call. `checks` take its share of the limits, and are missing if it would be refused. */
export type Judgement = { checks?: readonly CallCheck[] } & (
  | { verdict: PolicyVerdict; rule?: string }
  | { why: string }
);

export interface Judging {
  /** A toolbox with the new policy. */
  toolbox: Toolbox;
  tools: ReadonlyMap<string, Tool>;
  /** Whether the labels are those that the toolbox has now, under which the record is taken to have been made. */
  hasSameLabels: boolean;
  conversations: Conversations;
  unknowns: Unknowns;
  /** The counters of the limits, as the new policy would have left them. */
  rows: Rows;
}

/** Puts a recorded call to the gate's own rules and limits, in the gate's order: refusals, then asks, then full limits. */
export async function judge(judging: Judging, record: AuditRecord): Promise<Judgement> {
  const { toolbox, tools, conversations, unknowns, rows } = judging;
  const tool = tools.get(record.tool);
  const recorded = record.editedArgs ?? record.args;
  if (record.erased || record.damaged) return { why: WHY.erased };
  if (!tool || !recorded) return { why: WHY.tool };
  unknowns.why = undefined;
  const call = {
    tool,
    caller: callerOf(record, unknowns),
    context: unknowns.partial({}, WHY.context),
    now: new Date(record.time),
  };
  const injected = await inject(judging, call, recorded);
  if ('rule' in injected) return unknowns.why ? { why: unknowns.why } : { verdict: 'deny', rule: injected.rule };
  const parsed = await parseArguments(tool, injected.args, TIMEOUT_MS);
  if (!parsed.ok) return { why: WHY.tool };

  const policy = toolbox.policyOf(tool.name);
  const past = usesOf(policy).size > 0 ? await conversations.before(record) : undefined;
  const traced = recordedOrigins(policy.label, record, injected.args, judging.hasSameLabels);
  const origins = traced?.origins ?? unknowns.partial({} as Origin[], WHY.origins);
  const input = { ...call, args: unknowns.withoutHidden(parsed.args), origins, ...past } as RuleInput;
  const ruling = await applyRules(policy.rules, input, TIMEOUT_MS);
  if (ruling.action === 'deny' && !unknowns.why) {
    const isStale = ruling.threw && !checkArguments(callSchemaOf(wholeTool(tool)), injected.args).ok;
    return isStale ? { why: WHY.tool } : { verdict: 'deny', rule: ruling.rule.name };
  }

  // A counter of 0.1.0 was for every tenant, so there it does no harm that the tenant is not known.
  const caller = record.salts ? input.caller : unknowns.partial({ id: record.caller, tenant: undefined }, WHY.older);
  const limited = { gate: { timeoutMs: TIMEOUT_MS }, call: record, input: { ...input, caller }, policy };
  const checks = [...((await rateLimits(limited)) ?? []), ...((await budgets(limited)) ?? [])];
  if (unknowns.why) return { why: unknowns.why, checks };
  const objections = objectionsOf(checks, rows);
  const refusal = objections.find((each) => each.action === 'refuse');
  if (refusal) return { verdict: 'deny', rule: refusal.name };
  const full = objections.find((each) => each.action === 'limit');
  const asking = ruling.action === 'ask' ? ruling.rule : objections.find((each) => each.action === 'ask')?.rule;
  const rule = asking?.name ?? (traced?.asks ? UNTRACED_TARGET : undefined);
  if (rule) return { verdict: 'ask', rule, checks: full ? undefined : checks };
  if (!traced) return { why: WHY.origins, checks };
  return full ? { verdict: 'limit', rule: full.name } : { verdict: 'allow', rule: ruling.rule?.name, checks };
}

function callerOf({ caller: id, tenant, callerDetails, salts }: AuditRecord, unknowns: Unknowns): Caller {
  if (!salts) return unknowns.partial({ id }, WHY.older);
  return unknowns.withoutHidden({ ...(tenant !== undefined && { tenant }), ...callerDetails, id });
}

/** The arguments with the new policy's injected ones, or the injection that has no value. */
async function inject(
  { toolbox, unknowns }: Judging,
  call: Omit<RuleInput, 'args' | 'history' | 'writes' | 'origins'>,
  recorded: JsonObject,
) {
  const args = { ...recorded };
  for (const [key, injection] of toolbox.gate.injectedInto(call.tool.name)) {
    const value = await Promise.resolve()
      .then(() => injection.args[key]?.({ ...call, args: recorded }))
      .catch(() => undefined);
    // What can't be worked out again is taken to be as it was.
    if (unknowns.why && Object.hasOwn(recorded, key)) unknowns.why = undefined;
    else if (isMissing(value)) return { rule: injection.name };
    else args[key] = value as Json;
  }
  return { args };
}
