import { isObject, type Json, type JsonObject } from '../schema/json.ts';
import type { SchemaLimits } from './dialect.ts';
import type { Lookup } from './wire-match.ts';

const LONG_ENUM = 250;

/** A wire schema in the terms of the APIs' limits. `depth` and `unions` count a definition wherever it is used. */
export interface Size extends SchemaLimits {
  depth: number;
  unions: number;
}

/** The unions of this one parameter, not of its parts. */
export function unionsAt(schema: JsonObject): number {
  if (!schema.anyOf) return Array.isArray(schema.type) ? 1 : 0;
  return (schema.anyOf as JsonObject[]).reduce((sum, branch) => sum + unionsAt(branch), 1);
}

type Nesting = Pick<Size, 'depth' | 'unions'>;

export function measure(root: JsonObject, lookup: Lookup): Size {
  const size = { depth: 0, unions: 0, properties: 0, enumValues: 0, characters: 0, longEnumCharacters: 0 };
  let definitions: Map<string, Nesting> | undefined;

  /** Counts a schema into the nesting of the one that holds it. */
  function add(schema: Json | undefined, outer: Nesting): void {
    if (!isObject(schema)) return;
    const { depth, unions } = typeof schema.$ref === 'string' ? follow(schema.$ref) : visit(schema);
    if (depth > outer.depth) outer.depth = depth;
    outer.unions += unions;
  }

  function follow(ref: string): Nesting {
    definitions ??= new Map([['#', { depth: 0, unions: 0 }]]);
    if (!definitions.has(ref)) {
      size.characters += ref.length;
      const nesting = { depth: 0, unions: 0 };
      // While it is being measured, a definition that contains itself counts as nothing.
      definitions.set(ref, { ...nesting });
      add(lookup(ref), nesting);
      definitions.set(ref, nesting);
    }
    return definitions.get(ref) as Nesting;
  }

  function visit(schema: JsonObject): Nesting {
    const { type, properties, anyOf, prefixItems, items, additionalProperties } = schema;
    const members = (schema.const === undefined ? schema.enum : [schema.const]) as Json[] | undefined;
    if (members) {
      const characters = members.reduce<number>((sum, member) => sum + String(member).length, 0);
      size.enumValues += members.length;
      size.characters += characters;
      if (members.length > LONG_ENUM) size.longEnumCharacters = Math.max(size.longEnumCharacters, characters);
    }

    const nesting = { depth: 0, unions: anyOf || Array.isArray(type) ? 1 : 0 };
    if (anyOf) for (const branch of anyOf as Json[]) add(branch, nesting);
    if (!properties && !items && !prefixItems && !additionalProperties) return nesting;
    for (const key in properties as JsonObject | undefined) {
      size.properties++;
      size.characters += key.length;
      add((properties as JsonObject)[key], nesting);
    }
    if (prefixItems) for (const item of prefixItems as Json[]) add(item, nesting);
    add(items, nesting);
    add(additionalProperties, nesting);
    nesting.depth++;
    return nesting;
  }

  add(root, size);
  return size;
}
