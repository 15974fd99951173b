import type { JsonObject } from '../../schema/json.ts';
import type { Status } from '../../store/record.ts';
import type { Caller, Context } from '../../tool/tool.ts';
import type { Pending } from '../outcome.ts';
import type { Approver } from '../policy/types.ts';
import type { Notes } from '../provenance/types.ts';

export const APPROVAL_STATUSES = ['pending', 'approved', 'rejected', 'cancelled', 'expired', 'used'] as const;
export type ApprovalStatus = (typeof APPROVAL_STATUSES)[number];

/** One person's approval. */
export interface Vote {
  by: Approver;
  at: string;
  /** The rules that it counts for. */
  rules: string[];
  note?: string;
}

/** How many more people a rule needs. */
export interface Needed {
  rule: string;
  approvals: number;
}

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
  /** What the gate's checks found out about the call: `origins` says where each target came from. */
  notes?: Notes;
  createdAt: string;
  /** The arguments that will run, if the approver changed them. */
  editedArgs?: JsonObject;
  /** How often they have been changed, if ever. */
  revision?: number;
  /** The arguments that the gate filled in. An edit must leave them out. */
  injected?: string[];
  /** Those who have approved it since it was last changed. */
  votes?: Vote[];
  /** Who is still needed, unless one person was enough from the start. */
  waitsFor?: Needed[];
  /** The last vote, or the rejection or cancellation. */
  decision?: { by: Approver; at: string; reason?: string; note?: string };
  /** Its data was erased, so `args` is empty. */
  erased?: true;
}

export interface ApprovalFilter {
  /** `'pending'` by default. */
  status?: ApprovalStatus | 'all';
  /** A caller's id. */
  caller?: string;
  /** Matches the caller's tenant. */
  tenant?: string;
  /** Matches the tool's name. */
  tool?: string;
  /** Matches the call's conversation. */
  conversationId?: string;
  /** Keeps only this many of the oldest. All are given by default. */
  limit?: number;
}

/** Why a decision was not taken. `message` is for the person who tried. */
export interface Refusal {
  ok: false;
  code: 'not_found' | 'already_decided' | 'expired' | 'not_allowed' | 'invalid' | 'denied' | 'still_running';
  message: string;
}

export type Decided = { ok: true; approval: Approval } | Refusal;

export interface Deciding {
  by: Approver;
  /** For rules that need one. */
  context?: Context;
}

export interface Noted {
  /** For the record and other approvers. It is in no outcome and no event, so the model and the caller never get it. */
  note?: string;
}

export interface Approving extends Deciding, Noted {
  /** Replaces the arguments, but for secrets and injected ones, and voids the earlier votes. */
  args?: unknown;
  /**
   * The `revision` that the person was shown, or 0 if it had none. If there has been an edit since, the vote is refused.
   *
   * Left out, the vote is for the call as it stands. If an edited call has asked anew, its first vote needs this or `args`.
   */
  revision?: number;
}

/**
 * The calls that have asked for approval.
 *
 * An id may come straight from an outcome. If it is missing, it is not found.
 */
export interface Approvals {
  /** Lists approvals, oldest first (by default, the pending). */
  list(filter?: ApprovalFilter): Promise<Approval[]>;
  /** Finds one approval. */
  get(approvalId: string | undefined): Promise<Approval | undefined>;
  /**
   * Records a vote. `args` edits the call.
   *
   * Once every rule has enough votes, the call runs when its caller repeats it.
   */
  approve(approvalId: string | undefined, decision: Approving): Promise<Decided>;
  /**
   * Rejects the call, and tells the model `reason`.
   *
   * It is open to those who may approve, to the caller and to the operator.
   */
  reject(approvalId: string | undefined, decision: Deciding & Noted & { reason?: string }): Promise<Decided>;
}

/**
 * A write that started, and of which we don't know how it ended.
 *
 * Its handler threw something other than a `ToolError`, timed out or lost its process; or it was suspended and expired;
 * or its end could not be stored. If only the caller aborted, the write goes on, and its real end settles the key.
 */
export interface InterruptedWrite {
  id: string;
  tool: string;
  /** The caller's id. */
  caller: string;
  tenant?: string;
  conversationId?: string;
  key: string;
  /** The key that the handler was given, to look for in its backend. */
  handlerKey: string;
  /** As run, without secrets. */
  args: JsonObject;
  startedAt: string;
  /** What happened, as the model was told it. */
  reason: string;
  /** Its handler is still at work, so it can't be settled yet. */
  running: boolean;
  /** How its handler ended, if that was after the write had timed out or been settled. */
  late?: { status: Status; text: string };
  /** Its data was erased, so `args` is empty. */
  erased?: true;
}

export interface Interrupted {
  /**
   * Lists writes of unknown outcome.
   *
   * The oldest comes first.
   */
  list(filter?: { tenant?: string }): Promise<InterruptedWrite[]>;
  /**
   * Records whether the write took effect.
   *
   * Its key never runs again, and equal writes stop asking. Whoever may approve the write may settle it.
   */
  settle(id: string, finding: Deciding & { applied: boolean; reason?: string }): Promise<{ ok: true } | Refusal>;
}

export const refusal = (code: Refusal['code'], message: string): Refusal => ({ ok: false, code, message });
