import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { Transaction } from '../../store/store.ts';
import type { Tool } from '../../tool/tool.ts';
import { parseArguments } from '../call/arguments.ts';
import { recordOf } from '../call/record.ts';
import { checksOfRun } from '../checks/all-checks.ts';
import type { RunCheck } from '../checks/check.ts';
import { type Claim, claimIn, claimRow, isUnderWay, type StartedClaim } from '../claims/claim.ts';
import { unlessDisputed, withReport } from '../claims/run.ts';
import { getClaim, rowsOf, saveClaim } from '../claims/storage.ts';
import { failure, type Result, resultOf } from '../results/result.ts';
import { conclude } from '../results/transforms.ts';
import type { GateState } from '../state.ts';
import { sleep } from '../time.ts';
import { replyToLapsed } from './replies.ts';
import { callOf, recordUnseenExpiry } from './stored-call.ts';
import {
  type Answer,
  answerOfError,
  answerOfResult,
  decryptConfidential,
  encryptAnswer,
  endOfAnswer,
  readTicket,
} from './ticket.ts';
import type { Completed, Completion } from './types.ts';

/** How long the claim of a read with no key may take to reach the store. */
const CLAIMING_MS = 3000;

const refusal = (code: (Completed & { ok: false })['code'], message: string): Completed => ({
  ok: false,
  code,
  message,
});
const NOT_FOUND = refusal('not_found', 'No call waits for this ticket.');
const USED = refusal('already_completed', 'This ticket has been used already.');
const LATE = refusal('expired', 'This call no longer waits. Its completion is on the record as late.');

/** Where a completion finds its call: with the handler still at work, suspended, or given up on. */
type Moment = 'early' | 'in_time' | 'late';

/** What a completion does to the store, if the call is still at the same moment. */
interface Step {
  checks: readonly RunCheck[];
  apply(transaction: Transaction, claim: StartedClaim): void;
}

export async function complete(gate: GateState, ticket: string, completion: Completion): Promise<Completed> {
  const answer = answerOf(completion);
  const read = readTicket(ticket);
  if (!read) return NOT_FOUND;
  const store = gate.store();
  for (let pause = 1; ; pause = Math.min(2 * pause, 100)) {
    const seen = await getClaim(store, read.claimId);
    const moment = momentOf(seen, read.runId, store.now());
    if (seen?.run?.id !== read.runId && Math.abs(store.now() - read.claimedAt) < CLAIMING_MS) {
      await sleep(pause);
      continue;
    }
    if (typeof moment !== 'string') return moment;
    const step = await stepFor(gate, seen as StartedClaim, moment, ticket, answer);
    if ('ok' in step) return step;
    const done = await store.transact(rowsOf(seen, step.checks), (transaction) => {
      const claim = claimIn(transaction.get(claimRow(read.claimId)));
      if (momentOf(claim, read.runId, transaction.now) !== moment || claim?.erased !== seen?.erased) return false;
      step.apply(transaction, claim as StartedClaim);
      return true;
    });
    if (done) return moment === 'late' ? LATE : { ok: true };
  }
}

function answerOf(completion: Completion): Answer {
  refuseUnknownFields(completion ?? {}, ['result', 'error'], 'The completion');
  const failed = completion?.error !== undefined && completion.error !== null;
  if (failed ? completion.result !== undefined : !('result' in (completion ?? {}))) {
    throw new TypeError('Complete a ticket with either { result } or { error }.');
  }
  return failed ? answerOfError(completion.error) : answerOfResult(completion.result);
}

function momentOf(claim: Claim | undefined, runId: string, now: number): Moment | Completed {
  const run = claim?.run;
  if (run?.id !== runId) return NOT_FOUND;
  if (run.completed) return USED;
  if (isUnderWay(run, now)) return run.suspended ? 'in_time' : 'early';
  // The handler gave an answer of its own.
  const answered = !run.suspended && run.end && run.end.status !== 'interrupted' && !run.settled;
  return answered ? NOT_FOUND : 'late';
}

async function stepFor(gate: GateState, claim: StartedClaim, moment: Moment, ticket: string, answer: Answer) {
  if (moment === 'early') return leaveForHandler(gate, ticket, answer);
  const tool = gate.registry.get(claim.tool);
  if (tool) return endRun(gate, claim, tool, moment === 'late', ticket, answer);
  return refusal('invalid', `The tool "${claim.tool}" is not available here, so its result can't be checked.`);
}

/** The handler's own process ends the call with the answer, as soon as the handler returns. */
async function leaveForHandler(gate: GateState, ticket: string, answer: Answer): Promise<Step> {
  const early = { encrypted: await encryptAnswer(ticket, answer), succeeded: !endOfAnswer(answer).threw };
  return {
    checks: [],
    apply: (transaction, claim) =>
      saveClaim(transaction, { ...claim, run: { ...claim.run, completed: true, early } }, gate),
  };
}

async function endRun(
  gate: GateState,
  seen: StartedClaim,
  tool: Tool,
  isLate: boolean,
  ticket: string,
  answer: Answer,
): Promise<Step> {
  const { run, approval, effect } = seen;
  const encrypted = run.suspended?.encrypted;
  const confidential = encrypted ? await decryptConfidential(ticket, encrypted) : undefined;
  const call = callOf(gate, seen, confidential?.secrets);
  const args = confidential?.args ?? run.args;
  const parsed = await parseArguments(tool, args, gate.timeoutMs);
  const whole = resultOf(tool, endOfAnswer(answer));
  const isKept = !seen.erased && (confidential || !run.hasSecrets);
  const startedAt = Date.parse(run.startedAt);
  const { ending, kept, told, applied } = await conclude(call, isKept ? whole : withoutContent(whole), {
    // What is not kept needs neither checking nor shaping.
    tool: isKept ? tool : { ...tool, outputSchema: undefined, present: undefined },
    args: parsed.ok ? parsed.args : args,
    basis: { approval },
    durationMs: Math.max(0, Math.round(gate.store().now() - startedAt)),
  });
  // A read that has lapsed keeps no result, and its checks have heard its end already, or never will.
  const isLateRead = isLate && effect === 'read';
  const checks = isLateRead ? [] : checksOfRun(seen);
  const report = { number: 2, kept: isLateRead ? undefined : kept(), applied, stillRunning: false } as const;
  return {
    checks,
    apply(transaction, claim) {
      const ended = { startedAt, leaseUntil: claim.run.leaseUntil, applied: unlessDisputed(claim.run, applied) };
      for (const check of checks) check.end?.(transaction, isLate ? ended : { ...ended, told });
      // Repeats of the key have been told that the run lapsed, and that stands.
      const before = isLate ? { ...claim.run, end: claim.run.end ?? replyToLapsed(claim) } : claim.run;
      const suspended = before.suspended && { ...before.suspended, encrypted: undefined };
      const after = withReport({ ...before, suspended, completed: true }, report, effect === 'write');
      if (isLate) recordUnseenExpiry(transaction, gate, claim);
      // The handler's process may have reports of its own still to make.
      const late = isLate && { completedLate: true as const, reports: claim.run.reports };
      saveClaim(transaction, { ...claim, run: { ...after, ...late } }, gate);
      transaction.record(recordOf(call, ending, isLate ? 'late' : 'completion', transaction.now));
    },
  };
}

/** For a call that was erased, or whose secrets went with its process, so that they could not be taken out. */
function withoutContent({ status, applied }: Result): Result {
  const text = `The work of this call ${status === 'ok' ? 'succeeded' : 'failed'}. What it answered is not kept.`;
  return failure({ status, text }, { applied });
}
