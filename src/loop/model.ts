import type { StreamListener, ToolChoice } from '../api/request.ts';
import type { Api } from '../dialect/entry.ts';
import type { Duration } from '../gate/time.ts';
import type { JsonObject } from '../schema/json.ts';
import type { Compiled, CompileOptions } from '../toolbox/compile-tools.ts';

export interface ModelSettings {
  /**
   * Overrides the API's schema rules.
   *
   * Use it for a compatible server, as in `dialects.llamaCpp`.
   */
  dialect?: CompileOptions['dialect'];
  /** Caps retries after passing failures (default 3). */
  maxRetries?: number;
  /**
   * Bounds the server's silence (default `'5m'`).
   *
   * After it, the request is retried.
   */
  idleTimeout?: Duration;
}

export const SETTINGS: (keyof ModelSettings)[] = ['dialect', 'maxRetries', 'idleTimeout'];

export interface ModelRequest {
  system: string | undefined;
  /** While it is the same array, it only grows. */
  messages: readonly JsonObject[];
  /** The same array while the list is unchanged. */
  tools: JsonObject[];
  /** A named choice holds the wire name. */
  toolChoice: ToolChoice;
  /** The container in which the server has run code for this conversation. */
  container?: string;
  /** Present if the response is to be streamed. */
  listener: StreamListener | undefined;
  signal: AbortSignal;
  /** To be called whenever more of the response comes. */
  onActivity(): void;
  /** The tools in the author's terms, in which the scripted model writes its calls. */
  compiled: Compiled<Api>;
}

/** A model from `toolcrib/models` or `scriptedModel`. */
export interface Model extends ModelSettings {
  api: Api;
  id: string;
  /**
   * At most this many tools are strict.
   *
   * @internal
   */
  maxStrict?: number;
  /**
   * Makes one attempt. Gives the API's whole response, or throws a `ModelError`.
   *
   * @internal
   */
  send(request: ModelRequest): Promise<unknown>;
}

/**
 * What can be done about a failed request: `transient`, send it again; `mistake`, tell the model that its call was
 * unreadable; `too_strict`, send fewer strict tools; `fatal`, nothing.
 */
export type FailureKind = 'transient' | 'mistake' | 'too_strict' | 'fatal';

/**
 * A request to a model failed.
 *
 * The message never holds the API key.
 */
export class ModelError extends Error {
  override name = 'ModelError';
  readonly kind: FailureKind;
  /** The HTTP status, if there was one. */
  readonly status: number | undefined;
  /** How long the server asked us to wait. */
  readonly retryAfterMs: number | undefined;

  constructor(message: string, details: { kind: FailureKind; status?: number; retryAfterMs?: number }) {
    super(message);
    this.kind = details.kind;
    this.status = details.status;
    this.retryAfterMs = details.retryAfterMs;
  }
}

// Not `instanceof`: a model and the loop may come from two copies of this package.
export const isModelError = (error: unknown): error is ModelError =>
  error instanceof Error && error.name === 'ModelError';
