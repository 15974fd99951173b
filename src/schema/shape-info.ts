import type { Group } from './applicable.ts';
import { appliesTo } from './bounds.ts';
import type { JsonObject, JsonType } from './json.ts';
import { NONE, type Node } from './node.ts';
import { rulesOf } from './rule-text.ts';
import type { Form, Shape, ShapeInfo } from './shape.ts';

/** The descriptions and annotations of `nodes`. Descriptions are joined; of two annotations, the outer one wins. */
export function infoFrom(nodes: Group, pointer: string, written: JsonObject): ShapeInfo {
  let description: string | undefined;
  let annotations: JsonObject | undefined;
  let merged = false;
  for (const node of nodes) {
    const { description: own } = node.json;
    if (typeof own === 'string') description = joinDescriptions(description, own);
    if (node.annotations) annotations = annotations ? { ...node.annotations, ...annotations } : node.annotations;
    merged ||= node.allOf.length > 0;
  }
  return { pointer, description, annotations, bounds: NONE, rules: NONE, written, merged };
}

export function joinDescriptions(outer: string | undefined, inner: string | undefined): string | undefined {
  return outer && inner ? (outer.includes(inner) ? outer : `${outer}\n${inner}`) : outer || (inner ?? outer);
}

/** Adds the bounds and rules that `applying` put on values of one type, or of any. */
export function addLimits(info: ShapeInfo, applying: Group, type?: JsonType): ShapeInfo {
  for (const node of applying) {
    for (const bound of node.bounds) {
      // A format such as int64 tells the model something, though it limits only strings.
      const concerns =
        !type || appliesTo(bound, type) || (bound.keyword === 'format' && /^(number|integer)$/.test(type));
      if (concerns && !info.bounds.some(({ text }) => text === bound.text)) info.bounds = [...info.bounds, bound];
    }
    if (type === 'null' || !hasRules(node)) continue;
    info.rules = [...info.rules, ...rulesOf(node).filter(({ on }) => !type || !on || on === type)];
  }
  return info;
}

function hasRules(node: Node): boolean {
  return node.delegates || !!node.contains || !!node.propertyNames || node.dependentRequired.length > 0;
}

/** Changes `info` in place, since copying it would cost more than all the rest of building a plain shape. */
export function toShape(info: ShapeInfo, form: Form): Shape {
  return Object.assign(info, form);
}
