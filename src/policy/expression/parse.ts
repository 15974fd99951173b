import type { ASTNode } from '@marcbachmann/cel-js';
import { parseCel } from './library.ts';
import { ExpressionError, type Macro, type Node } from './tree.ts';

const MACROS = ['exists', 'all', 'exists_one', 'filter', 'map'];

export const parseExpression = (text: string): Node => nodeOf(parseCel(text));

function nodeOf(ast: ASTNode): Node {
  const { start } = ast;
  switch (ast.op) {
    case 'value':
      return literalOf(ast.args, start);
    case 'id':
      return { start, kind: 'name', name: ast.args };
    case '.':
    case '.?':
      return { start: ast.pos, kind: 'field', of: nodeOf(ast.args[0]), key: ast.args[1] };
    case '[]':
    case '[?]': {
      const [of, index] = ast.args.map(nodeOf) as [Node, Node];
      return index.kind === 'literal' && typeof index.value === 'string'
        ? { start: index.start, kind: 'field', of, key: index.value }
        : { start, kind: 'index', of, index };
    }
    case '!_':
      return { start, kind: 'not', of: nodeOf(ast.args) };
    case '-_': {
      const of = nodeOf(ast.args);
      if (of.kind === 'literal' && typeof of.value === 'number') return { start, kind: 'literal', value: 0 - of.value };
      return { start, kind: 'operator', operator: '-', left: { start, kind: 'literal', value: 0 }, right: of };
    }
    case '&&':
    case '||':
      return { start, kind: ast.op === '&&' ? 'and' : 'or', left: nodeOf(ast.args[0]), right: nodeOf(ast.args[1]) };
    case '?:':
      return { start, kind: 'if', test: nodeOf(ast.args[0]), yes: nodeOf(ast.args[1]), no: nodeOf(ast.args[2]) };
    case 'list':
      return { start, kind: 'list', items: ast.args.map(nodeOf) };
    case 'map':
      return { start, kind: 'map', items: ast.args.flat().map(nodeOf) };
    case 'call':
      return callOf(ast.args[0], ast.args[1].map(nodeOf), start);
    case 'rcall':
      return methodOf(ast.args[0], nodeOf(ast.args[1]), ast.args[2].map(nodeOf), ast.pos);
    default:
      return { start, kind: 'operator', operator: ast.op, left: nodeOf(ast.args[0]), right: nodeOf(ast.args[1]) };
  }
}

function literalOf(value: unknown, start: number): Node {
  if (typeof value === 'bigint' && Number.isSafeInteger(Number(value))) return literalOf(Number(value), start);
  if (value === null || typeof value === 'string' || typeof value === 'boolean')
    return { start, kind: 'literal', value };
  if (typeof value === 'number' && Number.isFinite(value)) return { start, kind: 'literal', value };
  throw new ExpressionError('No JSON value is exactly this. Write it as text, or as a plain number.', { start });
}

function callOf(name: string, items: Node[], start: number): Node {
  const [field] = items;
  if (name !== 'has') return { start, kind: 'call', name, items };
  if (field?.kind === 'field' && items.length === 1) return { ...field, kind: 'has' };
  throw new ExpressionError('`has` takes one field, as in has(args.note).', { start });
}

function methodOf(name: string, of: Node, items: Node[], start: number): Node {
  const [first, second, third] = items;
  if (first?.kind === 'name' && second && items.length <= 3) {
    const variable = first.name;
    const each = (macro: string, list: Node, body: Node): Node => {
      return { start, kind: 'each', macro: macro as Macro, of: list, variable, body };
    };
    if (MACROS.includes(name) && !third) return each(name, of, second);
    if (name === 'map' && third) return each(name, each('filter', of, second), third);
    if (name === 'bind' && third && of.kind === 'name' && of.name === 'cel')
      return { start, kind: 'bind', of: second, variable, body: third };
  }
  if (MACROS.includes(name)) {
    throw new ExpressionError(`Write it as list.${name}(item, an expression about item).`, { start });
  }
  return { start, kind: 'method', name, items: [of, ...items] };
}
