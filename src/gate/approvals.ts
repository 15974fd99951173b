import { equal, type JsonObject } from '../schema/json.ts';
import { clip } from '../schema/rule-text.ts';
import type { AuditEntry } from '../store/record.ts';
import { fingerprintOf } from '../tool/fingerprint.ts';
import type { Tool } from '../tool/tool.ts';
import { storable } from './admit.ts';
import { checkFilter } from './audit.ts';
import { type Claim, claimIdIn, claimIn, claimRow, rowsOf, STARTED, saveClaim, statusOf } from './claims.ts';
import { allMasked, checkEdit } from './edits.ts';
import { checkIdentity, MAX_REASON } from './passage.ts';
import type { NamedRule, RuleInput } from './policy.ts';
import { type Candidate, judge, objection, WRITES_ASK } from './rules.ts';
import type { Site } from './site.ts';
import { isoTime } from './time.ts';
import {
  APPROVAL_STATUSES,
  type Approval,
  type ApprovalFilter,
  type Decided,
  type Deciding,
  type Refusal,
} from './types.ts';
import { parse } from './validate.ts';

type Asked = Claim & { approval: NonNullable<Claim['approval']> };
type Decider = Deciding & Candidate;

export const refusal = (code: Refusal['code'], message: string): Refusal => ({ ok: false, code, message });

export async function listApprovals(site: Site, filter: ApprovalFilter = {}): Promise<Approval[]> {
  checkFilter(filter, ['status', 'caller', 'tool', 'conversationId', 'limit']);
  const { status = 'pending', caller, tool, conversationId, limit } = filter;
  if (status !== 'all' && !APPROVAL_STATUSES.includes(status)) {
    throw new TypeError(`"${status}" is no status of an approval. Use ${APPROVAL_STATUSES.join(', ')} or all.`);
  }
  const lists: Record<string, string[]> = {
    expired: ['pending', 'approved'],
    used: [STARTED, 'used'],
    all: ['pending', 'approved', 'rejected', 'cancelled', STARTED, 'used'],
  };
  // An approval may move on to the next list while we read.
  const found = new Map<string, Approval>();
  for (const list of lists[status] ?? [status]) {
    for await (const row of site.store().list(list)) {
      const stored = claimIn(row)?.approval;
      const approval = stored && asShown(stored);
      if (!approval || (status !== 'all' && approval.status !== status)) continue;
      const fields = [
        [caller, approval.caller.id],
        [tool, approval.tool],
        [conversationId, approval.conversationId],
      ];
      if (fields.every(([wanted, is]) => wanted === undefined || wanted === is))
        found.set(approval.approvalId, approval);
    }
  }
  return [...found.values()].sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt)).slice(0, limit);
}

export async function getApproval(site: Site, approvalId: string): Promise<Approval | undefined> {
  const approval = claimIn(await site.store().get(claimRow(claimIdIn(approvalId))))?.approval;
  return approval && approval.approvalId === approvalId ? asShown(approval) : undefined;
}

export async function approve(site: Site, approvalId: string, decider: Decider & { args?: unknown }): Promise<Decided> {
  // To ignore an edit would approve the very arguments that it was meant to replace.
  const misnamed = ['arguments', 'editedArgs'].find((field) => field in decider);
  if (misnamed) throw new TypeError(`Give edited arguments as \`args\`, not as \`${misnamed}\`.`);
  const claim = await undecided(site, approvalId, decider);
  if ('ok' in claim) return claim;
  const { approval } = claim;
  const tool = site.registry.get(approval.tool);
  if (!tool || fingerprintOf(tool) !== approval.fingerprint) {
    const why = tool ? 'has changed since this was asked. Its owner must ask again' : 'is not available here';
    return refusal('invalid', `The tool "${approval.tool}" ${why}.`);
  }
  const objected = await objectionTo(site, approval, decider);
  if (objected) return refusal('not_allowed', objected);

  const edit = decider.args === undefined ? undefined : checkEdit(tool, approval.args, decider.args);
  if (edit && !edit.ok) return refusal('invalid', edit.message);
  const editedArgs = edit && !equal(edit.args, approval.args) ? edit.args : undefined;
  const refused = editedArgs && (await ruleOnEdit(site, tool, approval, editedArgs, decider));
  return refused ?? decide(site, claim, decider, { status: 'approved', editedArgs });
}

export async function reject(
  site: Site,
  approvalId: string,
  decider: Deciding & { reason?: string },
): Promise<Decided> {
  const claim = await undecided(site, approvalId, decider);
  if ('ok' in claim) return claim;
  const { by, reason } = decider;
  const objected =
    by.operator === true || by.id === claim.caller ? undefined : await objectionTo(site, claim.approval, decider);
  if (objected) return refusal('not_allowed', objected);
  return decide(site, claim, decider, {
    status: 'rejected',
    reason: reason ? clip(String(reason), MAX_REASON) : undefined,
  });
}

export async function mayApprove(site: Site, approvalId: string, decider: Decider): Promise<boolean> {
  const claim = await undecided(site, approvalId, decider);
  return !('ok' in claim) && !(await objectionTo(site, claim.approval, decider));
}

function asShown({ ownCall, ...approval }: Asked['approval']): Approval {
  return { ...approval, status: statusOf(approval, Date.now()) };
}

async function undecided(site: Site, approvalId: string, decider: Deciding): Promise<Asked | Refusal> {
  checkIdentity(decider?.by, 'by');
  return stillPending(claimIn(await site.store().get(claimRow(claimIdIn(approvalId)))), approvalId, Date.now());
}

function stillPending(claim: Claim | undefined, approvalId: string, now: number): Asked | Refusal {
  const approval = claim?.approval;
  if (!approval || approval.approvalId !== approvalId)
    return refusal('not_found', `There is no approval ${approvalId}.`);
  const status = statusOf(approval, now);
  if (status === 'pending') return { ...claim, approval };
  if (status === 'expired') return refusal('expired', `This approval expired at ${approval.expiresAt}.`);
  const what = status === 'used' ? 'approved' : status;
  return refusal(
    'already_decided',
    `This call was already ${what} by ${approval.decision?.by.id} at ${approval.decision?.at}.`,
  );
}

/** What the rules are asked away from the call: its owner's context and secrets are not here. */
async function inputOf(site: Site, tool: Tool, { caller }: Approval, args: JsonObject, { context }: Deciding) {
  const copy = structuredClone(args);
  const parsed = await parse(tool, copy, site.timeoutMs);
  const input: RuleInput = { tool, args: parsed.ok ? parsed.value : copy, caller, context };
  return { input, fault: parsed.ok || allMasked(parsed.fields, args) ? undefined : parsed.text };
}

async function objectionTo(site: Site, approval: Approval, decider: Decider): Promise<string | undefined> {
  const tool = site.registry.get(approval.tool);
  if (!tool) return `The tool "${approval.tool}" is not available here.`;
  const asks = approval.rules.map(
    (name) => site.registry.rules.find((rule) => rule.name === name) ?? { ...WRITES_ASK, name },
  );
  return objectionOf(site, asks, (await inputOf(site, tool, approval, approval.args, decider)).input, decider);
}

/** The approver is judged as they will be stored, since that is how the rules see them when the call runs. */
function objectionOf(site: Site, asks: readonly NamedRule[], input: RuleInput, { by, ownCall }: Decider) {
  return objection(asks, input, { by: storable(by), ownCall }, site.timeoutMs);
}

async function ruleOnEdit(site: Site, tool: Tool, approval: Approval, args: JsonObject, decider: Decider) {
  const { input, fault } = await inputOf(site, tool, approval, args, decider);
  if (fault) return refusal('invalid', fault);
  const all = site.registry.policyOf(tool.name).rules;
  let rules = all;
  for (;;) {
    const ruling = await judge(rules, input, site.timeoutMs);
    if (ruling.action !== 'deny') {
      // If a rule was left out, it might have matched, and then the default for writes would not ask.
      const asks = ruling.asks.filter((rule) => rule !== WRITES_ASK || rules === all);
      const objected = await objectionOf(site, asks, input, decider);
      return objected ? refusal('not_allowed', objected) : undefined;
    }
    if (!ruling.threw || decider.context !== undefined) {
      return refusal('denied', `Rule "${ruling.rule.name}" denies the edited call. ${ruling.rule.reason ?? ''}`.trim());
    }
    // The rule may need the owner's context. It is asked with that before the call runs.
    rules = rules.filter((rule) => rule !== ruling.rule);
  }
}

async function decide(
  site: Site,
  seen: Asked,
  { by, ownCall }: Decider,
  { status, editedArgs, reason }: { status: 'approved' | 'rejected'; editedArgs?: JsonObject; reason?: string },
): Promise<Decided> {
  const approver = storable(by);
  return site.store().transact(rowsOf(seen), (transaction): Decided => {
    const { now } = transaction;
    const claim = stillPending(claimIn(transaction.get(claimRow(seen.id))), seen.approval.approvalId, now);
    if ('ok' in claim) return claim;
    const approval = {
      ...claim.approval,
      status,
      editedArgs,
      ownCall,
      decision: { by: approver, at: isoTime(now), reason },
    };
    saveClaim(transaction, { ...claim, approval }, site.keyTtlMs);
    transaction.record({ ...decisionOn(site, { ...claim, approval }, now), outcome: status, approver: by.id, reason });
    return { ok: true, approval: asShown(approval) };
  });
}

/** What the record of a person's decision says of the call. */
export function decisionOn(site: Site, claim: Claim, now: number): Omit<AuditEntry, 'outcome'> {
  const { caller, tool, key, effect, conversationId, approval, run } = claim;
  return {
    time: isoTime(now),
    kind: 'decision',
    caller,
    tool,
    key,
    effect,
    conversationId,
    stage: site.registry.get(tool)?.stage,
    fingerprint: approval?.fingerprint,
    args: approval?.args ?? run?.args,
    editedArgs: approval?.editedArgs,
    rule: approval?.rule,
    approvalId: approval?.approvalId,
  };
}
