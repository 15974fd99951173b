import { fieldIn } from './operators.ts';
import { type Node, type NodeOf, operandsOf, pathOf } from './tree.ts';

/** A field of the item that must equal a value which is the same for every item. */
interface Equality {
  keys: string[];
  wanted(input: object): unknown;
}

/**
 * Most rules over a long history look for one call, as in `c.tool == 'get_order' && c.result.id == args.order`. If a
 * condition begins so, this gives a quick way to drop the items that surely fail it. It is then asked about the rest.
 */
export function narrowing({ variable, body }: NodeOf<'each'>, locals: readonly string[]) {
  const found = operandsOf(body, 'and').map((test) => equalityOf(test, variable));
  const leading = found.slice(0, found.includes(undefined) ? found.indexOf(undefined) : undefined) as Equality[];
  if (leading.length === 0 || variable === 'args' || locals.includes('args')) return undefined;
  return (items: readonly unknown[], input: object) =>
    leading.reduce((left, { keys, wanted }) => withField(left, keys, wanted(input)), items);
}

function equalityOf(test: Node, variable: string): Equality | undefined {
  const sides = test.kind === 'operator' && test.operator === '==' ? [test.left, test.right] : [];
  const paths = sides.map((side) => (side.kind === 'field' ? pathOf(side) : undefined));
  const [ofItem, ofArgs] = [variable, 'args'].map((root) => paths.find((path) => path?.[0] === root));
  const literal = sides.find((side) => side.kind === 'literal');
  if (!ofItem || !(ofArgs || literal)) return undefined;
  return {
    keys: ofItem.slice(1),
    wanted: (input) => (ofArgs ? ofArgs.reduce<unknown>(fieldIn, input) : literal?.value),
  };
}

/** An item that lacks the field stays, since that is an error and not a mismatch. */
function withField(items: readonly unknown[], keys: readonly string[], wanted: unknown): readonly unknown[] {
  if (typeof wanted !== 'string' && typeof wanted !== 'number') return items;
  const kept: unknown[] = [];
  for (let i = 0; i < items.length; i++) {
    let value = items[i];
    for (let k = 0; k < keys.length; k++) value = fieldIn(value, keys[k] as string);
    if (value === wanted || value === undefined) kept.push(items[i]);
  }
  return kept;
}
