// Finds the nodes that apply to a value and to its parts. The stray-key check and the Shape are both built on this,
// so a wire schema can express every value that passes the check.
import { equal } from './json.ts';
import { delegatesOf, NONE, type Node, type Union } from './node.ts';

/** Nodes that all apply to one value, with their `$ref` and `allOf` followed. */
export type Group = readonly Node[];

export function flatten(roots: readonly Node[], followRefs = true): Group {
  if (!roots.some((node) => node.delegates)) return roots;
  const group = new Set<Node>();
  const add = (node: Node) => {
    if (group.has(node)) return;
    group.add(node);
    if (node.ref && followRefs) add(node.ref);
    node.allOf.forEach(add);
  };
  roots.forEach(add);
  return [...group];
}

/** The nodes that apply only under some condition: `if`, `then`, `else` and dependent schemas. */
export function conditionalsOf(group: Group): readonly Node[] {
  if (!group.some((node) => node.delegates)) return NONE;
  return group
    .flatMap((node) => [node.if, node.then, node.else, ...node.dependentSchemas.map(([, schema]) => schema)])
    .filter((part) => part !== undefined);
}

/** A group for each node that may or may not apply, and for each condition or branch inside those. */
export function possibleGroups(possible: readonly Node[]): readonly Group[] {
  if (!possible.length) return NONE;
  const roots = new Set(possible);
  const groups: Group[] = [];
  for (const root of roots) {
    const group = flatten([root]);
    groups.push(group);
    for (const node of conditionalsOf(group)) roots.add(node);
    for (const node of group) for (const union of node.unions) for (const branch of union.branches) roots.add(branch);
  }
  return groups;
}

/** Removes the nodes that certainly apply, so that their branches name keys only where they match. */
export function without(possible: readonly Node[], certain: readonly Node[]): readonly Node[] {
  return possible.length ? [...new Set(possible)].filter((node) => !certain.includes(node)) : possible;
}

/** The schemas that one node gives a property by name or pattern. */
export function listedFor(node: Node, key: string): readonly Node[] {
  const named = node.properties?.get(key);
  if (!node.patternProperties.length) return named ? [named] : NONE;
  const matching = node.patternProperties.filter(([pattern]) => pattern.test(key)).map(([, schema]) => schema);
  return named ? [named, ...matching] : matching;
}

/** The schemas that a group gives a property or an item. */
export function schemasFor(group: Group, step: string | number): readonly Node[] {
  let schemas: readonly Node[] = NONE;
  for (const node of group) {
    const listed = typeof step === 'string' ? listedFor(node, step) : node.prefixItems.slice(step, step + 1);
    const otherwise = typeof step === 'string' ? node.additionalProperties : node.items;
    const given = listed.length || !otherwise ? listed : [otherwise];
    schemas = schemas.length ? [...schemas, ...given] : given;
  }
  return schemas;
}

export function possibleFor(maybe: readonly Group[], step: string | number): readonly Node[] {
  return maybe.length ? maybe.flatMap((group) => schemasFor(group, step)) : NONE;
}

/** The keys that a node names without giving them a schema. */
function mentionedKeys(node: Node): readonly string[] {
  if (!node.dependentRequired.length && !node.dependentSchemas.length) return node.required;
  return [...node.required, ...node.dependentRequired.flat(2), ...node.dependentSchemas.map(([key]) => key)];
}

export function mentions(group: Group, key: string): boolean {
  return group.some((node) => mentionedKeys(node).includes(key));
}

export function namedKeys(group: Group): string[] {
  const keys = new Set<string>();
  for (const { properties } of group) for (const key of properties?.keys() ?? NONE) keys.add(key);
  for (const node of group) for (const key of mentionedKeys(node)) keys.add(key);
  return [...keys];
}

/** Whether a key that the group doesn't name is stray. */
export function listsProperties(group: Group): boolean {
  return group.some((node) => node.properties?.size || node.closes);
}

/** The group's `unevaluatedProperties`, where they let further keys in. */
export function leftoverSchemas(group: Group): Node[] {
  return group.flatMap(({ unevaluatedProperties: node }) => (node && !node.allowsNothing ? [node] : []));
}

/** Whether a node, or any that it delegates to, says what a value is made of. */
export function isStructural(root: Node): boolean {
  const nodes = new Set([root]);
  for (const node of nodes) {
    if (node.properties?.size || node.patternProperties.length || node.additionalProperties || node.values) return true;
    if (node.items || node.prefixItems.length || node.ref || node.types?.some((type) => type !== 'object')) return true;
    for (const next of delegatesOf(node)) if (next !== node.not) nodes.add(next);
  }
  return false;
}

const combinable = new WeakMap<Union, Node[]>();

/** The branches of an `anyOf` that one object can match together, taking keys from several. */
export function combinableBranches(union: Union): Node[] {
  let branches = combinable.get(union);
  if (!branches) {
    const open = (union.keyword === 'anyOf' ? union.branches : [])
      .map((branch) => ({ branch, group: flatten([branch]) }))
      .filter(({ group }) => listsProperties(group) && !group.some((node) => node.additionalProperties))
      .map((candidate) => ({ ...candidate, keys: namedKeys(candidate.group) }));
    const addsKeys = (a: { keys: string[] }, b: { keys: string[] }) => a.keys.some((key) => !b.keys.includes(key));
    branches = open
      .filter((a) => open.some((b) => addsKeys(a, b) && addsKeys(b, a) && !excludeEachOther(a.group, b.group)))
      .map(({ branch }) => branch);
    combinable.set(union, branches);
  }
  return branches;
}

/** Whether a required property tells the two apart. */
function excludeEachOther(a: Group, b: Group): boolean {
  const valuesOf = (group: Group, key: string) => flatten(schemasFor(group, key)).find((node) => node.values)?.values;
  return [...a, ...b].some((node) =>
    node.required.some((key) => {
      const [mine, theirs] = [valuesOf(a, key), valuesOf(b, key)];
      return mine && theirs && !mine.some((value) => theirs.some((other) => equal(value, other)));
    }),
  );
}
