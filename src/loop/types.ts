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
  model: Model;
  toolbox: Toolbox;
  /** The user's next message. */
  prompt?: string;
  /** What a prompt does to the calls that wait: `'cancel'` them, which is the default, or `'keep'` them waiting. */
  whileWaiting?: 'cancel' | 'keep';
  /** The toolbox's store keeps the conversation, under `caller` and `conversationId`, and one run at a time has it. */
  stored?: boolean;
  /** From an earlier result or checkpoint. It is not changed. */
  conversation?: Conversation;
  /** The id of a new conversation, on its records and approvals. Random by default. */
  conversationId?: string;
  /** A conversation keeps it. */
  system?: string;
  /** The most model turns in this run. 20 by default. */
  maxSteps?: number;
  /** `'auto'` by default. `'required'` and a named tool hold for the first turn after a prompt, `'none'` for all. */
  toolChoice?: ToolChoice;
  /** The schema of a typed final answer. */
  output?: Output;
  stream?: boolean;
  signal?: AbortSignal;
  /** It is not awaited. If it throws or rejects, the run ends with that error once the turn's calls are done. */
  onEvent?(event: LoopEvent): unknown;
  /** Awaited before each turn's writes. Resume from what it was given, and a crash repeats no write. */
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
  /** Of this run's calls, in the order asked. */
  outcomes: Outcome[];
  /** Summed over this run. */
  usage: Usage;
}

export type LoopResult<Output = undefined> = RunState & {
  /** The text of the model's last turn. */
  text: string;
  pending: Pending[];
  /** How many turns the model took in this run. */
  steps: number;
} & (
    | { status: 'done'; output: Output; reason?: undefined }
    | { status: Exclude<LoopStatus, 'done'>; output?: undefined /** Why, for the developer. */; reason: string }
  );

/** A run could not go on. `cause` is what was thrown, and `conversation` can be resumed. */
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
