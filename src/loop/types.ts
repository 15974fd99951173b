import type { ToolChoice } from '../api/request.ts';
import type { Usage } from '../api/turn.ts';
import type { Outcome, Pending } from '../gate/outcome.ts';
import type { TrustedTexts } from '../gate/types.ts';
import type { SchemaInput } from '../tool/schema-types.ts';
import type { CallerOption, ContextOption } from '../tool/tool.ts';
import type { Toolbox } from '../toolbox/types.ts';
import type { Conversation } from './conversation.ts';
import type { LoopEvent, LoopStatus } from './events.ts';
import { isModelError, type Model } from './model.ts';

export interface LoopOptions<Output extends SchemaInput | undefined = SchemaInput | undefined>
  extends CallerOption,
    TrustedTexts,
    ContextOption {
  /** The model to ask. */
  model: Model;
  /** Runs the calls. */
  toolbox: Toolbox;
  /**
   * The user's next message.
   *
   * It may be left out when there is a conversation to resume.
   */
  prompt?: string;
  /** Says what a prompt does to waiting calls (default `'cancel'`). */
  whileWaiting?: 'cancel' | 'keep';
  /**
   * Keeps the conversation in the toolbox's store.
   *
   * It is kept under `caller` and `conversationId`, and one run at a time has it.
   */
  stored?: boolean;
  /**
   * Resumes from a result, error or checkpoint.
   *
   * The value that you pass is not changed.
   */
  conversation?: Conversation;
  /**
   * Names a new conversation (random by default).
   *
   * The id goes on its records and approvals.
   */
  conversationId?: string;
  /**
   * The system prompt, which the conversation keeps.
   *
   * Claude's thinking is bound to it, so don't change it midway.
   */
  system?: string;
  /**
   * Caps the model's turns in this run (default 20).
   *
   * The last turn's calls still run.
   */
  maxSteps?: number;
  /**
   * Forces or forbids a call (default `'auto'`).
   *
   * `'required'` and a named tool hold for the first turn after a prompt, and `'none'` for all turns.
   */
  toolChoice?: ToolChoice;
  /**
   * Asks for a final answer that fits this schema.
   *
   * For a list or a scalar, the tool that takes the answer has one argument, `answer`. A reply in text is accepted if
   * it fits.
   */
  output?: Output;
  /** Streams text and arguments to `onEvent`. */
  stream?: boolean;
  /**
   * Ends the run.
   *
   * A write that has started goes on, and a resume tells how it ended.
   */
  signal?: AbortSignal;
  /**
   * Receives each event.
   *
   * It is not awaited. If it throws or rejects, the run ends with that error once the turn's calls are done.
   */
  onEvent?(event: LoopEvent): unknown;
  /**
   * Saves the conversation before each turn's writes.
   *
   * It is awaited. Resume from what it was given, and a crash repeats no write.
   */
  onCheckpoint?(conversation: Conversation): unknown;
}

/** Why a run ends. */
export type End = { status: 'done'; output?: unknown } | { status: Exclude<LoopStatus, 'done'>; reason: string };

export const ABORT: End = { status: 'aborted', reason: 'The signal was aborted.' };
export const PAUSED: End = { status: 'paused', reason: 'A call waits for approval, or for work that ends elsewhere.' };

export const noUsage = (): Usage => ({ inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 });

/** What a run has come to, however it ends. */
export interface RunState {
  /** Can always be resumed. */
  conversation: Conversation;
  /**
   * Lists this run's calls.
   *
   * They are in the order asked.
   */
  outcomes: Outcome[];
  /** Sums this run's tokens. */
  usage: Usage;
}

export type LoopResult<Output = undefined> = RunState & {
  /**
   * The model's last text.
   *
   * It is that of the last turn.
   */
  text: string;
  /** Lists the calls that wait for approval. */
  pending: Pending[];
  /** Counts this run's model turns. */
  steps: number;
} & (
    | { status: 'done'; output: Output; reason?: undefined }
    | { status: Exclude<LoopStatus, 'done'>; output?: undefined /** Why, for the developer. */; reason: string }
  );

/**
 * A run could not go on.
 *
 * `cause` is what was thrown, and `conversation` can be resumed.
 */
export class LoopError extends Error implements RunState {
  override name = 'LoopError';
  /** The HTTP status, if an API refused a request. */
  readonly status: number | undefined;
  // Not enumerable, so that logging the error doesn't log the secrets that they hold.
  declare readonly conversation: Conversation;
  declare readonly outcomes: Outcome[];
  declare readonly usage: Usage;

  constructor(cause: unknown, state: RunState) {
    super(cause instanceof Error ? cause.message : String(cause), { cause });
    this.status = isModelError(cause) ? cause.status : undefined;
    for (const [field, value] of Object.entries(state)) Object.defineProperty(this, field, { value });
  }
}
