import type { JsonObject } from '../schema/json.ts';
import type {
  AuditFilter,
  AuditRecord,
  AuditStats,
  Checkpoint,
  StatsFilter,
  Status,
  Verification,
} from '../store/record.ts';
import type { Store } from '../store/store.ts';
import type { CompiledList } from '../tool/compiled-list.ts';
import type { Caller, Context, Progress, Tool, ToolSource } from '../tool/tool.ts';
import type { Outcome, Pending } from './outcome.ts';
import type { Approver } from './policy.ts';

/** What a model asked for. */
export interface ToolCall {
  name: string;
  /** An object, or JSON text. Left out, it means `{}`. */
  arguments?: unknown;
  /** The provider's id for the call. It goes on the record, and is never used as a key. */
  id?: string;
}

export interface CallOptions {
  /** By default, `{ id: 'anonymous' }`. */
  caller?: Caller;
  context?: Context;
  /** Names one logical call of this caller. Its handler starts once, and repeats get the same outcome. */
  key?: string;
  /** Cancels a read. A write that has started goes on, and the call returns `interrupted`. */
  signal?: AbortSignal;
  /** For the record. */
  conversationId?: string;
  onProgress?(update: Progress): void;
  /** Hears what each step of the gate made of the call. */
  onVerdict?(verdict: Verdict): void;
}

/**
 * What one step made of a call: plain JSON, with no secret and no developer-only error.
 * A step with nothing to do says nothing. The last verdict of every call is that of `record`.
 */
export type Verdict = { tool: string; passed: boolean } & (
  | { step: 'look_up' /** The tool's label. */; stage?: string }
  | { step: 'validate'; args?: JsonObject; repairs?: { path: string; kind: string }[]; fields?: string[] }
  | { step: 'rules'; action: 'allow' | 'ask' | 'deny'; rule?: string }
  | { step: 'approval'; status: ApprovalStatus; approvalId: string; approver?: string; editedArgs?: JsonObject }
  | { step: 'limits'; limit?: string }
  | { step: 'run'; durationMs?: number; replayed?: true }
  | { step: 'record'; status: Status /** The outcome's text, without secrets. */; text: string }
);

export const APPROVAL_STATUSES = ['pending', 'approved', 'rejected', 'cancelled', 'expired', 'used'] as const;
export type ApprovalStatus = (typeof APPROVAL_STATUSES)[number];

export interface Approval extends Pending {
  status: ApprovalStatus;
  /** As JSON, without secrets. */
  caller: Caller;
  key: string;
  fingerprint: string;
  conversationId?: string;
  /** Every rule that asked. `rule` is the first. */
  rules: string[];
  /** Why the rule asks, if it says. */
  reason?: string;
  createdAt: string;
  /** The arguments that will run, if the approver changed them. */
  editedArgs?: JsonObject;
  decision?: { by: Approver; at: string; reason?: string };
}

export interface ApprovalFilter {
  /** `'pending'` by default. */
  status?: ApprovalStatus | 'all';
  /** A caller's id. */
  caller?: string;
  tool?: string;
  conversationId?: string;
  limit?: number;
}

/** Why a decision was not taken. `message` is for the person who tried. */
export interface Refusal {
  ok: false;
  code: 'not_found' | 'already_decided' | 'expired' | 'not_allowed' | 'invalid' | 'denied';
  message: string;
}

export type Decided = { ok: true; approval: Approval } | Refusal;

export interface Deciding {
  by: Approver;
  /** For rules that need one. */
  context?: Context;
}

/** An id may come straight from an outcome. If it is missing, it is not found. */
export interface Approvals {
  /** Oldest first. */
  list(filter?: ApprovalFilter): Promise<Approval[]>;
  get(approvalId: string | undefined): Promise<Approval | undefined>;
  /** Records the decision; the call runs when its owner repeats it. `args` replaces the arguments, but for secrets. */
  approve(approvalId: string | undefined, decision: Deciding & { args?: unknown }): Promise<Decided>;
  /** Open to those who may approve, to the caller and to the operator. The model is told `reason`. */
  reject(approvalId: string | undefined, decision: Deciding & { reason?: string }): Promise<Decided>;
}

/** A write that started, and of which we don't know how it ended. */
export interface InterruptedWrite {
  id: string;
  tool: string;
  /** The caller's id. */
  caller: string;
  key: string;
  /** The key that the handler was given, to look for in its backend. */
  handlerKey: string;
  /** As run, without secrets. */
  args: JsonObject;
  startedAt: string;
}

export interface Interrupted {
  /** Oldest first. */
  list(): Promise<InterruptedWrite[]>;
  /** Records whether the write took effect. Its key never runs again, and equal writes stop asking. */
  settle(id: string, finding: { by: Approver; applied: boolean; reason?: string }): Promise<{ ok: true } | Refusal>;
}

export interface Audit {
  /** One page, newest first: 100 records unless `limit` says otherwise. */
  list(filter?: AuditFilter & { limit?: number }): Promise<AuditRecord[]>;
  /** Every record that matches, oldest first, in flat memory. */
  records(filter?: AuditFilter): AsyncIterable<AuditRecord>;
  /** The same as lines of text, each with its line ending. JSON Lines by default. */
  export(filter?: AuditFilter & { format?: 'jsonl' | 'csv' }): AsyncIterable<string>;
  stats(filter?: StatsFilter): Promise<AuditStats>;
  /** Walks the whole chain. With a `checkpoint` from an earlier run, it also finds a cut tail or a rewritten chain. */
  verify(options?: { checkpoint?: Checkpoint }): Promise<Verification>;
}

export interface DoorOptions extends CallOptions {
  /** The compiled list that the model was shown. The call is then read, and answered, in its terms. */
  compiledList?: CompiledList;
  /** All goes as usual, an approval may be opened and a settled key replayed, but no handler starts: `not_run`. */
  hold?: boolean;
  /** Like `hold`, for a door that only asks whether the call must wait. Only an approval's news goes on the record. */
  probe?: boolean;
  /**
   * The door will not make this call. If its key has started or was refused by a person, that outcome stands.
   * Otherwise an unused approval is cancelled, and the call is recorded and answered like this.
   */
  withdraw?: { status: 'not_run' | 'interrupted'; text: string };
}

/** What the doors (the loop, the MCP server, the adapters, the CLI) need of the gate. Not for users. */
export interface Gate {
  call(call: ToolCall, options?: DoorOptions): Promise<Outcome>;
  /** Whether the store has a claim or an approval for this key. */
  knows(key: string, caller?: Caller): Promise<boolean>;
  /** With `ownCall`, a rule that has no `approver` accepts the caller too. */
  mayApprove(approvalId: string, options: Deciding & { ownCall?: boolean }): Promise<boolean>;
  /** `approvals.approve` with `ownCall`: for a door at which the caller owns the process. */
  confirm(approvalId: string, decision: Deciding): Promise<Decided>;
  /** Whether a call to this tool (by the author's name) is a write or may ask. A turn with none such needs no keys. */
  mayPause(name: string): boolean;
  /** The tool that a call would run. For a deferred toolbox's `call_tool`, that is the one named inside. */
  toolOf(call: ToolCall, compiledList?: CompiledList): Tool | undefined;
  readonly sources: readonly ToolSource[];
  /** Gives a toolbox that was made without a store this one. Call it before first use. */
  useDefaultStore(open: () => Store): void;
}
