import { nearest } from '../../schema/nearest.ts';
import { askedField, type Facts, factsIf, factsOfItem, mayEqual, merged } from './facts.ts';
import { builtinOf, signaturesOf } from './functions.ts';
import type { Kind } from './library.ts';
import { comparisonOf, ExpressionError, type Node, type NodeOf, type Operator, textOf } from './tree.ts';
import {
  ANY,
  either,
  fieldOf,
  listOf,
  mayBe,
  overlap,
  type Type,
  typeInWords,
  typeOfValue,
  typeWith,
} from './types.ts';

/** What an expression is checked against. */
export interface Setting {
  /** The tool whose calls it is asked about. */
  tool: string;
  variables: ReadonlyMap<string, Type>;
  /** The `args` or the `result` of an earlier call to one of these tools. */
  pastField(tools: readonly string[], key: 'args' | 'result'): Type;
  /** Throws if no tool has this name. */
  checkToolName(name: string, at: Node): void;
  /** Hears of each `has`, and why its field can't be there, if so. That is a fault only if it holds for every tool. */
  onHas(node: Node, whyAbsent: string | undefined): void;
}

/** `always` is set if the value is the same for every call to the tool. What it cuts off is not checked. */
type Checked = Type & { always?: boolean };

const BOOL = typeWith('bool');

const ARITHMETIC: Partial<Record<Operator, [left: Kind, right: Kind, gives: Kind][]>> = {
  '+': [
    ['string', 'string', 'string'],
    ['list', 'list', 'list'],
    ['timestamp', 'duration', 'timestamp'],
    ['duration', 'timestamp', 'timestamp'],
    ['duration', 'duration', 'duration'],
  ],
  '-': [
    ['timestamp', 'timestamp', 'duration'],
    ['timestamp', 'duration', 'timestamp'],
    ['duration', 'duration', 'duration'],
  ],
};
const ORDERED: Kind[] = ['number', 'string', 'timestamp', 'duration', 'bool'];

/** Throws an `ExpressionError` unless the expression fits the tool, and gives a value of the type `wanted`. */
export function checkTypes(tree: Node, wanted: Type, setting: Setting): void {
  expect(tree, wanted, setting, new Map());
}

function expect(node: Node, wanted: Type, setting: Setting, facts: Facts): Checked {
  const type = check(node, setting, facts);
  if (overlap(type, wanted)) return type;
  throw new ExpressionError(`${textOf(node)} is ${typeInWords(type)}, where ${typeInWords(wanted)} is needed.`, node);
}

function check(node: Node, setting: Setting, facts: Facts): Checked {
  const part = (inner: Node) => check(inner, setting, facts);
  switch (node.kind) {
    case 'literal':
      return { ...typeOfValue(node.value), always: typeof node.value === 'boolean' ? node.value : undefined };
    case 'name':
      return setting.variables.get(node.name) ?? ANY;
    case 'field':
      return readField(node, setting, facts);
    case 'has':
      return askForField(node, part(node.of), setting);
    case 'index': {
      const of = expect(node.of, typeWith('list', 'map'), setting, facts);
      expect(node.index, mayBe(of, 'map') ? typeWith('string', 'number') : typeWith('number'), setting, facts);
      return mayBe(of, 'map') ? ANY : (of.item?.() ?? ANY);
    }
    case 'not': {
      const { always } = expect(node.of, BOOL, setting, facts);
      return { ...BOOL, always: always === undefined ? always : !always };
    }
    case 'and':
    case 'or': {
      const decisive = node.kind === 'or';
      const left = expect(node.left, BOOL, setting, facts);
      if (left.always === decisive) return left;
      const right = expect(node.right, BOOL, setting, merged(facts, factsIf(node.left, !decisive)));
      return right.always === decisive || left.always !== undefined ? right : BOOL;
    }
    case 'if': {
      const { always } = expect(node.test, BOOL, setting, facts);
      const branch = (holds: boolean) =>
        check(holds ? node.yes : node.no, setting, merged(facts, factsIf(node.test, holds)));
      return always === undefined ? either([branch(true), branch(false)]) : branch(always);
    }
    case 'operator':
      return checkOperator(node, part(node.left), part(node.right), setting);
    case 'list':
      return listOf(either(node.items.map(part)));
    case 'map':
      node.items.forEach(part);
      return typeWith('map');
    case 'call':
    case 'method':
      return checkCall(node, node.items.map(part), setting);
    default:
      return checkMacro(node, setting, facts);
  }
}

function readField(node: NodeOf<'field' | 'has'>, setting: Setting, known: Facts): Type {
  const { key } = node;
  const facts = node.of.kind === 'index' ? merged(known, factsOfItem(node.of.of, textOf(node.of))) : known;
  const of = check(node.of, setting, facts);
  if (!mayBe(of, 'map')) {
    const advice = key === 'length' ? `Write size(${textOf(node.of)}).` : '';
    throw new ExpressionError(
      `${textOf(node.of)} is ${typeInWords(of)}, so it has no field "${key}". ${advice}`.trim(),
      node,
    );
  }
  const tools = of.role === 'past call' && facts.get(`${textOf(node.of)}.tool`);
  if (Array.isArray(tools) && (key === 'args' || key === 'result')) {
    const left = tools.filter((name) => mayEqual(facts, `${textOf(node.of)}.tool`, name));
    return setting.pastField(left, key);
  }
  const field = fieldOf(narrowed(of, node.of, facts), key) ?? fieldOf(of, key);
  if (!field) throw new ExpressionError(noSuchField(node, of), node);
  const text = textOf(node);
  if (!field.optional || facts.has(text)) return field.type;
  if (!of.keys?.includes(key) && nearest(key, of.keys ?? [], 1).length > 0)
    throw new ExpressionError(noSuchField(node, of), node);
  throw new ExpressionError(`${text} is optional. Ask for it first, as in has(${text}) && …`, node);
}

/** The members of a union that are left once its tag has been tested, as by `args.method.type == 'card'`. */
function narrowed(type: Type, of: Node, facts: Facts): Type {
  const isPossible = (branch: Type) =>
    (branch.keys ?? []).every((key) => {
      const tag = textOf({ start: of.start, kind: 'field', of, key });
      return fieldOf(branch, key)?.type.values?.some((value) => mayEqual(facts, tag, value)) ?? true;
    });
  const left = type.branches?.filter(isPossible).map((branch) => narrowed(branch, of, facts));
  return left?.length ? either(left) : type;
}

function noSuchField({ of, key }: NodeOf<'field' | 'has'>, { keys = [] }: Type): string {
  const [near] = nearest(key, keys, 1);
  const advice = near ? `Did you mean "${near}"?` : `It has ${keys.join(', ') || 'none'}.`;
  return `${textOf(of)} has no field "${key}". ${advice}`;
}

function askForField(node: NodeOf<'field' | 'has'>, of: Type, setting: Setting): Checked {
  const isAbsent = !mayBe(of, 'map') || !fieldOf(of, node.key);
  setting.onHas(node, isAbsent ? noSuchField(node, of) : undefined);
  return { ...BOOL, always: isAbsent ? false : undefined };
}

function checkOperator(node: NodeOf<'operator'>, left: Checked, right: Checked, setting: Setting): Checked {
  const { operator } = node;
  const refuse = (other = right, what = textOf(node.right)): never => {
    const sides = `${textOf(node.left)} is ${typeInWords(left)}, and ${what} is ${typeInWords(other)}`;
    throw new ExpressionError(`${sides}, so \`${operator}\` can't be used between them.`, node);
  };
  if ('+-*/%'.includes(operator)) {
    const forms = [['number', 'number', 'number'] as const, ...(ARITHMETIC[operator] ?? [])];
    const kinds = forms.flatMap(([a, b, gives]) => (mayBe(left, a) && mayBe(right, b) ? gives : []));
    return kinds.length > 0 ? typeWith(...new Set(kinds)) : refuse();
  }
  if (operator === 'in') {
    const field = askedField(node);
    if (field && !mayBe(right, 'list') && mayBe(right, 'map')) return askForField(field, right, setting);
    const item = right.item?.() ?? ANY;
    if (!mayBe(right, 'map') && !mayBe(right, 'list')) refuse();
    if (!mayBe(right, 'map') && !overlap(left, item)) refuse(item, `each of ${textOf(node.right)}`);
  } else if (operator === '==' || operator === '!=') {
    if (!overlap(left, right) && right.kinds?.[0] !== 'null' && left.kinds?.[0] !== 'null') refuse();
    if (left.always !== undefined && right.always !== undefined)
      return { ...BOOL, always: (left.always === right.always) === (operator === '==') };
  } else if (!ORDERED.some((kind) => mayBe(left, kind) && mayBe(right, kind))) refuse();

  const comparison = comparisonOf(node);
  const subject = comparison?.subject === node.left ? left : right;
  if (!comparison || subject.role !== 'tool name' || /[<>]/.test(operator)) return BOOL;
  for (const name of comparison.values) setting.checkToolName(String(name), node);
  const isOwn = subject === setting.variables.get('tool');
  return { ...BOOL, always: isOwn ? comparison.values.includes(setting.tool) === (operator !== '!=') : undefined };
}

function checkCall(node: NodeOf<'call' | 'method'>, given: Type[], setting: Setting): Checked {
  const [first, second] = node.items;
  const signatures = signaturesOf(node);
  // It is one of the user's.
  if (signatures.length === 0) return ANY;
  const fitting = signatures.filter(({ takes }) => takes.every((kind, i) => mayBe(given[i] ?? ANY, kind)));
  const items = node.name === 'sum' ? given[0]?.item?.() : undefined;
  if (fitting.length === 0 || (items && !mayBe(items, 'number'))) {
    const what = items ? `a list whose items are ${typeInWords(items)}` : given.map(typeInWords).join(' and ');
    const isList = node.name === 'contains' && first && second && mayBe(given[0] ?? ANY, 'list');
    const advice = isList ? ` Write ${textOf(second)} in ${textOf(first)}.` : '';
    throw new ExpressionError(`\`${node.name}\` can't be used on ${what}.${advice}`, node);
  }
  // A test such as tool.startsWith('update_') guards the arguments of the tools that pass it.
  if (given[0] === setting.variables.get('tool') && second?.kind === 'literal' && fitting[0]?.gives === 'bool')
    return { ...BOOL, always: builtinOf(node, [])([setting.tool, second.value]) as boolean };
  return either(fitting.map(({ gives }) => (gives ? typeWith(gives) : ANY)));
}

function checkMacro(node: NodeOf<'each' | 'bind'>, setting: Setting, facts: Facts): Type {
  const { variable, body } = node;
  const withVariable = (type: Type) => ({ ...setting, variables: new Map(setting.variables).set(variable, type) });
  const outer = new Map([...facts].filter(([text]) => text.split(/[.[]/)[0] !== variable));
  if (node.kind === 'bind') return check(body, withVariable(check(node.of, setting, facts)), outer);

  const of = expect(node.of, typeWith('list', 'map'), setting, facts);
  const item = mayBe(of, 'map') ? ANY : (of.item?.() ?? ANY);
  const inner = merged(outer, factsOfItem(node.of, variable));
  if (node.macro === 'map') return listOf(check(body, withVariable(item), inner));
  expect(body, BOOL, withVariable(item), inner);
  return node.macro === 'filter' ? listOf(item) : BOOL;
}
