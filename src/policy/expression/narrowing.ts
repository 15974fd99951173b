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
  return (items: readonly unknown[], input: object) => {
    const tests = leading.map(({ keys, wanted }) => ({ keys, value: wanted(input) }));
    const arePlain = tests.every(({ value }) => typeof value === 'string' || typeof value === 'number');
    return arePlain ? items.filter((item) => mayPass(item, tests)) : items;
  };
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

/** An item that lacks a field stays, since that is an error and not a mismatch. */
function mayPass(item: unknown, tests: readonly { keys: readonly string[]; value: unknown }[]): boolean {
  for (const { keys, value } of tests) {
    let found = item;
    for (const key of keys) found = fieldIn(found, key);
    if (found !== value) return found === undefined;
  }
  return true;
}
