import { clip } from '../../schema/rule-text.ts';
import type { AuditEntry, RecordOutcome } from '../../store/record.ts';
import { MAX_REASON } from '../call/call.ts';
import { detailsOf } from '../call/record.ts';
import { canReach, tenantOf } from '../caller.ts';
import { type Claim, callerOf } from '../claims/claim.ts';
import type { Approver } from '../policy/types.ts';
import { Secrets } from '../secrets/secrets.ts';
import type { GateState } from '../state.ts';
import { isoTime } from '../time.ts';
import type { Refusal } from './types.ts';

/** A person's reason or note, as it is kept. The call's secrets are not at hand, but pasted JSON names its own. */
export const reasonOf = (given: unknown) =>
  given ? clip(new Secrets().hideInText(String(given)), MAX_REASON) : undefined;

/** The record of a decision on a stored call. Nobody makes an expiry. */
export function decisionRecord(
  gate: GateState,
  claim: Claim,
  { outcome, by, reason, note }: { outcome: RecordOutcome; by?: Approver; reason?: string; note?: string },
  now: number,
): AuditEntry {
  const { tool, key, effect, conversationId, approval, run } = claim;
  const caller = callerOf(claim);
  return {
    time: isoTime(now),
    kind: 'decision',
    outcome,
    caller: caller.id,
    tenant: tenantOf(caller),
    callerDetails: approval && gate.masker.apply(detailsOf(caller)),
    tool,
    key,
    effect,
    conversationId,
    stage: gate.registry.get(tool)?.stage,
    fingerprint: approval?.fingerprint,
    args: gate.masker.apply(approval?.args ?? run?.args),
    editedArgs: gate.masker.apply(approval?.editedArgs),
    rule: approval?.rule,
    approvalId: approval?.approvalId,
    summary: approval?.summary,
    approver: by?.id,
    reason: gate.masker.apply(reason),
    note: gate.masker.apply(note),
  };
}

/** The message for a wrong edit is left out, since it may quote a secret. */
export async function recordRefusal(gate: GateState, claim: Claim, by: Approver, { code, message }: Refusal) {
  const reason =
    code === 'invalid'
      ? 'The edit is not valid, or the call has changed.'
      : !canReach(by, callerOf(claim))
        ? `${by.id} belongs to another tenant.`
        : reasonOf(message);
  await gate.store().transact([], (transaction) => {
    // Anyone can try, and again and again, so the record stays short.
    const { args, editedArgs, summary, callerDetails, ...record } = decisionRecord(
      gate,
      claim,
      { outcome: 'refused', by, reason },
      transaction.now,
    );
    transaction.record(record);
  });
}
