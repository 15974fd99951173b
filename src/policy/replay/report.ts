import type { AuditRecord } from '../../store/record.ts';
import type { PolicyVerdict } from '../rehearsal.ts';
import type { Judgement } from './judge.ts';

const MAX_EXAMPLES = 3;

export type ReplayExample = Pick<AuditRecord, 'seq' | 'time' | 'caller' | 'tool' | 'args'>;

interface Group {
  calls: number;
  /** The first few. */
  examples: ReplayExample[];
}

export interface ReplayReport {
  /** How many calls were judged, and how many of those would get another verdict. */
  judged: number;
  changed: number;
  /** How many of the calls, judged or not, were recorded by 0.1.0. */
  older: number;
  /** The most calls first. `rule` decides under the new policy, and `recordedRule` did then. */
  changes: (Group & { from: PolicyVerdict; to: PolicyVerdict; rule?: string; recordedRule?: string })[];
  unjudged: (Group & { why: string })[];
}

export const emptyReport = (): ReplayReport => ({ judged: 0, changed: 0, older: 0, changes: [], unjudged: [] });

export function addToReport(
  report: ReplayReport,
  record: AuditRecord,
  from: PolicyVerdict,
  judgement: Judgement,
): void {
  if (!record.salts) report.older++;
  if ('why' in judgement) {
    addTo(report.unjudged, { why: judgement.why }, record);
    return;
  }
  report.judged++;
  if (judgement.verdict === from) return;
  report.changed++;
  addTo(report.changes, { from, to: judgement.verdict, rule: judgement.rule, recordedRule: record.rule }, record);
}

/** Keeps the groups in order, so that the usual ones are found first. */
function addTo<Key extends object>(
  groups: (Group & Key)[],
  key: Key,
  { seq, time, caller, tool, args }: AuditRecord,
): void {
  const fields = Object.keys(key) as (keyof Key)[];
  let place = groups.findIndex((each) => fields.every((field) => each[field] === key[field]));
  if (place < 0) place = groups.push({ ...key, calls: 0, examples: [] }) - 1;
  const group = groups[place] as Group;
  if (group.calls++ < MAX_EXAMPLES) group.examples.push({ seq, time, caller, tool, args });
  if (group.calls > (groups[place - 1]?.calls ?? group.calls)) groups.sort((a, b) => b.calls - a.calls);
}
