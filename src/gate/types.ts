import type { JsonObject } from '../schema/json.ts';
import type { Status } from '../store/record.ts';
import type { CompiledList } from '../tool/compiled-list.ts';
import type { Caller, CallerOption, Context, ContextOption, Progress } from '../tool/tool.ts';
import type { ApprovalStatus } from './approvals/types.ts';

/** What a model asked for. */
export interface ToolCall {
  name: string;
  /** An object, or JSON text. Left out, it means `{}`. */
  arguments?: unknown;
  /** The provider's id for the call. It goes on the record, and is never used as a key. */
  id?: string;
}

/** The texts in which a labelled call's targets are looked for. They are not stored, so give them each time. */
export interface TrustedTexts {
  /**
   * Gives provenance all that the user has written.
   *
   * By default it is the user's messages in this conversation, where those are known. `toolbox.call` knows none, so
   * give them on every call.
   */
  userMessages?: readonly string[];
  /**
   * Gives provenance text of your own.
   *
   * An example is a system prompt that holds nothing from outside.
   */
  trustedText?: string;
}

/** The options of a call, other than who makes it. */
export interface CallSettings extends TrustedTexts {
  /**
   * Names one logical call, which then starts at most once.
   *
   * Repeats by the same caller get the same outcome.
   *
   * A read with a key starts again if it was cancelled, timed out, threw anything but a `ToolError`, lost its process
   * or had a secret in its result.
   *
   * Without a key, a call whose approval was rejected is told so once, and the next one is new.
   */
  key?: string;
  /**
   * Cancels a read. A started write goes on.
   *
   * The call of such a write returns `interrupted`.
   */
  signal?: AbortSignal;
  /**
   * Names the call's conversation.
   *
   * A call with no key joins only the approvals of its own conversation.
   */
  conversationId?: string;
  /** Groups the calls of one model turn. */
  turnId?: string;
  /**
   * Receives the handler's progress.
   *
   * An error in the listener is ignored.
   */
  onProgress?(update: Progress): void;
  /**
   * Receives each step of the gate.
   *
   * It is given JSON without secrets. An error in the listener is ignored.
   */
  onVerdict?(verdict: Verdict): void;
}

export interface CallOptions extends CallSettings, CallerOption, ContextOption {}

/** The options of a call that comes through the loop, `answer`, the MCP server or an adapter. */
export interface GateOptions extends Omit<CallSettings, 'userMessages'> {
  /** A function is asked only if the tool has targets. */
  userMessages?: readonly string[] | (() => readonly string[]);
  caller?: Caller;
  context?: Context;
  /** The list that the model was shown. The call is then read, and answered, in its terms. */
  compiledList?: CompiledList;
  /**
   * Stands for the conversation where the user has named none, as an MCP connection does.
   * An approval is not bound to it, so the call can come back on another connection.
   */
  connectionId?: string;
  /** The conversation had writes before it came to this connection, so only a `conversationId` can find them. */
  beganWithWrites?: boolean;
  /** For a call with no `key`: the one under which it is found again if its handler suspends it. */
  keyIfSuspended?: string;
  /** Where the call's conversation was resumed before the model wrote it, if another run may have gone on from there. */
  resumedFrom?: readonly ResumePoint[];
  /**
   * The calls whose results the model had been given when it wrote this one, as they stand in its messages. Only those
   * are in the call's `history`. Without this, all are that have ended, but for those with the same `turnId`.
   * It is asked only if a rule needs it, and is quickest if it gives the same objects each time.
   */
  seen?(): readonly ToolCall[];
}

/** `point` is the same for every run that goes on from one state of a conversation, and `branch` is new for each. */
export interface ResumePoint {
  point: string;
  branch: string;
}

/**
 * What one step of the gate made of a call.
 *
 * It is plain JSON, with no secret and no developer-only error. A step with nothing to do says nothing. The last
 * verdict of every call is that of `record`.
 */
export type Verdict = { tool: string } & StepVerdict;

export type StepVerdict = { passed: boolean } & (
  | { step: 'look_up' /** The tool's label. */; stage?: string }
  | { step: 'validate'; args?: JsonObject; repairs?: { path: string; kind: string }[]; fields?: string[] }
  | { step: 'rules'; action: 'allow' | 'ask' | 'deny'; rule?: string }
  | { step: 'approval'; status: ApprovalStatus; approvalId: string; approver?: string; editedArgs?: JsonObject }
  | { step: 'limits'; limit?: string }
  | { step: 'run'; durationMs?: number; replayed?: true }
  | { step: 'record'; status: Status /** The outcome's text, without secrets. */; text: string }
);
