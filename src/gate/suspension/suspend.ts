// The handler's side of a suspension: its ticket, and the swap of its lease for an expiry.
import type { RecordKind } from '../../store/record.ts';
import { withSecrets } from '../approvals/edits.ts';
import type { Ending } from '../call/call.ts';
import { recordOf } from '../call/record.ts';
import { tenantOf } from '../caller.ts';
import { type Claim, claimIdOf, claimIn, claimRow, type Run, type Suspension } from '../claims/claim.ts';
import type { Lease } from '../claims/lease.ts';
import { loadClaims } from '../claims/of-call.ts';
import { newRun, type Started } from '../claims/run.ts';
import { rowsOf, saveClaim } from '../claims/storage.ts';
import type { HandlerEnd } from '../results/result.ts';
import { stillRunning } from './replies.ts';
import { noteSuspending } from './suspending-tools.ts';
import { decryptAnswer, encryptConfidential, endOfAnswer, newTicket, type Ticket } from './ticket.ts';

/** A read with no key has no claim, and most never need one. It gets one when its handler asks for its ticket. */
export function ticketOf(lease: Lease): string {
  const { started } = lease;
  if (started.ticket) return started.ticket.text;
  const { gate, caller, options } = started.call;
  const key = options.keyIfSuspended ?? started.call.key;
  const ticket = newTicket(claimIdOf(caller.id, tenantOf(caller), key), gate.store().now());
  lease.started = { ...started, ticket, basis: { ...started.basis, key } };
  if (!lease.callHasEnded) lease.addClaim(claimRead(lease.started, key));
  return ticket.text;
}

/** If this gives no claim, the read can't be suspended. */
async function claimRead(started: Started, key: string): Promise<Claim | undefined> {
  const { call, leaseMs } = started;
  const { own } = await loadClaims({ ...call, key, options: { ...call.options, key } });
  return call.gate.store().transact(rowsOf(own), (transaction) => {
    const stored = claimIn(transaction.get(claimRow(own.id)));
    if (stored && (stored.digest !== own.digest || stored.effect !== 'read')) return undefined;
    saveClaim(transaction, { ...own, run: { ...newRun(started), leaseUntil: transaction.now + leaseMs } }, call.gate);
    return own;
  });
}

/**
 * Swaps the lease of a handler that has returned `suspend()` for an expiry. It may be tried again.
 * If its ticket was completed meanwhile, it gives that answer as the handler's own end.
 */
export async function suspend(
  lease: Lease,
  forMs: number,
  durationMs: number,
  kind: RecordKind,
): Promise<Ending | HandlerEnd> {
  const { call, basis, checks } = lease.started;
  const ticket = (lease.started.ticket as Ticket).text;
  const [suspended] = await Promise.all([
    suspensionOf(lease.started, ticket),
    noteSuspending(call.gate.store(), call.name),
  ]);
  const endingOf = (until: number): Ending => ({ reply: stillRunning(until), basis, durationMs });
  const receipts = checks.flatMap((check) => check.receiptIfSuspended?.() ?? []);
  let found = undefined as number | Run['early'];
  lease.stopRenewing();
  await lease.change((transaction, run) => {
    found = run?.suspended ? run.leaseUntil : run?.early;
    if (!run || found || run.end || run.completed) return undefined;
    const until = transaction.now + forMs;
    for (const check of checks) check.renew?.(transaction, lease.checksLeaseUntil, until);
    transaction.record(recordOf(call, endingOf(until), kind, transaction.now));
    found = until;
    return { run: { ...run, leaseUntil: until, suspended, receipts: [...(run.receipts ?? []), ...receipts] } };
  });
  if (typeof found === 'number') return endingOf(found);
  if (found) return endOfAnswer(await decryptAnswer(ticket, found.encrypted));
  const error = new Error('The call could not be suspended: the store has lost its run, or it was settled.');
  return { threw: true, error };
}

async function suspensionOf({ call, basis }: Started, ticket: string): Promise<Suspension> {
  const { masker } = call.gate;
  const { secrets = call.secrets, approval } = basis;
  const args = approval?.editedArgs ? withSecrets(approval.editedArgs, call.args) : call.args;
  const isConfidential = secrets.found || masker.apply(args) !== args;
  return {
    caller: { ...masker.apply(call.storedCaller), id: call.caller.id, tenant: call.storedCaller.tenant },
    callId: call.callId,
    turnId: call.options.turnId,
    encrypted: isConfidential ? await encryptConfidential(ticket, { args, secrets: secrets.spellings }) : undefined,
  };
}
