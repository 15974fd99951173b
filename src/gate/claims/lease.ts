import { impersonalPart } from '../../store/chain.ts';
import type { AuditEntry } from '../../store/record.ts';
import type { Awaitable, Transaction } from '../../store/store.ts';
import { isErasedSince, type NextErasure } from '../audit/subject.ts';
import type { GateState } from '../state.ts';
import { inBackground, sleep, type Timer } from '../time.ts';
import { type Claim, claimIn, claimRow, isUnderWay, type Run } from './claim.ts';
import { recordingNoContent } from './erased-claim.ts';
import { type Report, type Started, unlessDisputed, withReport } from './run.ts';
import { getClaim, rowsOf, saveClaim } from './storage.ts';

/** A handler that ignores its timeout may never end, and its write must be settled some time. */
const MAX_OVERTIME_MS = 600_000;

/** Given the stored run, if that is still this one. What it returns is stored in the claim. */
type Change = (transaction: Transaction, run: Run | undefined, erased?: true) => Partial<Claim> | undefined;

/** Tells other processes that a handler is alive, and stores how it ends. For most reads, that is only a record. */
export class Lease {
  started: Started;
  /** The end of the lease as the checks last heard it. They are not renewed after a timeout. */
  checksLeaseUntil: number;
  /** The handler has ended, timed out or been aborted, so it is too late for a read to get a claim. */
  callHasEnded = false;
  #timer: Timer | undefined;
  #renewing: Promise<unknown> | undefined;
  #claiming: Promise<unknown> | undefined;
  #timedOutAt: number | undefined;
  #wake: (() => void) | undefined;
  readonly #nextErasure: NextErasure;

  constructor(started: Started) {
    const { call, claim, checks, startedAt, leaseMs } = started;
    this.started = started;
    this.#nextErasure = call.gate.nextErasure;
    this.checksLeaseUntil = startedAt + leaseMs;
    if (claim || checks.length > 0) this.#keepRenewing();
    if (claim) call.gate.running.set(claim.id, new Promise<void>((wake) => (this.#wake = wake)));
  }

  /** Takes on the claim that `storing` gives, for a read that started without one. */
  addClaim(storing: Promise<Claim | undefined>): void {
    this.#keepRenewing();
    this.#claiming = storing.then((claim) => (this.started = { ...this.started, claim })).catch(() => {});
  }

  stopRenewing(): void {
    clearInterval(this.#timer);
  }

  /** Settles the key, tells the checks and writes the record, all at once. It may be tried again. */
  report(report: Report, record?: (now: number) => AuditEntry): Awaitable<void> {
    const { number, applied, notRun, stillRunning, told } = report;
    const { call, basis, checks, startedAt } = this.started;
    const isWrite = call.tool.effect === 'write';
    if (stillRunning) this.#timedOutAt ??= performance.now();
    if (!stillRunning || !isWrite) this.stopRenewing();
    return this.change((transaction, run, claimIsErased) => {
      // An earlier try went through, though its answer was lost.
      if ((run?.reports ?? 0) >= number || run?.suspended || (notRun && isWrite && !run)) return undefined;
      const entry = record?.(transaction.now);
      const readIsErased = !run && entry !== undefined && isErasedSince(this.#nextErasure, entry);
      const erased = claimIsErased || readIsErased;
      if (entry) transaction.record(readIsErased ? impersonalPart(entry) : entry);
      // The key and the checks have had their end from the ticket.
      if (run?.completedLate) return { run: { ...run, reports: number } };
      const agreed = run ? unlessDisputed(run, applied) : applied;
      const ended = {
        startedAt,
        leaseUntil: this.checksLeaseUntil,
        applied: agreed,
        told: erased ? undefined : told,
        erased,
      };
      if (!stillRunning) for (const check of checks) check.end?.(transaction, ended);
      // `notRun` frees the key, unless a timeout, a person, a completion or an erasure has changed the run already.
      if (!run || !notRun || run.end || run.completed || erased)
        return run && { run: withReport(run, report, isWrite) };
      // The approval can be used again. The stored one was masked at the start, so it is restored from the decision.
      return { run: undefined, approval: basis.approval && { ...basis.approval, status: 'approved' } };
    });
  }

  /** Lets the repeats in this process look at the store again. */
  wakeRepeats(): void {
    const { call, claim } = this.started;
    if (this.#wake && claim) call.gate.running.delete(claim.id);
    this.#wake?.();
  }

  /** Changes the run in a transaction. A renewal or a claim that is on its way to the store goes first. */
  change(change: Change): Awaitable<void> {
    if (!this.#renewing && !this.#claiming) return this.#transact(change);
    return Promise.all([this.#renewing, this.#claiming]).then(() => this.#transact(change));
  }

  #transact(change: Change): Awaitable<void> {
    const { call, claim: held, saved, checks, ticket } = this.started;
    return call.gate.store().transact(rowsOf(held, checks), (transaction) => {
      const row = held && transaction.get(claimRow(held.id));
      const stored = row?.value === saved?.text ? saved?.claim : claimIn(row);
      // If the claim has gone, or another run has replaced this one, it is left alone.
      const own = stored?.run?.id === ticket?.runId ? stored : undefined;
      const changed = change(own?.erased ? recordingNoContent(transaction, own) : transaction, own?.run, own?.erased);
      if (own && changed) saveClaim(transaction, Object.assign({}, own, changed), call.gate);
    });
  }

  #keepRenewing(): void {
    this.#timer ??= setInterval(() => {
      // If renewals keep failing, the lease lapses and others take the write for interrupted. That is the safe side.
      this.#renewing ??= Promise.allSettled([this.#renew()]).then(() => (this.#renewing = undefined));
    }, this.started.leaseMs / 3);
    inBackground(this.#timer);
  }

  async #renew(): Promise<void> {
    const { checks, leaseMs } = this.started;
    const timedOutAt = this.#timedOutAt;
    if (timedOutAt !== undefined && performance.now() - timedOutAt > MAX_OVERTIME_MS) this.stopRenewing();
    let leaseUntil = 0;
    await this.#transact((transaction, run) => {
      leaseUntil = transaction.now + leaseMs;
      if (timedOutAt === undefined)
        for (const check of checks) check.renew?.(transaction, this.checksLeaseUntil, leaseUntil);
      return run && { run: { ...run, leaseUntil } };
    });
    if (timedOutAt === undefined) this.checksLeaseUntil = leaseUntil;
  }
}

/** Waits until a run has ended or is suspended, or its lease has lapsed. */
export async function waitForRun(gate: GateState, claimId: string, signal: AbortSignal | undefined): Promise<unknown> {
  const here = gate.running.get(claimId);
  if (here) return here;
  for (let pause = 5; ; pause = Math.min(2 * pause, 250)) {
    const run = (await sleep(pause, signal)) ? (await getClaim(gate.store(), claimId))?.run : undefined;
    if (!run || run.suspended || !isUnderWay(run, gate.store().now())) return undefined;
  }
}
