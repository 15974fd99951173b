import { equal } from '../../schema/json.ts';
import type { Transaction } from '../../store/store.ts';
import { fingerprintOf } from '../../tool/fingerprint.ts';
import { summaryField } from '../approvals/summary.ts';
import type { Approval } from '../approvals/types.ts';
import { waitsForAtFirst } from '../approvals/votes.ts';
import { type Objection, objectionsOf, rowsOfChecks } from '../checks/check.ts';
import { type Claim, claimRow, newApprovalId, statusOf } from '../claims/claim.ts';
import { equalCallsIn, equalCallsRow, equalWrites, forgetWaiting, waitingKeys } from '../claims/equal-calls.ts';
import { rowsOf, saveClaim } from '../claims/storage.ts';
import { injectedInto } from '../policy/injection.ts';
import type { GateState } from '../state.ts';
import { newTicket } from '../suspension/ticket.ts';
import { isoTime, isThenable, LEASE_MS, millisecondsOf } from '../time.ts';
import type { Ending, ValidCall } from './call.ts';
import type { Decision } from './decide.ts';
import { CANCELLED_BEFORE_START } from './endings.ts';
import { newRun, type Started } from './lease.ts';
import type { CallState, Claims } from './load.ts';
import { intentOf, recordOf } from './record.ts';

/** A handler that has run out of time needs a moment more, for its end to be stored. */
const GRACE_MS = 1000;

/** A decision that holds. `asked` and `started` are on the record. */
export type Committed =
  | Extract<Decision, { type: 'refuse' | 'replay' }>
  | { type: 'asked'; ending: Ending }
  | ({ type: 'started'; isLimited: boolean } & Started);

type Ask = Extract<Decision, { type: 'ask' }>;
type Start = Extract<Decision, { type: 'start' }>;

export class MissingStoreError extends TypeError {
  constructor(tool: string) {
    super(
      `"${tool}" writes or asks for approval, so the toolbox must name its \`store\`: sqliteStore(path) or postgresStore(pool) from 'toolcrib/store', or memoryStore(), which forgets every key, approval and record when the process ends.`,
    );
  }
}

/** Acts on a decision, in one transaction. Gives `undefined` if what it rested on has changed meanwhile. */
export async function commit(
  gate: GateState,
  call: ValidCall,
  state: CallState,
  decision: Exclude<Decision, { type: 'wait' }>,
): Promise<Committed | undefined> {
  const store = gate.store();
  const { claims, checks } = state;
  if (decision.type === 'refuse' || decision.type === 'replay') {
    // A call with no key is told of a rejection once, and the next such call is a new one.
    const rejected = decision.ending.basis?.approval?.status === 'rejected' ? claims?.stored.claim : undefined;
    if (rejected) await store.transact(rowsOf(rejected), (transaction) => forgetWaiting(transaction, rejected));
    return decision;
  }
  if ((decision.type === 'ask' || call.tool.effect === 'write') && !gate.hasChosenStore()) {
    throw new MissingStoreError(call.name);
  }
  if (decision.type === 'start' && !claims && !checks.some(({ start, isStale }) => start ?? isStale)) {
    const ready = store.ready();
    if (isThenable(ready)) await ready;
    return ifAborted(call, decision) ?? started(gate, call, state, decision, state.now);
  }
  return store.transact([...rowsOf(claims?.own), ...rowsOfChecks(checks)], (transaction) => {
    if (!stillHolds(transaction, state, decision)) return undefined;
    if (decision.type === 'start') return ifAborted(call, decision) ?? start(transaction, gate, call, state, decision);
    return ask(transaction, gate, call, (claims as Claims).own, decision);
  });
}

function stillHolds(transaction: Transaction, { claims, checks, objections }: CallState, { type, basis }: Ask | Start) {
  const { now } = transaction;
  const relevant = (all: readonly Objection[]) =>
    all.flatMap((each) =>
      each.action === 'ask' ? each.rule.name : each.action === 'limit' && type === 'ask' ? [] : each.name,
    );
  const current = objectionsOf(checks, transaction);
  if (current.length + objections.length > 0 && !equal(relevant(current), relevant(objections))) return false;
  if (checks.some((check) => check.isStale?.(transaction))) return false;
  if (!claims) return true;

  const { own, stored, passedOver, inDoubt } = claims;
  if (transaction.get(claimRow(own.id))?.value !== stored.text) return false;
  if (basis.approval) return statusOf(basis.approval, now) === basis.approval.status;
  const equals = equalCallsIn(transaction.get(equalCallsRow(own.digest)));
  if (passedOver && waitingKeys(equals, own, now).some((key) => !passedOver.includes(key))) return false;
  return inDoubt || !equalWrites(equals, own, now).inDoubt;
}

/** This is the last moment at which a call can be kept from starting. */
function ifAborted({ options }: ValidCall, { basis }: Start): Committed | undefined {
  return options.signal?.aborted ? { type: 'refuse', ending: { reply: CANCELLED_BEFORE_START, basis } } : undefined;
}

function ask(
  transaction: Transaction,
  gate: GateState,
  call: ValidCall,
  own: Claim,
  { rules, basis, summary }: Ask,
): Committed {
  const { now } = transaction;
  const lives = rules.map(({ expiresIn = gate.approvalTtlMs }) => millisecondsOf(expiresIn, 'expiresIn'));
  const injected = injectedInto(call.tool);
  const approval: Approval = basis.approval ?? {
    approvalId: newApprovalId(own.id),
    status: 'pending',
    tool: call.name,
    args: call.shownArgs,
    summary,
    rule: rules[0]?.name as string,
    rules: rules.map(({ name }) => name),
    reason: rules.flatMap(({ reason }) => reason ?? []).join(' ') || undefined,
    waitsFor: waitsForAtFirst(rules),
    injected: injected && [...injected.fields.keys()],
    notes: basis.notes,
    caller: call.storedCaller,
    key: own.key,
    fingerprint: fingerprintOf(call.tool),
    conversationId: own.conversationId,
    createdAt: isoTime(now),
    expiresAt: isoTime(now + Math.min(...lives)),
  };
  if (!basis.approval) saveClaim(transaction, { ...own, editedDigest: undefined, approval }, gate);
  const { approvalId, editedArgs, rule, expiresAt } = approval;
  const args = editedArgs ?? approval.args;
  const text = "This call needs a person's approval, and has not run. Tell the user that it is waiting.";
  const ending: Ending = {
    reply: { status: 'pending', approvalId, args, rule, expiresAt, text, ...summaryField(approval) },
    basis: { ...basis, approval },
  };
  transaction.record(recordOf(call, ending, 'call', now));
  return { type: 'asked', ending };
}

function start(
  transaction: Transaction,
  gate: GateState,
  call: ValidCall,
  state: CallState,
  decision: Start,
): Committed {
  const { now } = transaction;
  const committed = started(gate, call, state, decision, now);
  const { claim, leaseUntil } = committed;
  for (const check of state.checks) check.start?.(transaction, leaseUntil);
  if (claim) {
    const approval = state.claims?.approval;
    const receipts = state.checks.map(({ receipt }) => receipt).filter((receipt) => receipt !== undefined);
    const run = newRun(call, committed, approval?.editedArgs ?? call.shownArgs);
    if (receipts.length > 0) run.receipts = receipts;
    saveClaim(transaction, { approval: approval && { ...approval, status: 'used' }, run, ...claim }, gate);
  }
  if (call.tool.effect === 'write') transaction.record(intentOf(call, decision.basis, now));
  return committed;
}

function started(
  gate: GateState,
  { tool, key }: ValidCall,
  { claims, checks }: CallState,
  { input, basis }: Start,
  now: number,
) {
  const timeoutMs = tool.timeout === undefined ? gate.timeoutMs : millisecondsOf(tool.timeout, 'timeout');
  const leaseMs = Math.min(timeoutMs + GRACE_MS, LEASE_MS);
  // Nobody can repeat a read whose key they don't know, so it needs no claim.
  const claim = claims?.keyIsKnown || tool.effect === 'write' ? claims?.own : undefined;
  const { ticket, runId } = claim ? newTicket(claim.id) : {};
  return {
    type: 'started',
    input,
    basis,
    checks: checks.filter(({ renew, end }) => renew ?? end),
    isLimited: gate.registry.policyOf(tool.name).limits.length > 0,
    claim,
    ticket,
    runId,
    // Two callers may choose the same key, and a backend must not take one's call for the other's.
    handlerKey: claims?.keyIsKnown ? claims.own.id : key,
    timeoutMs,
    leaseMs,
    leaseUntil: now + leaseMs,
  } as const;
}
