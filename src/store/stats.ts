import { spanOf } from './query.ts';
import type { AuditEntry, AuditStats, Latency, RecordOutcome, StatsFilter } from './record.ts';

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
  tenant: string;
  tool: string;
  outcome: RecordOutcome;
  field: string;
  /** How long their handlers ran: see `bucketOf`. */
  bucket: number;
  calls: number;
}

const BUCKETS_PER_DOUBLING = 4;
const SHORTEST_MS = 2 ** -7;

/** Durations are counted in buckets that grow by a fixed ratio. Bucket 0 has the calls for which no handler ran. */
function bucketOf(durationMs: number | undefined): number {
  if (durationMs === undefined) return 0;
  return 1 + Math.round(BUCKETS_PER_DOUBLING * Math.log2(Math.max(1, durationMs / SHORTEST_MS)));
}

const middleOf = (bucket: number) => Number((SHORTEST_MS * 2 ** ((bucket - 1) / BUCKETS_PER_DOUBLING)).toPrecision(3));

export function tally(entries: Iterable<AuditEntry>, period: number): Tally[] {
  const tallies = new Map<string, Tally>();
  for (const { kind, time, tenant = '', tool, outcome, fields, durationMs } of entries) {
    if (kind !== 'call') continue;
    const start = startOf(Date.parse(time), period);
    add(tallies, { start, tenant, tool, outcome, field: '', bucket: bucketOf(durationMs), calls: 1 });
    if (!fields) continue;
    // stops[0].town and stops[7].town have one description, so they count as one field.
    for (const field of new Set(fields.map((path) => path.replace(/\[\d+\]/g, '[]')))) {
      if (field !== '') add(tallies, { start, tenant, tool, outcome, field, bucket: 0, calls: 1 });
    }
  }
  return [...tallies.values()];
}

/** The tallies of a period, from those of a shorter one. */
export function rollUp(shorter: readonly Tally[], period: number): Tally[] {
  const tallies = new Map<string, Tally>();
  for (const each of shorter) add(tallies, { ...each, start: startOf(each.start, period) });
  return [...tallies.values()];
}

const startOf = (time: number, period: number) => Math.floor(time / period) * period;

function add(tallies: Map<string, Tally>, more: Tally): void {
  const { start, tenant, tool, outcome, field, bucket } = more;
  const id = `${start} ${outcome} ${bucket} ${tenant.length} ${tool.length} ${tenant}${tool}${field}`;
  const counted = tallies.get(id);
  if (counted) counted.calls += more.calls;
  else tallies.set(id, more);
}

/** Whether a tally has a name that a model may have made up: that of an unknown tool, or of a field. */
export const hasModelText = ({ outcome, field }: Pick<Tally, 'outcome' | 'field'>) =>
  outcome === 'unknown_tool' || field !== '';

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

function percentilesOf(tallies: Tally[]): Latency {
  const sorted = tallies.toSorted((a, b) => a.bucket - b.bucket);
  const calls = sorted.reduce((total, each) => total + each.calls, 0);
  const percentile = (percent: number) => {
    let counted = 0;
    const found = sorted.find((each) => {
      counted += each.calls;
      return counted * 100 >= calls * percent;
    });
    return middleOf(found?.bucket ?? 1);
  };
  return { calls, p50: percentile(50), p95: percentile(95), p99: percentile(99) };
}

function latencyOf(tallies: Tally[]): AuditStats['latency'] {
  const timed = sum(tallies, ({ tool, bucket }) => [tool, bucket]).filter(({ bucket }) => bucket > 0);
  if (timed.length === 0) return undefined;
  const byTool = new Map<string, Tally[]>();
  for (const each of timed) byTool.set(each.tool, [...(byTool.get(each.tool) ?? []), each]);
  const tools = [...byTool].map(([tool, own]) => ({ tool, ...percentilesOf(own) }));
  return { ...percentilesOf(timed), tools: tools.sort((a, b) => b.p95 - a.p95).slice(0, TOP) };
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
    latency: latencyOf(byTool),
  };
}
