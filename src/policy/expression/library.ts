// What is taken from the CEL library: its parser, its standard functions, and its operators on times.
// Expressions are not left to its evaluator, since that has two kinds of number and a `matches` that backtracks.
import { type ASTNode, Environment, ParseError } from '@marcbachmann/cel-js';
import { ExpressionError } from './tree.ts';

/** The kinds of value. Every number is one kind. */
export type Kind = 'string' | 'number' | 'bool' | 'null' | 'list' | 'map' | 'timestamp' | 'duration' | 'bytes' | 'type';

/** `undefined` stands for any kind. A method's first parameter is its receiver. */
export interface Signature {
  takes: (Kind | undefined)[];
  gives: Kind | undefined;
}

const environment = new Environment({ unlistedVariablesAreDyn: true, enableOptionalTypes: true });

export function parseCel(text: string): ASTNode {
  try {
    return environment.parse(text).ast;
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    const advice = /escape/.test(error.code)
      ? " Write a pattern as raw text, such as r'\\d+'."
      : ' Conditions are joined with && and ||, and compared with ==.';
    throw new ExpressionError(`This is not valid CEL. ${error.summary}.${advice}`, error.range ?? { start: 0 });
  }
}

function kindNamed(type: string): Kind | undefined {
  const name = type.replace(/<.*|^google\.protobuf\./, '').toLowerCase();
  return name === 'dyn' ? undefined : /^(u?int|double)$/.test(name) ? 'number' : (name as Kind);
}

const FUNCTIONS = environment
  .getDefinitions()
  .functions.filter(({ name, signature }) => name !== 'uint' && !/\bast\b|optional|Namespace/i.test(signature))
  .map(({ name, receiverType, params, returnType }) => ({
    name,
    isMethod: Boolean(receiverType),
    types: [...(receiverType ? [receiverType] : []), ...params.map(({ type }) => type)],
    returnType,
  }));

const overloadsOf = (name: string, isMethod: boolean) =>
  FUNCTIONS.filter((each) => each.name === name && each.isMethod === isMethod);

export const standardNames = (isMethod: boolean) =>
  FUNCTIONS.flatMap((each) => (each.isMethod === isMethod ? each.name : []));

export const standardSignatures = (name: string, isMethod: boolean): Signature[] =>
  overloadsOf(name, isMethod).map(({ types, returnType }) => ({
    takes: types.map(kindNamed),
    gives: kindNamed(returnType),
  }));

/** Runs a piece of CEL whose values are called a, b and c. */
export function snippet(text: string): (values: readonly unknown[]) => unknown {
  const evaluate = environment.parse(text);
  return ([a, b, c]) => {
    const result: unknown = evaluate({ a, b, c });
    return typeof result === 'bigint' ? Number(result) : result;
  };
}

export function standardFunction(name: string, isMethod: boolean, count: number) {
  const names = ['a', 'b', 'c'].slice(0, count);
  const run = snippet(isMethod ? `a.${name}(${names.slice(1)})` : `${name}(${names})`);
  const overloads = overloadsOf(name, isMethod);
  const takes = (type: string, place: number) => overloads.some(({ types }) => types[place] === type);
  const isInt = names.map((_, place) => takes('int', place) && !takes('double', place));
  return (values: readonly unknown[]) =>
    run(values.map((value, place) => (isInt[place] && Number.isInteger(value) ? BigInt(value as number) : value)));
}

/** The value of a name such as `string`, with which the result of `type(x)` is compared. */
export function typeNamed(name: string): unknown {
  const known = /^(string|bool|int|double|list|map|bytes|null_type)$/.test(name);
  return known ? environment.evaluate(name === 'int' ? 'double' : name) : undefined;
}
