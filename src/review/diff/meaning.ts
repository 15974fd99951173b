import { canonical } from '../../schema/json.ts';
import type { Node, Union } from '../../schema/node.ts';

/** A number that two nodes share only if they ask the same of a value, whatever their words, order and references. */
export type Meaning = (node: Node | undefined) => number | null;

/** Starts with all nodes alike, and tells them apart by what they hold until nothing changes. That copes with cycles. */
export function meaningsIn(roots: readonly Node[]): Meaning {
  const nodes = new Set<Node>();
  let numbers = new Map<Node, number>();
  const meaning: Meaning = (node) => {
    if (!node) return null;
    const target = pastReferences(node);
    nodes.add(target);
    return numbers.get(target) ?? 0;
  };
  roots.forEach(meaning);

  for (let distinct = 0; ; ) {
    const byText = new Map<string, number>();
    const next = new Map<Node, number>();
    for (const node of nodes) {
      const text = JSON.stringify(demandsOf(node, meaning));
      if (!byText.has(text)) byText.set(text, byText.size);
      next.set(node, byText.get(text) as number);
    }
    numbers = next;
    if (byText.size === distinct) return meaning;
    distinct = byText.size;
  }
}

function pastReferences(node: Node): Node {
  const onlyRefers = node.ref && !node.asserts && !node.allOf.length && !node.unions.length && !node.anchors;
  return onlyRefers ? pastReferences(node.ref as Node) : node;
}

export function unionMeaning({ keyword, branches }: Union, meaning: Meaning): string {
  return `${keyword} ${branches.map(meaning).sort()}`;
}

function demandsOf(node: Node, meaning: Meaning): unknown[] {
  const keyed = (entries: Iterable<readonly [string, Node]>) =>
    Array.from(entries, ([key, part]) => JSON.stringify([key, meaning(part)])).sort();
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
    node.prefixItems.map(meaning),
    node.allOf.map(meaning).sort(),
    node.unions.map((union) => unionMeaning(union, meaning)).sort(),
    [node.contains?.min, node.contains?.max, node.dynamicRef?.anchor],
    [node.additionalProperties, node.unevaluatedProperties, node.propertyNames].map(meaning),
    [node.items, node.unevaluatedItems, node.contains?.node].map(meaning),
    [node.ref, node.dynamicRef?.fallback, node.not, node.if, node.then, node.else].map(meaning),
  ];
}
