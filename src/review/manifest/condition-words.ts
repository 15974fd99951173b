// An expression for someone who reads no code. A form that has no plain words stays as it is written.
import { comparisonOf, type Node, type NodeOf, operandsOf, pathOf, textOf } from '../../policy/expression/tree.ts';

/** What the fields of a variable are called, such as "the caller's". */
type Owners = ReadonlyMap<string, string>;

const OWNERS: Owners = new Map([
  ['args', ''],
  ['caller', "the caller's "],
  ['by', "the approver's "],
]);

const COMPARED: Record<string, string> = {
  '==': 'is',
  '!=': 'is not',
  '<': 'is less than',
  '<=': 'is at most',
  '>': 'is more than',
  '>=': 'is at least',
};

const METHODS = new Map([
  ['startsWith', ['starts with', 'does not start with']],
  ['endsWith', ['ends with', 'does not end with']],
  ['contains', ['contains', 'does not contain']],
  ['matches', ['matches the pattern', 'does not match the pattern']],
]);

const PAST = new Map([
  ['history', 'earlier call'],
  ['writes', 'other write'],
  ['origins', 'target'],
]);

/** Reads after "if". Two conditions have the same words only if they say the same. */
export const conditionInWords = (node: Node): string => keepingSpaces(condition(node, OWNERS));

export const valueInWords = (node: Node): string =>
  keepingSpaces(value(node, OWNERS) ?? `the value of ${textOf(node)}`);

/** A document shows a run of spaces as one, and inside a text they count. */
const keepingSpaces = (text: string) =>
  text.replace(/[^\S ]|(?<= ) /g, (space) => `\\u${space.charCodeAt(0).toString(16).padStart(4, '0')}`);

function condition(node: Node, owners: Owners): string {
  if (node.kind === 'and' || node.kind === 'or') return joined(operandsOf(node, node.kind), node.kind, owners);
  const words = node.kind === 'not' ? simple(node.of, owners, true) : simple(node, owners, false);
  if (words) return words;
  return node.kind === 'not' ? `it is not so that (${condition(node.of, owners)})` : `${textOf(node, 1)} holds`;
}

function joined(operands: Node[], word: string, owners: Owners): string {
  const isCompound = (node: Node) => node.kind === 'and' || node.kind === 'or';
  return operands
    .map((each) => (isCompound(each) ? `(${condition(each, owners)})` : condition(each, owners)))
    .join(` ${word} `);
}

function simple(node: Node, owners: Owners, negated: boolean): string | undefined {
  const say = (subject: Node | undefined, verb: string | undefined, object?: Node) => {
    const [first, second] = [subject && value(subject, owners), object ? value(object, owners) : ''];
    return first && verb && second !== undefined ? `${first} ${verb} ${second}`.trimEnd() : undefined;
  };
  switch (node.kind) {
    case 'has':
      return say({ ...node, kind: 'field' }, negated ? 'is not given' : 'is given');
    case 'field':
      return say(node, negated ? 'is false' : 'is true');
    case 'method':
      return say(node.items[0], METHODS.get(node.name)?.[Number(negated)], node.items[1]);
    case 'each':
      return quantified(node, owners, negated);
    case 'operator':
      if (node.operator === 'in') return say(node.left, negated ? 'is not one of' : 'is one of', node.right);
      return negated ? undefined : say(node.left, COMPARED[node.operator], node.right);
    default:
      return undefined;
  }
}

function quantified(
  { macro, of, variable, body }: NodeOf<'each'>,
  owners: Owners,
  negated: boolean,
): string | undefined {
  // "Its" could be taken for the outer item.
  if ((macro !== 'exists' && macro !== 'all') || owners !== OWNERS || OWNERS.has(variable)) return undefined;
  const inner = new Map(owners).set(variable, 'its ');
  const past = of.kind === 'name' ? PAST.get(of.name) : undefined;
  const list = value(of, owners);
  const what = past ?? (list && `item of ${list}`);
  if (!what) return undefined;
  if (macro === 'all') return `${negated ? 'not ' : ''}every ${what} is such that (${condition(body, inner)})`;
  const [first, ...rest] = operandsOf(body, 'and');
  const named = past && first && comparisonOf(first);
  const isTool = named && named.operator === '==' && textOf(named.subject) === `${variable}.tool`;
  const tests = isTool ? rest : operandsOf(body, 'and');
  const which = `${negated ? 'no' : 'some'} ${what}${isTool ? ` to ${JSON.stringify(named.values[0])}` : ''}`;
  return tests.length > 0 ? `${which} is such that (${joined(tests, 'and', inner)})` : `${which} was made`;
}

function value(node: Node, owners: Owners): string | undefined {
  if (node.kind === 'literal') return textOf(node);
  if (node.kind === 'list') return node.items.every(({ kind }) => kind === 'literal') ? textOf(node) : undefined;
  if ((node.kind === 'call' || node.kind === 'method') && node.name === 'size') {
    const of = value(node.items[0] as Node, owners);
    return of && `the size of ${of}`;
  }
  const [root = '', ...keys] = node.kind === 'has' ? [] : (pathOf(node) ?? []);
  const owner = owners.get(root);
  if (keys.length === 0) return owner === 'its ' ? 'the item' : root === 'tool' ? 'the tool' : undefined;
  const isPlain = keys.every((key) => /^[a-z_]\w*$/i.test(key) && !/^(true|false|null)$/.test(key));
  return owner !== undefined && isPlain ? owner + keys.join('.') : undefined;
}
