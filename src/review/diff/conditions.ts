// A shape leaves out some constraints of its schema, such as `not` and `if`. Comparing two shapes proves that a change
// is compatible only if the old schema already had each such constraint of the new one. This file checks that.
import {
  combinableBranches,
  flatten,
  type Group,
  isStructural,
  listsProperties,
  namedKeys,
  schemasFor,
} from '../../schema/applicable.ts';
import { buildShape } from '../../schema/build-shape.ts';
import { TooCostly } from '../../schema/errors.ts';
import { NONE, type Node, type Union } from '../../schema/node.ts';
import { resolve } from '../../schema/shape.ts';
import { allowsType } from '../../schema/type-names.ts';
import { isAmong } from '../../schema/validation.ts';
import { idOf, partsOf } from '../parts.ts';
import { type EquivalenceClass, equivalenceClasses, unionKey } from './equivalence.ts';

const MAX_PLACES = 100_000;
const ON_ANY_VALUE = ['not', 'if', 'anyOf', 'oneOf', '$dynamicRef'];

/** A constraint of `to` that shapes leave out, and that `from` is not known to have. */
export interface UnmatchedCondition {
  steps: string;
  keyword: string;
}

interface Condition {
  keyword: string;
  /** Equal for two conditions only if they accept the same values. */
  key(classOf: EquivalenceClass): string;
}

/** Throws `TooCostly` rather than take long. */
export function unmatchedConditions(fromRoots: Group, toRoots: Group): UnmatchedCondition[] {
  let classOf: EquivalenceClass | undefined;
  const keyOf = ({ keyword, key }: Condition) => {
    classOf ??= equivalenceClasses([...fromRoots, ...toRoots]);
    return `${keyword} ${key(classOf)}`;
  };
  const unmatched: UnmatchedCondition[] = [];
  const seen = new Set<string>();
  const places: [from: Group, to: Group, steps: string][] = [[flatten(fromRoots), flatten(toRoots), '']];
  for (const [from, to, steps] of places) {
    if (!isNew(seen, `${idOf(from)}|${idOf(to)}`)) continue;
    const asked = conditionsOn(to);
    const kept = new Set(asked.length ? conditionsOn(from).map(keyOf) : NONE);
    for (const condition of asked)
      if (!kept.has(keyOf(condition))) unmatched.push({ steps, keyword: condition.keyword });
    // A key that the old version refused has no values to lose.
    const takesAnyKey = !listsProperties(from) || from.some(allowsOtherKeys) || from.some((node) => node.delegates);
    const named = new Set(namedKeys(from));
    for (const { step, key, within } of partsOf([...from, ...to])) {
      const existed = key === undefined || takesAnyKey || named.has(key);
      if (existed && within(to).length) places.push([within(from), within(to), steps + step]);
    }
  }
  return unmatched;
}

function isNew(seen: Set<string>, id: string): boolean {
  if (seen.size > MAX_PLACES) throw new TooCostly();
  return seen.size < seen.add(id).size;
}

const hasParts = (node: Node) =>
  !!(node.properties?.size || node.additionalProperties || node.items || node.prefixItems.length);
const allowsOtherKeys = (node: Node) =>
  node.patternProperties.length > 0 ||
  [node.additionalProperties, node.unevaluatedProperties].some((rest) => rest && !rest.allowsNothing);

function conditionsOn(group: Group, isChoice = isPlainChoice): Condition[] {
  const conditions = group.flatMap(conditionsOf);
  const add = (keyword: string, key: Condition['key']) => conditions.push({ keyword, key });
  if (!listsProperties(group)) for (const key of group.flatMap((node) => node.required)) add('required', () => key);
  if (group.some(allowsOtherKeys)) {
    const isRefused = (key: string) => resolve(buildShape(schemasFor(group, key))).kind === 'never';
    for (const key of namedKeys(group).filter(isRefused)) add('properties', () => key);
  }
  if (group.some(hasParts) && !group.some((node) => node.types)) {
    for (const { keyword, text } of group.flatMap((node) => node.bounds)) add(keyword, () => text);
    for (const key of group.flatMap((node) => node.required)) add('required', () => key);
  }

  // These depend on the keywords beside them, so nothing about the value may change.
  const whole = (classOf: EquivalenceClass) => String([...new Set(group.map(classOf))].sort());
  for (const node of group) {
    if (node.patternProperties.length) add('patternProperties', whole);
    if (node.unevaluatedProperties) add('unevaluatedProperties', whole);
    if (node.unevaluatedItems) add('unevaluatedItems', whole);
    if (node.dynamicRef || node.anchors) add('$dynamicRef', whole);
    if (node.values?.some((value) => typeof value === 'object' && value !== null)) add('enum', whole);
    for (const union of node.unions) {
      if (!union.branches.some(isStructural)) add(union.keyword, (classOf) => unionKey(union, classOf));
      else if (!isChoice(union, group)) add(union.keyword, whole);
    }
  }
  const hasNoParts = group.some(({ types }) => types?.every((type) => type !== 'object' && type !== 'array'));
  return hasNoParts ? conditions.filter(({ keyword }) => ON_ANY_VALUE.includes(keyword)) : conditions;
}

/** The conditions that one node sets by itself. */
function conditionsOf(node: Node): Condition[] {
  const on = (keyword: string, parts: (Node | undefined)[], ...terms: unknown[]): Condition => ({
    keyword,
    key: (classOf) => JSON.stringify([parts.map(classOf), terms]),
  });
  const { not, contains, propertyNames: names } = node;
  const anyName = names && !names.delegates && !names.values && !names.bounds.length && names.types?.[0] === 'string';
  return [
    not && on('not', [not]),
    node.if && on('if', [node.if, node.then, node.else]),
    contains && on('contains', [contains.node], contains.min, contains.max),
    names && !anyName ? on('propertyNames', [names]) : undefined,
    ...node.dependentRequired.flatMap(([key, needs]) => needs.map((need) => on('dependentRequired', [], key, need))),
    ...node.dependentSchemas.map(([key, schema]) => on('dependentSchemas', [schema], key)),
  ].filter((condition) => condition !== undefined);
}

/** Whether a union's shape is exact: it stands alone, and there is no condition anywhere inside. */
function isPlainChoice(union: Union, group: Group): boolean {
  if (!standsAlone(union, group)) return false;
  const seen = new Set<string>();
  const places = union.branches.map((branch) => flatten([branch]));
  for (const place of places) {
    if (!place.length || !isNew(seen, idOf(place))) continue;
    if (conditionsOn(place, standsAlone).length) return false;
    for (const { within } of partsOf(place)) places.push(within(place));
    for (const { branches } of place.flatMap((node) => node.unions)) places.push(...branches.map((b) => flatten([b])));
  }
  return true;
}

function standsAlone(union: Union, group: Group): boolean {
  const hasOtherConstraints = (node: Node) =>
    hasParts(node) || node.bounds.length || node.required.length || node.unions.some((other) => other !== union);
  if (group.some(hasOtherConstraints) || combinableBranches(union).length) return false;
  const branches = union.branches.map((branch) => flatten([branch]));
  if (group.some((node) => node.asserts) && branches.flat().some((node) => node.unions.length)) return false;
  const alternatives = branches.map((branch) => [...branch, ...group]);
  return (
    union.keyword === 'anyOf' || alternatives.every((a, i) => alternatives.slice(0, i).every((b) => areDisjoint(a, b)))
  );
}

/** Whether no value can match both, by their types, their values or a required property's. */
function areDisjoint(a: Group, b: Group, inside = false): boolean {
  const [typesA, typesB] = [a, b].map((group) => group.find((node) => node.types)?.types);
  const overlap = (x = typesA, y = typesB) => x?.some((type) => y && allowsType(y, type));
  if (typesA && typesB && !overlap() && !overlap(typesB, typesA)) return true;
  const [valuesA, valuesB] = [a, b].map((group) => group.find((node) => node.values)?.values);
  if (valuesA && valuesB && !valuesA.some((value) => isAmong(valuesB, value))) return true;
  const both = [...a, ...b];
  if (inside || !both.some(({ types }) => types?.length === 1 && types[0] === 'object')) return false;
  return both.some(({ required }) =>
    required.some((key) => areDisjoint(flatten(schemasFor(a, key)), flatten(schemasFor(b, key)), true)),
  );
}
