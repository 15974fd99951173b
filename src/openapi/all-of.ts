// What the parts of an `allOf` mean for one another. OpenAPI's authors use it for inheritance.
import { isObject, type Json, type JsonObject, own } from '../schema/json.ts';
import { type ApiDocument, listOr, objectOr } from './document.ts';

/** What a schema must know of the others that describe the same value. */
export interface Siblings {
  /** The schemas that hold together with it, itself included. */
  parts: readonly JsonObject[];
  /** Properties that one of them, or a schema around their union, marks `readOnly`. A request leaves these out. */
  readOnly: ReadonlySet<string>;
}

export const NO_SIBLINGS: Siblings = { parts: [], readOnly: new Set() };

const namesIn = ({ properties }: JsonObject) => (isObject(properties) ? Object.keys(properties) : []);

export function siblingsOf(document: ApiDocument, schema: Json, outer: Siblings): Siblings {
  const parts = document.flatten(schema);
  let readOnly: Set<string> | undefined;
  for (const part of parts) {
    for (const name of namesIn(part)) {
      const marks = document.flatten((part.properties as JsonObject)[name]);
      if (marks.find((mark) => mark.readOnly !== undefined)?.readOnly !== true) continue;
      readOnly ??= new Set(outer.readOnly);
      readOnly.add(name);
    }
  }
  return { parts: outer.parts.length ? outer.parts : parts, readOnly: readOnly ?? outer.readOnly };
}

/**
 * Generators put `additionalProperties: false` on both a class and its parent, which read strictly refuses every field
 * of each. These are the fields of the others that such a schema must let in. One that only lists some of the others'
 * fields again is meant to narrow them, and lets in none.
 */
export function inheritedNames(schema: JsonObject, { parts, readOnly }: Siblings): string[] {
  if (schema.additionalProperties !== false || parts.length < 2) return [];
  const names = namesIn(schema);
  const others = new Set(parts.filter((part) => part !== schema).flatMap(namesIn));
  if (names.length && names.every((name) => others.has(name))) return [];
  for (const name of [...names, ...readOnly]) others.delete(name);
  return [...others];
}

/** Whether a schema reads differently among these siblings than alone, so that its shared definition won't do. */
export function dependsOnSiblings(document: ApiDocument, schema: Json, siblings: Siblings): boolean {
  if (!siblings.readOnly.size && !siblings.parts.some((part) => part.additionalProperties === false)) return false;
  const alone = siblingsOf(document, schema, NO_SIBLINGS);
  const readOnlyHere = [...siblings.readOnly].filter((name) => !alone.readOnly.has(name));
  return alone.parts.some(
    (part) =>
      inheritedNames(part, siblings).length > inheritedNames(part, alone).length ||
      readOnlyHere.some((name) => own(objectOr(part.properties), name) || listOr(part.required).includes(name)),
  );
}
