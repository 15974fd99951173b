import type { JsonObject } from '../../schema/json.ts';
import type { AuditEntry } from '../../store/record.ts';
import type { Transaction } from '../../store/store.ts';
import { type RunCheck, rowsOfChecks } from '../checks/check.ts';
import { type Claim, claimIn, claimRow, type Run, type Suspension } from '../claims/claim.ts';
import { recordingNoContent } from '../claims/erased-claim.ts';
import { rowsOf, saveClaim } from '../claims/storage.ts';
import type { RuleInput } from '../policy/types.ts';
import type { GateState } from '../state.ts';
import { inBackground, isoTime, type Timer } from '../time.ts';
import type { Basis, ValidCall } from './call.ts';
import { agreedOn, type Report, withReport } from './report.ts';

/** A call whose handler may start, and what it holds in the store while that runs. */
export interface Started {
  readonly input: RuleInput;
  readonly basis: Basis;
  readonly claim: Claim | undefined;
  readonly checks: readonly RunCheck[];
  /** With a claim: what completes the call if it is suspended, and its hash, which is the id of the stored run. */
  readonly ticket: string | undefined;
  readonly runId: string | undefined;
  readonly handlerKey: string;
  readonly timeoutMs: number;
  readonly leaseMs: number;
  readonly leaseUntil: number;
}

/** The run that a claim stores when the handler starts. */
export function newRun(call: ValidCall, started: Started, args: JsonObject): Run {
  const { runId, handlerKey, leaseUntil, leaseMs, basis } = started;
  return {
    id: runId as string,
    startedAt: isoTime(leaseUntil - leaseMs),
    args: call.masker.apply(args),
    hasSecrets: (basis.secrets ?? call.secrets).found || undefined,
    handlerKey,
    leaseUntil,
  };
}

/** A handler that ignores its timeout may never end, and its write must be settled some time. */
const MAX_OVERTIME_MS = 600_000;

/** In place of a changed run: the claim goes back to how it was before the handler started. */
const UNSTARTED = Symbol('unstarted');

/** Tells other processes that a handler is alive, and stores how it ends. */
export class Lease {
  readonly #gate: GateState;
  #started: Started;
  readonly #timer: Timer;
  #renewal: Promise<void> | undefined;
  #claiming: Promise<void> | undefined;
  /** The end of the lease as the checks last heard it. They are not renewed after a timeout. */
  #checksUntil: number;
  #timedOutAt: number | undefined;
  #wakeRepeats: (() => void) | undefined;

  constructor(gate: GateState, started: Started) {
    this.#gate = gate;
    this.#started = started;
    this.#checksUntil = started.leaseUntil;
    this.#timer = setInterval(() => (this.#renewal ??= this.#renew()), started.leaseMs / 3);
    inBackground(this.#timer);
    if (started.claim) gate.running.set(started.claim.id, new Promise<void>((wake) => (this.#wakeRepeats = wake)));
  }

  /** Stores a claim for a read that started without one. If that fails, the read can't be suspended. */
  addClaim(own: Promise<Claim>, runId: string, call: ValidCall): void {
    const adding = own.then(async (claim) => {
      const started = { ...this.#started, claim, runId };
      const added = await this.#gate.store().transact(rowsOf(claim), (transaction) => {
        const stored = claimIn(transaction.get(claimRow(claim.id)));
        if (stored && (stored.digest !== claim.digest || stored.effect !== 'read')) return false;
        const run = { ...newRun(call, started, call.shownArgs), leaseUntil: transaction.now + started.leaseMs };
        saveClaim(transaction, { ...claim, run }, this.#gate);
        return true;
      });
      if (added) this.#started = started;
    });
    this.#claiming = adding.catch(() => {});
  }

  /**
   * Swaps the lease for an expiry, and gives that. It may be tried again. If the ticket has been completed, it gives
   * the answer instead and changes nothing, and if the run is no longer open, it gives nothing.
   */
  async suspend(forMs: number, suspended: Suspension, record: (until: number, now: number) => AuditEntry) {
    clearInterval(this.#timer);
    await Promise.all([this.#renewal, this.#claiming]);
    const { checks } = this.#started;
    const receipts = checks.flatMap((check) => check.receiptIfSuspended?.() ?? []);
    let found: number | Run['early'];
    await this.#transact((transaction, run) => {
      found = run?.suspended ? run.leaseUntil : run?.early;
      if (!run || found || run.end || run.completed) return undefined;
      const until = transaction.now + forMs;
      for (const check of checks) check.renew?.(transaction, this.#checksUntil, until);
      transaction.record(record(until, transaction.now));
      found = until;
      return { ...run, leaseUntil: until, suspended, receipts: [...(run.receipts ?? []), ...receipts] };
    });
    return found;
  }

  /** The caller has left, and the handler goes on. Equal writes ask from now on. */
  async abandon(record: (now: number) => AuditEntry): Promise<void> {
    await this.#transact((transaction, run) => {
      transaction.record(record(transaction.now));
      return run && { ...run, abandoned: true };
    });
  }

  /** Settles the key, tells the checks and writes the record, all at once. It may be tried again. */
  async report(report: Report, record?: (now: number) => AuditEntry): Promise<void> {
    const { number, applied, notRun, stillRunning, told } = report;
    const { leaseUntil, leaseMs } = this.#started;
    if (stillRunning) this.#timedOutAt ??= performance.now();
    if (!stillRunning || this.#started.claim?.effect !== 'write') clearInterval(this.#timer);
    if (this.#renewal ?? this.#claiming) await Promise.all([this.#renewal, this.#claiming]);
    const isWrite = this.#started.claim?.effect === 'write';
    await this.#transact((transaction, run, erased) => {
      // An earlier try went through, though its answer was lost.
      if ((run?.reports ?? 0) >= number || run?.suspended || (notRun && isWrite && !run)) return undefined;
      const agreed = run ? agreedOn(run, applied) : applied;
      const ended = {
        startedAt: leaseUntil - leaseMs,
        leaseUntil: this.#checksUntil,
        applied: agreed,
        told: erased ? undefined : told,
      };
      if (!stillRunning) for (const check of this.#started.checks) check.end?.(transaction, ended);
      if (record) transaction.record(record(transaction.now));
      // What a timeout, a person, a completion or an erasure has made of the key stands.
      if (run && notRun && !run.end && !run.completed && !erased) return UNSTARTED;
      return run && withReport(run, report, isWrite);
    });
  }

  /** Lets the repeats in this process look at the store again. */
  release(): void {
    if (this.#wakeRepeats && this.#started.claim) this.#gate.running.delete(this.#started.claim.id);
    this.#wakeRepeats?.();
  }

  async #renew(): Promise<void> {
    const { checks, leaseMs } = this.#started;
    const timedOutAt = this.#timedOutAt;
    if (timedOutAt !== undefined && performance.now() - timedOutAt > MAX_OVERTIME_MS) clearInterval(this.#timer);
    try {
      const now = await this.#transact((transaction, run) => {
        const leaseUntil = transaction.now + leaseMs;
        if (timedOutAt === undefined)
          for (const check of checks) check.renew?.(transaction, this.#checksUntil, leaseUntil);
        return run && { ...run, leaseUntil };
      });
      if (timedOutAt === undefined) this.#checksUntil = now + leaseMs;
    } catch {
      // If renewals keep failing, the lease lapses and others take the write for interrupted. That is the safe side.
    }
    this.#renewal = undefined;
  }

  /** Gives `change` the stored run, if it is still this one, and stores what it returns. Answers with the time. */
  async #transact(
    change: (transaction: Transaction, run: Run | undefined, erased: boolean) => Run | typeof UNSTARTED | undefined,
  ): Promise<number> {
    const { claim: held, checks, runId } = this.#started;
    return this.#gate.store().transact([...rowsOf(held), ...rowsOfChecks(checks)], (transaction) => {
      const claim = held && claimIn(transaction.get(claimRow(held.id)));
      const own = claim?.run?.id === runId ? claim : undefined;
      const run = change(
        own?.erased ? recordingNoContent(transaction, own) : transaction,
        own?.run,
        own?.erased === true,
      );
      if (claim && run)
        saveClaim(transaction, Object.assign(claim, run === UNSTARTED ? this.#beforeStart() : { run }), this.#gate);
      return transaction.now;
    });
  }

  /** The stored approval was masked when it was used, so this takes the one under which the call was decided. */
  #beforeStart(): Pick<Claim, 'run' | 'approval'> {
    const { approval } = this.#started.basis;
    return { run: undefined, approval: approval && { ...approval, status: 'approved' } };
  }
}
