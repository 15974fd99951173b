import type { Json, JsonObject } from '../../schema/json.ts';
import type { Awaitable } from '../../store/store.ts';
import type { Caller, Context, Tool } from '../../tool/tool.ts';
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
}

/** `'caller'` lets the caller confirm their own call. A function is asked about everyone else, and only them. */
export type ApproverTest<Args = UnknownArgs> =
  'caller' | ((call: RuleInput<Args> & { by: Approver }) => Awaitable<boolean>);

/** `deny` beats `ask`, and `ask` beats `allow`. With no rule that matches, a read runs and a write asks. */
export interface Rule<Args = UnknownArgs, Tools = ToolPattern> {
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
  /** For `ask`: who may approve. By default, anyone but the caller. Of a list, any one will do. */
  approver?: ApproverTest<Args> | readonly ApproverTest<Args>[];
  /** For `ask`: how long the approval lives, if not the toolbox's `approvalTtl`. */
  expiresIn?: Duration;
}

/** At most `max` starts in any span of `every`, at most `concurrent` at once, or both. The tools share the allowance. */
export interface Limit {
  /** For the record and the model. By default, made from the other fields. */
  name?: string;
  /** For the manifest. */
  description?: string;
  tools: ToolPattern;
  max?: number;
  every?: Duration;
  concurrent?: number;
  /** Who shares one allowance: each caller (the default), everyone, or those for whom a function gives the same text. */
  per?: 'caller' | 'all' | ((caller: Caller) => string | number);
}

export type NamedRule = Readonly<Rule & { name: string }>;
export type NamedLimit = Readonly<Limit & { name: string }>;

/** The rules and limits that name one tool. */
export interface Policy {
  rules: readonly NamedRule[];
  limits: readonly NamedLimit[];
}
