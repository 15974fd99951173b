import type { RecordKind } from '../../../store/record.ts';
import type { Params } from '../route.ts';
import type { Input } from '../server.ts';

export type Filter = Omit<Input<'records'>, 'before'>;

const HOUR = 3_600_000;

/** The spans that count back from now. */
export const RECENT = new Map([
  ['1h', { label: 'Last hour', ms: HOUR }],
  ['24h', { label: 'Last 24 hours', ms: 24 * HOUR }],
  ['7d', { label: 'Last 7 days', ms: 7 * 24 * HOUR }],
  ['30d', { label: 'Last 30 days', ms: 30 * 24 * HOUR }],
]);

export const KINDS: Record<RecordKind, string> = {
  call: 'Calls',
  decision: 'Decisions by people',
  intent: 'Starts of writes',
  late: 'Late ends of writes',
  erasure: 'Erasures',
  prune: 'Removals of old records',
};

/** The filter that an address stands for. The server refuses a value that means nothing. */
export function filterOf({ tool, caller, conversationId, outcome, kind, span = '', since, until }: Params): Filter {
  const recent = RECENT.get(span);
  const times = recent ? { since: new Date(Date.now() - recent.ms).toISOString() } : { since, until };
  return { tool, caller, conversationId, outcome, kind, ...times } as Filter;
}
