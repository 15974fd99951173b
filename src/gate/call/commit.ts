import { addHelp } from '../../schema/help.ts';
import type { Awaitable, Transaction } from '../../store/store.ts';
import { type Asking, newApproval, pendingReply } from '../approvals/asking.ts';
import { checksStillHold } from '../checks/check.ts';
import { forgetWaiting } from '../claims/equal-calls.ts';
import { type Claims, claimsStillHold } from '../claims/of-call.ts';
import { newRun, type Started } from '../claims/run.ts';
import { rowsOf, saveClaim } from '../claims/storage.ts';
import { newTicket } from '../suspension/ticket.ts';
import { LEASE_MS, millisecondsOf } from '../time.ts';
import type { Ending, ValidCall } from './call.ts';
import type { Decision } from './decide.ts';
import { ABORTED_BEFORE_START } from './endings.ts';
import type { CallState } from './load.ts';
import { intentOf, recordOf } from './record.ts';

/** A handler that has run out of time needs a moment more, for its end to be stored. */
const GRACE_MS = 1000;

/** A decision that holds. `asked` and `started` are on the record. */
export type Committed = { type: 'refuse' | 'replay' | 'asked'; ending: Ending } | Started;

type Start = Extract<Decision, { type: 'start' }>;

export class MissingStoreError extends TypeError {}

/** Acts on a decision, in one transaction. Gives `undefined` if what it rested on has changed meanwhile. */
export function commit(
  call: ValidCall,
  state: CallState,
  decision: Exclude<Decision, { type: 'wait' }>,
): Awaitable<Committed | undefined> {
  const { gate, tool, options } = call;
  const { claims, checks } = state;
  const store = gate.store();
  if (decision.type === 'refuse' || decision.type === 'replay') {
    // A call with no key is told of a rejection once, and the next such call is a new one.
    const rejected = decision.ending.basis?.approval?.status === 'rejected' ? claims?.stored.claim : undefined;
    if (!rejected) return decision;
    return store.transact(rowsOf(rejected), (transaction) => {
      forgetWaiting(transaction, rejected);
      return decision;
    });
  }
  if ((decision.type === 'ask' || tool.effect === 'write') && !gate.hasChosenStore()) {
    throw addHelp(
      new MissingStoreError(
        `"${tool.name}" writes or asks for approval, so the toolbox must name its \`store\`: sqliteStore(path) or postgresStore(pool) from 'toolcrib/store', or memoryStore(), which forgets every key, approval and record when the process ends.`,
      ),
      'stores',
    );
  }
  // Most reads write nothing here. The transaction still fails if the store could not take their record.
  return store.transact(rowsOf(claims?.own, checks), (transaction) => {
    if (!checksStillHold(transaction, state, decision.type === 'ask')) return undefined;
    if (claims && !claimsStillHold(transaction, claims, decision.basis.approval)) return undefined;
    if (decision.type === 'ask') return ask(transaction, call, claims as Claims, decision);
    // This is the last moment at which a call can be kept from starting.
    if (options.signal?.aborted)
      return { type: 'refuse', ending: { reply: ABORTED_BEFORE_START, basis: decision.basis } };
    return start(transaction, startedOf(call, state, decision, transaction.now), state);
  });
}

function ask(transaction: Transaction, call: ValidCall, claims: Claims, asking: Asking): Committed {
  const { basis } = asking;
  const approval = basis.approval ?? newApproval(call, claims, asking, transaction.now);
  if (!basis.approval) saveClaim(transaction, { ...claims.own, editedDigest: undefined, approval }, call.gate);
  const ending = { reply: pendingReply(approval), basis: { ...basis, approval } };
  transaction.record(recordOf(call, ending, 'call', transaction.now));
  return { type: 'asked', ending };
}

function start(transaction: Transaction, started: Started, { claims, checks }: CallState): Started {
  const { call, basis, claim, startedAt, leaseMs } = started;
  for (const check of checks) check.start?.(transaction, startedAt + leaseMs);
  const approval = claims?.approval && { ...claims.approval, status: 'used' as const };
  const saved = claim && saveClaim(transaction, { approval, run: newRun(started, checks), ...claim }, call.gate);
  if (call.tool.effect === 'write') transaction.record(intentOf(call, basis, startedAt));
  return saved ? { saved, ...started } : started;
}

function startedOf(call: ValidCall, { claims, checks: all }: CallState, { input, basis }: Start, now: number): Started {
  const { gate, tool } = call;
  const timeoutMs = tool.timeout === undefined ? gate.timeoutMs : millisecondsOf(tool.timeout, 'timeout');
  const leaseMs = Math.min(timeoutMs + GRACE_MS, LEASE_MS);
  // Nobody can repeat a read whose key they don't know, so it needs no claim.
  const claim = claims?.keyIsKnown || tool.effect === 'write' ? claims?.own : undefined;
  // Two callers may choose the same key, and a backend must not take one's call for the other's.
  const handlerKey = claims?.keyIsKnown ? claims.own.id : call.key;
  const checks = all.filter(({ renew, end }) => renew ?? end);
  const ticket = claim && newTicket(claim.id);
  return { type: 'started', call, input, basis, checks, claim, ticket, handlerKey, startedAt: now, timeoutMs, leaseMs };
}
