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
import { NONE, type Node } from './node.ts';
import type { Pattern } from './pattern.ts';
import { type MapPart, type Property, resolve, type Shape, type ShapeInfo } from './shape.ts';
import { infoFrom, toShape } from './shape-info.ts';

export interface PartBuilder {
  /** The shape of a value to which all of `certain` apply, and any of `possible` may. */
  shapeOf(certain: readonly Node[], possible: readonly Node[], pointer: string): Shape;
}

const isNever = (shape: Shape) => resolve(shape).kind === 'never';

/** The shape of an object under `applying`. The groups in `maybe` apply only under some condition. */
export function objectForm(applying: Group, maybe: readonly Group[], info: ShapeInfo, parts: PartBuilder): Shape {
  const closed = listsProperties(applying);
  const required = new Set<string>();
  for (const node of applying) for (const key of node.required) required.add(key);
  const maps = namesEveryKey(applying) ? [] : mapsOf(applying, closed ? maybe : [], info.pointer, parts);

  if (!closed && maps.length === 1 && !maps[0]?.keys && resolve(maps[0]?.shape as Shape).kind === 'any') {
    const needs = required.size ? [{ keyword: 'required', text: `with the keys ${[...required].join(', ')}` }] : [];
    info.rules = [...needs, ...info.rules];
    return toShape(info, { kind: 'object', properties: NONE, maps });
  }

  const properties: Property[] = [];
  for (const key of namedKeys(closed && maybe.length ? [...applying, ...maybe.flat()] : applying)) {
    const shape = propertyShape(key, applying, maybe, info.pointer, parts);
    if (!isNever(shape)) properties.push({ key, shape, required: required.has(key) });
    else if (required.has(key)) return { ...info, pointer: shape.pointer, kind: 'never' };
  }
  return toShape(info, { kind: 'object', properties, maps });
}

function propertyShape(
  key: string,
  applying: Group,
  maybe: readonly Group[],
  pointer: string,
  parts: PartBuilder,
): Shape {
  const certain = schemasFor(applying, key);
  const possible = possibleFor(maybe, key);
  if (certain.length) return parts.shapeOf(certain, possible, pointer);

  const untyped = (group: Group) => mentions(group, key) && !schemasFor(group, key).length;
  if (!listsProperties(applying) || [applying, ...maybe].some(untyped)) return parts.shapeOf(NONE, NONE, pointer);

  const declarations = [...maybe.map((group) => schemasFor(group, key)), leftoverSchemas(applying)].filter(
    (nodes) => nodes.length,
  );
  const distinct = new Map(
    declarations.map((nodes) => [JSON.stringify(nodes.map(({ json, types }) => [json, types])), nodes]),
  );
  const branches = [...distinct.values()]
    .map((nodes) => parts.shapeOf(nodes, possible, pointer))
    .filter((shape) => !isNever(shape));
  const info = infoFrom(NONE, branches[0]?.pointer ?? pointer, {});
  return branches.length > 1
    ? { ...info, kind: 'union', from: 'anyOf', branches }
    : (branches[0] ?? { ...info, kind: 'never' });
}

/** What the keys that are not properties may hold. */
function mapsOf(applying: Group, maybe: readonly Group[], pointer: string, parts: PartBuilder): MapPart[] {
  if (applying.some((node) => node.additionalProperties?.allowsNothing && !node.patternProperties.length)) return [];
  const all = maybe.length ? [...applying, ...maybe.flat()] : applying;
  const opens = (node: Node) =>
    node.additionalProperties || node.patternProperties.length || node.unevaluatedProperties;
  if (listsProperties(applying) && !all.some(opens)) return [];
  const patterned = all.flatMap((node) => node.patternProperties);
  const others = [
    ...patterned.map(([, schema]) => schema),
    ...all.flatMap((node) => node.additionalProperties ?? NONE),
  ];
  const map = (certain: readonly Node[], keys?: Pattern) => ({ keys, shape: parts.shapeOf(certain, others, pointer) });

  const maps = patterned.map(([keys, schema]) => map([schema], matchesEveryKey(keys) ? undefined : keys));
  if (!applying.some((node) => node.patternProperties.some(([keys]) => matchesEveryKey(keys)))) {
    const additional = (group: Group) => group.flatMap((node) => node.additionalProperties ?? NONE);
    const rests = additional(applying).length
      ? [additional(applying)]
      : [...maybe.map(additional), leftoverSchemas(applying)];
    maps.push(...rests.filter((nodes) => nodes.length).map((nodes) => map(nodes)));
    const open =
      !additional(applying).length &&
      !listsProperties(applying) &&
      !applying.some((node) => node.unevaluatedProperties);
    if (open) maps.push(map(NONE));
  }
  return maps.filter(({ shape }) => !isNever(shape));
}

/** TypeBox writes a record's keys as `^(.*)$`. That misses a key with a line break, which is not worth a second map. */
function matchesEveryKey({ source }: Pattern): boolean {
  return /^\^?((\.\*|\(\.\*\))\$?)?$/.test(source);
}

/** Whether `propertyNames` allows only keys that are named anyway, as in Zod's record with enum keys. */
function namesEveryKey(applying: Group): boolean {
  const allowed = flatten(applying.flatMap((node) => node.propertyNames ?? NONE)).find((node) => node.values)?.values;
  if (!allowed) return false;
  const named = new Set<unknown>(namedKeys(applying));
  return allowed.every((key) => named.has(key));
}
