import type { NamedRule, Policy } from '../../gate/policy/types.ts';
import { nodesIn, textOf, treeOf } from '../../policy/expression/tree.ts';
import { wordsOf } from '../../schema/nearest.ts';
import { resolve, type Shape } from '../../schema/shape.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import { type LintedTool, listed, type Problem } from './finding.ts';
import { type Formula, formulaOf, HUGE, isSatisfiable, testsIn } from './satisfiable.ts';

/** A usable tool, with the rules and limits that name it. */
interface Ruled extends Policy {
  linted: LintedTool;
  name: string;
  shape: Shape;
}

const STRENGTH = { allow: 0, ask: 1, deny: 2 };

/** Rules that never decide anything, and writes that an `allow` leaves without a bound. */
export function* checkPolicy(
  toolbox: Pick<Toolbox, 'policyOf'>,
  usable: readonly LintedTool[],
): Generator<[LintedTool, Problem]> {
  const toolsOf = new Map<NamedRule, Ruled[]>();
  for (const linted of usable) {
    const { name, effect } = linted.tool;
    const tool = { ...toolbox.policyOf(name), linted, name, shape: linted.schema?.shape as Shape };
    for (const rule of tool.rules) toolsOf.get(rule)?.push(tool) ?? toolsOf.set(rule, [tool]);
    const problem = effect === 'write' && unboundedAllow(tool);
    if (problem) yield [linted, problem];
  }
  for (const [rule, tools] of toolsOf) {
    const problem = neverMatches(rule, tools) ?? shadowed(rule, tools);
    if (problem) yield [(tools[0] as Ruled).linted, problem];
  }
}

/** When a rule matches. A function in code may say anything. */
function conditionOf({ name, callers, when }: NamedRule): Formula {
  const part = (test: unknown, field: string): Formula => {
    const tree = treeOf(test);
    return tree ? formulaOf(tree) : !test || { subject: `${field} of ${name}`, operator: '==', values: [true] };
  };
  return { all: [part(callers, 'callers'), part(when, 'when')] };
}

const unless = (rule: NamedRule, others: readonly NamedRule[]): Formula => ({
  all: [conditionOf(rule), { not: { any: others.map(conditionOf) } }],
});

function neverMatches(rule: NamedRule, tools: readonly Ruled[]): Problem | undefined {
  if (!tools.every((tool) => isSatisfiable(conditionOf(rule), tool) === false)) return undefined;
  return {
    rule: 'rule-never-matches',
    pointer: '',
    ...rule.position,
    reason: `No valid call meets the condition of rule "${rule.name}".`,
    fix: "Check its comparisons against each other, and against the values that the tool's schema allows.",
  };
}

function shadowed(rule: NamedRule, tools: readonly Ruled[]): Problem | undefined {
  const names = new Set<string>();
  for (const tool of tools) {
    const place = tool.rules.indexOf(rule);
    // Every `ask` that matches collects its own approvals, so none makes another needless.
    const winners = tool.rules.filter(({ action }, i) =>
      action === rule.action ? i < place && action !== 'ask' : STRENGTH[action] > STRENGTH[rule.action],
    );
    if (isSatisfiable(unless(rule, winners), tool) !== false) return undefined;
    const alone = winners.find((winner) => isSatisfiable(unless(rule, [winner]), tool) === false);
    for (const { name } of alone ? [alone] : winners) names.add(`"${name}"`);
  }
  return {
    rule: 'rule-shadowed',
    pointer: '',
    ...rule.position,
    reason: `Rule "${rule.name}" never decides: every call that it matches is decided by ${listed([...names])}.`,
    fix: 'Narrow the other rule, or remove this one. deny beats ask, and ask beats allow, in any order.',
  };
}

function unboundedAllow(tool: Ruled): Problem | undefined {
  const { rules, limits, linted } = tool;
  if (limits.some(({ max }) => max)) return undefined;
  const stops = rules.filter(({ action }) => action !== 'allow');
  const numbers = linted.fields.filter(
    ({ key, layers }) => key && wordsOf(key).at(-1) !== 'id' && layers.some(isNumber),
  );
  const open = numbers.filter(({ layers }) => !layers.some(hasMaximum)).map(({ path }) => `args.${path}`);
  if (numbers.length > 0 && open.length === 0) return undefined;

  const rule = rules.find((each) => {
    if (each.action !== 'allow') return false;
    const runs = unless(each, stops);
    if (open.length === 0) return isSatisfiable({ not: runs }, tool) === false;
    // Code, or a calculation on the amount, may well be the bound.
    const roots = open.map((path) => path.replace(/\[.*/, ''));
    const mayBound = testsIn(runs).some(({ node, subject }) =>
      node
        ? !open.includes(subject) && node.kind !== 'has' && nodesIn(node).some((inner) => roots.includes(textOf(inner)))
        : subject.startsWith('when'),
    );
    const huge = open.map((subject) => ({ subject, operator: '==', values: [HUGE] }));
    return !mayBound && isSatisfiable({ all: [runs, ...huge] }, tool) === true;
  });
  const what = open.length > 0 ? `however large ${listed(open)} is` : 'whatever its arguments';
  return (
    rule && {
      rule: 'unbounded-allow',
      pointer: '',
      ...rule.position,
      reason: `Rule "${rule.name}" lets this write run unasked ${what}, and no limit says how often.`,
      fix: 'Bound it in `when`, or add a limit with `max` and `every`, and with `sum` for a budget.',
    }
  );
}

function isNumber(layer: Shape): boolean {
  const shape = resolve(layer);
  return shape.kind === 'scalar' && (shape.type === 'number' || shape.type === 'integer');
}

const hasMaximum = ({ bounds }: Shape) => bounds.some(({ keyword }) => /maximum$/i.test(keyword));
