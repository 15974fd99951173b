// A call's caller is not shown the notes that others wrote on it. As in the gate, a caller is known by the id alone.
import type { Approval } from '../gate/approvals/types.ts';
import type { Audit } from '../gate/audit/audit.ts';
import type { AuditRecord } from '../store/record.ts';

/** A CSV cell is quoted text, in which a quote is doubled, or else has no comma. */
const cellsOf = (line: string): string[] => line.match(/(?<=^|,)(?:"[^"]*")*[^,]*/g) ?? [];

const isHidden = ({ note, caller, approver }: AuditRecord, reader: string) =>
  note !== undefined && caller === reader && approver !== reader;

export function recordFor(reader: string, record: AuditRecord): AuditRecord {
  return isHidden(record, reader) ? { ...record, note: undefined } : record;
}

export function approvalFor(reader: string, approval: Approval): Approval {
  const { caller, votes, decision } = approval;
  if (caller.id !== reader) return approval;
  const shown = <T extends { by: { id: string } }>(noted: T): T =>
    noted.by.id === reader ? noted : { ...noted, note: undefined };
  return { ...approval, votes: votes?.map(shown), decision: decision && shown(decision) };
}

export async function* exportFor(
  reader: string,
  audit: Audit,
  { format, ...filter }: NonNullable<Parameters<Audit['export']>[0]>,
): AsyncIterable<string> {
  // The export ends at the present record, since a later one would not be among the hidden.
  const [last] = await audit.list({ ...filter, limit: 1 });
  const before = (last?.seq ?? 0) + 1;
  const hidden = new Set<number>();
  for await (const record of audit.records({ ...filter, before, caller: reader, kind: 'decision' })) {
    if (isHidden(record, reader)) hidden.add(record.seq);
  }

  const lines = audit.export({ ...filter, before, format });
  if (hidden.size === 0) return yield* lines;
  let column: number | undefined;
  for await (const line of lines) {
    if (format === 'csv') {
      column ??= cellsOf(line).indexOf('note');
      yield hidden.has(Number.parseInt(line, 10)) ? cellsOf(line).with(column, '').join(',') : line;
    } else {
      yield `${JSON.stringify(recordFor(reader, JSON.parse(line)))}\n`;
    }
  }
}
