import { checkFilter } from '../audit/audit.ts';
import { canReach, tenantOf } from '../caller.ts';
import { checksOfRun } from '../checks/all-checks.ts';
import {
  type Claim,
  callerHashOf,
  callerOf,
  claimIn,
  claimRow,
  isUnderWay,
  isUnsettled,
  type StartedClaim,
} from '../claims/claim.ts';
import { getClaim, listClaims, rowsOf, STARTED, SUSPENDED, saveClaim } from '../claims/storage.ts';
import type { Reply } from '../outcome.ts';
import type { GateState } from '../state.ts';
import { replyToLapsed } from '../suspension/replies.ts';
import { recordUnseenExpiry } from '../suspension/stored-call.ts';
import { decisionRecord, reasonOf, recordRefusal } from './decision-record.ts';
import { checkDecision } from './decisions.ts';
import { type Deciding, type Interrupted, type InterruptedWrite, type Refusal, refusal } from './types.ts';
import { whyNotSettler } from './who-may-decide.ts';

const APPLIED: Reply = {
  status: 'ok',
  result: undefined,
  text: 'This call was interrupted, and a person has since confirmed that it took effect.',
};
const NOT_APPLIED: Reply = {
  status: 'failed',
  text: 'This call was interrupted, and a person has since confirmed that it had no effect. It may be made anew.',
};

export function interruptedOf(gate: GateState): Interrupted {
  return {
    async list(filter = {}) {
      checkFilter(filter, ['tenant']);
      const store = gate.store();
      const writes = new Map<string, InterruptedWrite>();
      // A suspended write stays on its list until a follower has recorded its expiry.
      for (const list of [SUSPENDED, STARTED]) {
        for await (const claim of listClaims(store, list)) {
          if (isUnsettled(claim) && !isUnderWay(claim.run, store.now()))
            writes.set(claim.id, asShown(claim, store.now()));
        }
      }
      return [...writes.values()]
        .filter(({ tenant }) => filter.tenant === undefined || filter.tenant === tenant)
        .sort((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt));
    },

    async settle(id, finding) {
      const { by, applied, reason } = checkDecision(finding, 'applied', 'reason');
      if (typeof applied !== 'boolean')
        throw new TypeError('Say whether the write took effect: `applied: true` or `false`.');
      const seen = await findSettleable(gate, id, finding);
      if ('ok' in seen) {
        const claim = await getClaim(gate.store(), String(id));
        if (claim?.run) await recordRefusal(gate, claim, by, seen);
        return seen;
      }
      const checks = checksOfRun(seen);
      return gate.store().transact(rowsOf(seen, checks), (transaction) => {
        const { now } = transaction;
        const claim = ifSettleable(claimIn(transaction.get(claimRow(id))), id, now);
        if ('ok' in claim) return claim;
        recordUnseenExpiry(transaction, gate, claim);
        const run = { ...claim.run, end: applied ? APPLIED : NOT_APPLIED, settled: true as const };
        saveClaim(transaction, { ...claim, run }, gate);
        const ended = { startedAt: Date.parse(run.startedAt), leaseUntil: run.leaseUntil, applied };
        for (const check of checks) check.end?.(transaction, ended);
        const outcome = applied ? 'applied' : 'not_applied';
        transaction.record(decisionRecord(gate, claim, { outcome, by, reason: reasonOf(reason) }, now));
        return { ok: true as const };
      });
    },
  };
}

/** The write, if this person may settle it now. */
export async function findSettleable(gate: GateState, id: string, deciding: Deciding): Promise<StartedClaim | Refusal> {
  const { by, context } = deciding;
  const stored = await getClaim(gate.store(), String(id));
  const claim = ifSettleable(stored && canReach(by, callerOf(stored)) ? stored : undefined, id, gate.store().now());
  // A rule's function can't be asked about a tool that has gone, and the write must not stay in doubt for ever.
  if ('ok' in claim || (by.operator === true && !gate.registry.get(claim.tool))) return claim;
  const judged = claim.callerHash === callerHashOf(by.id, claim) ? withCallerId(claim, by.id) : claim;
  const why = await whyNotSettler(gate, judged, { by, context });
  if (!why) return claim;
  // No rule asked about such a write, so to name one would mislead.
  if (!claim.approval && by.id === judged.caller) {
    return refusal('not_allowed', "A caller can't settle their own write. Ask someone else to check it.");
  }
  return refusal('not_allowed', `Only someone who may approve this write may settle it. ${why}`);
}

/** An erasure must not let a caller settle their own write. */
function withCallerId({ approval, ...claim }: Claim, id: string): Claim {
  return { ...claim, caller: id, approval: approval && { ...approval, caller: { ...approval.caller, id } } };
}

function ifSettleable(claim: Claim | undefined, id: string, now: number): StartedClaim | Refusal {
  if (claim?.run?.settled) return refusal('already_decided', 'Someone has settled this write already.');
  if (!isUnsettled(claim)) return refusal('not_found', `There is no interrupted write ${id}.`);
  if (claim.run.leaseUntil <= now) return claim;
  return refusal('still_running', 'This write is still running. Settle it once that has ended.');
}

function asShown(claim: StartedClaim, now: number): InterruptedWrite {
  const { id, tool, caller, conversationId, key, run } = claim;
  const { handlerKey, args, startedAt, early } = run;
  const end = run.end ?? (replyToLapsed(claim) as Reply);
  const late = run.late ?? (early && { status: early.succeeded ? 'ok' : 'failed', text: 'Its ticket was completed.' });
  const [tenant, running] = [tenantOf(callerOf(claim)), run.leaseUntil > now];
  return {
    id,
    tool,
    caller,
    tenant,
    conversationId,
    key,
    handlerKey,
    args,
    startedAt,
    reason: end.text,
    running,
    late,
    ...(claim.erased && { erased: true }),
  };
}
