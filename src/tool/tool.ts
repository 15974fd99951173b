import type { Json, JsonObject } from '../schema/json.ts';

/**
 * Augment this once to type `caller` and `context` everywhere.
 *
 * ```ts
 * declare module 'toolcrib' {
 *   interface Register { caller: { id: string; role: string }; context: { db: Database } }
 * }
 * ```
 */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be augmented
export interface Register {}

// biome-ignore lint/suspicious/noExplicitAny: until `Register` names a type, programs use these values freely
type Unregistered = any;

/** Who asks. Its `id` and optional `tenant` identify it, and rules may read any other fields. */
export type Caller = Register extends { caller: infer C }
  ? C & { id: string }
  : { id: string; [field: string]: Unregistered };

/**
 * Per-request handles, such as a database connection.
 *
 * Never stored.
 */
export type Context = Register extends { context: infer C } ? C : Unregistered;

/** `{ id: 'anonymous' }` by default. It can't be left out once `Register` declares it. */
export type CallerOption = Register extends { caller: unknown }
  ? { caller: Caller }
  : {
      /**
       * Says who asks (default `{ id: 'anonymous' }`).
       *
       * Take it from your own authentication. A model is not sent the tools that rules hide from this caller.
       */
      caller?: Caller;
    };

/** It can't be left out once `Register` declares it, unless its type admits `undefined`. */
export type ContextOption = undefined extends Context
  ? {
      /**
       * Goes to rules and handlers, and is never stored.
       *
       * It holds the handles of this request, such as a database connection.
       */
      context?: Context;
    }
  : { context: Context };

/** A last parameter that may be left out only if none of its fields is required. */
export type OptionsParameter<Options> = Partial<Options> extends Options ? [options?: Options] : [options: Options];

export type Effect = 'read' | 'write';

/**
 * A tool as data, without its handler.
 *
 * It is all that a reviewer or a model can know of the tool.
 */
export interface ToolDefinition {
  name: string;
  /**
   * Tells the model what the tool does, and when to use it.
   *
   * In a definition that was read from data, it is empty if the author wrote none.
   */
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  effect?: Effect;
  /**
   * Sends the tool non-strict, if `false`.
   *
   * This holds on every API, and the tool's calls are still checked.
   *
   * If you wrote it only because OpenAI refused the schema, delete it.
   */
  strict?: boolean;
  /** Valid arguments, sent to the APIs that take examples. */
  examples?: JsonObject[];
  /**
   * Names more fields to keep off the record.
   *
   * Fields that the schema marks with `writeOnly` or `format: "password"` are secret already.
   */
  secrets?: string[];
  /**
   * Labels the tool in the record and the trace.
   *
   * An example is `ENRICHMENT`.
   */
  stage?: string;
  /**
   * Exempts the tool from `deferred`.
   *
   * The model has it from the start.
   */
  alwaysLoaded?: boolean;
  /**
   * The request that an OpenAPI tool makes, such as `DELETE /orders/{id}`. It is part of the fingerprint.
   *
   * @internal
   */
  httpOperation?: string;
}

/** A handler's second argument. */
export interface RunContext {
  /** Says who asked. */
  caller: Caller;
  /** What the call was given as `context`. */
  context: Context;
  /** Aborts on a timeout, or when a read is cancelled. */
  signal: AbortSignal;
  /**
   * Serves as an idempotency key.
   *
   * It is the same for every delivery of one logical call, so pass it on to your backend.
   */
  key: string;
  /**
   * Says who approved the call, if anyone.
   *
   * The people are JSON without secrets, in the order of their votes.
   */
  approval?: { approvalId: string; by: Caller[] };
  /**
   * Reports progress.
   *
   * It goes to whoever waits, such as an MCP client.
   */
  progress(update: Progress): void;
  /**
   * Completes a suspended call. Keep it secret.
   *
   * Hand it to whoever ends the work of a call that you `suspend`. Whoever has it decides the result.
   */
  readonly ticket: string;
  /**
   * Return this to end the call later, with `toolbox.complete`.
   *
   * The call is `running` until then. It expires after `approvalTtl` by default.
   */
  suspend(options?: { expiresIn?: number | string }): Suspended;
}

declare const SUSPENDED: unique symbol;

/** What a handler returns in place of a result that will come later. */
export interface Suspended {
  readonly [SUSPENDED]: true;
}

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

/** The code behind a definition. */
export interface Handler<Args = unknown, Result = unknown> {
  /**
   * Handles a valid, allowed call.
   *
   * Throw a `ToolError` to tell the model why it failed. The text of any other error is kept from the model.
   *
   * The result is read as JSON. A `Date` or anything with `toJSON` takes its JSON form, a `Set` becomes a list, a `Map`
   * an object or a list of pairs, and a `BigInt` a number or, if that would round it, its digits. A function, a stream,
   * a `Response`, a promise inside the result or nesting over 200 levels makes the result unusable, and `outcome.error`
   * says why.
   */
  run(args: Args, call: RunContext): Result | Suspended | Promise<Result | Suspended>;
  /**
   * Shapes what the model reads.
   *
   * The record keeps that too. Only the outcome has the whole result.
   */
  present?(result: Result, args: Args): unknown;
  /**
   * Describes a call in one line, for its approver.
   *
   * The line is shown beside the arguments, of which secrets and masks hide parts. It is cut at 300 characters.
   */
  summary?(args: Args): string | Promise<string>;
  /**
   * Retries a read after an unexpected error or timeout (default 0).
   *
   * It may be at most 10, and each try has the whole `timeout`. A write can have none.
   */
  retries?: number;
  /**
   * Replaces the toolbox's `timeout`.
   *
   * It is in milliseconds, or a duration such as `'30s'`. After it, a read is `failed` and a write `interrupted`.
   *
   * A handler that blocks the event loop can't be timed out.
   */
  timeout?: number | string;
}

/** What a Standard Schema's own parse made of a value. */
export type Parsed =
  { ok: true; value: unknown } | { ok: false; issues: { path: (string | number)[]; message: string }[] };

/**
 * A definition joined to its handler.
 *
 * Made by `defineTool`, `bindTools` or `mcpTools`.
 */
export interface Tool<Name extends string = string, Args = unknown> extends ToolDefinition, Handler<Args> {
  name: Name;
  effect: Effect;
  /**
   * The Standard Schema's own parse, if the input was given as one.
   *
   * @internal
   */
  parse?: ((args: Json) => Parsed | Promise<Parsed>) & { vendor?: string };
}

/** A tool that is known by name but can't be used. */
export interface SetAside {
  name: string;
  reason: string;
}

/**
 * Tools whose list can change.
 *
 * Those of MCP servers are such a source. It iterates over the usable ones.
 */
export interface ToolSource extends Iterable<Tool> {
  readonly setAside: readonly SetAside[];
  /**
   * Whether a tool with this name or glob could come from a server whose list is not known at present.
   *
   * @internal
   */
  mayOffer(nameOrGlob: string): boolean;
  /**
   * Reports changes of the list.
   *
   * It returns a function that ends the subscription.
   */
  subscribe(listener: () => void): () => void;
  /** Ends its connections. */
  close(): Promise<void>;
}
