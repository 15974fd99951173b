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
    case '.?':
    case '[?]':
      throw new ExpressionError('End an optional read with .orValue(a default) or .hasValue().', { start });
    case '.':
      return { start: ast.pos, kind: 'field', of: nodeOf(ast.args[0]), key: ast.args[1] };
    case '[]': {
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
      return (
        optionalOf(ast.args[0], ast.args[1], ast.args[2].map(nodeOf), ast.pos) ??
        methodOf(ast.args[0], nodeOf(ast.args[1]), ast.args[2].map(nodeOf), ast.pos)
      );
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

/** `a.?b.orValue(c)` is read as `has(a.b) ? a.b : c`, so nothing else needs to know of optional values. */
function optionalOf(name: string, of: ASTNode, [otherwise, ...more]: Node[], start: number): Node | undefined {
  if (name !== (otherwise ? 'orValue' : 'hasValue') || more.length > 0) return undefined;
  const { value, test } = optionalRead(of);
  if (!test) throw new ExpressionError(`\`${name}\` follows an optional read, such as args.?note.`, { start });
  return otherwise ? { start, kind: 'if', test, yes: value, no: otherwise } : test;
}

/** A chain of fields, and whether it has a value. Every step after an optional one is optional too. */
function optionalRead(ast: ASTNode): { value: Node; test?: Node } {
  if (ast.op !== '.' && ast.op !== '.?' && ast.op !== '[]' && ast.op !== '[?]') return { value: nodeOf(ast) };
  const { value: of, test: before } = optionalRead(ast.args[0]);
  if (!before && !ast.op.includes('?')) return { value: nodeOf(ast) };
  const [start, step] = [ast.pos, ast.args[1]];
  const key = typeof step === 'string' ? step : step.op === 'value' && step.args;
  if (typeof key !== 'string') {
    throw new ExpressionError('Ask for this item first, as in key in map ? map[key] : a default.', { start });
  }
  const has: Node = { start, kind: 'has', of, key };
  return { value: { ...has, kind: 'field' }, test: before ? { start, kind: 'and', left: before, right: has } : has };
}

function methodOf(name: string, of: Node, items: Node[], start: number): Node {
  if (of.kind === 'name' && of.name === 'math') {
    const takesList = (name === 'least' || name === 'greatest') && items.length > 1;
    return { start, kind: 'call', name: `math.${name}`, items: takesList ? [{ start, kind: 'list', items }] : items };
  }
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
