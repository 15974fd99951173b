// The functions of an expression: CEL's standard ones, of which a few are replaced, and `sum`.
import { nearest } from '../../schema/nearest.ts';
import { readPattern } from '../../schema/pattern.ts';
import { type Signature, snippet, standardFunction, standardNames, standardSignatures } from './library.ts';
import { isMap, OPERATORS } from './operators.ts';
import { ExpressionError, type NodeOf } from './tree.ts';

export type Builtin = (values: readonly unknown[]) => unknown;
type CallNode = NodeOf<'call' | 'method'>;

const MORE_SIGNATURES: Record<string, Signature> = {
  'method sum': { takes: ['list'], gives: 'number' },
  'call timestamp': { takes: ['timestamp'], gives: 'timestamp' },
  'call matches': { takes: ['string', 'string'], gives: 'bool' },
};

export function signaturesOf({ kind, name, items }: CallNode): Signature[] {
  const all = [...standardSignatures(name, kind === 'method'), MORE_SIGNATURES[`${kind} ${name}`] ?? []].flat();
  return all.filter(({ takes }) => takes.length === items.length);
}

export const isBuiltin = (name: string) => name === 'has' || name === 'matches' || standardNames(false).includes(name);

/** `others` are the names of the user's functions, for the error. */
export function builtinOf(node: CallNode, others: readonly string[]): Builtin {
  const { kind, name, items } = node;
  if (signaturesOf(node).length === 0) throw new ExpressionError(whyUnknown(node, others), node);
  if (name === 'matches') return matcher(node);
  if (name === 'sum') return ([list]) => (list as unknown[]).reduce(OPERATORS['+'], 0);
  const standard = standardFunction(name, kind === 'method', items.length);
  switch (name) {
    case 'size':
      return ([of]) => (Array.isArray(of) ? of.length : isMap(of) ? Object.keys(of).length : standard([of]));
    case 'timestamp':
      return ([value]) =>
        value instanceof Date ? value : standard([typeof value === 'string' ? withZone(value) : value]);
    case 'duration':
      return ([value]) => (typeof value === 'string' ? durationOf(value) : standard([value]));
    default:
      return standard;
  }
}

function whyUnknown({ kind, name }: CallNode, others: readonly string[]): string {
  const names =
    kind === 'method' ? [...standardNames(true), 'sum', 'exists', 'all'] : [...standardNames(false), ...others];
  if (names.includes(name)) return `\`${name}\` does not take this number of values.`;
  const [near] = nearest(name, names, 1);
  const advice = near
    ? `Did you mean \`${near}\`?`
    : 'Pass one of your own in `functions`, and call it as name(value).';
  return `There is no function \`${name}\`. ${advice}`;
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

/** Text with no zone is in UTC. `Date` would read it in the zone of the machine. */
function withZone(text: string): string {
  const [, day, time = '00:00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d(?:\.\d{1,3})?)\d*(Z|[+-]\d\d:\d\d)?)?$/i.exec(text) ?? [];
  if (!day) throw new TypeError('`timestamp` needs text such as 2027-01-31 or 2027-01-31T09:30:00Z.');
  return `${day}T${time}${zone}`.toUpperCase();
}

const parseDuration = snippet('duration(a)');

/** Days are taken too, as everywhere in a policy. The library's pattern is slow on long text. */
function durationOf(text: string): unknown {
  if (text.length > 64) throw new TypeError('`duration` needs text such as 90m, 24h or 7d.');
  return parseDuration([text.replace(/^(-?\d+(?:\.\d+)?)d/, (_, days) => `${24 * Number(days)}h`)]);
}
