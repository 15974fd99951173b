import type { JsonObject } from '../../schema/json.ts';

/**
 * How a suspended call ended.
 *
 * A `result` is taken as JSON, and passes the `outputSchema`, `present` and the masks. An `error` that is text counts
 * as a `ToolError`: the model reads it, and a write had no effect. Any other counts as thrown.
 */
export type Completion = { result: unknown; error?: undefined } | { error: unknown; result?: undefined };

export type Completed =
  | { ok: true }
  | {
      ok: false;
      /** With `expired`, the completion is on the record all the same. With `invalid`, the ticket is still good. */
      code: 'not_found' | 'already_completed' | 'expired' | 'invalid';
      message: string;
    };

/** A call whose work goes on elsewhere. */
export interface SuspendedCall {
  id: string;
  tool: string;
  /** The caller's id. */
  caller: string;
  tenant?: string;
  conversationId?: string;
  key: string;
  /** As run, without secrets. */
  args: JsonObject;
  startedAt: string;
  expiresAt: string;
  /** Its data was erased, so `args` is empty. */
  erased?: true;
}

export interface SuspendedCalls {
  /** Lists them, oldest first. */
  list(filter?: { tenant?: string }): Promise<SuspendedCall[]>;
}
