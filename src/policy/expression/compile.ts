import { own, put } from '../../schema/json.ts';
import { nearest } from '../../schema/nearest.ts';
import { builtinOf } from './functions.ts';
import { typeNamed } from './library.ts';
import { narrowing } from './narrowing.ts';
import { fieldIn, isMap, OPERATORS } from './operators.ts';
import { callsAny, ExpressionError, type Node, type NodeOf, nodesIn, operandsOf, textOf } from './tree.ts';

/**
 * Your own functions for expressions.
 *
 * Each is given the values in the expression, and then the call's `context`.
 */
export type PolicyFunctions = Readonly<Record<string, (...values: never[]) => unknown>>;

/** What an expression is asked about: a value for each name that it may use. */
export type Input = Readonly<Record<string, unknown>>;

/** `locals` holds the variables of macros. Only the user's functions give promises, and parts wait for each other in turn. */
type Evaluate = (input: Input, locals: unknown[]) => unknown;

interface Scope {
  names: readonly string[];
  locals: readonly string[];
  functions: PolicyFunctions;
}

/** Makes a function of an expression. It throws an `ExpressionError` if a name or a function is unknown. */
export function compileExpression(tree: Node, names: readonly string[], functions: PolicyFunctions) {
  const evaluate = compile(tree, { names, locals: [], functions });
  return (input: Input): unknown => evaluate(input, []);
}

function compile(node: Node, scope: Scope): Evaluate {
  const part = (inner: Node) => compile(inner, scope);
  switch (node.kind) {
    case 'literal':
      return () => node.value;
    case 'name':
      return variable(node, scope);
    case 'field':
      return unary(part(node.of), (of) => present(fieldIn(of, node.key), node));
    case 'has':
      return unary(part(node.of), (of) => fieldIn(of, node.key) !== undefined);
    case 'index':
      return binary(part(node.of), part(node.index), (of, index) =>
        present(Array.isArray(of) && typeof index === 'number' ? of[index] : fieldIn(of, String(index)), node),
      );
    case 'not':
      return unary(part(node.of), (value) => !truth(value, node.of));
    case 'and':
    case 'or': {
      const operands = operandsOf(node, node.kind).map((each) => condition(each, scope));
      const decisive = node.kind === 'or';
      return (input, locals) => decide(operands, askOperand, decisive, input, locals);
    }
    case 'operator':
      return binary(part(node.left), part(node.right), OPERATORS[node.operator]);
    case 'if': {
      const [test, yes, no] = [condition(node.test, scope), part(node.yes), part(node.no)];
      return (input, locals) => then(test(input, locals), (holds) => (holds ? yes : no)(input, locals));
    }
    case 'list':
      return several(node.items.map(part), (values) => values);
    case 'map':
      return several(node.items.map(part), mapOf);
    case 'call':
    case 'method':
      return call(node, scope);
    case 'each':
      return each(node, scope);
    case 'bind': {
      const [of, body] = [part(node.of), compile(node.body, { ...scope, locals: [...scope.locals, node.variable] })];
      return (input, locals) =>
        then(of(input, locals), (value) => body(input, [...locals.slice(0, scope.locals.length), value]));
    }
  }
}

function variable(node: NodeOf<'name'>, { names, locals }: Scope): Evaluate {
  const { name } = node;
  const slot = locals.lastIndexOf(name);
  if (slot >= 0) return (_, values) => values[slot];
  if (names.includes(name)) return name === 'tool' ? ({ tool }) => fieldIn(tool, 'name') : (input) => input[name];
  const type = typeNamed(name);
  if (type) return () => type;
  const [near] = nearest(name, [...names, ...locals], 1);
  const advice = near ? `Did you mean \`${near}\`?` : `It can read ${names.join(', ')}. Text needs quotes.`;
  throw new ExpressionError(`This expression has no \`${name}\`. ${advice}`, node);
}

const mayWait = (node: Node, { functions }: Scope) => callsAny(node, Object.keys(functions));

function call(node: NodeOf<'call' | 'method'>, scope: Scope): Evaluate {
  const items = node.items.map((item) => compile(item, scope));
  const given = node.kind === 'call' && (own(scope.functions, node.name) as (...values: unknown[]) => unknown);
  if (given) {
    return several(items, (values, { context }) => {
      const result = given(...values, context);
      const checked = (value: unknown) => present(typeof value === 'bigint' ? Number(value) : value, node);
      return typeof (result as Promise<unknown>)?.then === 'function'
        ? Promise.resolve(result).then(checked)
        : checked(result);
    });
  }
  const evaluate = several(items, builtinOf(node, Object.keys(scope.functions)));
  if (
    nodesIn(node)
      .slice(1)
      .some(({ kind }) => kind !== 'literal')
  )
    return evaluate;
  // A call on literals, such as duration('24h'), is made now, so that a fault in it shows at start-up.
  try {
    const value = evaluate({}, []);
    return () => value;
  } catch (error) {
    throw new ExpressionError((error as Error).message.replace(/\.?(\n.*)?$/s, '.'), node);
  }
}

function each(node: NodeOf<'each'>, scope: Scope): Evaluate {
  const { macro } = node;
  const slot = scope.locals.length;
  const of = compile(node.of, scope);
  const narrow = mayWait(node.body, scope) ? undefined : narrowing(node, scope.locals);
  const body = (macro === 'map' ? compile : condition)(node.body, {
    ...scope,
    locals: [...scope.locals, node.variable],
  });
  return (input, locals) =>
    then(of(input, locals), (collection) => {
      const items: unknown = isMap(collection) ? Object.keys(collection) : collection;
      if (!Array.isArray(items)) throw new TypeError(`${textOf(node.of)} is no list.`);
      const ask = (item: unknown) => {
        locals[slot] = item;
        return body(input, locals);
      };
      if (macro === 'exists') return decide(narrow ? narrow(items, input) : items, ask, true, input, locals);
      if (macro === 'all') return decide(items, ask, false, input, locals);
      return then(inTurn(items, ask, []), (answers) => {
        if (macro === 'map') return answers;
        const kept = items.filter((_, i) => (answers as unknown[])[i]);
        return macro === 'filter' ? kept : kept.length === 1;
      });
    });
}

const askOperand = (operand: Evaluate, input: Input, locals: unknown[]) => operand(input, locals);

/** Asks each in turn until one gives `decisive`. As CEL has it, an error counts only if none does. */
function decide<T>(
  items: readonly T[],
  ask: (item: T, input: Input, locals: unknown[]) => unknown,
  decisive: boolean,
  input: Input,
  locals: unknown[],
  from = 0,
  errors?: unknown[],
): unknown {
  let failed = errors;
  for (let i = from; i < items.length; i++) {
    try {
      const answer = ask(items[i] as T, input, locals);
      if (answer === decisive) return decisive;
      if (answer !== !decisive)
        return afterWaiting(
          answer,
          decisive,
          decide.bind(null, items, ask as never, decisive, input, locals, i + 1),
          failed,
        );
    } catch (error) {
      failed ??= [error];
    }
  }
  if (failed) throw failed[0];
  return !decisive;
}

function afterWaiting(answer: unknown, decisive: boolean, goOn: (errors?: unknown[]) => unknown, errors?: unknown[]) {
  return (answer as Promise<boolean>).then(
    (value) => (value === decisive ? decisive : goOn(errors)),
    (error) => goOn(errors ?? [error]),
  );
}

function inTurn<T>(items: readonly T[], ask: (item: T) => unknown, answers: unknown[]): unknown {
  while (answers.length < items.length) {
    const answer = ask(items[answers.length] as T);
    if (answer instanceof Promise) return answer.then((value) => answers.push(value) && inTurn(items, ask, answers));
    answers.push(answer);
  }
  return answers;
}

const then = (value: unknown, next: (value: unknown) => unknown) =>
  value instanceof Promise ? value.then(next) : next(value);

function unary(of: Evaluate, apply: (value: unknown) => unknown): Evaluate {
  return (input, locals) => then(of(input, locals), apply);
}

function binary(left: Evaluate, right: Evaluate, apply: (a: unknown, b: unknown) => unknown): Evaluate {
  return (input, locals) => {
    const a = left(input, locals);
    if (a instanceof Promise) return a.then(async (value) => apply(value, await right(input, locals)));
    const b = right(input, locals);
    return b instanceof Promise ? b.then((value) => apply(a, value)) : apply(a, b);
  };
}

function several(items: readonly Evaluate[], apply: (values: unknown[], input: Input) => unknown): Evaluate {
  return (input, locals) =>
    then(
      inTurn(items, (item) => item(input, locals), []),
      (values) => apply(values as unknown[], input),
    );
}

function condition(node: Node, scope: Scope): Evaluate {
  const evaluate = compile(node, scope);
  const isSure =
    ['and', 'or', 'not', 'has'].includes(node.kind) || (node.kind === 'operator' && /[=<>n]/.test(node.operator));
  return isSure ? evaluate : unary(evaluate, (value) => truth(value, node));
}

function truth(value: unknown, node: Node): boolean {
  if (typeof value === 'boolean') return value;
  throw new TypeError(`${textOf(node)} is neither true nor false.`);
}

function present(value: unknown, node: Node): unknown {
  if (value === undefined) throw new TypeError(`${textOf(node)} has no value.`);
  return value;
}

function mapOf(items: readonly unknown[]): object {
  const map = {};
  for (let i = 0; i < items.length; i += 2) put<unknown>(map, String(items[i]), items[i + 1]);
  return map;
}
