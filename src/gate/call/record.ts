import type { JsonObject } from '../../schema/json.ts';
import { clip } from '../../schema/rule-text.ts';
import type { AuditEntry, RecordKind, RecordOutcome } from '../../store/record.ts';
import { fingerprintOf } from '../../tool/fingerprint.ts';
import type { Caller } from '../../tool/tool.ts';
import { tenantOf } from '../caller.ts';
import { describeError } from '../results/describe-error.ts';
import { hideUrlCredentials } from '../secrets/url-credentials.ts';
import { isoTime } from '../time.ts';
import { type Basis, type Call, type Ending, MAX_LISTED, MAX_NAME, MAX_REASON } from './call.ts';

/** The record of how a delivery ended. It holds no secret, and is masked. */
export function recordOf(call: Call, ending: Ending, kind: RecordKind, now: number): AuditEntry {
  const { reply, basis, thrown } = ending;
  const secrets = basis?.secrets ?? call.secrets;
  // A call to a hidden tool is denied, though the model is told that there is no such tool.
  const status = basis?.ruling?.action === 'deny' ? 'denied' : reply.status;
  const outcome = reply.status === 'denied' && reply.cause !== 'rule' ? reply.cause : status;
  const entry = entryOf(call, kind, outcome, now, basis);
  if (reply.status === 'invalid') entry.fields = recordedFields(call, ending);
  if (reply.status === 'pending') entry.summary = reply.summary;
  if ('expiresAt' in reply) entry.expiresAt = reply.expiresAt;
  if ((ending.attempts ?? 1) > 1) entry.attempts = ending.attempts;
  if (reply.status !== 'ok') entry.reason = clip(recordedText(call, ending), MAX_REASON);
  if (thrown?.reference) {
    entry.reference = thrown.reference;
    const description = hideUrlCredentials(secrets.hideInText(describeError(thrown.error)));
    entry.error = clip(call.gate.masker.apply(description), MAX_REASON);
  }
  if (reply.status === 'ok' && !ending.replayed) entry.result = recordedText(call, ending);
  entry.replayed = ending.replayed;
  entry.durationMs = ending.durationMs;
  return entry;
}

/** The record that a write is about to start. */
export const intentOf = (call: Call, basis: Basis, now: number) => entryOf(call, 'intent', 'started', now, basis);

export function recordedText(call: Call, { reply, basis, recordedText, replayed, isMasked }: Ending): string {
  // A stored reply, and the text of a result, have had their secrets taken out already.
  if (replayed || reply.status === 'ok') return recordedText ?? reply.text;
  const text = (basis?.secrets ?? call.secrets).hideInText(recordedText ?? reply.text);
  return isMasked ? text : call.gate.masker.apply(text);
}

export function recordedFields(call: Call, { reply }: Ending): string[] | undefined {
  if (reply.status !== 'invalid') return undefined;
  return reply.fields
    .slice(0, MAX_LISTED)
    .map((field) => clip(call.gate.masker.apply(call.secrets.hideInText(field)), MAX_NAME));
}

/** The name of the rule or check that decided. */
export const decidingRule = (basis: Basis | undefined) =>
  basis?.stoppedBy ?? basis?.approval?.rule ?? basis?.ruling?.rule?.name;

/** The caller for the record, if it has more than an id and is not too long. */
export function detailsOf(stored: Caller): JsonObject | undefined {
  if (Object.keys(stored).length === 1) return undefined;
  return JSON.stringify(stored).length <= MAX_REASON ? stored : undefined;
}

function entryOf(call: Call, kind: RecordKind, outcome: RecordOutcome, now: number, basis?: Basis): AuditEntry {
  const { tool, caller, options } = call;
  const { masker } = call.gate;
  const approval = basis?.approval;
  return {
    time: isoTime(now),
    kind,
    outcome,
    caller: caller.id,
    tenant: tenantOf(caller),
    callerDetails: masker.apply(detailsOf(call.storedCaller)),
    tool: call.name,
    key: basis?.key ?? call.key,
    callId: call.callId,
    conversationId: call.conversationId,
    turnId: options.turnId === undefined ? undefined : clip(String(options.turnId), MAX_NAME),
    fingerprint: tool && fingerprintOf(tool),
    effect: tool?.effect,
    stage: tool?.stage,
    args: masker.apply(call.shownArgs),
    argsLength: call.argsLength,
    repairs: masker.apply(call.repairs),
    rule: decidingRule(basis),
    notes: masker.apply(basis?.notes),
    approvalId: approval?.approvalId,
    approver: approval?.decision?.by.id,
    editedArgs: masker.apply(approval?.editedArgs),
  };
}
