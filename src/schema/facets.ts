import type { Group } from './applicable.ts';
import { appliesTo } from './bounds.ts';
import type { Json, JsonObject, JsonType } from './json.ts';
import { ANNOTATIONS } from './keywords.ts';
import { NONE, type Node } from './node.ts';
import { type Rule, rulesOf } from './rule-text.ts';
import type { Facets } from './shape.ts';

/** What `voices` tell a reader. Of two that disagree, the outer wins; descriptions add up. */
export function wordsFrom(voices: Group, pointer: string, written: JsonObject): Facets {
  let description: string | undefined;
  let annotations: JsonObject | undefined;
  for (const { json } of voices) {
    if (typeof json.description === 'string') description = joinDescriptions(description, json.description);
    for (const keyword of ANNOTATIONS) {
      if (json[keyword] !== undefined) annotations = { [keyword]: json[keyword] as Json, ...annotations };
    }
  }
  return {
    pointer,
    description,
    annotations,
    bounds: NONE,
    rules: NONE,
    written,
    merged: voices.some((node) => node.allOf.length),
  };
}

export function joinDescriptions(outer: string | undefined, inner: string | undefined): string | undefined {
  return outer && inner ? (outer.includes(inner) ? outer : `${outer}\n${inner}`) : outer || (inner ?? outer);
}

/** The bounds and rules that `facts` put on values of one type, or of any. */
export function limitsFrom(facts: Group, type?: JsonType): Pick<Facets, 'bounds' | 'rules'> {
  let bounds: Facets['bounds'] = NONE;
  let rules: readonly Rule[] = NONE;
  for (const node of facts) {
    for (const bound of node.bounds) {
      // A format such as int64 tells the model something, though it limits only strings.
      const concerns =
        !type || appliesTo(bound, type) || (bound.keyword === 'format' && /^(number|integer)$/.test(type));
      if (concerns && !bounds.some(({ text }) => text === bound.text)) bounds = [...bounds, bound];
    }
    if (type !== 'null' && hasRules(node))
      rules = [...rules, ...rulesOf(node).filter(({ on }) => !type || !on || on === type)];
  }
  return { bounds, rules };
}

function hasRules(node: Node): boolean {
  return node.delegates || !!node.contains || !!node.propertyNames || node.dependentRequired.length > 0;
}
