// A suspended call as any process knows it: from its claim alone.
import type { Transaction } from '../../store/store.ts';
import { checkFilter } from '../audit/audit.ts';
import type { Call } from '../call/call.ts';
import { recordOf } from '../call/record.ts';
import { tenantOf } from '../caller.ts';
import { checksOfRun } from '../checks/all-checks.ts';
import { type Claim, callerOf, claimIn, claimRow, isSuspended, type StartedClaim } from '../claims/claim.ts';
import { listClaims, rowsOf, SUSPENDED, saveClaim } from '../claims/storage.ts';
import type { Reply } from '../outcome.ts';
import { Secrets } from '../secrets/secrets.ts';
import type { GateState } from '../state.ts';
import { isoTime } from '../time.ts';
import { replyToLapsed } from './replies.ts';
import type { SuspendedCall } from './types.ts';

/** The call that a claim is for, as far as its record needs it. */
export function callOf(gate: GateState, claim: StartedClaim, spellings?: readonly string[]): Call {
  const { tool: name, key, conversationId, approval, run } = claim;
  const { caller = callerOf(claim), callId, turnId } = run.suspended ?? {};
  const tool = gate.registry.get(name);
  return {
    gate,
    request: { name },
    options: { turnId },
    caller,
    storedCaller: caller,
    key,
    callId,
    conversationId,
    name,
    tool,
    secrets: new Secrets(tool, spellings),
    shownArgs: approval?.args ?? run.args,
  };
}

/** Ends a suspended call whose time is up. Its checks hear no more than after a timeout: its place lapses by itself. */
export function expireSuspended(transaction: Transaction, gate: GateState, claim: StartedClaim): void {
  endWithoutResult(transaction, gate, claim, replyToLapsed(claim) as Reply, 'expired');
}

/** For a call that is settled or completed after its time. No follower can record its expiry afterwards. */
export function recordUnseenExpiry(transaction: Transaction, gate: GateState, claim: Claim): void {
  if (isSuspended(claim)) expireSuspended(transaction, gate, claim);
}

/** Gives up waiting for a read. A write can't be called back, and is left as it is. */
export async function cancelSuspendedRead(gate: GateState, seen: Claim, text: string): Promise<void> {
  if (seen.effect !== 'read' || !isSuspended(seen)) return;
  const checks = checksOfRun(seen);
  await gate.store().transact(rowsOf(seen, checks), (transaction) => {
    const claim = claimIn(transaction.get(claimRow(seen.id)));
    if (!isSuspended(claim) || claim.run.id !== seen.run.id) return;
    const { startedAt, leaseUntil } = claim.run;
    for (const check of checks) check.end?.(transaction, { startedAt: Date.parse(startedAt), leaseUntil });
    endWithoutResult(transaction, gate, claim, { status: 'failed', text }, 'cancelled');
  });
}

function endWithoutResult(
  transaction: Transaction,
  gate: GateState,
  claim: StartedClaim,
  reply: Reply,
  outcome: 'expired' | 'cancelled',
): void {
  saveClaim(transaction, { ...claim, run: { ...claim.run, end: reply, leaseUntil: 0 } }, gate);
  const ending = { reply, basis: { approval: claim.approval } };
  transaction.record({ ...recordOf(callOf(gate, claim), ending, 'completion', transaction.now), outcome });
}

export async function listSuspended(gate: GateState, filter: { tenant?: string } = {}): Promise<SuspendedCall[]> {
  checkFilter(filter, ['tenant']);
  const store = gate.store();
  const calls: SuspendedCall[] = [];
  for await (const claim of listClaims(store, SUSPENDED)) {
    const tenant = tenantOf(callerOf(claim));
    if (!isSuspended(claim) || claim.run.leaseUntil <= store.now() || (filter.tenant ?? tenant) !== tenant) continue;
    const { id, tool, caller, conversationId, key, run } = claim;
    const { args, startedAt, leaseUntil } = run;
    const call = { id, tool, caller, tenant, conversationId, key, args, startedAt, expiresAt: isoTime(leaseUntil) };
    calls.push(claim.erased ? { ...call, erased: true } : call);
  }
  return calls.sort((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt));
}
