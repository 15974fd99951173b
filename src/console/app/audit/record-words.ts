import type { AuditRecord, RecordKind } from '../../../store/record.ts';
import { inBrief } from '../value.tsx';
import { counted, outcomeOf } from '../words.ts';

/** What a record of each kind stands for, where its outcome does not say. */
export const ABOUT_KINDS: Partial<Record<RecordKind, string>> = {
  completion: 'The end of a call that was suspended while its work went on elsewhere.',
  late: 'The call ended after its caller had been told that it was interrupted, or after it had expired.',
  erasure: 'Someone blanked fields of earlier records. What remains of them is still checked with the chain.',
  prune: 'Someone dropped the oldest records.',
};

const joined = (...parts: unknown[]) => parts.filter(Boolean).join(' · ');

/** What an erasure or a prune removed. */
export function removalOf({ erasure, pruned }: AuditRecord): string | undefined {
  if (erasure) return `${counted(Object.keys(erasure.blanked).length, 'record')} blanked`;
  return pruned && `All up to record ${pruned.seq} dropped`;
}

/** A record in one line. */
export function gistOf(record: AuditRecord): string {
  const { kind, approver, reason, editedArgs, args = {}, fields, outcome, rule, replayed, summary } = record;
  if (replayed) return `Did not run again · was: ${outcomeOf(outcome).label}`;
  if (kind === 'erasure' || kind === 'prune') return joined(removalOf(record), reason);
  if (kind === 'decision') {
    if (outcome === 'expired') return 'The approval was not used in time';
    return joined(
      approver && `by ${approver}`,
      editedArgs && 'with changes',
      record.waitsFor && 'needs more approvals',
      reason,
      record.note && 'with a note',
    );
  }
  if (fields?.some(Boolean)) return `wrong: ${fields.join(', ')}`;
  if (rule === 'disabled' && outcome === 'not_run') return 'The tool was disabled';
  if (rule && (outcome === 'denied' || outcome === 'rate_limited')) return `by ${rule}`;
  return joined(
    kind === 'late' && 'Ended late',
    kind === 'completion' && 'Was suspended',
    summary,
    inBrief(editedArgs ?? args),
  );
}
