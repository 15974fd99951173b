import type { Json, JsonObject } from '../../schema/json.ts';
import type { Awaitable } from '../../store/store.ts';
import type { Caller, Context, Tool } from '../../tool/tool.ts';
import type { Origin } from '../provenance/types.ts';
import type { Duration } from '../time.ts';

/** A tool's name, a glob such as `search_*`, or a list of them. */
export type ToolPattern = string | readonly string[];

/** Who decides on an approval. The person at the CLI or the local console has `operator: true`. */
export type Approver = Caller & { operator?: boolean };

/** The arguments of a rule over tools whose types are not known. Check a field's type before you compare it. */
export type UnknownArgs = Readonly<Record<string, unknown>>;

/** An earlier call of the conversation, as JSON without secrets. `result` is `null` if there is none. */
export interface PastCall {
  readonly tool: string;
  readonly args: Readonly<JsonObject>;
  readonly result: Json;
}

/** What came before a call in its conversation, oldest first. A rule gets the parts that it names in `uses`. */
export interface PastCalls {
  /** The calls that ended `ok`, and whose results the model had been given when it wrote this one. */
  history: readonly PastCall[];
  /** The other writes that have started and may have taken effect, on any branch and in this turn too. */
  writes: readonly PastCall[];
  /** Set if the two are not known. A rule that uses them then denies, without being asked. */
  whyNoHistory?: string;
}

export const USES = ['history', 'writes'] as const;
export type Use = (typeof USES)[number];

/** What a rule is asked about. */
export interface RuleInput<Args = UnknownArgs> extends PastCalls {
  tool: Tool;
  /** Valid, and as the handler would get them. */
  args: Args;
  caller: Caller;
  context: Context;
  /** By the store's clock. */
  now: Date;
  /** Where each target of the call came from. Empty unless the tool's label has `targets`. */
  origins: readonly Origin[];
}

/** `'caller'` lets the caller confirm their own call. A function is asked about everyone else, and only them. */
export type ApproverTest<Args = UnknownArgs> =
  'caller' | ((call: RuleInput<Args> & { by: Approver }) => Awaitable<boolean>);

/** Where a policy file has a rule, a limit or an injection. */
interface Written {
  position?: { file: string; line: number; column: number };
}

/** Who must agree to a call that asks. */
export interface Asking<Args = UnknownArgs> {
  /** Who may approve. By default, anyone but the caller. Of a list, any one will do. */
  approver?: ApproverTest<Args> | readonly ApproverTest<Args>[];
  /** How many different people must. 1 by default. */
  approvals?: number;
  /** How long the approval lives, if not the toolbox's `approvalTtl`. */
  expiresIn?: Duration;
}

/** `deny` beats `ask`, and `ask` beats `allow`. With no rule that matches, a read runs and a write asks. */
export interface Rule<Args = UnknownArgs, Tools = ToolPattern> extends Asking<Args>, Written {
  /** For the record. By default, the rule's place in the list. */
  name?: string;
  /** For the manifest. */
  description?: string;
  tools: Tools;
  action: 'allow' | 'ask' | 'deny';
  /** Whom the rule is for. A `deny` with no `when` hides its tools from them. */
  callers?(caller: Caller): Awaitable<boolean>;
  /** Which calls the rule is for. If it throws, or gives anything but a boolean, the call is denied. */
  when?(call: RuleInput<Args>): Awaitable<boolean>;
  /** What its functions read of the conversation. */
  uses?: readonly Use[];
  /** Told to the model by a `deny`, and to the approver by an `ask`. */
  reason?: string;
}

/** At most `max` in any span of `every`, at most `concurrent` calls at once, or both. The tools share the allowance. */
export interface Limit extends Asking, Written {
  /** For the record and the model, and the name under which its use is stored. By default, made from the other fields. */
  name?: string;
  /** For the manifest. */
  description?: string;
  tools: ToolPattern;
  /** The amount that a call takes, which must be a number and not negative. Without it, `max` counts calls. */
  sum?(call: RuleInput): unknown;
  max?: number;
  every?: Duration;
  concurrent?: number;
  /** Who shares one allowance: each caller by default, or the calls for which a function gives the same text or number. */
  per?: 'caller' | 'all' | 'conversation' | ((caller: Caller, call: RuleInput) => unknown);
  /** What its functions read of the conversation. */
  uses?: readonly Use[];
  /** A call that finds the limit full asks for approval, in place of being refused. */
  else?: 'ask';
}

/** Arguments that the model is not sent, and that the gate fills in for each of these tools that declares them. */
export interface Injection extends Written {
  name?: string;
  description?: string;
  tools: ToolPattern;
  /** Each function is given the call with the model's own arguments. If it gives no value, the call is denied. */
  args: Readonly<Record<string, (call: Omit<RuleInput, keyof PastCalls | 'origins'>) => unknown>>;
}

/** What provenance knows of one tool. Each key is a path, and its value a word of your own for a kind of value. */
export interface Label extends Written, Pick<Asking, 'approver'> {
  /** The arguments that say where the action goes, or what it acts on. */
  targets?: Readonly<Record<string, string>>;
  /** The fields of the result that outsiders can't set. */
  vouches?: Readonly<Record<string, string>>;
  /** Only what the user wrote traces a target. */
  userOnly?: boolean;
}

/** By the tool's name. */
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
