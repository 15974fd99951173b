import type { Api } from '../dialect/entry.ts';
import type { Outcome } from '../gate/outcome.ts';
import type { AnyArgs, Duration, Limit, NamedLimit, NamedRule, Policy, Rule, ToolPattern } from '../gate/policy.ts';
import type { Approvals, Audit, CallOptions, Gate, Interrupted, ToolCall } from '../gate/types.ts';
import type { Store } from '../store/store.ts';
import type { Caller, SetAside, Tool, ToolSource } from '../tool/tool.ts';
import type { ApiTools, ForOptions } from './for-api.ts';
import type { Embed } from './search/embedder.ts';

export type Tools = ToolSource | readonly (Tool | ToolSource)[];

/** The arguments of the tool with this very name. Under a glob, a list or a name from a server, they are untyped. */
type ArgsOf<T extends Tools, Name> = [Extract<T[number & keyof T], { name: Name }>] extends [Tool<string, infer Args>]
  ? unknown extends Args
    ? AnyArgs
    : Args
  : AnyArgs;

export interface ToolboxOptions<T extends Tools = Tools, Patterns extends readonly unknown[] = readonly ToolPattern[]> {
  /** Tools, a source of tools such as `mcpTools(...)`, or a list of both. */
  tools: T;
  rules?: { readonly [I in keyof Patterns]: Rule<ArgsOf<T, Patterns[I]>, Patterns[I]> };
  limits?: readonly Limit[];
  /** Memory by default. */
  store?: Store;
  /** How long a rule may take, and a handler that has no `timeout` of its own. `'30s'` by default. */
  timeout?: Duration;
  /** The most characters of a result that the model reads. 50,000 by default. */
  maxResultLength?: number;
  /** How long an approval lives, from the moment it is asked for. `'7d'` by default. */
  approvalTtl?: Duration;
  /** How long a key is remembered. `'30d'` by default. */
  keyTtl?: Duration;
  /** The key under which secrets are hashed. By default a random one, which is kept in the store. */
  hashKey?: string;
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
  call(call: ToolCall, options?: CallOptions): Promise<Outcome>;
  /** The tools in one API's form, and a way to answer its responses: for your own loop. */
  for<A extends Api>(api: A, options?: ForOptions): ApiTools<A>;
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
  /** The rules and limits that name this tool. */
  policyOf(name: string): Policy;
  readonly approvals: Approvals;
  readonly interrupted: Interrupted;
  readonly audit: Audit;
  /** Gives the calls under way up to `wait` (`'3s'` by default) to end, then closes the sources and the store. */
  close(options?: { wait?: Duration }): Promise<void>;
}

/** Registered, so that the CLI can open a toolbox that another copy of this package made. */
export const GATE = Symbol.for('toolcrib.gate');

export function isToolbox(value: unknown): value is Toolbox {
  return typeof value === 'object' && value !== null && GATE in value;
}

/** The doors' side of a toolbox. */
export function gateOf(toolbox: Toolbox): Gate {
  if (!isToolbox(toolbox)) throw new TypeError('This is not a toolbox. Make one with createToolbox({ tools }).');
  return Reflect.get(toolbox, GATE);
}
