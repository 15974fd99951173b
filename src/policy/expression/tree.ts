// An expression once it is parsed. The evaluator, the type check, the manifest and lint all read this.

export type Literal = string | number | boolean | null;
export type Comparison = '==' | '!=' | '<' | '<=' | '>' | '>=';
export type Operator = Comparison | 'in' | '+' | '-' | '*' | '/' | '%';
export type Macro = 'exists' | 'all' | 'exists_one' | 'filter' | 'map';

/** `start` is where it begins in the expression's text. For a field or a method, that is where its name does. */
export type Node = { start: number } & (
  | { kind: 'literal'; value: Literal }
  | { kind: 'name'; name: string }
  | { kind: 'field' | 'has'; of: Node; key: string }
  | { kind: 'index'; of: Node; index: Node }
  | { kind: 'not'; of: Node }
  | { kind: 'and' | 'or'; left: Node; right: Node }
  | { kind: 'operator'; operator: Operator; left: Node; right: Node }
  | { kind: 'if'; test: Node; yes: Node; no: Node }
  | { kind: 'list'; items: Node[] }
  /** Keys and values take turns in `items`. */
  | { kind: 'map'; items: Node[] }
  /** A method's first item is its receiver. */
  | { kind: 'call' | 'method'; name: string; items: Node[] }
  | { kind: 'each'; macro: Macro; of: Node; variable: string; body: Node }
  | { kind: 'bind'; of: Node; variable: string; body: Node }
);

export type NodeOf<Kind extends Node['kind']> = Node & { kind: Kind };

/** A fault in an expression, at an offset of its text. */
export class ExpressionError extends Error {
  readonly offset: number;

  constructor(problem: string, { start }: { start: number }) {
    super(problem);
    this.offset = start;
  }
}

/** The tree of a function that was made from an expression. A function in code has none. */
export const treeOf = (value: unknown): Node | undefined => (value as { tree?: Node } | undefined)?.tree;

/** Whether this is a function in code, or an expression that calls one. */
export const hasCode = (value: unknown) =>
  typeof value === 'function' && (value as { callsCode?: boolean }).callsCode !== false;

function partsOf(node: Node): Node[] {
  if ('items' in node) return node.items;
  if ('left' in node) return [node.left, node.right];
  if (node.kind === 'if') return [node.test, node.yes, node.no];
  if (node.kind === 'index') return [node.of, node.index];
  if ('body' in node) return [node.of, node.body];
  return 'of' in node ? [node.of] : [];
}

/** The node and all inside it. */
export const nodesIn = (node: Node): Node[] => [node, ...partsOf(node).flatMap(nodesIn)];

export const callsAny = (node: Node, names: readonly string[]) =>
  nodesIn(node).some((each) => each.kind === 'call' && names.includes(each.name));

/** The steps of a chain of fields, such as `['args', 'card', 'country']`. For `has`, those of the field that it asks about. */
export function pathOf(node: Node): string[] | undefined {
  if (node.kind === 'name') return [node.name];
  if (node.kind !== 'field' && node.kind !== 'has') return undefined;
  const above = node.of.kind === 'has' ? undefined : pathOf(node.of);
  return above && [...above, node.key];
}

/** The operands of a chain of `&&`, or of `||`. */
export const operandsOf = (node: Node, kind: 'and' | 'or'): Node[] =>
  node.kind === kind ? [...operandsOf(node.left, kind), ...operandsOf(node.right, kind)] : [node];

const MIRRORED: Record<string, Comparison> = { '==': '==', '!=': '!=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

/** A comparison with literals, turned so that they stand on the right. Only `in` has several. */
export function comparisonOf(
  node: Node,
): { subject: Node; operator: Comparison | 'in'; values: Literal[] } | undefined {
  if (node.kind !== 'operator') return undefined;
  const { operator, left, right } = node;
  if (operator === 'in' && right.kind === 'list') {
    const values = right.items.flatMap((item) => (item.kind === 'literal' ? [item.value] : []));
    return values.length === right.items.length ? { subject: left, operator, values } : undefined;
  }
  const mirrored = MIRRORED[operator];
  if (mirrored && right.kind === 'literal')
    return { subject: left, operator: operator as Comparison, values: [right.value] };
  return mirrored && left.kind === 'literal' ? { subject: right, operator: mirrored, values: [left.value] } : undefined;
}

/** How tightly a node binds. A part that binds less tightly than its place needs brackets. */
function strengthOf(node: Node): number {
  if (node.kind === 'operator') return '*/%'.includes(node.operator) ? 5 : '+-'.includes(node.operator) ? 4 : 3;
  return { if: 0, or: 1, and: 2, not: 6 }[node.kind as string] ?? 7;
}

/** The expression as CEL. Two trees have the same text only if they are equal. */
export function textOf(node: Node, place = 0): string {
  const strength = strengthOf(node);
  if (strength < place) return `(${textOf(node)})`;
  const list = (items: Node[]) => items.map((item) => textOf(item)).join(', ');
  switch (node.kind) {
    case 'literal':
      return JSON.stringify(node.value);
    case 'name':
      return node.name;
    case 'field':
      return textOf(node.of, 7) + (/^[a-z_]\w*$/i.test(node.key) ? `.${node.key}` : `[${JSON.stringify(node.key)}]`);
    case 'has':
      return `has(${textOf({ ...node, kind: 'field' })})`;
    case 'index':
      return `${textOf(node.of, 7)}[${textOf(node.index)}]`;
    case 'not':
      return `!${textOf(node.of, strength)}`;
    case 'and':
    case 'or':
    case 'operator': {
      const sign = node.kind === 'operator' ? node.operator : node.kind === 'and' ? '&&' : '||';
      return `${textOf(node.left, strength)} ${sign} ${textOf(node.right, strength + 1)}`;
    }
    case 'if':
      return `${textOf(node.test, 1)} ? ${textOf(node.yes)} : ${textOf(node.no)}`;
    case 'list':
      return `[${list(node.items)}]`;
    case 'map':
      return `{${node.items.map((item, i) => `${i % 2 ? ': ' : i ? ', ' : ''}${textOf(item)}`).join('')}}`;
    case 'call':
      return `${node.name}(${list(node.items)})`;
    case 'method':
      return `${textOf(node.items[0] as Node, 7)}.${node.name}(${list(node.items.slice(1))})`;
    case 'each':
      return `${textOf(node.of, 7)}.${node.macro}(${node.variable}, ${textOf(node.body)})`;
    case 'bind':
      return `cel.bind(${node.variable}, ${list([node.of, node.body])})`;
  }
}
