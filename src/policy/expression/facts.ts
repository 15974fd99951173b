// What a condition tells of the values, for the parts of an expression that are reached only if it holds, or only if not.
import { comparisonOf, type Node, textOf } from './tree.ts';

/** Keyed by an expression's text: `true` if it is known to be there, or the texts of which it is one. See also `ruledOut`. */
export type Facts = ReadonlyMap<string, true | readonly string[]>;

const NONE: Facts = new Map();

export const merged = (a: Facts, b: Facts): Facts => new Map([...a, ...b]);

export function factsIf(node: Node, holds: boolean): Facts {
  if (node.kind === 'not') return factsIf(node.of, !holds);
  if (node.kind === 'and' || node.kind === 'or') {
    const [left, right] = [factsIf(node.left, holds), factsIf(node.right, holds)];
    return holds === (node.kind === 'and') ? merged(left, right) : common(left, right);
  }
  const field = askedField(node);
  if (field) return holds ? new Map([[textOf(field), true]]) : NONE;
  const comparison = comparisonOf(node);
  const [truth] = comparison?.operator === '==' || comparison?.operator === '!=' ? comparison.values : [];
  if (comparison && typeof truth === 'boolean' && askedField(comparison.subject))
    return factsIf(comparison.subject, (holds === truth) === (comparison.operator === '=='));
  if (!comparison || /[<>]/.test(comparison.operator)) return NONE;
  const values = comparison.values.map(String);
  const isOneOf = holds === (comparison.operator !== '!=');
  const subject = textOf(comparison.subject);
  return new Map<string, true | string[]>(
    isOneOf ? [[subject, values]] : values.map((value) => [ruledOut(subject, value), true]),
  );
}

/** What the filters that made a list have found out of each item that they kept. `item` is the text for one of them. */
export function factsOfItem(list: Node, item: string): Facts {
  if (list.kind !== 'each' || list.macro !== 'filter') return NONE;
  const { variable, body } = list;
  const found = [...factsIf(body, true)].map(([text, fact]) => {
    return [text.startsWith(`${variable}.`) ? item + text.slice(variable.length) : text, fact] as const;
  });
  return merged(factsOfItem(list.of, item), new Map(found));
}

const ruledOut = (subject: string, value: string) => `${subject} is not ${JSON.stringify(value)}`;

/** Whether the expression with this text may still have this value. */
export function mayEqual(facts: Facts, subject: string, value: string): boolean {
  const known = facts.get(subject);
  return !facts.has(ruledOut(subject, value)) && (!Array.isArray(known) || known.includes(value));
}

/** The field that `has(x.key)` or `'key' in x` asks about. */
export function askedField(node: Node): (Node & { kind: 'field' }) | undefined {
  if (node.kind === 'has') return { ...node, kind: 'field' };
  if (node.kind !== 'operator' || node.operator !== 'in' || node.right.kind === 'list') return undefined;
  const { left, right } = node;
  const key = left.kind === 'literal' && left.value;
  return typeof key === 'string' ? { start: left.start, kind: 'field', of: right, key } : undefined;
}

function common(a: Facts, b: Facts): Facts {
  const both = [...a].flatMap(([text, fact]) => {
    const other = b.get(text);
    return other ? [[text, fact === true || other === true ? true : [...fact, ...other]] as const] : [];
  });
  return new Map(both);
}
