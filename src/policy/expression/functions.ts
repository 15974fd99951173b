// Finds the function that a call names: one of our own, or else one of the library's.
import { nearest } from '../../schema/nearest.ts';
import { readPattern } from '../../schema/pattern.ts';
import { type Signature, standardFunction, standardNames, standardSignatures } from './library.ts';
import { fits, OWN_FUNCTIONS } from './own-functions.ts';
import { DATE_PARTS, inZone } from './times.ts';
import { ExpressionError, type NodeOf } from './tree.ts';

export type Builtin = (values: readonly unknown[]) => unknown;
type CallNode = NodeOf<'call' | 'method'>;

const MATCHES: Signature = { takes: ['string', 'string'], gives: 'bool' };

const ownOfForm = (isMethod: boolean) => OWN_FUNCTIONS.filter((each) => each.isMethod === isMethod);
const namesOf = (isMethod: boolean) => [...standardNames(isMethod), ...ownOfForm(isMethod).map(({ name }) => name)];

const ownOf = ({ kind, name, items }: CallNode) =>
  ownOfForm(kind === 'method').filter((each) => each.name === name && each.takes.length === items.length);

export function signaturesOf(node: CallNode): Signature[] {
  const { kind, name, items } = node;
  const others = name === 'matches' ? [MATCHES] : standardSignatures(name, kind === 'method');
  return [...ownOf(node), ...others.filter(({ takes }) => takes.length === items.length)];
}

export const isBuiltin = (name: string) => name === 'has' || name === 'matches' || namesOf(false).includes(name);

/** `others` are the names of the user's functions, for the error. */
export function builtinOf(node: CallNode, others: readonly string[]): Builtin {
  const { kind, name, items } = node;
  const [own, { length }] = [ownOf(node), signaturesOf(node)];
  if (length === 0) throw new ExpressionError(whyUnknown(node, others), node);
  if (name === 'matches') return matcher(node);
  if (Object.hasOwn(DATE_PARTS, name)) checkZone(node);
  const standard = length > own.length ? standardFunction(name, kind === 'method', items.length) : undefined;
  return (values) => {
    for (const each of own) if (fits(each, values)) return each.run(...(values as never[]));
    if (!standard) throw new TypeError(`\`${name}\` was given a kind of value that it does not take.`);
    return standard(values);
  };
}

function whyUnknown({ kind, name }: CallNode, others: readonly string[]): string {
  const names = kind === 'method' ? [...namesOf(true), 'exists', 'all'] : [...namesOf(false), ...others];
  if (names.includes(name)) return `\`${name}\` does not take this number of values.`;
  const [near] = nearest(name, names, 1);
  const advice = near
    ? `Did you mean \`${near}\`?`
    : 'Pass one of your own in `functions`, and call it as name(value).';
  return `There is no function \`${name}\`. ${advice}`;
}

function checkZone({ items: [, zone] }: CallNode): void {
  if (zone?.kind !== 'literal') return;
  try {
    inZone(new Date(0), String(zone.value));
  } catch (error) {
    throw new ExpressionError((error as Error).message, zone);
  }
}

/** The pattern must stand in the file: one that came with a call would be the model's to choose. */
function matcher({ items: [, source], start }: CallNode): Builtin {
  if (source?.kind !== 'literal' || typeof source.value !== 'string') {
    throw new ExpressionError('The pattern of `matches` must be written out, as text.', source ?? { start });
  }
  try {
    const pattern = readPattern(source.value, '', {});
    return ([text]) => {
      if (typeof text !== 'string') throw new TypeError('`matches` needs text.');
      return pattern.test(text);
    };
  } catch {
    throw new ExpressionError(
      "This pattern is not valid, or can't be matched in linear time. It may have no backreference.",
      source,
    );
  }
}
