import type { JsonObject } from '../schema/json.ts';
import type { Effect } from '../tool/tool.ts';

/** How a call ends. */
export const STATUSES = [
  'ok',
  'unknown_tool',
  'invalid',
  'denied',
  'rate_limited',
  'pending',
  'failed',
  'interrupted',
  'not_run',
] as const;
export type Status = (typeof STATUSES)[number];

/** What a record can say: a call's status, or a step in the life of a write or an approval. */
export const RECORD_OUTCOMES = [
  ...STATUSES,
  'started',
  'approved',
  'rejected',
  'expired',
  'cancelled',
  'applied',
  'not_applied',
  'refused',
] as const;
export type RecordOutcome = (typeof RECORD_OUTCOMES)[number];

/**
 * - `call`: how one delivery of a call ended. There is exactly one for each delivery.
 * - `intent`: a write is about to start.
 * - `decision`: someone approved, rejected or cancelled a call, or settled an interrupted write, or was refused.
 * - `late`: a write ended after its caller had been told `interrupted`.
 */
export const RECORD_KINDS = ['call', 'intent', 'decision', 'late'] as const;
export type RecordKind = (typeof RECORD_KINDS)[number];

/** What the gate puts on the record. It holds no secret. */
export interface AuditEntry {
  /** ISO 8601, in UTC. */
  time: string;
  kind: RecordKind;
  outcome: RecordOutcome;
  /** The caller's id. */
  caller: string;
  tenant?: string;
  /** The caller as JSON, without secrets. */
  callerDetails?: JsonObject;
  tool: string;
  key: string;
  fingerprint?: string;
  effect?: Effect;
  /** The tool's label, such as `ENRICHMENT`. */
  stage?: string;
  /** The provider's id for the call. */
  callId?: string;
  conversationId?: string;
  /** Shared by the calls that the model made in one turn. */
  turnId?: string;
  /** The arguments as decoded. */
  args?: JsonObject;
  /** The arguments as run, if an approver changed them. */
  editedArgs?: JsonObject;
  /** All that is kept of arguments that did not parse, or that named no known tool. */
  argsLength?: number;
  repairs?: { path: string; kind: string }[];
  /** The fields that were wrong. */
  fields?: string[];
  /** The rule or limit that decided. */
  rule?: string;
  approvalId?: string;
  /** The id of the person who decided. */
  approver?: string;
  /** The handler's result as text, before `present` shaped it. */
  result?: string;
  /** Why the call did not succeed, or the reason that a person gave. */
  reason?: string;
  /** An unexpected error, with its stack. The model never saw it. */
  error?: string;
  /** What the model was given in place of `error`. */
  reference?: string;
  /** The handler did not run: this delivery got the outcome of an earlier one. */
  replayed?: true;
  /** How long the handler ran. */
  durationMs?: number;
}

/** A place in the chain. Keep one outside the store, to find out later whether records were cut off or rewritten. */
export interface Checkpoint {
  seq: number;
  hash: string;
}

/** An entry in its place in the chain. `seq` counts from 1, and `prev` is the hash of the record before. */
export interface AuditRecord extends AuditEntry, Checkpoint {
  prev: string;
}

/** A `Date`, milliseconds since 1970, or ISO 8601 text. */
export type Time = Date | number | string;

export interface AuditFilter {
  caller?: string;
  /** A record that has no tenant matches none. */
  tenant?: string;
  tool?: string;
  outcome?: RecordOutcome;
  kind?: RecordKind;
  conversationId?: string;
  /** From this time on. */
  since?: Time;
  /** Up to this time, but without it. */
  until?: Time;
  /** Only records with a lower `seq`. Give the last `seq` of a page to get the next. */
  before?: number;
  /** Only records with a higher `seq`. */
  after?: number;
}

export type Verification = {
  /** How many records were found sound. */
  records: number;
  /** How many records a memory store has let go. */
  dropped: number;
} & (
  | { ok: true; checkpoint: Checkpoint }
  | { ok: false /** The first record that is not as it should be. */; seq: number; problem: string }
);

export interface StatsFilter {
  /** The length of a period, in UTC. `'hour'` by default. */
  by?: 'minute' | 'hour' | 'day';
  tool?: string;
  tenant?: string;
  /** Whole periods are counted: each that reaches into this span. */
  since?: Time;
  until?: Time;
}

/** Counts of `call` records. */
export interface AuditStats {
  /** Oldest first. A period with no calls is left out. */
  timeline: { time: string; outcome: RecordOutcome; calls: number }[];
  /** `wrong` counts `invalid` and `unknown_tool`. The 100 most often wrong, in that order. */
  tools: { tool: string; calls: number; wrong: number }[];
  /** The 100 fields that were most often wrong, in that order. */
  fields: { tool: string; field: string; wrong: number }[];
}
