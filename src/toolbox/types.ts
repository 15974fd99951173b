import type { Api } from '../dialect/entry.ts';
import type { Approvals, Interrupted } from '../gate/approvals/types.ts';
import type { Audit } from '../gate/audit/audit.ts';
import type { BudgetUse, Whose } from '../gate/checks/budget-use.ts';
import type { DisabledTool, Switching } from '../gate/checks/disabled-tools.ts';
import type { Followers, FollowHandler, FollowOptions } from '../gate/follow/types.ts';
import type { Gate } from '../gate/gate.ts';
import type { Outcome } from '../gate/outcome.ts';
import type {
  Injection,
  Labels,
  Limit,
  NamedInjection,
  NamedLimit,
  NamedRule,
  Policy,
  PolicyFile,
  Rule,
  ToolPattern,
  UnknownArgs,
} from '../gate/policy/types.ts';
import type { Mask } from '../gate/results/mask.ts';
import type { Completed, Completion, SuspendedCalls } from '../gate/suspension/types.ts';
import type { Duration } from '../gate/time.ts';
import type { CallOptions, ToolCall } from '../gate/types.ts';
import type { Store } from '../store/store.ts';
import type { Caller, CallerOption, OptionsParameter, SetAside, Tool, ToolSource } from '../tool/tool.ts';
import type { ApiTools, ForOptions } from './for-api.ts';
import type { Embed } from './search/embedder.ts';

export type Tools = ToolSource | readonly (Tool | ToolSource)[];

/** The arguments of the tool with this very name, or of each tool in a list of names. Any others are of unknown type. */
type ArgsOf<T extends Tools, Name> = Name extends readonly (infer Each)[]
  ? ArgsOf<T, Each>
  : [Extract<T[number & keyof T], { name: Name }>] extends [Tool<string, infer Args>]
    ? unknown extends Args
      ? UnknownArgs
      : Args
    : UnknownArgs;

export interface ToolboxOptions<T extends Tools = Tools, Patterns extends readonly unknown[] = readonly ToolPattern[]> {
  /**
   * Takes tools, sources of tools, or both.
   *
   * `await mcpTools(...)` is such a source.
   */
  tools: T;
  /**
   * Allow, deny or ask about calls.
   *
   * With no rule that matches, a read runs and a write asks for approval.
   */
  rules?: { readonly [I in keyof Patterns]: Rule<ArgsOf<T, Patterns[I]>, Patterns[I]> };
  /** Cap rates, concurrency and amounts. */
  limits?: readonly Limit[];
  /** Fills in arguments that the model must not choose. */
  inject?: readonly Injection[];
  /**
   * Labels each tool's targets and trusted results.
   *
   * A label names the arguments that say where the tool acts, and the fields of its result that can be trusted.
   */
  provenance?: Labels;
  /**
   * Adds a policy file.
   *
   * It comes from `loadPolicy` in `toolcrib/policy`, and may have rules, limits, injections and labels.
   */
  policy?: PolicyFile;
  /**
   * Keeps keys, approvals and the record. Writes and approvals require it.
   *
   * A toolbox that neither writes nor asks may leave it out, and then uses memory.
   */
  store?: Store;
  /**
   * Bounds each rule and handler (default `'30s'`).
   *
   * A tool's own `timeout` replaces it for that handler.
   */
  timeout?: Duration;
  /**
   * Caps the characters of a result that the model reads (default 50,000).
   *
   * A longer result is cut, and the model is told.
   */
  maxResultLength?: number;
  /**
   * Sets how long an approval lives (default `'7d'`).
   *
   * The time counts from the moment that it is asked for.
   */
  approvalTtl?: Duration;
  /**
   * Sets how long a key is remembered (default `'30d'`).
   *
   * It must be longer than any approval lives. The key of an interrupted write is kept until the write is settled.
   * A stored key keeps its lifetime. So after you raise this, don't resume a turn that is older than the earlier value.
   */
  keyTtl?: Duration;
  /**
   * Sets how long an idle stored conversation is kept (default `'30d'`).
   *
   * The time counts from its last run.
   */
  conversationTtl?: Duration;
  /**
   * Hashes secrets and encrypts stored conversations. A random default does only the first.
   *
   * It is random text of at least 16 characters. The default key is kept in the store.
   */
  hashKey?: string;
  /**
   * Removes text from results, errors and the record.
   *
   * It also applies to progress, and to the arguments on the record. `cardNumbers` is one such mask.
   *
   * Masks run in order, after `present`. If one throws, the result is withheld. Where one matched, the outcome's
   * `result` and `data` are masked JSON too. Its `error` is never masked.
   */
  mask?: readonly Mask[];
  /**
   * Makes OpenTelemetry spans (default `true`).
   *
   * Spans are made only if OpenTelemetry is set up. `'arguments'` adds the arguments, without secrets.
   */
  tracing?: boolean | 'arguments';
  /**
   * Lets `search` rank by meaning too.
   *
   * It is given two texts for each tool, each cut at 2,000 characters, in batches of 64. The batches that succeeded are
   * kept after a failure.
   */
  embed?: Embed;
  /**
   * Makes the model search for tools that aren't `alwaysLoaded`.
   *
   * It is sent a fixed pair of tools with which to find and call the rest. This is off by default.
   */
  deferred?: boolean;
}

/** A set of tools behind one gate. */
export interface Toolbox {
  /**
   * Takes one call through the gate.
   *
   * Expected failures are returned, not thrown.
   */
  call(call: ToolCall, ...options: OptionsParameter<CallOptions>): Promise<Outcome>;
  /**
   * Serves your own loop on one API.
   *
   * It gives the tools in that API's form, and a way to answer its responses.
   */
  for<A extends Api>(api: A, options: ForOptions & { caller: Caller }): ApiTools<A>;
  for<A extends Api>(api: A, options?: ForOptions): ApiTools<A, CallerOption>;
  /**
   * Lists the tools that a model is sent now.
   *
   * It is the same array until something changes. Unless `all` is set, it leaves out those that a rule hides from
   * `caller` or from everyone, and those that are deferred.
   */
  tools(options?: { caller?: Caller; all?: boolean }): readonly Tool[];
  /**
   * Finds the best matches (5 by default).
   *
   * The best comes first, and none is hidden from `caller`.
   */
  search(query: string, options?: { limit?: number; caller?: Caller }): Promise<Tool[]>;
  /**
   * Reports changes of the tool list.
   *
   * It returns a function that ends the subscription.
   */
  subscribe(listener: () => void): () => void;
  /** Lists tools that can't be used, and why. */
  readonly setAside: readonly SetAside[];
  /** Holds all rules, read-only. */
  readonly rules: readonly NamedRule[];
  /** Holds all limits, read-only. */
  readonly limits: readonly NamedLimit[];
  /** Holds all injections, read-only. */
  readonly inject: readonly NamedInjection[];
  /** Gives one tool's rules, limits and label. */
  policyOf(name: string): Policy;
  /**
   * Refuses the tool's calls in every process.
   *
   * It holds for all processes on the store, until `enable`. The model is told that this is temporary.
   *
   * A `by` with a tenant switches the tool only for that tenant.
   */
  disable(tool: string, how: Switching): Promise<void>;
  /** Undoes `disable`. */
  enable(tool: string, how: Switching): Promise<void>;
  /**
   * Lists the disabled tools.
   *
   * The oldest comes first.
   */
  disabled(): Promise<DisabledTool[]>;
  /**
   * Tells how much of a budget is used.
   *
   * `name` is that of a limit with a `sum`. `whose` is `{ caller }`, `{ caller, conversationId }` or `{ per }`, as the
   * limit's `per` needs. Beside `per`, a `caller` names the tenant. Without `whose`, the answer is about the fullest allowance.
   */
  budgetUse(name: string, whose?: Whose): Promise<BudgetUse>;
  /** Lists, approves and rejects waiting calls. */
  readonly approvals: Approvals;
  /** Lists and settles writes of unknown outcome. */
  readonly interrupted: Interrupted;
  /**
   * Ends a suspended call, from any process.
   *
   * The ticket is that of a handler which returned `call.suspend()`. It is used once.
   */
  complete(ticket: string, completion: Completion): Promise<Completed>;
  /** Lists calls whose work goes on elsewhere. */
  readonly suspended: SuspendedCalls;
  /** Reads, verifies and erases the record. */
  readonly audit: Audit;
  /**
   * Delivers each record, in order and at least once.
   *
   * Its cursor is kept under `name`. One follower of a name is active at a time, across processes, and the others stand
   * by. It resolves when it is stopped.
   *
   * After a handler has thrown, the wait starts at 0.1 seconds and doubles up to a minute. A follower that stands by
   * takes over about 10 seconds after the active one has died. Only followers write the records of expiries, but an
   * expiry holds without them.
   */
  follow(name: string, handler: FollowHandler, options?: FollowOptions): Promise<void>;
  /** Manages the cursors of `follow`. */
  readonly followers: Followers;
  /**
   * Waits for calls (default `'3s'`), then closes sources and store.
   *
   * A write that has not ended by then becomes `interrupted`.
   */
  close(options?: { wait?: Duration }): Promise<void>;
  /**
   * For toolcrib's own loop, servers and adapters. It may change in any release.
   *
   * @internal
   */
  readonly gate: Gate;
}

/** It goes by shape, so that the CLI can open a toolbox that another copy of this package made. */
export function isToolbox(value: unknown): value is Toolbox {
  return typeof (value as Toolbox | undefined)?.gate?.callInTurn === 'function';
}

export function gateOf(toolbox: Toolbox): Gate {
  if (!isToolbox(toolbox)) throw new TypeError('This is not a toolbox. Make one with createToolbox({ tools }).');
  return toolbox.gate;
}
