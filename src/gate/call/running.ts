import { tenantOf } from '../caller.ts';
import { claimIdOf } from '../claims/claim.ts';
import type { GateState } from '../state.ts';
import { newTicket } from '../suspension/ticket.ts';
import type { ValidCall } from './call.ts';
import { HandlerRun } from './handler.ts';
import { Lease, type Started } from './lease.ts';
import { loadClaims } from './load.ts';

/** A call whose handler has been started in this process. */
export class Running {
  readonly gate: GateState;
  readonly call: ValidCall;
  started: Started;
  lease: Lease | undefined;
  /** The latest attempt. */
  handler: HandlerRun;
  attempts = 1;
  /** Nobody waits for the handler any more. */
  isOver = false;
  readonly #startedAt = performance.now();

  constructor(gate: GateState, call: ValidCall, started: Started) {
    this.gate = gate;
    this.call = call;
    this.started = started;
    this.lease = started.claim || started.checks.length > 0 ? new Lease(gate, started) : undefined;
    this.handler = new HandlerRun(this);
  }

  get durationMs(): number {
    return Math.round((performance.now() - this.#startedAt) * 100) / 100;
  }

  tryAgain(): void {
    this.attempts++;
    this.handler = new HandlerRun(this);
  }

  /** A read with no key has no claim, and most never need one. It gets one when its handler asks for its ticket. */
  get ticket(): string {
    if (this.started.ticket !== undefined) return this.started.ticket;
    const { gate, call, started } = this;
    const { caller, options } = call;
    const key = options.keyIfSuspended ?? call.key;
    const claimId = claimIdOf(caller.id, tenantOf(caller), key);
    const { ticket, runId } = newTicket(claimId, gate.store().now());
    this.started = { ...started, ticket, runId, basis: { ...started.basis, key } };
    if (this.isOver) return ticket;
    const claims = loadClaims(gate, { ...call, key, options: { ...options, key } });
    this.lease ??= new Lease(gate, started);
    this.lease.addClaim(
      claims.then(({ own }) => own),
      runId,
      call,
    );
    return ticket;
  }
}
