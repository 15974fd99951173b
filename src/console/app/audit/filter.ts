import type { RecordKind } from '../../../store/record.ts';
import type { Params } from '../route.ts';
import type { Input } from '../server.ts';

export type Filter = Omit<Input<'records'>, 'before' | 'after' | 'around'>;

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

/** The spans that count back from now. */
export const RECENT = new Map([
  ['1h', { label: 'Last hour', ms: HOUR }],
  ['24h', { label: 'Last 24 hours', ms: DAY }],
  ['7d', { label: 'Last 7 days', ms: 7 * DAY }],
  ['30d', { label: 'Last 30 days', ms: 30 * DAY }],
]);

export const KINDS: Record<RecordKind, string> = {
  call: 'Calls',
  decision: 'Decisions by people',
  intent: 'Starts of writes',
  completion: 'Ends of suspended calls',
  late: 'Late ends of calls',
  erasure: 'Erasures',
  prune: 'Removals of old records',
};

/** The filter that an address stands for. A time that can't be read is an error, and never left out. */
export function filterOf(
  params: Params,
  now: number,
): { filter: Filter; error?: undefined } | { filter?: undefined; error: string } {
  const { tool, tenant, caller, conversationId, outcome, kind, span = '' } = params;
  const times: { since?: string; until?: string } = {};
  for (const [end, label] of [
    ['since', 'From'],
    ['until', 'Until'],
  ] as const) {
    const text = params[end];
    if (!text) continue;
    times[end] = readTime(text, end);
    if (!times[end]) return { error: `${label}: write a date such as 2027-01-31, or a time such as 2027-01-31 09:30.` };
  }
  if (times.since && times.until && times.since >= times.until) return { error: 'Until must be later than From.' };
  const recent = RECENT.get(span);
  if (recent && !times.since && !times.until) times.since = new Date(now - recent.ms).toISOString();
  // The server refuses an outcome or a kind that means nothing.
  const given = Object.entries({ tool, tenant, caller, conversationId, outcome, kind, ...times }).filter(
    ([, value]) => value,
  );
  return { filter: Object.fromEntries(given) };
}

const TIME = /^([2-9]\d{3})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]+(\d\d?)(:\d\d)(:\d\d(?:\.\d{1,3})?)? ?(?:Z|UTC)?)?$/i;

/** A time in UTC. A date alone means that whole day, so as the end of a span it is the midnight after it. */
function readTime(text: string, end: 'since' | 'until'): string | undefined {
  const [, year, month = '', day = '', hour, minute = ':00', second = ':00'] = TIME.exec(text.trim()) ?? [];
  const date = `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
  const time = Date.parse(`${date}T${(hour ?? '').padStart(2, '0')}${minute}${second}Z`);
  // Some browsers read 30 February as a day in March.
  if (!year || Number.isNaN(time) || !new Date(time).toISOString().startsWith(date)) return undefined;
  return new Date(end === 'until' && hour === undefined ? Math.min(time + DAY, LAST_TIME) : time).toISOString();
}

const LAST_TIME = Date.parse('9999-12-31T23:59:59Z');

/** A time of the address as a person would type it. */
export const asTyped = (time = '') => time.replace(/T(\d\d:\d\d)(?::00\.000|(:\d\d)\.000|(\S*))Z$/, ' $1$2$3');
