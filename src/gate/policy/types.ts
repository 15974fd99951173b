import type { Json, JsonObject } from '../../schema/json.ts';
import type { Awaitable } from '../../store/store.ts';
import type { Caller, Context, Tool } from '../../tool/tool.ts';
import type { Origin } from '../provenance/types.ts';
import type { Duration } from '../time.ts';

/** A tool's name, a glob such as `search_*`, or a list of them. */
export type ToolPattern = string | readonly string[];

/**
 * Who decides on an approval.
 *
 * The person at the CLI or the local console has `operator: true`.
 *
 * Their `id` is `operator:USERNAME`.
 */
export type Approver = Caller & { operator?: boolean };

/** The arguments of a rule over tools whose types are not known. Check a field's type before you compare it. */
export type UnknownArgs = Readonly<Record<string, unknown>>;

/**
 * An earlier call of the conversation.
 *
 * It is JSON without secrets. `result` is `null` if there is none.
 */
export interface PastCall {
  readonly tool: string;
  readonly args: Readonly<JsonObject>;
  readonly result: Json;
}

/** What came before a call in its conversation, oldest first. A rule gets the parts that it names in `uses`. */
export interface PastCalls {
  /**
   * Lists the `ok` calls whose results the model had seen.
   *
   * Those are the results that it had been given when it wrote this call. Use it for "only after".
   */
  history: readonly PastCall[];
  /**
   * Lists other writes that may have taken effect.
   *
   * They have started, on any branch of the conversation and in this turn too. Use it for "never twice".
   */
  writes: readonly PastCall[];
  /**
   * Set if those two are unknown.
   *
   * A rule that uses them then denies, without being asked.
   */
  whyNoHistory?: string;
}

export const USES = ['history', 'writes'] as const;
export type Use = (typeof USES)[number];

/** What a rule is asked about. */
export interface RuleInput<Args = UnknownArgs> extends PastCalls {
  tool: Tool;
  /** The valid arguments, as the handler would get them. */
  args: Args;
  caller: Caller;
  context: Context;
  /** Comes from the store's clock. */
  now: Date;
  /**
   * Says where each target came from.
   *
   * It is empty unless the tool's label has `targets`.
   */
  origins: readonly Origin[];
}

/** `'caller'` lets the caller confirm their own call. A function is asked about everyone else, and only them. */
export type ApproverTest<Args = UnknownArgs> =
  'caller' | ((call: RuleInput<Args> & { by: Approver }) => Awaitable<boolean>);

/** Where a policy file has a rule, a limit or an injection. */
interface Written {
  /** @internal */
  position?: { file: string; line: number; column: number };
}

/** Who must agree to a call that asks. */
export interface Asking<Args = UnknownArgs> {
  /**
   * Says who may approve (by default, anyone but the caller).
   *
   * `'caller'` lets the caller confirm their own call. A function is given the call and `by`, and is asked about
   * everyone else. Of a list, any one will do.
   *
   * A function is asked at the decision, and again when the call is repeated. At the decision it sees `by`, `caller`
   * and `args` as JSON without secrets.
   */
  approver?: ApproverTest<Args> | readonly ApproverTest<Args>[];
  /** Sets how many people must approve (default 1). */
  approvals?: number;
  /** Replaces the toolbox's `approvalTtl`. */
  expiresIn?: Duration;
}

/** `deny` beats `ask`, which beats `allow`. By default, reads run and writes ask. */
export interface Rule<Args = UnknownArgs, Tools = ToolPattern> extends Asking<Args>, Written {
  /** Names it on the record (by default, its position). */
  name?: string;
  /** Explains it in the manifest. */
  description?: string;
  /**
   * Selects tools by name or glob.
   *
   * Only names give `args` a type.
   */
  tools: Tools;
  /** Decides the calls that match. */
  action: 'allow' | 'ask' | 'deny';
  /**
   * Selects callers.
   *
   * A `deny` with no `when` hides its tools from them.
   */
  callers?(caller: Caller): Awaitable<boolean>;
  /**
   * Selects calls. If it throws, the call is denied.
   *
   * So it is if this gives anything but a boolean.
   */
  when?(call: RuleInput<Args>): Awaitable<boolean>;
  /** Requests earlier calls for its functions. */
  uses?: readonly Use[];
  /** Tells the model (`deny`) or the approver (`ask`) why. */
  reason?: string;
}

/**
 * A rate limit, a cap on concurrency, or a budget.
 *
 * It has `max` with `every`, or `concurrent`, or both.
 */
export interface Limit extends Asking, Written {
  /**
   * Names its counters (by default, made from its fields).
   *
   * The record and the model are given the name too.
   */
  name?: string;
  /** Explains it in the manifest. */
  description?: string;
  /**
   * Selects the tools that share the allowance.
   *
   * It is a name, a glob such as `search_*`, or a list of them.
   */
  tools: ToolPattern;
  /**
   * Gives a call's amount, which makes `max` a budget.
   *
   * The amount must be a number, and not negative. Without `sum`, `max` counts calls.
   */
  sum?(call: RuleInput): unknown;
  /** Caps the calls started, or their `sum`, in `every`. */
  max?: number;
  /**
   * Sets the sliding window.
   *
   * A start may count for up to 1% of the window too long, and never too short.
   */
  every?: Duration;
  /**
   * Caps the calls that run at once.
   *
   * One more is refused, not queued.
   *
   * A call that timed out, or whose process died, keeps its place for up to 10 seconds. A suspended call keeps its
   * place and its share of a budget.
   */
  concurrent?: number;
  /**
   * Says who shares an allowance (default `'caller'`).
   *
   * With a function, the calls for which it gives the same text or number share one within their tenant. If it
   * takes only the caller, they share it across tenants.
   */
  per?: 'caller' | 'all' | 'conversation' | ((caller: Caller, call: RuleInput) => unknown);
  /** Requests earlier calls, as in a rule. */
  uses?: readonly Use[];
  /**
   * Asks for approval when the limit is full.
   *
   * By default such a call is refused. `approver`, `approvals` and `expiresIn` apply only with this.
   *
   * An approval passes a full limit only if it was asked for that limit.
   */
  else?: 'ask';
}

/**
 * Arguments that the gate fills in.
 *
 * The model is not sent them. They are filled in for each of these tools that declares them.
 */
export interface Injection extends Written {
  /** Names it on the record. */
  name?: string;
  /** Explains it in the manifest. */
  description?: string;
  /** Selects tools by name or glob. */
  tools: ToolPattern;
  /**
   * Computes each argument. A missing value denies the call.
   *
   * Each function is given the call with the model's own arguments.
   */
  args: Readonly<Record<string, (call: Omit<RuleInput, keyof PastCalls | 'origins'>) => unknown>>;
}

/**
 * What provenance knows of one tool.
 *
 * Each key of `targets` and `vouches` is a path, and its value a word of your own for a kind of value.
 *
 * A path is dotted, passes through lists, and has `*` for any key. A lone `.` is the whole value. With `approver`, an
 * edit that adds a target needs that approver.
 */
export interface Label extends Written, Pick<Asking, 'approver'> {
  /** Maps the arguments that say where it acts to kinds of value. */
  targets?: Readonly<Record<string, string>>;
  /**
   * Maps the result's fields that outsiders can't set to kinds.
   *
   * All else in every result is untrusted.
   *
   * It reads the handler's value or the data of `toolContent`, and parses text that is JSON.
   */
  vouches?: Readonly<Record<string, string>>;
  /**
   * Trusts only what the user wrote.
   *
   * Neither a result, an earlier approval nor `trustedText` then traces this tool's targets.
   */
  userOnly?: boolean;
}

/** Labels by the tool's name. */
export type Labels = Readonly<Record<string, Label>>;

export type NamedRule = Readonly<Rule & { name: string }>;
export type NamedLimit = Readonly<Limit & { name: string }>;
export type NamedInjection = Readonly<Injection & { name: string }>;

/** All that a policy has, in code or in a file. */
export interface PolicyParts {
  rules: readonly Rule[];
  limits: readonly Limit[];
  inject: readonly Injection[];
  provenance?: Labels;
}

/** The tools of a toolbox, with their whole schemas, for checking a policy against. */
export interface ToolCatalog {
  /** Those that are set aside too. */
  names: readonly string[];
  get(name: string): Tool | undefined;
  /** Whether every tool is known that these patterns could match. A server's list may not be. */
  isWhole(tools: ToolPattern): boolean;
}

/** What `loadPolicy` gives. */
export interface PolicyFile extends PolicyParts {
  /** Those that it was loaded with. */
  functions: Readonly<Record<string, (...values: never[]) => unknown>>;
  /** Throws if an expression does not fit the schema of one of these tools. */
  check(tools: readonly Tool[], catalog: ToolCatalog): void;
}

/** The rules and limits that name one tool, and its label. */
export interface Policy {
  rules: readonly NamedRule[];
  limits: readonly NamedLimit[];
  label?: Label;
}
