import type { Api } from '../../dialect/entry.ts';
import { own } from '../../schema/json.ts';
import type { AuditRecord, RecordOutcome } from '../../store/record.ts';

export type Tone = 'good' | 'wait' | 'bad' | 'wrong' | 'info' | 'plain';

/** Each outcome, for someone who reads no code. The chart stacks them in this order. */
export const OUTCOMES: Record<RecordOutcome, { label: string; tone: Tone }> = {
  ok: { label: 'Succeeded', tone: 'good' },
  pending: { label: 'Asked for approval', tone: 'wait' },
  running: { label: 'Running elsewhere', tone: 'wait' },
  invalid: { label: 'Wrong arguments', tone: 'wrong' },
  unknown_tool: { label: 'Unknown tool', tone: 'wrong' },
  denied: { label: 'Denied', tone: 'bad' },
  rejected: { label: 'Rejected', tone: 'bad' },
  failed: { label: 'Failed', tone: 'bad' },
  interrupted: { label: 'Interrupted', tone: 'bad' },
  rate_limited: { label: 'Over a limit', tone: 'info' },
  expired: { label: 'Expired', tone: 'plain' },
  not_run: { label: 'Not run', tone: 'plain' },
  started: { label: 'Write started', tone: 'plain' },
  approved: { label: 'Approved', tone: 'info' },
  cancelled: { label: 'Cancelled', tone: 'plain' },
  applied: { label: 'Took effect', tone: 'info' },
  refused: { label: 'Decision refused', tone: 'bad' },
  disabled: { label: 'Tool disabled', tone: 'bad' },
  enabled: { label: 'Tool enabled', tone: 'info' },
  erased: { label: 'Data erased', tone: 'info' },
  pruned: { label: 'Old records dropped', tone: 'info' },
  not_applied: { label: 'Had no effect', tone: 'info' },
};

/** A record that was changed in the store may have any outcome, and must still be shown. */
export const outcomeOf = (outcome: RecordOutcome) => own(OUTCOMES, outcome) ?? { label: outcome, tone: 'plain' };

export const API_NAMES: Record<Api, string> = {
  anthropic: 'Anthropic',
  'openai-responses': 'OpenAI Responses',
  'openai-chat': 'OpenAI Chat',
  gemini: 'Gemini',
  bedrock: 'Bedrock',
  ollama: 'Ollama',
};

export const number = new Intl.NumberFormat('en').format;

export const counted = (amount: number, noun: string) => `${number(amount)} ${noun}${amount === 1 ? '' : 's'}`;

/** In UTC, as in the export and the CLI, so that people in different places speak of the same time. */
export const timeOf = (iso: string) => iso.slice(0, 19).replace('T', ' ');

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

/** Milliseconds from now, in words: `5 minutes ago`, `in 7 days`. */
export function relativeTime(ahead: number): string {
  const [unit, length] = UNITS.find(([, length]) => Math.abs(ahead) >= length) ?? [];
  if (unit) return new Intl.RelativeTimeFormat('en').format(Math.round(ahead / length), unit);
  return ahead > 0 ? 'in under a minute' : 'just now';
}

export const duration = (ms: number) => (ms < 1 ? 'under 1 ms' : `${number(Math.round(ms))} ms`);

export function repairsOf(repairs: AuditRecord['repairs'] = []): string {
  return repairs.map(({ path, kind }) => `${path || 'the arguments'} (${kind})`).join(', ');
}
