import { isObject, type Json } from '../schema/json.ts';
import { type ApiDocument, OperationError } from './document.ts';

/** The keywords that hold subschemas, by how they hold them. */
export const SUBSCHEMAS = new Map<string, 'one' | 'list' | 'map'>([
  ...['items', 'additionalProperties', 'not', 'if', 'then', 'else', 'contains', 'propertyNames'].map(
    (keyword) => [keyword, 'one'] as const,
  ),
  ...['additionalItems', 'unevaluatedItems', 'unevaluatedProperties'].map((keyword) => [keyword, 'one'] as const),
  ...['allOf', 'anyOf', 'oneOf', 'prefixItems'].map((keyword) => [keyword, 'list'] as const),
  ...['properties', 'patternProperties', 'dependentSchemas'].map((keyword) => [keyword, 'map'] as const),
]);

/**
 * Makes a check that throws an `OperationError` if a schema leads to a reference that can't be followed. Over all its
 * calls, it visits each sound subschema once.
 */
export function referenceCheck(document: ApiDocument): (schemas: Json[]) => void {
  const sound = new Set<Json>();
  return (schemas) => {
    const visited: Json[] = [];
    try {
      for (let schema = schemas.pop(); schema !== undefined; schema = schemas.pop()) {
        if (!isObject(schema)) continue;
        const before = schemas.length;
        for (const keyword in schema) {
          const value = schema[keyword] as Json;
          if (keyword === '$ref' && typeof value === 'string') schemas.push(document.resolve(value));
          else if (keyword === '$dynamicRef') throw new OperationError('$dynamicRef is not supported. Use $ref.');
          else if (typeof value === 'object' && value !== null && SUBSCHEMAS.has(keyword)) {
            if (isObject(value) && SUBSCHEMAS.get(keyword) === 'one') schemas.push(value);
            else for (const part of Object.values(value)) schemas.push(part);
          }
        }
        // Most schemas have no parts, and are not worth remembering.
        if (schemas.length === before) continue;
        if (sound.size < sound.add(schema).size) visited.push(schema);
        else schemas.length = before;
      }
    } catch (error) {
      for (const schema of visited) sound.delete(schema);
      throw error;
    }
  };
}
