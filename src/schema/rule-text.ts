// Describes the keywords that hold a condition. Errors and descriptions use the same text.
import { canonical, isObject, type Json, type JsonObject } from './json.ts';
import type { Node, Union } from './node.ts';

const MAX_QUOTED = 400;
const NOT_QUOTED = new Set(['description', 'title', '$comment', '$id', 'id', 'examples', 'default']);

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

/** A subschema as short JSON, in which the model can read the condition. */
function quote(node: Node): string {
  if (node.allowsNothing) return 'false';
  if (node.ref && !node.asserts) return quote(node.ref);
  const brief = (key: string, value: Json) => (NOT_QUOTED.has(key) && !isObject(value) ? undefined : value);
  return clip(JSON.stringify(node.json, brief), MAX_QUOTED);
}

/** `a and b`, for a schema that does nothing but require them. */
function requiredOnly(node: Node): string | undefined {
  const { required, type, ...rest } = node.json as JsonObject;
  const plain = node.required.length && Object.keys(rest).every((keyword) => NOT_QUOTED.has(keyword));
  return plain ? node.required.join(' and ') : undefined;
}

function unionRule(union: Union, howMany: string): string {
  const names = union.branches.map(requiredOnly);
  if (names.every(Boolean)) return `${howMany} of these given: ${names.join('; ')}`;
  return `a match for ${howMany} of: ${clip(union.branches.map(quote).join(', '), 2 * MAX_QUOTED)}`;
}

export const oneOfRule = (union: Union) => unionRule(union, 'exactly one');
export const anyOfRule = (union: Union) => unionRule(union, 'at least one');

export function propertyNamesRule(node: Node): string {
  if (node.ref && !node.asserts) return propertyNamesRule(node.ref);
  return node.values
    ? `keys among ${clip(node.values.map(canonical).join(', '), 2 * MAX_QUOTED)}`
    : `keys matching ${quote(node)}`;
}

export function notRule(node: Node): string {
  const names = requiredOnly(node);
  if (names) return `not with ${node.required.length > 1 ? 'all of ' : ''}${names}`;
  const plainValues = node.values && !node.bounds.length && !node.delegates;
  return plainValues
    ? `not ${clip((node.values ?? []).map(canonical).join(' or '), MAX_QUOTED)}`
    : `no match for ${quote(node)}`;
}

export function containsRule({ node, min, max }: NonNullable<Node['contains']>): string {
  return `${max === Infinity ? `at least ${min}` : `${min} to ${max}`} of the items matching ${quote(node)}`;
}

/** A condition that no wire schema carries, but that is checked here. */
export interface Rule {
  keyword: string;
  text: string;
  /** The only type of value that it concerns. */
  on?: 'array' | 'object';
}

export function rulesOf(node: Node): Rule[] {
  const rules: Rule[] = [];
  const describe = (part: Node) => (requiredOnly(part) ? `give ${requiredOnly(part)}` : `match ${quote(part)}`);
  if (node.not) rules.push({ keyword: 'not', text: notRule(node.not) });
  if (node.if && (node.then || node.else)) {
    const consequences = [node.then && `then ${describe(node.then)}`, node.else && `otherwise ${describe(node.else)}`];
    rules.push({ keyword: 'if', text: `if it matches ${quote(node.if)}, ${consequences.filter(Boolean).join(', ')}` });
  }
  if (node.contains) rules.push({ keyword: 'contains', on: 'array', text: containsRule(node.contains) });
  if (node.propertyNames && quote(node.propertyNames) !== '{"type":"string"}') {
    rules.push({ keyword: 'propertyNames', on: 'object', text: propertyNamesRule(node.propertyNames) });
  }
  for (const [key, names] of node.dependentRequired) {
    if (names.length)
      rules.push({ keyword: 'dependentRequired', on: 'object', text: `with ${key}, give ${names.join(' and ')}` });
  }
  for (const [key, schema] of node.dependentSchemas) {
    rules.push({ keyword: 'dependentSchemas', on: 'object', text: `with ${key}, ${describe(schema)}` });
  }
  return rules;
}
