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

/** Who asks. `id` and, if there is one, `tenant` are the identity. */
export type Caller = Register extends { caller: infer C }
  ? C & { id: string }
  : { id: string; [field: string]: Unregistered };

/** Per-request handles, such as a database connection. Never stored. */
export type Context = Register extends { context: infer C } ? C : Unregistered;

/** `{ id: 'anonymous' }` by default. It can't be left out once `Register` declares it. */
export type CallerOption = Register extends { caller: unknown } ? { caller: Caller } : { caller?: Caller };

/** It can't be left out once `Register` declares it, unless its type admits `undefined`. */
export type ContextOption = undefined extends Context ? { context?: Context } : { context: Context };

/** A last parameter that may be left out only if none of its fields is required. */
export type OptionsParameter<Options> = Partial<Options> extends Options ? [options?: Options] : [options: Options];

export type Effect = 'read' | 'write';

/** A tool as data: all that a reviewer or a model can know of it. */
export interface ToolDefinition {
  name: string;
  /** Empty if the author wrote none. */
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  effect?: Effect;
  /** `false` sends the tool non-strict on every API. */
  strict?: boolean;
  /** Valid arguments, sent to the APIs that take examples. */
  examples?: JsonObject[];
  /** Names of fields that hold secrets, beyond those that the schema marks. */
  secrets?: string[];
  /** A label for the record and the trace, such as `ENRICHMENT`. */
  stage?: string;
  /** In a deferred toolbox, the model has this tool from the start. */
  alwaysLoaded?: boolean;
  /** The request that an OpenAPI tool makes, such as `DELETE /orders/{id}`. It is part of the fingerprint. */
  httpOperation?: string;
}

/** A handler's second argument. */
export interface RunContext {
  caller: Caller;
  context: Context;
  /** Aborted on a timeout and, for a read, when the call is cancelled. */
  signal: AbortSignal;
  /** The same for every delivery of one logical call. Pass it on as an idempotency key. */
  key: string;
  /** Set if the call was approved: by these people, as JSON without secrets, in the order of their votes. */
  approval?: { approvalId: string; by: Caller[] };
  /** Reports progress to whoever waits, such as an MCP client. */
  progress(update: Progress): void;
  /** Hand it to whoever ends the work of a call that you `suspend`. It is a secret: whoever has it decides the result. */
  readonly ticket: string;
  /** Return this, and the call is `running` until `toolbox.complete(ticket, ...)`. It expires after `approvalTtl` by default. */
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
  run(args: Args, call: RunContext): Result | Suspended | Promise<Result | Suspended>;
  /** Shapes what the model reads. The outcome and the record keep the whole result. */
  present?(result: Result, args: Args): unknown;
  /** One line in words for whoever approves a call, shown beside its arguments. Secrets and masks hide parts of those. */
  summary?(args: Args): string | Promise<string>;
  /** For a read: how many more times it is tried after an unexpected error or a timeout. None by default. */
  retries?: number;
  /** How long the handler may take: milliseconds, or a duration such as `'30s'`. */
  timeout?: number | string;
}

/** What a Standard Schema's own parse made of a value. */
export type Parsed =
  { ok: true; value: unknown } | { ok: false; issues: { path: (string | number)[]; message: string }[] };

/** A definition joined to its handler. Made by `defineTool`, `bindTools` or `mcpTools`. */
export interface Tool<Name extends string = string, Args = unknown> extends ToolDefinition, Handler<Args> {
  name: Name;
  effect: Effect;
  /** The Standard Schema's own parse, if the input was given as one. */
  parse?(args: Json): Parsed | Promise<Parsed>;
}

/** A tool that is known by name but can't be used. */
export interface SetAside {
  name: string;
  reason: string;
}

/** Tools whose list can change while the program runs, such as those of MCP servers. Iterates over the usable ones. */
export interface ToolSource extends Iterable<Tool> {
  readonly setAside: readonly SetAside[];
  /** Whether a tool with this name or glob could come from a server whose list is not known at present. */
  mayOffer(nameOrGlob: string): boolean;
  /** Calls `listener` after each change of the list. Returns a function that ends this. */
  subscribe(listener: () => void): () => void;
  close(): Promise<void>;
}
