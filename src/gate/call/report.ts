// How the end of a handler, or the completion of a ticket, changes the stored run.
import type { Ended } from '../checks/check.ts';
import type { Run } from '../claims/claim.ts';
import type { Reply } from '../outcome.ts';
import { UNKNOWN_OUTCOME } from './endings.ts';

/** What a process has to say of its run: that it ended or timed out, and after a timeout, how it really ended. */
export interface Report {
  number: 1 | 2;
  /** What repeats of the key are told. A read that has none may start again. */
  kept: Reply | undefined;
  /** Whether it took effect, if that is known. */
  applied: boolean | undefined;
  /** Its handler says that nothing was sent or accepted. */
  notRun?: boolean;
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
export const agreedOn = (run: Run, applied: boolean | undefined) => (contradicts(run, applied) ? undefined : applied);

const contradicts = (run: Run, applied: boolean | undefined) => run.settled && applied !== (run.end?.status === 'ok');
