import {
  flatten,
  type Group,
  leftoverSchemas,
  listsProperties,
  mentions,
  namedKeys,
  possibleFor,
  schemasFor,
} from './applicable.ts';
import { formed, wordsFrom } from './facets.ts';
import { NONE, type Node } from './node.ts';
import type { Pattern } from './pattern.ts';
import { type Facets, type MapPart, type Property, resolve, type Shape } from './shape.ts';

export interface Parts {
  /** The shape of a value to which all of `certain` apply, and any of `possible` may. */
  shapeOf(certain: readonly Node[], possible: readonly Node[], pointer: string): Shape;
}

const isNever = (shape: Shape) => resolve(shape).kind === 'never';

/** The shape of an object under `facts`. The groups in `maybe` apply only under some condition. */
export function objectForm(facts: Group, maybe: readonly Group[], facets: Facets, parts: Parts): Shape {
  const closed = listsProperties(facts);
  const required = new Set<string>();
  for (const node of facts) for (const key of node.required) required.add(key);
  const maps = namesEveryKey(facts) ? [] : mapsOf(facts, closed ? maybe : [], facets.pointer, parts);

  if (!closed && maps.length === 1 && !maps[0]?.keys && resolve(maps[0]?.shape as Shape).kind === 'any') {
    const needs = required.size ? [{ keyword: 'required', text: `with the keys ${[...required].join(', ')}` }] : [];
    facets.rules = [...needs, ...facets.rules];
    return formed(facets, { kind: 'object', properties: NONE, maps });
  }

  const properties: Property[] = [];
  for (const key of namedKeys(closed && maybe.length ? [...facts, ...maybe.flat()] : facts)) {
    const shape = propertyShape(key, facts, maybe, facets.pointer, parts);
    if (!isNever(shape)) properties.push({ key, shape, required: required.has(key) });
    else if (required.has(key)) return { ...facets, pointer: shape.pointer, kind: 'never' };
  }
  return formed(facets, { kind: 'object', properties, maps });
}

function propertyShape(key: string, facts: Group, maybe: readonly Group[], pointer: string, parts: Parts): Shape {
  const certain = schemasFor(facts, key);
  const possible = possibleFor(maybe, key);
  if (certain.length) return parts.shapeOf(certain, possible, pointer);

  const untyped = (group: Group) => mentions(group, key) && !schemasFor(group, key).length;
  if (!listsProperties(facts) || [facts, ...maybe].some(untyped)) return parts.shapeOf(NONE, NONE, pointer);

  const declarations = [...maybe.map((group) => schemasFor(group, key)), leftoverSchemas(facts)].filter(
    (nodes) => nodes.length,
  );
  const distinct = new Map(
    declarations.map((nodes) => [JSON.stringify(nodes.map(({ json, types }) => [json, types])), nodes]),
  );
  const branches = [...distinct.values()]
    .map((nodes) => parts.shapeOf(nodes, possible, pointer))
    .filter((shape) => !isNever(shape));
  const words = wordsFrom(NONE, branches[0]?.pointer ?? pointer, {});
  return branches.length > 1
    ? { ...words, kind: 'union', from: 'anyOf', branches }
    : (branches[0] ?? { ...words, kind: 'never' });
}

/** What the keys that are not properties may hold. */
function mapsOf(facts: Group, maybe: readonly Group[], pointer: string, parts: Parts): MapPart[] {
  if (facts.some((node) => node.additionalProperties?.allowsNothing && !node.patternProperties.length)) return [];
  const all = maybe.length ? [...facts, ...maybe.flat()] : facts;
  const opens = (node: Node) =>
    node.additionalProperties || node.patternProperties.length || node.unevaluatedProperties;
  if (listsProperties(facts) && !all.some(opens)) return [];
  const patterned = all.flatMap((node) => node.patternProperties);
  const others = [
    ...patterned.map(([, schema]) => schema),
    ...all.flatMap((node) => node.additionalProperties ?? NONE),
  ];
  const map = (certain: readonly Node[], keys?: Pattern) => ({ keys, shape: parts.shapeOf(certain, others, pointer) });

  const maps = patterned.map(([keys, schema]) => map([schema], matchesEveryKey(keys) ? undefined : keys));
  if (!facts.some((node) => node.patternProperties.some(([keys]) => matchesEveryKey(keys)))) {
    const additional = (group: Group) => group.flatMap((node) => node.additionalProperties ?? NONE);
    const rests = additional(facts).length ? [additional(facts)] : [...maybe.map(additional), leftoverSchemas(facts)];
    maps.push(...rests.filter((nodes) => nodes.length).map((nodes) => map(nodes)));
    const open =
      !additional(facts).length && !listsProperties(facts) && !facts.some((node) => node.unevaluatedProperties);
    if (open) maps.push(map(NONE));
  }
  return maps.filter(({ shape }) => !isNever(shape));
}

/** TypeBox writes a record's keys as `^(.*)$`. That misses a key with a line break, which is not worth a second map. */
function matchesEveryKey({ source }: Pattern): boolean {
  return /^\^?((\.\*|\(\.\*\))\$?)?$/.test(source);
}

/** Whether `propertyNames` allows only keys that are named anyway, as in Zod's record with enum keys. */
function namesEveryKey(facts: Group): boolean {
  const allowed = flatten(facts.flatMap((node) => node.propertyNames ?? NONE)).find((node) => node.values)?.values;
  if (!allowed) return false;
  const named = new Set<unknown>(namedKeys(facts));
  return allowed.every((key) => named.has(key));
}
