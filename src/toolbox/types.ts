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
  /** Tools, a source of tools such as `mcpTools(...)`, or a list of both. */
  tools: T;
  rules?: { readonly [I in keyof Patterns]: Rule<ArgsOf<T, Patterns[I]>, Patterns[I]> };
  limits?: readonly Limit[];
  inject?: readonly Injection[];
  /** For each tool, the arguments that say where it acts, and the fields of its result that can be trusted. */
  provenance?: Labels;
  /** More rules, limits, injections and labels, from `loadPolicy` in `toolcrib/policy`. */
  policy?: PolicyFile;
  /** Where keys, approvals and the record are kept. Only a toolbox that neither writes nor asks may leave it out. */
  store?: Store;
  /** How long a rule may take, and a handler that has no `timeout` of its own. `'30s'` by default. */
  timeout?: Duration;
  /** The most characters of a result that the model reads. 50,000 by default. */
  maxResultLength?: number;
  /** How long an approval lives, from the moment it is asked for. `'7d'` by default. */
  approvalTtl?: Duration;
  /** How long a key is remembered. `'30d'` by default. */
  keyTtl?: Duration;
  /** How long a stored conversation is kept after its last run. `'30d'` by default. */
  conversationTtl?: Duration;
  /**
   * The key under which secrets are hashed and stored conversations are encrypted. By default a random one, which is
   * kept in the store and does only for hashing.
   */
  hashKey?: string;
  /** Text to take out of results, errors and progress, and out of the arguments on the record, such as `cardNumbers`. */
  mask?: readonly Mask[];
  /** Spans are made if OpenTelemetry is set up. `'arguments'` adds the arguments, without secrets; `false` makes none. */
  tracing?: boolean | 'arguments';
  /** With an embedding function, `search` ranks by meaning as well as by words. */
  embed?: Embed;
  /** A model gets only the tools marked `alwaysLoaded`, and a fixed pair with which to find and call the rest. */
  deferred?: boolean;
}

/** A set of tools behind one gate. */
export interface Toolbox {
  /** Takes one call through the gate. Expected failures are returned, not thrown. */
  call(call: ToolCall, ...options: OptionsParameter<CallOptions>): Promise<Outcome>;
  /** The tools in one API's form, and a way to answer its responses: for your own loop. */
  for<A extends Api>(api: A, options: ForOptions & { caller: Caller }): ApiTools<A>;
  for<A extends Api>(api: A, options?: ForOptions): ApiTools<A, CallerOption>;
  /**
   * The tools that a model is sent now: the same array until something changes. Unless `all` is set, it leaves out
   * those that a rule hides from `caller` or from everyone, and those that are deferred.
   */
  tools(options?: { caller?: Caller; all?: boolean }): readonly Tool[];
  /** The tools that match `query` best, best first: at most `limit`, 5 by default, and none hidden from `caller`. */
  search(query: string, options?: { limit?: number; caller?: Caller }): Promise<Tool[]>;
  /** Calls `listener` after each change of the tool list. Returns a function that ends this. */
  subscribe(listener: () => void): () => void;
  /** Tools that are known by name but can't be used. */
  readonly setAside: readonly SetAside[];
  readonly rules: readonly NamedRule[];
  readonly limits: readonly NamedLimit[];
  readonly inject: readonly NamedInjection[];
  /** The rules and limits that name this tool, and its label. */
  policyOf(name: string): Policy;
  /** Refuses the tool's calls, in every process on the store, until `enable`. The model is told that this is temporary. */
  disable(tool: string, how: Switching): Promise<void>;
  enable(tool: string, how: Switching): Promise<void>;
  /** Oldest first. */
  disabled(): Promise<DisabledTool[]>;
  /** How much is in use of the limit with this name, which must have a `sum`. */
  budgetUse(name: string, whose?: Whose): Promise<BudgetUse>;
  readonly approvals: Approvals;
  readonly interrupted: Interrupted;
  /** Ends a call whose handler returned `call.suspend()`, in any process. A ticket is used once. */
  complete(ticket: string, completion: Completion): Promise<Completed>;
  readonly suspended: SuspendedCalls;
  readonly audit: Audit;
  /**
   * Gives `handler` each record, in order and at least once, from a cursor that is kept under `name`. One follower of a
   * name is active at a time, across processes, and the others stand by. It resolves when it is stopped.
   */
  follow(name: string, handler: FollowHandler, options?: FollowOptions): Promise<void>;
  readonly followers: Followers;
  /** Gives the calls under way up to `wait` (`'3s'` by default) to end, then closes the sources and the store. */
  close(options?: { wait?: Duration }): Promise<void>;
  /** For toolcrib's own loop, servers and adapters. It may change in any release. */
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
