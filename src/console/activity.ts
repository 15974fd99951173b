import type { AuditFilter, AuditStats, RecordOutcome } from '../store/record.ts';
import { PERIODS, summarise, type Tally, tally } from '../store/stats.ts';
import type { VisibleCalls } from './visible-calls.ts';

const { minute, hour, day } = PERIODS;
const MAX_BARS = 72;
const STEPS = [minute, 5 * minute, 15 * minute, hour, 3 * hour, 6 * hour, 12 * hour];
/** The store keeps no counts by caller or conversation. Their calls are read, the latest first, up to this many. */
export const MAX_READ = 10_000;

type Audit = VisibleCalls['audit'];
type Filter = Pick<AuditFilter, 'tool' | 'tenant' | 'caller' | 'conversationId'> & { since?: string; until?: string };

/** The calls of one stretch of time. */
export interface Bar {
  since: string;
  until: string;
  calls: Partial<Record<RecordOutcome, number>>;
}

export interface Activity extends Pick<AuditStats, 'tools' | 'fields'> {
  /** Of equal length, with none left out. */
  bars: Bar[];
  /** There are earlier calls, which were not counted. */
  partial: boolean;
}

/** Calls over time, in bars whose length suits the span, and the tools and fields that were most often wrong. */
export function activityOf(audit: Audit, { caller, conversationId, ...span }: Filter): Promise<Activity> {
  const counted = caller === undefined && conversationId === undefined;
  return counted ? fromCounts(audit, span) : fromRecords(audit, { ...span, caller, conversationId });
}

async function fromCounts(audit: Audit, filter: Filter): Promise<Activity> {
  const scale = scaleOf(filter, await firstTime(audit), Date.now());
  const by = scale.step < hour ? 'minute' : scale.step < day ? 'hour' : 'day';
  return { ...plotted(await audit.stats({ ...filter, by }), scale), partial: false };
}

async function fromRecords(audit: Audit, filter: Filter): Promise<Activity> {
  const tallies: Tally[] = [];
  let read = 0;
  for await (const call of audit.records({ ...filter, kind: 'call', newestFirst: true })) {
    if (++read > MAX_READ) break;
    tallies.push(...tally([call], minute));
  }
  const partial = read > MAX_READ;
  const stats = summarise(tallies, tallies);
  const [first = Date.now(), last = first] = [0, -1]
    .map((i) => stats.timeline.at(i))
    .map((at) => at && Date.parse(at.time));
  // Time that was not counted must not look like time with no calls.
  return {
    ...plotted(stats, scaleOf(partial ? { until: filter.until } : filter, first, filter.since ? Date.now() : last)),
    partial,
  };
}

/** The span that was asked for, or else from the first call to the last, and the length of one bar. */
function scaleOf(filter: Filter, first: number, last: number) {
  const until = filter.until ? Date.parse(filter.until) : last + 1;
  const since = filter.since ? Date.parse(filter.since) : Math.min(first, until - 30 * minute);
  const finest = (until - since) / MAX_BARS;
  return { since, until, step: STEPS.find((length) => length >= finest) ?? Math.ceil(finest / day) * day };
}

function plotted({ timeline, tools, fields }: AuditStats, { since, until, step }: ReturnType<typeof scaleOf>) {
  const first = Math.floor(since / step) * step;
  const bars = Array.from({ length: Math.max(1, Math.ceil((until - first) / step)) }, (_, i): Bar => {
    const start = first + i * step;
    return { since: new Date(start).toISOString(), until: new Date(start + step).toISOString(), calls: {} };
  });
  for (const { time, outcome, calls } of timeline) {
    // Another machine's clock may be a little ahead of ours, or behind.
    const place = Math.max(0, Math.min(bars.length - 1, Math.floor((Date.parse(time) - first) / step)));
    const bar = bars[place] as Bar;
    bar.calls[outcome] = (bar.calls[outcome] ?? 0) + calls;
  }
  return { bars, tools: tools.filter(({ wrong }) => wrong > 0), fields };
}

async function firstTime(audit: Audit): Promise<number> {
  for await (const { time } of audit.records({})) return Date.parse(time);
  return Date.now();
}
