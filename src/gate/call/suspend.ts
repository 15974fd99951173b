import type { RecordKind } from '../../store/record.ts';
import { withSecrets } from '../approvals/edits.ts';
import type { Suspension } from '../claims/claim.ts';
import { stillRunning } from '../suspension/replies.ts';
import { noteSuspending } from '../suspension/suspending-tools.ts';
import { decryptAnswer, encryptConfidential, endOfAnswer } from '../suspension/ticket.ts';
import type { Ending } from './call.ts';
import type { HandlerEnd } from './handler.ts';
import type { Lease } from './lease.ts';
import { recordOf } from './record.ts';
import type { Running } from './running.ts';

/**
 * Swaps the lease of a handler that has returned `suspend()` for an expiry. It may be tried again.
 * If its ticket was completed meanwhile, it gives that answer as the handler's own end.
 */
export async function suspend(running: Running, forMs: number, kind: RecordKind): Promise<Ending | HandlerEnd> {
  const { gate, call, started, ticket, durationMs } = running;
  const [suspension] = await Promise.all([suspensionOf(running), noteSuspending(gate.store(), call.name)]);
  const endingOf = (until: number): Ending => ({ reply: stillRunning(until), basis: started.basis, durationMs });
  const found = await (running.lease as Lease).suspend(forMs, suspension, (until, now) =>
    recordOf(call, endingOf(until), kind, now),
  );
  if (typeof found === 'number') return endingOf(found);
  if (found) return endOfAnswer(await decryptAnswer(ticket, found.encrypted));
  return {
    threw: true,
    error: new Error('The call could not be suspended: the store has lost its run, or it was settled.'),
  };
}

async function suspensionOf({ gate, call, started, ticket }: Running): Promise<Suspension> {
  const { secrets = call.secrets, approval } = started.basis;
  const args = approval?.editedArgs ? withSecrets(approval.editedArgs, call.args) : call.args;
  const isConfidential = secrets.found || gate.masker.apply(args) !== args;
  return {
    caller: { ...gate.masker.apply(call.storedCaller), id: call.caller.id, tenant: call.storedCaller.tenant },
    callId: call.callId,
    turnId: call.options.turnId,
    encrypted: isConfidential ? await encryptConfidential(ticket, { args, secrets: secrets.spellings }) : undefined,
  };
}
