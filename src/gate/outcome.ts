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
      /** The handler returned. */
      status: 'ok';
      /** What the handler returned. A repeat of the key gets it as JSON, without secrets. */
      result: unknown;
      /** The result as JSON, if the tool has an `outputSchema` or gave `toolContent` its data. */
      data?: Json;
    }
  | {
      /** No tool has this name. */
      status: 'unknown_tool';
      suggestions: string[];
    }
  | {
      /** The arguments don't fit, or the key was another call's. */
      status: 'invalid';
      fields: string[];
    }
  | {
      /** A rule or person refused, or the approval expired. */
      status: 'denied';
      cause: 'rule' | 'rejected' | 'expired';
      rule: string;
    }
  | {
      /** A limit is full. */
      status: 'rate_limited';
      limit: string;
      retryAfterMs: number;
    }
  | ({
      /** It waits for approval. */
      status: 'pending';
    } & Omit<Pending, 'tool'>)
  /** The handler has suspended it, and its work goes on elsewhere until `expiresAt` at the latest. */
  | {
      /**
       * It is suspended.
       *
       * Its work goes on elsewhere, until `expiresAt` at the latest.
       */
      status: 'running';
      expiresAt: string;
    }
  | {
      /**
       * The handler started and failed.
       *
       * It threw a `ToolError`, or its result can't be used; or a read threw, timed out or was cancelled.
       */
      status: 'failed';
    }
  | {
      /** A write may or may not have taken effect. */
      status: 'interrupted';
    }
  | {
      /**
       * Nothing was done, so it may be repeated.
       *
       * It was cancelled, its tool has changed or is disabled, the store is down, or its handler says so.
       */
      status: 'not_run';
    };

/** What a caller is told of a call. `content` is given only if there is more to it than `text`. */
export type Reply = StatusFields & { text: string; content?: ContentBlock[] };

/** How a call ended. */
export type Outcome = StatusFields & {
  /**
   * Names the tool.
   *
   * The author's name for the tool; for an unknown one, the name that was asked for.
   */
  tool: string;
  /**
   * Names the call. Pass it again to get this outcome.
   *
   * It is the key that was given, or else a new one.
   */
  key: string;
  /** What the model reads. */
  text: string;
  /** Holds the same as blocks, with any media. */
  content: ContentBlock[];
  /** Given if the status is `pending`. */
  approvalId?: string;
  /** What was thrown. Keep it from models and browsers. */
  error?: unknown;
};

export type PendingOutcome = Outcome & { status: 'pending' };

/** Whether a call has no outcome yet, since it waits for a person or for work elsewhere. */
export const isPaused = ({ status }: Pick<Outcome, 'status'>) => status === 'pending' || status === 'running';
