import { withHelp, withoutHelp } from '../schema/help.ts';
import { refuseApprovalField } from '../tool/fields.ts';
import type { Caller, SetAside, Tool, ToolSource } from '../tool/tool.ts';
import { checkIdentity } from './caller.ts';
import type { Deferral } from './deferral.ts';
import { wholeTool } from './policy/injection.ts';
import { type PolicyIndex, usesOf } from './policy/policy-index.ts';
import { hides } from './policy/rules.ts';
import { matchesGlob, PatternIndex, patternsOf } from './policy/tool-patterns.ts';
import type { NamedRule, Policy, ToolCatalog, Use } from './policy/types.ts';
import { millisecondsOf } from './time.ts';

const MAX_CACHED_VIEWS = 1000;

export const isSource = (value: unknown): value is ToolSource =>
  typeof (value as ToolSource | undefined)?.subscribe === 'function';

/** The tools of a toolbox as they are now, and the rules and limits that name each. */
export class Registry {
  readonly policy: PolicyIndex;
  readonly sources: readonly ToolSource[];
  readonly deferral: Deferral | undefined;
  all: readonly Tool[] = [];
  setAside: readonly SetAside[] = [];
  readonly #fixed: Tool[];
  /** What each tool is offered as, or why it does not fit the policy. */
  readonly #offered = new WeakMap<Tool, Tool | string>();
  readonly #unsubscribe: (() => void)[];
  readonly #listeners = new Set<() => void>();
  readonly #policies = new Map<string, Policy>();
  readonly #views = new Map<string, readonly Tool[]>();
  readonly #offers = new WeakMap<readonly Tool[], readonly Tool[]>();
  #byName = new Map<string, Tool>();

  constructor(members: readonly (Tool | ToolSource)[], policy: PolicyIndex, deferral?: Deferral) {
    this.deferral = deferral;
    this.policy = policy;
    this.sources = members.filter(isSource);
    this.#fixed = members.filter((member): member is Tool => !isSource(member));
    for (const tool of this.#fixed) withHelp('tools', () => checkTool(tool));
    if (deferral) this.#fixed.push(deferral.search, deferral.call);
    const given = this.#given();
    for (const tool of given) this.#offered.set(tool, policy.asOffered(tool));
    const [duplicate] = this.#readTools();
    if (duplicate) throw new TypeError(`Two tools are named "${duplicate.name}". Rename one of them.`);
    const catalog = this.#catalog(true);
    withHelp('rules', () => policy.checkNames(catalog, deferral?.call.name));
    policy.checkExpressions(this.all.map(wholeTool), catalog);
    this.#unsubscribe = this.sources.map((source) =>
      source.subscribe(() => {
        this.#readTools();
        for (const listener of this.#listeners) listener();
      }),
    );
  }

  /** Reads the lists anew, and returns the tools whose names were taken. */
  #readTools(): SetAside[] {
    const byName = new Map<string, Tool>();
    const duplicates: SetAside[] = [];
    const unfit: SetAside[] = [];
    const offered = this.#given().flatMap((given) => {
      const tool = this.#offered.get(given) ?? this.#takeIn(given);
      if (typeof tool === 'string') unfit.push({ name: given.name, reason: tool });
      return typeof tool === 'string' ? [] : tool;
    });
    // A name stays with the tool that has it: a newcomer must not inherit its rules.
    const holders = new Set(offered.filter((tool) => this.#byName.get(tool.name) === tool).map(({ name }) => name));
    for (const tool of offered) {
      const taken = byName.has(tool.name) || (holders.has(tool.name) && this.#byName.get(tool.name) !== tool);
      if (taken) duplicates.push({ name: tool.name, reason: 'Another tool has this name.' });
      else byName.set(tool.name, tool);
    }
    this.#byName = byName;
    this.all = Object.freeze([...byName.values()].filter((tool) => tool !== this.deferral?.call));
    this.setAside = Object.freeze([...this.sources.flatMap((source) => source.setAside), ...unfit, ...duplicates]);
    this.#policies.clear();
    this.#views.clear();
    return duplicates;
  }

  #given(): Tool[] {
    return [...this.#fixed, ...this.sources.flatMap((source) => [...source])];
  }

  /** For a tool that comes while the program runs, when there is nobody to throw to. */
  #takeIn(given: Tool): Tool | string {
    let offered: Tool | string;
    try {
      this.policy.checkExpressions([given], this.#catalog(false));
      offered = this.policy.asOffered(given);
    } catch (error) {
      offered = `The policy does not fit it. ${withoutHelp((error as Error).message)}`;
    }
    this.#offered.set(given, offered);
    return offered;
  }

  #catalog(atStart: boolean): ToolCatalog {
    const isUnknown = (glob: string) =>
      this.sources.some((source) => source.mayOffer(glob)) || this.setAside.some(({ name }) => matchesGlob(glob, name));
    return {
      names: atStart ? [...this.all, ...this.setAside].map(({ name }) => name) : [],
      get: (name) => {
        const tool = this.get(name);
        return tool && wholeTool(tool);
      },
      isWhole: (tools) => atStart && !patternsOf(tools).some(isUnknown),
    };
  }

  get(name: string): Tool | undefined {
    return this.#byName.get(name);
  }

  policyOf(name: string): Policy {
    let policy = this.#policies.get(name);
    if (!policy) {
      policy = this.policy.policyOf(name);
      if (this.#byName.has(name)) this.#policies.set(name, Object.freeze(policy));
    }
    return policy;
  }

  /** What the rules and limits that name this tool read of a conversation. */
  usesOf(name: string): ReadonlySet<Use> {
    return usesOf(this.policyOf(name));
  }

  mayPause(tool: Tool): boolean {
    if (tool.effect === 'write') return true;
    const { rules, limits, label } = this.policyOf(tool.name);
    if (label?.targets) return true;
    for (const rule of rules) if (rule.action === 'ask') return true;
    return limits.length > 0 && limits.some((limit) => limit.else);
  }

  /** The first rule that hides this tool from the caller; with no caller, from everyone. */
  hidingRule(name: string, caller: Caller | undefined): NamedRule | undefined {
    return this.policyOf(name).rules.find((rule) => hides(rule, caller));
  }

  /** Callers from whom the same rules hide tools get the same array. */
  visibleTo(caller: Caller | undefined): readonly Tool[] {
    if (caller !== undefined) checkIdentity(caller, 'caller');
    const hiding = this.policy.rules.filter((rule) => hides(rule, caller));
    if (hiding.length === 0) return this.all;
    const id = JSON.stringify(hiding.map(({ name }) => name));
    let view = this.#views.get(id);
    if (!view) {
      if (this.#views.size >= MAX_CACHED_VIEWS) this.#views.clear();
      const hidden = new PatternIndex(hiding);
      view = Object.freeze(this.all.filter(({ name }) => hidden.patternsMatching(name).length === 0));
      this.#views.set(id, view);
    }
    return view;
  }

  /** What this caller's model is sent: in a deferred toolbox, the tools that are always loaded and the way to the rest. */
  offeredTo(caller: Caller | undefined): readonly Tool[] {
    const visible = this.visibleTo(caller);
    if (!this.deferral) return visible;
    let offer = this.#offers.get(visible);
    if (!offer) {
      const loaded = visible.filter((tool) => tool.alwaysLoaded);
      offer = Object.freeze(loaded.includes(this.deferral.search) ? [...loaded, this.deferral.call] : loaded);
      this.#offers.set(visible, offer);
    }
    return offer;
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async close(): Promise<void> {
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
    await Promise.all(this.sources.map((source) => source.close()));
  }
}

function checkTool(tool: Tool): void {
  if (typeof tool?.run !== 'function' || (tool.effect !== 'read' && tool.effect !== 'write')) {
    const what = typeof tool?.name === 'string' ? `"${tool.name}"` : 'An item of `tools`';
    throw new TypeError(
      `${what} is not a tool. Make it with defineTool or bindTools, and await mcpTools or openapiTools.`,
    );
  }
  refuseApprovalField(tool);
  if (tool.timeout !== undefined) millisecondsOf(tool.timeout, `The timeout of "${tool.name}"`);
}
