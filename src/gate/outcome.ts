import type { Json, JsonObject } from '../schema/json.ts';
import type { ContentBlock } from './results/content.ts';

/** A call that waits for a person. */
export interface Pending {
  approvalId: string;
  tool: string;
  /** Secrets are removed. */
  args: JsonObject;
  /** The tool's own line about the call. Show it beside `args`, never in their place. */
  summary?: string;
  /** The rule that asked. */
  rule: string;
  /** ISO 8601. */
  expiresAt: string;
}

/** What sets one status apart from the others. */
export type StatusFields =
  | {
      status: 'ok';
      /** What the handler returned. A repeat of the key gets it as JSON, without secrets. */
      result: unknown;
      /** The result as JSON, if the tool has an `outputSchema` or gave `toolContent` its data. */
      data?: Json;
    }
  | { status: 'unknown_tool'; suggestions: string[] }
  | { status: 'invalid'; fields: string[] }
  | { status: 'denied'; cause: 'rule' | 'rejected' | 'expired'; rule: string }
  | { status: 'rate_limited'; limit: string; retryAfterMs: number }
  | ({ status: 'pending' } & Omit<Pending, 'tool'>)
  /** The handler has suspended it, and its work goes on elsewhere until `expiresAt` at the latest. */
  | { status: 'running'; expiresAt: string }
  | { status: 'failed' }
  | { status: 'interrupted' }
  | { status: 'not_run' };

/** What a caller is told of a call. `content` is given only if there is more to it than `text`. */
export type Reply = StatusFields & { text: string; content?: ContentBlock[] };

/** How a call ended. */
export type Outcome = StatusFields & {
  /** The author's name for the tool; for an unknown one, the name that was asked for. */
  tool: string;
  /** The key that was given, or else a new one. Repeat the call with it to get this outcome again. */
  key: string;
  /** What the model reads. */
  text: string;
  /** The same as blocks, with any images and other media. */
  content: ContentBlock[];
  /** Given if the status is `pending`. */
  approvalId?: string;
  /** What was thrown, if anything. For the developer only: keep it from the model and the browser. */
  error?: unknown;
};

export type PendingOutcome = Outcome & { status: 'pending' };

/** Whether a call has no outcome yet, since it waits for a person or for work elsewhere. */
export const isPaused = ({ status }: Pick<Outcome, 'status'>) => status === 'pending' || status === 'running';
