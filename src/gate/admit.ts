import type { Transaction } from '../store/store.ts';
import { fingerprintOf } from '../tool/fingerprint.ts';
import type { Caller } from '../tool/tool.ts';
import {
  type Claim,
  claimRow,
  newApprovalId,
  type Place,
  type Run,
  rowsOf,
  saveClaim,
  statusOf,
  twinsIn,
  twinsRow,
} from './claims.ts';
import { type Allowance, allowancesOf, take } from './limits.ts';
import type { End, ValidCall } from './passage.ts';
import type { NamedRule } from './policy.ts';
import { UNSETTLED_WRITE, WRITES_ASK } from './rules.ts';
import { Secrets } from './secrets.ts';
import { AGAIN, NOT_STARTED, type Standing } from './standing.ts';
import { inWords, isoTime, millisecondsOf } from './time.ts';
import { toJson } from './to-json.ts';
import type { Approval, DoorOptions } from './types.ts';

/** How long after its last sign of life a handler is taken to be running. */
const LEASE_MS = 10_000;
/** A handler that has run out of time needs a moment more, for its end to be stored. */
const GRACE_MS = 1000;

const HELD: End = { status: 'not_run', text: 'This call was not run, because an earlier one waits for approval.' };

/** What has been found out about a call before it asks to start. */
export interface Findings {
  standing: Standing | undefined;
  /** The approval that covers the call, decided or not. */
  approval: Claim['approval'];
  asks: readonly NamedRule[];
  /** An approval that no longer covers it. */
  lapsed: Approval | undefined;
}

/** Leave to start a handler, and what is held in the store while it runs. */
export interface Ticket {
  runId: string;
  handlerKey: string;
  timeoutMs: number;
  leaseMs: number;
  claim: Place | undefined;
  /** The concurrency caps under which the run has a place. */
  capped: readonly Allowance[];
}

/** In one transaction: opens an approval, or refuses for a limit, or claims the key and records the intent. */
export async function admit(call: ValidCall, findings: Findings): Promise<Ticket | End | typeof AGAIN> {
  const { passage, tool } = call;
  const { site, options } = passage;
  const { standing } = findings;
  const allowances = allowancesOf(site.registry.policyOf(tool.name).limits, passage.caller);
  const timeoutMs = tool.timeout === undefined ? site.timeoutMs : millisecondsOf(tool.timeout, 'timeout');
  // Nobody can repeat a read whose key they don't know, so it needs no claim.
  const claimed = standing && (passage.named || tool.effect === 'write');
  const ticket: Ticket = {
    runId: passage.named ? crypto.randomUUID() : passage.key,
    // Two callers may choose the same key, and a backend must not take one's call for the other's.
    handlerKey: standing && passage.named ? standing.id : passage.key,
    timeoutMs,
    leaseMs: Math.min(timeoutMs + GRACE_MS, LEASE_MS),
    claim: claimed ? standing : undefined,
    capped: allowances.filter(({ limit }) => limit.concurrent),
  };
  if (!standing && allowances.length === 0) {
    await site.store().ready();
    return heldBack(options) ?? ticket;
  }

  const rows = [...rowsOf(standing), ...allowances.map(({ row }) => row)];
  const admitted = await site.store().transact(rows, (transaction) => {
    const waiting = standing && awaitApproval(transaction, call, standing, findings);
    if (waiting) return waiting;
    const held = heldBack(options);
    if (held) return held;
    const full = take(transaction, allowances, ticket.runId, ticket.leaseMs);
    if (full) {
      const { limit, retryAfterMs } = full;
      passage.facts.rule = limit.name;
      const text = `The limit "${limit.name}" is reached, so this call was not run. Try again in ${inWords(retryAfterMs)}.`;
      return passage.record(transaction, { status: 'rate_limited', limit: limit.name, retryAfterMs, text });
    }
    if (claimed) start(transaction, call, standing, findings.approval, ticket);
    return ticket;
  });
  if (admitted === ticket && allowances.length > 0) passage.say({ step: 'limits', passed: true });
  if (admitted === AGAIN || !('status' in admitted)) return admitted;
  if (admitted.status === 'rate_limited') passage.say({ step: 'limits', passed: false, limit: admitted.limit });
  if (admitted.status === 'pending' && !findings.approval) {
    passage.say({ step: 'approval', passed: false, status: 'pending', approvalId: admitted.approvalId });
  }
  return admitted;
}

/** The last moment at which a call can still be told not to start. */
function heldBack({ hold, probe, signal }: DoorOptions): End | undefined {
  return signal?.aborted ? NOT_STARTED : hold || probe ? HELD : undefined;
}

/** Ends the call as `pending`, unless it needs no approval or has one. */
function awaitApproval(
  transaction: Transaction,
  call: ValidCall,
  standing: Standing,
  { approval, asks, lapsed }: Findings,
): End | typeof AGAIN | undefined {
  const { now } = transaction;
  const { id, digest, seen, passedOver } = standing;
  const twins = twinsIn(transaction.get(twinsRow(digest)));
  if (transaction.get(claimRow(id))?.value !== seen) return AGAIN;
  if (passedOver && twins.waiting.some(([key]) => !passedOver.includes(key))) return AGAIN;

  if (approval) {
    const status = statusOf(approval, now);
    if (status === 'expired') return AGAIN;
    return status === 'pending' ? call.passage.record(transaction, pending(approval)) : undefined;
  }
  const inDoubt = twins.started.some(([, since]) => since <= now);
  const rules = inDoubt ? [...asks.filter((rule) => rule !== WRITES_ASK), UNSETTLED_WRITE] : [...asks];
  if (lapsed && rules.length === 0) rules.push({ ...WRITES_ASK, name: lapsed.rule });
  if (rules.length === 0) return undefined;
  return call.passage.record(transaction, pending(ask(transaction, call, standing, rules)));
}

function ask(transaction: Transaction, call: ValidCall, standing: Standing, rules: readonly NamedRule[]): Approval {
  const { passage, tool, shown } = call;
  const { site, facts } = passage;
  const lives = rules.map(({ expiresIn = site.approvalTtlMs }) => millisecondsOf(expiresIn, 'expiresIn'));
  const names = rules.map(({ name }) => name);
  const approval: Approval = {
    approvalId: newApprovalId(standing.id),
    status: 'pending',
    tool: tool.name,
    args: shown,
    rule: names[0] as string,
    rules: names,
    reason: rules.flatMap(({ reason }) => reason ?? []).join(' ') || undefined,
    caller: storable(passage.caller),
    key: passage.key,
    fingerprint: fingerprintOf(tool),
    conversationId: facts.conversationId,
    createdAt: isoTime(transaction.now),
    expiresAt: isoTime(transaction.now + Math.min(...lives)),
  };
  Object.assign(facts, { approvalId: approval.approvalId, rule: approval.rule });
  saveClaim(transaction, claimOf(call, standing, approval), site.keyTtlMs);
  return approval;
}

function start(
  transaction: Transaction,
  call: ValidCall,
  standing: Standing,
  approval: Claim['approval'],
  ticket: Ticket,
) {
  const { passage, tool, shown } = call;
  const { now } = transaction;
  const run = {
    id: ticket.runId,
    startedAt: isoTime(now),
    args: approval?.editedArgs ?? shown,
    handlerKey: ticket.handlerKey,
    leaseUntil: now + ticket.leaseMs,
  };
  const claim = claimOf(call, standing, approval && { ...approval, status: 'used' }, run);
  saveClaim(transaction, claim, passage.site.keyTtlMs);
  if (tool.effect === 'write') transaction.record(passage.entry('intent', 'started', now));
}

function claimOf({ passage, tool }: ValidCall, standing: Standing, approval: Claim['approval'], run?: Run): Claim {
  return {
    id: standing.id,
    digest: standing.digest,
    editedDigest: approval?.editedArgs && standing.editedDigest,
    tool: tool.name,
    effect: tool.effect,
    caller: passage.caller.id,
    key: passage.key,
    conversationId: passage.facts.conversationId,
    approval,
    run,
  };
}

function pending({ approvalId, args, rule, expiresAt }: Approval): End {
  const text = "This call needs a person's approval, and has not run. Tell the user that it is waiting.";
  return { status: 'pending', approvalId, args, rule, expiresAt, text };
}

/** A caller or an approver as another process will see them: as JSON, and without tokens or other secrets. */
export function storable<Person extends Caller>(person: Person): Person {
  return { ...(new Secrets().hideIn(toJson(person)) as object), id: person.id } as Person;
}
