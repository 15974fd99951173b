import type { StreamListener, ToolChoice } from '../api/request.ts';
import type { Api } from '../dialect/entry.ts';
import type { Duration } from '../gate/policy.ts';
import type { JsonObject } from '../schema/json.ts';
import type { Compiled, CompileOptions } from '../toolbox/compile-tools.ts';

export interface ModelSettings {
  /** Where a compatible server's schema rules differ from the API's, such as `dialects.llamaCpp`. */
  dialect?: CompileOptions['dialect'];
  /** How often a request is sent again after a passing failure. 3 by default. */
  maxRetries?: number;
  /** How long the server may stay silent. `'5m'` by default. */
  idleTimeout?: Duration;
}

export interface ModelRequest {
  system: string | undefined;
  /** The same array for a whole run, and it only grows. */
  messages: readonly JsonObject[];
  /** The same array while the list is unchanged. */
  tools: JsonObject[];
  /** A named choice holds the wire name. */
  toolChoice: ToolChoice;
  /** Present if the response is to be streamed. */
  listener: StreamListener | undefined;
  signal: AbortSignal;
  /** To be called whenever the server sends something. */
  onActivity(): void;
  /** For a model that is no model, and writes its calls in the author's terms. */
  compiled: Compiled<Api>;
}

/** Made by the functions of `toolcrib/models`, or by `scriptedModel`. */
export interface Model extends ModelSettings {
  api: Api;
  id: string;
  /** Makes one attempt. Gives the API's whole response, or throws a `ModelError`. */
  send(request: ModelRequest): Promise<unknown>;
}

/**
 * What can be done about a failed request: `transient`, send it again; `mistake`, tell the model that its call was
 * unreadable; `too_strict`, send fewer strict tools; `fatal`, nothing.
 */
export type FailureKind = 'transient' | 'mistake' | 'too_strict' | 'fatal';

/** A request to a model failed. The message never holds the API key. */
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
