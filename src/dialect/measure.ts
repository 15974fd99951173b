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

export function measure(root: JsonObject, lookup: Lookup): Size {
  const text = { properties: 0, enumValues: 0, characters: 0, longEnumCharacters: 0 };
  const definitions = new Map<string, Pick<Size, 'depth' | 'unions'>>([['#', { depth: 0, unions: 0 }]]);

  function visit(schema: JsonObject): Pick<Size, 'depth' | 'unions'> {
    const { $ref: ref, type } = schema;
    if (typeof ref === 'string') {
      if (!definitions.has(ref)) {
        text.characters += ref.length;
        definitions.set(ref, { depth: 0, unions: 0 }).set(ref, visit(lookup(ref) as JsonObject));
      }
      return definitions.get(ref) as Pick<Size, 'depth' | 'unions'>;
    }
    const members = (schema.const === undefined ? schema.enum : [schema.const]) as Json[] | undefined;
    if (members) {
      const characters = members.reduce<number>((sum, member) => sum + String(member).length, 0);
      text.enumValues += members.length;
      text.characters += characters;
      if (members.length > LONG_ENUM) text.longEnumCharacters = Math.max(text.longEnumCharacters, characters);
    }

    const size = { depth: 0, unions: schema.anyOf || Array.isArray(type) ? 1 : 0 };
    const add = (part: Json | undefined) => {
      if (!isObject(part)) return;
      const { depth, unions } = visit(part);
      size.depth = Math.max(size.depth, depth);
      size.unions += unions;
    };
    for (const key in schema.properties as JsonObject | undefined) {
      text.properties++;
      text.characters += key.length;
      add((schema.properties as JsonObject)[key]);
    }
    (schema.anyOf as Json[] | undefined)?.forEach(add);
    (schema.prefixItems as Json[] | undefined)?.forEach(add);
    add(schema.items);
    add(schema.additionalProperties);
    if (schema.properties || schema.items || schema.prefixItems || schema.additionalProperties) size.depth++;
    return size;
  }

  return { ...visit(root), ...text };
}
