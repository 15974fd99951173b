/** The keywords that hold subschemas, by how they hold them. */
export const SUBSCHEMAS = new Map<string, 'one' | 'list' | 'map'>([
  ...['items', 'additionalProperties', 'not', 'if', 'then', 'else', 'contains', 'propertyNames'].map(
    (keyword) => [keyword, 'one'] as const,
  ),
  ...['additionalItems', 'unevaluatedItems', 'unevaluatedProperties'].map((keyword) => [keyword, 'one'] as const),
  ...['allOf', 'anyOf', 'oneOf', 'prefixItems'].map((keyword) => [keyword, 'list'] as const),
  ...['properties', 'patternProperties', 'dependentSchemas'].map((keyword) => [keyword, 'map'] as const),
]);
