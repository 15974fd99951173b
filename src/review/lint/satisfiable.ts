// Whether conditions can hold together. A value that is compared with literals is tried on each side of each. Any other
// test may go either way, so a condition is found impossible only if it is.
import { comparisonOf, type Literal, type Node, operandsOf, pathOf, textOf } from '../../policy/expression/tree.ts';
import { resolve, type Shape } from '../../schema/shape.ts';

export type Formula =
  | boolean
  | { all: Formula[] }
  | { any: Formula[] }
  | { not: Formula }
  /** `subject` is the text of what is tested. `node` is missing for code. */
  | { subject: string; node?: Node; operator: string; values: Literal[] };

export type Test = Extract<Formula, { subject: string }>;

/** Stands for an amount beyond any that a policy names. */
export const HUGE = Number.MAX_SAFE_INTEGER;

/** The search gives up after this many tests. */
const MAX_WORK = 200_000;

/** Equal to no literal. */
const OTHER = Symbol('other');
type Candidate = Literal | typeof OTHER;

export function formulaOf(node: Node): Formula {
  if (node.kind === 'literal') return node.value === true;
  if (node.kind === 'not') return { not: formulaOf(node.of) };
  if (node.kind === 'and') return { all: operandsOf(node, 'and').map(formulaOf) };
  if (node.kind === 'or') return { any: operandsOf(node, 'or').map(formulaOf) };
  const found = comparisonOf(node);
  const isKnown = found && (!/[<>]/.test(found.operator) || typeof found.values[0] === 'number');
  const { subject, operator, values } = isKnown ? found : { subject: node, operator: '==', values: [true] };
  return { subject: textOf(subject), node: subject, operator, values };
}

export function testsIn(formula: Formula): Test[] {
  if (typeof formula === 'boolean') return [];
  if ('subject' in formula) return [formula];
  return ('all' in formula ? formula.all : 'any' in formula ? formula.any : [formula.not]).flatMap(testsIn);
}

/** Whether a call to this tool could make the formula true, or `undefined` if that is too much work to tell. */
export function isSatisfiable(formula: Formula, tool: { name: string; shape: Shape }): boolean | undefined {
  const tests = testsIn(formula);
  const subjects = new Map<string, Test[]>();
  for (const test of tests) subjects.set(test.subject, [...(subjects.get(test.subject) ?? []), test]);
  const choices = [...subjects].map(([subject, its]) => ({ subject, candidates: candidatesOf(its, tool) }));
  const chosen = new Map<string, Candidate>();
  let work = 0;

  function search(depth: number): boolean | undefined {
    work += tests.length;
    const verdict = work > MAX_WORK ? undefined : evaluate(formula, chosen);
    const choice = choices[depth];
    if (verdict !== undefined || !choice || work > MAX_WORK) return verdict;
    for (const candidate of choice.candidates) {
      chosen.set(choice.subject, candidate);
      const found = search(depth + 1);
      if (found !== false) return found;
    }
    chosen.delete(choice.subject);
    return false;
  }
  return search(0);
}

/** `undefined` if it depends on a value that has not been chosen. */
function evaluate(formula: Formula, chosen: ReadonlyMap<string, Candidate>): boolean | undefined {
  if (typeof formula === 'boolean') return formula;
  if ('subject' in formula)
    return chosen.has(formula.subject) ? passes(formula, chosen.get(formula.subject)) : undefined;
  if ('not' in formula) {
    const inner = evaluate(formula.not, chosen);
    return inner === undefined ? inner : !inner;
  }
  const decisive = 'any' in formula;
  const verdicts = ('any' in formula ? formula.any : formula.all).map((each) => evaluate(each, chosen));
  return verdicts.includes(decisive) ? decisive : verdicts.includes(undefined) ? undefined : !decisive;
}

function passes({ operator, values }: Test, value: Candidate | undefined): boolean {
  if (!/[<>]/.test(operator)) return values.includes(value as Literal) === (operator !== '!=');
  const limit = values[0] as number;
  if (typeof value !== 'number') return false;
  return value === limit ? operator.includes('=') : value < limit === operator.includes('<');
}

/** One value from each range that the tests and the schema tell apart. */
function candidatesOf(tests: Test[], tool: { name: string; shape: Shape }): Candidate[] {
  const { node, subject } = tests[0] as Test;
  if (subject === 'tool') return [tool.name];
  const [root, ...keys] = (node && pathOf(node)) ?? [];
  const shape = root === 'args' && node?.kind === 'field' ? shapeAt(tool.shape, keys) : undefined;
  if (shape?.kind === 'enum') return shape.values.map((each) => (typeof each === 'object' && each ? OTHER : each));
  const type = shape?.kind === 'scalar' ? shape.type : undefined;
  if (type === 'boolean') return [true, false];

  const literals = [...new Set(tests.flatMap(({ values }) => values))];
  const isSize = (node?.kind === 'call' || node?.kind === 'method') && node.name === 'size';
  const bounds = (shape?.bounds ?? []).filter(({ keyword }) => /m(in|ax)imum$/i.test(keyword));
  const edges = [...literals, ...bounds.map(({ limit }) => limit)]
    .filter((each) => typeof each === 'number')
    .sort((a, b) => a - b);
  const numbers = edges
    .flatMap((edge, i) => [Math.ceil(edge) - 1, edge, (edge + (edges[i + 1] ?? edge)) / 2, Math.floor(edge) + 1])
    .filter((each) => bounds.every((bound) => bound.holds(each as never)))
    .filter((each) => (isSize ? each >= 0 : true) && (isSize || type === 'integer' ? Number.isInteger(each) : true));
  const isNumber =
    isSize || type === 'number' || type === 'integer' || tests.some(({ operator }) => /[<>]/.test(operator));
  const others = literals.filter((each) => typeof each !== 'number');
  return isNumber && numbers.length > 0
    ? [...new Set(numbers), ...(type ? [] : others)]
    : [...numbers, ...others, OTHER];
}

/** The shape of an argument, unless a union lies on the way. */
function shapeAt(root: Shape, keys: readonly string[]) {
  let shape: ReturnType<typeof resolve> | undefined = resolve(root);
  for (const key of keys) {
    const inner: Shape | undefined =
      shape?.kind === 'object' ? shape.properties.find((each) => each.key === key)?.shape : undefined;
    shape = inner && resolve(inner);
  }
  return shape;
}
