import { addHelp, withHelp } from '../../schema/help.ts';
import { nearest } from '../../schema/nearest.ts';
import type { Tool } from '../../tool/tool.ts';
import { readLabels, UNTRACED_TARGET, whyUnfit } from '../provenance/labels.ts';
import { asOffered, declares } from './injection.ts';
import { readInjections, readLimits, readRules } from './read-policy.ts';
import { askRuleOf } from './rules.ts';
import { matchesGlob, PatternIndex, patternsOf } from './tool-patterns.ts';
import type {
  Label,
  NamedInjection,
  NamedLimit,
  NamedRule,
  Policy,
  PolicyFile,
  PolicyParts,
  ToolCatalog,
  Use,
} from './types.ts';

type Item = Pick<NamedRule, 'name' | 'tools' | 'position'>;

/** A toolbox's rules, limits and injections, from its code and then from its file, and those that name each tool. */
export class PolicyIndex {
  readonly rules: readonly NamedRule[];
  readonly limits: readonly NamedLimit[];
  readonly inject: readonly NamedInjection[];
  readonly labels: ReadonlyMap<string, Label>;
  /** What any of them reads of a conversation, and so what the store must keep of each. */
  readonly uses: ReadonlySet<Use>;
  /** The rules under which an approval may be asked for, those of limits included. */
  readonly asks: readonly NamedRule[];
  readonly #file: PolicyFile | undefined;
  readonly #rules: PatternIndex<NamedRule>;
  readonly #limits: PatternIndex<NamedLimit>;
  readonly #inject: PatternIndex<NamedInjection>;

  constructor(code: Partial<PolicyParts>, file: PolicyFile | undefined) {
    if (file !== undefined && typeof file?.check !== 'function') {
      throw addHelp(
        new TypeError("`policy` must come from loadPolicy or parsePolicy, which are in 'toolcrib/policy'."),
        'policy',
      );
    }
    this.#file = file;
    this.rules = readRules([...(code.rules ?? []), ...(file?.rules ?? [])]);
    this.limits = readLimits([...(code.limits ?? []), ...(file?.limits ?? [])]);
    this.inject = readInjections([...(code.inject ?? []), ...(file?.inject ?? [])]);
    this.labels = withHelp('provenance', () => readLabels(code.provenance, file?.provenance));
    this.uses = this.labels.size > 0 ? new Set([...usesOf(this), 'history']) : usesOf(this);
    this.#rules = new PatternIndex(this.rules);
    this.#limits = new PatternIndex(this.limits);
    this.#inject = new PatternIndex(this.inject);
    const asking = this.limits.filter((limit) => limit.else);
    this.asks = [...this.rules.filter(({ action }) => action === 'ask'), ...asking.map(askRuleOf)];
    // An approval names what it was asked for, and one for a rule must not pass a limit.
    const clash = asking.find((limit) => this.rules.some(({ name }) => name === limit.name));
    if (clash) throw errorAt(clash, `A rule and a limit that asks are both named "${clash.name}". Rename one.`);
    const taken = this.labels.size > 0 && [...this.rules, ...this.limits].find(({ name }) => name === UNTRACED_TARGET);
    if (taken) throw errorAt(taken, `Labels ask under the name "${UNTRACED_TARGET}". Give this another name.`);
  }

  policyOf(name: string): Policy {
    return { rules: this.#rules.itemsFor(name), limits: this.#limits.itemsFor(name), label: this.labels.get(name) };
  }

  /** The tool without the arguments that are injected. */
  asOffered(tool: Tool): Tool {
    return this.inject.length > 0 ? asOffered(tool, this.#inject.itemsFor(tool.name)) : tool;
  }

  /** Throws if an expression or a label does not fit one of these tools. */
  checkExpressions(tools: readonly Tool[], catalog: ToolCatalog): void {
    withHelp('policy', () => this.#file?.check(tools, catalog));
    for (const tool of tools) {
      const label = this.labels.get(tool.name);
      const why = label && whyUnfit(label, tool);
      if (why) throw addHelp(errorAt(label, why), 'provenance');
    }
  }

  /** Throws if a tool or an injected argument is named that does not exist. `envelope` only carries other calls. */
  checkNames(catalog: ToolCatalog, envelope: string | undefined): void {
    checkPatterns(this.#rules, 'Rule', catalog, envelope);
    checkPatterns(this.#limits, 'Limit', catalog, envelope);
    checkPatterns(this.#inject, 'Injection', catalog, envelope);
    withHelp('provenance', () => this.#checkLabelNames(catalog, envelope));
    for (const injection of this.inject.filter(({ tools }) => catalog.isWhole(tools))) {
      const names = catalog.names.filter((name) => patternsOf(injection.tools).some((glob) => matchesGlob(glob, name)));
      const tools = names.flatMap((name) => catalog.get(name) ?? []);
      const stray = Object.keys(injection.args).find((key) => !tools.some((tool) => declares(tool, key)));
      if (stray === undefined) continue;
      throw errorAt(
        injection,
        `Injection "${injection.name}" fills "${stray}", which none of its tools has. Correct the name.`,
      );
    }
  }

  #checkLabelNames(catalog: ToolCatalog, envelope: string | undefined): void {
    for (const [name, label] of this.labels) {
      if (name.includes('*')) throw errorAt(label, `A label is for one tool, so "${name}" can't have one. Name each.`);
    }
    const labelled = [...this.labels].map(([name, { position }]) => ({ name, tools: name, position }));
    checkPatterns(new PatternIndex<Item>(labelled), 'Label', catalog, envelope);
  }
}

export const usesOf = ({ rules, limits }: Policy): ReadonlySet<Use> =>
  new Set([...rules, ...limits].flatMap(({ uses = [] }) => uses));

function checkPatterns(
  index: PatternIndex<Item>,
  kind: string,
  catalog: ToolCatalog,
  envelope: string | undefined,
): void {
  if (index.items.length === 0) return;
  const used = new Set(catalog.names.flatMap((name) => index.patternsMatching(name)));
  for (const item of index.items) {
    for (const pattern of patternsOf(item.tools)) {
      const names = `${kind} "${item.name}" names "${pattern}"`;
      if (pattern === envelope) throw errorAt(item, `${names}, which only carries other calls. Name those tools.`);
      if (pattern === '*' || used.has(pattern) || !catalog.isWhole(pattern)) continue;
      const [near] = nearest(pattern, catalog.names, 1);
      const advice = near ? `Did you mean "${near}"?` : 'Correct the name, or remove it.';
      throw errorAt(item, `${names}, which matches no tool. ${advice}`);
    }
  }
}

function errorAt({ position: at }: Pick<Item, 'position'>, problem: string): TypeError {
  return new TypeError(at ? `${at.file}:${at.line}:${at.column}: ${problem}` : problem);
}
