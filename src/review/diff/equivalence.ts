import { canonical } from '../../schema/json.ts';
import type { Node, Union } from '../../schema/node.ts';

/** A number that two nodes share only if they have the same constraints, whatever their descriptions, order and references. */
export type EquivalenceClass = (node: Node | undefined) => number | null;

/** Starts with all nodes alike, and tells them apart by what they hold until nothing changes. That copes with cycles. */
export function equivalenceClasses(roots: readonly Node[]): EquivalenceClass {
  const nodes = new Set<Node>();
  let numbers = new Map<Node, number>();
  const classOf: EquivalenceClass = (node) => {
    if (!node) return null;
    const target = followReferences(node);
    nodes.add(target);
    return numbers.get(target) ?? 0;
  };
  roots.forEach(classOf);

  for (let distinct = 0; ; ) {
    const byText = new Map<string, number>();
    const next = new Map<Node, number>();
    for (const node of nodes) {
      const text = JSON.stringify(constraintsOf(node, classOf));
      if (!byText.has(text)) byText.set(text, byText.size);
      next.set(node, byText.get(text) as number);
    }
    numbers = next;
    if (byText.size === distinct) return classOf;
    distinct = byText.size;
  }
}

function followReferences(node: Node): Node {
  const onlyRefers = node.ref && !node.asserts && !node.allOf.length && !node.unions.length && !node.anchors;
  return onlyRefers ? followReferences(node.ref as Node) : node;
}

export function unionKey({ keyword, branches }: Union, classOf: EquivalenceClass): string {
  return `${keyword} ${branches.map(classOf).sort()}`;
}

function constraintsOf(node: Node, classOf: EquivalenceClass): unknown[] {
  const keyed = (entries: Iterable<readonly [string, Node]>) =>
    Array.from(entries, ([key, part]) => JSON.stringify([key, classOf(part)])).sort();
  return [
    node.closes,
    node.types?.toSorted(),
    node.values?.map(canonical).sort(),
    node.bounds.map(({ text }) => text).sort(),
    node.required.toSorted(),
    node.dependentRequired.map((entry) => JSON.stringify(entry)).sort(),
    keyed(node.properties ?? []),
    keyed(node.patternProperties.map(([{ source }, part]) => [source, part])),
    keyed(node.dependentSchemas),
    keyed(node.anchors ?? []),
    node.prefixItems.map(classOf),
    node.allOf.map(classOf).sort(),
    node.unions.map((union) => unionKey(union, classOf)).sort(),
    [node.contains?.min, node.contains?.max, node.dynamicRef?.anchor],
    [node.additionalProperties, node.unevaluatedProperties, node.propertyNames].map(classOf),
    [node.items, node.unevaluatedItems, node.contains?.node].map(classOf),
    [node.ref, node.dynamicRef?.fallback, node.not, node.if, node.then, node.else].map(classOf),
  ];
}
