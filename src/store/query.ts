import type { AuditEntry, AuditFilter, AuditRecord, AuditStats, RecordOutcome, StatsFilter, Time } from './record.ts';

/** The fields of an entry that a filter compares for equality. */
const FILTER_FIELDS = ['caller', 'tenant', 'tool', 'outcome', 'kind', 'conversationId'] as const;

/** `since` and `until` in milliseconds. */
export function spanOf({ since, until }: { since?: Time; until?: Time }): { since: number; until: number } {
  return { since: millisecondsOf(since ?? 0), until: millisecondsOf(until ?? 8e15) };
}

function millisecondsOf(time: Time): number {
  const milliseconds = new Date(time).getTime();
  if (Number.isNaN(milliseconds)) throw new TypeError(`"${time}" is not a time. Write it like 2027-01-31T09:00:00Z.`);
  return milliseconds;
}

export function matcherOf(filter: AuditFilter): (record: AuditRecord) => boolean {
  const { since, until } = spanOf(filter);
  return (record) => {
    const time = Date.parse(record.time);
    return (
      FILTER_FIELDS.every((field) => filter[field] === undefined || filter[field] === record[field]) &&
      time >= since &&
      time < until &&
      record.seq > (filter.after ?? 0) &&
      record.seq < (filter.before ?? Number.POSITIVE_INFINITY)
    );
  };
}

export const PERIODS = { minute: 60_000, hour: 3_600_000, day: 86_400_000 };

/** How many tools, and how many fields, the statistics name. */
const TOP = 100;

const WRONG_OUTCOMES: readonly RecordOutcome[] = ['invalid', 'unknown_tool'];

/** The period's length, and the span in which the periods to count begin. */
export function periodsOf(filter: StatsFilter): { period: number; since: number; until: number } {
  const period = PERIODS[filter.by ?? 'hour'];
  if (typeof period !== 'number') throw new TypeError(`\`by\` must be 'minute', 'hour' or 'day', not "${filter.by}".`);
  const { since, until } = spanOf(filter);
  return { period, since: since - (since % period), until };
}

/** How many calls of one period ended one way; with a `field`, how many of them got that field wrong. */
export interface Tally {
  start: number;
  tool: string;
  outcome: RecordOutcome;
  field: string;
  calls: number;
}

export function tally(entries: Iterable<AuditEntry>, period: number): Tally[] {
  const tallies = new Map<string, Tally>();
  for (const { kind, time, tool, outcome, fields = [] } of entries) {
    if (kind !== 'call') continue;
    const start = Math.floor(Date.parse(time) / period) * period;
    // stops[0].town and stops[7].town have one description, so they count as one field.
    for (const field of new Set(['', ...fields.map((path) => path.replace(/\[\d+\]/g, '[]'))])) {
      const id = `${start} ${outcome} ${tool.length} ${tool}${field}`;
      const counted = tallies.get(id);
      if (counted) counted.calls++;
      else tallies.set(id, { start, tool, outcome, field, calls: 1 });
    }
  }
  return [...tallies.values()];
}

/** Adds up the calls of the tallies that `group` names alike. */
function sum(tallies: Tally[], group: (tally: Tally) => unknown[]): (Tally & { wrong: number })[] {
  const sums = new Map<string, Tally & { wrong: number }>();
  for (const each of tallies) {
    const id = JSON.stringify(group(each));
    const total = sums.get(id) ?? { ...each, calls: 0, wrong: 0 };
    total.calls += each.calls;
    if (WRONG_OUTCOMES.includes(each.outcome)) total.wrong += each.calls;
    sums.set(id, total);
  }
  return [...sums.keys()].sort().flatMap((id) => sums.get(id) ?? []);
}

/** The statistics, from tallies by time and tallies by tool, which may be the same. */
export function summarise(byTime: Tally[], byTool: Tally[]): AuditStats {
  const worst = (tallies: Tally[]) =>
    sum(tallies, ({ tool, field }) => [tool, field])
      .sort((a, b) => b.wrong - a.wrong || b.calls - a.calls)
      .slice(0, TOP);
  const ofCalls = ({ field }: Tally) => field === '';
  return {
    timeline: sum(byTime.filter(ofCalls), ({ start, outcome }) => [start, outcome])
      .sort((a, b) => a.start - b.start)
      .map(({ start, outcome, calls }) => ({ time: new Date(start).toISOString(), outcome, calls })),
    tools: worst(byTool.filter(ofCalls)).map(({ tool, calls, wrong }) => ({ tool, calls, wrong })),
    fields: worst(byTool.filter((each) => !ofCalls(each))).map(({ tool, field, wrong }) => ({ tool, field, wrong })),
  };
}
