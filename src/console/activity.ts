import type { Audit } from '../gate/types.ts';
import { PERIODS } from '../store/query.ts';
import type { AuditStats, RecordOutcome } from '../store/record.ts';

const { minute, hour, day } = PERIODS;
const MAX_BARS = 72;
const STEPS = [minute, 5 * minute, 15 * minute, hour, 3 * hour, 6 * hour, 12 * hour];

/** The calls of one stretch of time. */
export interface Bar {
  since: string;
  until: string;
  calls: Partial<Record<RecordOutcome, number>>;
}

export interface Activity extends Omit<AuditStats, 'timeline'> {
  /** Of equal length, with none left out. */
  bars: Bar[];
}

/** Calls over time, at a grain that suits the span, and the tools and fields that were most often wrong. */
export async function activityOf(
  audit: Audit,
  filter: { tool?: string; since?: string; until?: string },
): Promise<Activity> {
  const until = filter.until ? Date.parse(filter.until) : Date.now() + 1;
  const since = filter.since ? Date.parse(filter.since) : Math.min(await firstTime(audit), until - 30 * minute);
  const finest = (until - since) / MAX_BARS;
  const step = STEPS.find((length) => length >= finest) ?? Math.ceil(finest / day) * day;
  const by = step < hour ? 'minute' : step < day ? 'hour' : 'day';
  const { timeline, tools, fields } = await audit.stats({ ...filter, by });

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
  for await (const { time } of audit.records()) return Date.parse(time);
  return Date.now();
}
