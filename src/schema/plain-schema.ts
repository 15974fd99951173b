// Building a shape finds two faults that reading doesn't: no value fits the schema, or it expands too far.
// Most schemas plainly have neither, so their shapes can wait until something needs them.
import { combinableBranches } from './applicable.ts';
import { delegatesOf, type Node } from './node.ts';
import { Validation } from './validation.ts';

const MAX_NODES = 10_000;

/** Gives `false` if in doubt. `nodes` are all those of the schema. */
export function isPlainlySound(root: Node, nodes: readonly Node[]): boolean {
  return nodes.length <= MAX_NODES && nodes.every(isBuiltOnce) && !root.delegates && !root.values && hasValue(root);
}

/** Whether each subschema of this node goes into just one shape. */
function isBuiltOnce(node: Node): boolean {
  if (!node.delegates) {
    return !node.patternProperties.length && node.required.every((key) => node.properties?.has(key));
  }
  const union = node.unions[0];
  const isOnlyUnion = union && !node.asserts && delegatesOf(node).length === union.branches.length;
  return isOnlyUnion === true && combinableBranches(union).length === 0;
}

/** Whether the shape of such a node is sure to admit a value. */
function hasValue(node: Node | undefined): boolean {
  if (!node || node.allowsNothing) return false;
  if (node.delegates) return delegatesOf(node).some(hasValue);
  if (!node.values) return node.required.every((key) => hasValue(node.properties?.get(key)));
  const first = node.values[0];
  return first !== undefined && typeof first !== 'object' && new Validation(first).fits(node, first);
}
