import type { Group } from './applicable.ts';
import { appliesTo } from './bounds.ts';
import type { JsonObject, JsonType } from './json.ts';
import { NONE, type Node } from './node.ts';
import { rulesOf } from './rule-text.ts';
import type { Facets, Form, Shape } from './shape.ts';

/** What `voices` tell a reader. Of two that disagree, the outer wins; descriptions add up. */
export function wordsFrom(voices: Group, pointer: string, written: JsonObject): Facets {
  let description: string | undefined;
  let annotations: JsonObject | undefined;
  let merged = false;
  for (const node of voices) {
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

/** Adds the bounds and rules that `facts` put on values of one type, or of any. */
export function addLimits(facets: Facets, facts: Group, type?: JsonType): Facets {
  for (const node of facts) {
    for (const bound of node.bounds) {
      // A format such as int64 tells the model something, though it limits only strings.
      const concerns =
        !type || appliesTo(bound, type) || (bound.keyword === 'format' && /^(number|integer)$/.test(type));
      if (concerns && !facets.bounds.some(({ text }) => text === bound.text)) facets.bounds = [...facets.bounds, bound];
    }
    if (type === 'null' || !hasRules(node)) continue;
    facets.rules = [...facets.rules, ...rulesOf(node).filter(({ on }) => !type || !on || on === type)];
  }
  return facets;
}

function hasRules(node: Node): boolean {
  return node.delegates || !!node.contains || !!node.propertyNames || node.dependentRequired.length > 0;
}

/** Completes new facets into a shape. In place, since copying an object costs more than all the rest of a plain shape. */
export function formed(facets: Facets, form: Form): Shape {
  return Object.assign(facets, form);
}
