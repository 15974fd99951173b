// The run of a claim: what is stored when a handler starts, and how its end, or the completion of its ticket, changes that.
import type { Basis, ValidCall } from '../call/call.ts';
import { UNKNOWN_OUTCOME } from '../call/endings.ts';
import type { CallCheck, Ended, RunCheck } from '../checks/check.ts';
import type { Reply } from '../outcome.ts';
import type { RuleInput } from '../policy/types.ts';
import type { Ticket } from '../suspension/ticket.ts';
import { isoTime } from '../time.ts';
import type { Claim, Run } from './claim.ts';
import type { FoundClaim } from './storage.ts';

/** A call whose handler may start, and what it holds in the store while that runs. */
export interface Started {
  readonly type: 'started';
  readonly call: ValidCall;
  readonly input: RuleInput;
  readonly basis: Basis;
  readonly checks: readonly RunCheck[];
  readonly claim: Claim | undefined;
  /** The claim as it was stored at the start. While its text is the same, it need not be parsed. */
  readonly saved?: FoundClaim;
  readonly ticket: Ticket | undefined;
  readonly handlerKey: string;
  readonly startedAt: number;
  readonly timeoutMs: number;
  readonly leaseMs: number;
}

export function newRun(started: Started, checks: readonly CallCheck[] = []): Run {
  const { call, basis, ticket, handlerKey, startedAt, leaseMs } = started;
  const receipts = checks.map(({ receipt }) => receipt).filter((receipt) => receipt !== undefined);
  return {
    id: (ticket as Ticket).runId,
    startedAt: isoTime(startedAt),
    args: call.gate.masker.apply(basis.approval?.editedArgs ?? call.shownArgs),
    hasSecrets: (basis.secrets ?? call.secrets).found || undefined,
    handlerKey,
    leaseUntil: startedAt + leaseMs,
    receipts: receipts.length > 0 ? receipts : undefined,
  };
}

/** What a process has to say of its run: that it ended or timed out, and after a timeout, how it really ended. */
export interface Report {
  /** 2 is the real end after a timeout. A report is stored once, however often it is tried. */
  number: 1 | 2;
  /** What repeats of the key are told. A read that has none may start again. */
  kept: Reply | undefined;
  /** Whether it took effect, if that is known. */
  applied: boolean | undefined;
  /** Its handler says that nothing was sent or accepted. */
  notRun?: boolean;
  /** The handler timed out or was aborted, and has not ended. */
  stillRunning: boolean;
  told?: Ended['told'];
}

const REOPENED: Reply = {
  status: 'interrupted',
  text: `This call was settled, but its handler ended later and did not bear that out. ${UNKNOWN_OUTCOME}`,
};

export function withReport(run: Run, { number, kept, applied, stillRunning }: Report, isWrite: boolean): Run {
  const reported = Object.assign({}, run, {
    reports: number,
    early: applied === undefined ? run.early : undefined,
    leaseUntil: stillRunning && isWrite ? run.leaseUntil : 0,
  });
  if (!run.end) return Object.assign(reported, { end: kept });
  if (!kept || !isWrite) return reported;
  // After a timeout, a handler may have returned only because it was told to stop, so a person still settles the write.
  const late = { status: kept.status, text: kept.text };
  return contradicts(run, applied) ? { ...reported, late, end: REOPENED, settled: undefined } : { ...reported, late };
}

/** Whether a write took effect. If a person has found otherwise than its end says, nobody knows. */
export const unlessDisputed = (run: Run, applied: boolean | undefined) =>
  contradicts(run, applied) ? undefined : applied;

const contradicts = (run: Run, applied: boolean | undefined) => run.settled && applied !== (run.end?.status === 'ok');
