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
  'running',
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
  'disabled',
  'enabled',
  'erased',
  'pruned',
] as const;
export type RecordOutcome = (typeof RECORD_OUTCOMES)[number];

/**
 * - `call`: how one delivery of a call ended. There is exactly one for each delivery.
 * - `intent`: a write is about to start.
 * - `decision`: someone approved, rejected or cancelled a call, or settled an interrupted write, or was refused; or
 *   disabled or enabled a tool.
 * - `completion`: a suspended call was completed, expired or was cancelled.
 * - `late`: a write ended after its caller had been told `interrupted`, or a completion came after the expiry.
 * - `erasure`, `prune`: someone blanked fields of earlier records, or dropped the oldest.
 */
export const RECORD_KINDS = ['call', 'intent', 'decision', 'completion', 'late', 'erasure', 'prune'] as const;
export type RecordKind = (typeof RECORD_KINDS)[number];

/** What the gate puts on the record. It holds no secret. */
export interface AuditEntry {
  /** ISO 8601, in UTC. */
  time: string;
  /**
   * Says what the record is of, and so which values `outcome` has.
   *
   * - `call`: one delivery of a call ended. Its status, or `rejected` or `expired` where an approval denied it.
   * - `intent`: a write is about to start. `started`.
   * - `decision`: a person decided on an approval, settled a write or switched a tool, or an approval expired.
   *   `approved`, `rejected`, `cancelled`, `expired`, `applied`, `not_applied`, `refused`, `disabled` or `enabled`.
   * - `completion`: a suspended call ended. Its status, or `expired` or `cancelled`.
   * - `late`: a call ended after its caller was told otherwise. Its status.
   * - `erasure`, `prune`: someone erased or pruned. `erased` or `pruned`.
   */
  kind: RecordKind;
  outcome: RecordOutcome;
  /** The caller's id. */
  caller: string;
  tenant?: string;
  /** The caller as JSON, without secrets. */
  callerDetails?: JsonObject;
  tool: string;
  key: string;
  /** Identifies the version of the tool. */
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
  /**
   * Lists the repairs that were made to the arguments. `kind` is one of these:
   *
   * - `blank`: empty text for the arguments was read as `{}`.
   * - `fenced`: the object was in a Markdown fence.
   * - `python-literal`: `"True"` or `"['a']"` stood where no string is allowed, or the arguments were a Python dict.
   * - `json-in-string`: `"[1,2]"`, `"5"` or `"true"` stood where no string is allowed.
   * - `null-for-optional`: `null` for an optional field that can't be null was read as absent.
   * - `enum-case`: a string matched exactly one member but for case.
   */
  repairs?: { path: string; kind: string }[];
  /** The fields that were wrong. */
  fields?: string[];
  /** The rule or limit that decided. */
  rule?: string;
  /** What the gate's checks found out about the call. */
  notes?: JsonObject;
  approvalId?: string;
  /** The tool's own line about a call that asks for approval. */
  summary?: string;
  /** When a call that waits will expire. */
  expiresAt?: string;
  /** What the person who decided noted for their colleagues. The model never saw it. */
  note?: string;
  /** The id of the person who decided. */
  approver?: string;
  /** On a vote that is not the last: the rules that need more. */
  waitsFor?: string[];
  /** What the model read. */
  result?: string;
  /** Why the call did not succeed, or the reason that a person gave. */
  reason?: string;
  /** An unexpected error, with its stack. The model never saw it. */
  error?: string;
  /** What the model was given in place of `error`. */
  reference?: string;
  /** The handler did not run: this delivery got the outcome of an earlier one. */
  replayed?: true;
  /** How often a read was tried, if more than once. */
  attempts?: number;
  /** How long the handler ran. */
  durationMs?: number;
  /** A long erasure has many records with one `id`. `blanked` has a digest of what remains of each record, by `seq`. */
  erasure?: { id: string; blanked: Record<string, string> };
  /** The last record that was dropped. */
  pruned?: Checkpoint;
}

/**
 * A place in the chain.
 *
 * Keep one outside the store, to find out later whether records were cut off or rewritten.
 */
export interface Checkpoint {
  seq: number;
  hash: string;
}

/**
 * One entry of the record.
 *
 * `seq` counts from 1, and `prev` is the hash of the record before.
 */
export interface AuditRecord extends AuditEntry, Checkpoint {
  prev: string;
  /** The salt of each field that can be erased. A record of 0.1.0 has none. */
  salts?: Record<string, string>;
  /** The fields that were blanked, each with the digest that stands for it in the hash. */
  erased?: Record<string, string>;
  /** The `seq` of the erasure's record. */
  erasedBy?: number;
  /** What is stored is no longer a record. Only the fields that the store keeps for searching are given. */
  damaged?: true;
}

/** An erasure, as `verify` lists it. */
export interface Erasure {
  /** Of its first record. */
  seq: number;
  time: string;
  by: string;
  reason?: string;
  /** How many records it blanked. */
  records: number;
}

/** A `Date`, milliseconds since 1970, or ISO 8601 text. */
export type Time = Date | number | string;

/** `since` and `until` take times; `after` and `before` take a `seq`. */
export interface AuditFilter {
  /** Matches the caller's id. */
  caller?: string;
  /** Matches the tenant. A record that has none never matches. */
  tenant?: string;
  /** Matches the tool's name. */
  tool?: string;
  /** Matches a call's status, or a step such as `started` or `approved`. */
  outcome?: RecordOutcome;
  /** Matches the kind of record. */
  kind?: RecordKind;
  /** Matches the call's conversation. */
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
  /** How many records were pruned, or let go by a memory store. */
  dropped: number;
  /** The erasures since the checkpoint, or all of them. */
  erasures: Erasure[];
} & (
  | { ok: true; checkpoint: Checkpoint }
  | {
      ok: false;
      /** The first record that is not as it should be. */
      seq: number;
      problem: string;
      /** The chain is sound in itself, but the checkpoint's record is gone, so nothing ties the two together. */
      pruned?: true;
    }
);

export interface StatsFilter {
  /** The length of a period, in UTC. `'hour'` by default. */
  by?: 'minute' | 'hour' | 'day';
  /** Counts only this tool's calls. */
  tool?: string;
  /** Counts only this tenant's calls. */
  tenant?: string;
  /** Whole periods are counted: each that reaches into this span. */
  since?: Time;
  /** Ends the span that `since` starts. */
  until?: Time;
}

/** How long handlers ran, in milliseconds. Each percentile is within a tenth of the true one. */
export interface Latency {
  calls: number;
  p50: number;
  p95: number;
  p99: number;
}

/** Counts of `call` records. */
export interface AuditStats {
  /** Oldest first. A period with no calls is left out. */
  timeline: { time: string; outcome: RecordOutcome; calls: number }[];
  /** `wrong` counts `invalid` and `unknown_tool`. The 100 most often wrong, in that order. */
  tools: { tool: string; calls: number; wrong: number }[];
  /** The 100 fields that were most often wrong, in that order. */
  fields: { tool: string; field: string; wrong: number }[];
  /** Of all tools, and of the 100 slowest by `p95`. It is absent if no handler ran. */
  latency?: Latency & { tools: ({ tool: string } & Latency)[] };
}
