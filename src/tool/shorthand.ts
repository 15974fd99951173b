import { isObject, type Json, type JsonObject } from '../schema/json.ts';
import { CHECKS, COMBINERS, STRUCTURE } from '../schema/keywords.ts';
import { typeNamed } from '../schema/type-names.ts';

const SCHEMA_KEYWORDS = new Set([
  ...Object.keys({ ...STRUCTURE, ...COMBINERS }),
  'type',
  'required',
  '$schema',
  '$defs',
  'definitions',
]);
const SHARED_WITH_PARAMETERS = new Set([...Object.keys(CHECKS), 'title', 'description', '$id', '$comment']);

/** `{ orderId: 'string' }` as a schema in which every parameter is required. A real schema comes back as it is. */
export function expandShorthand(parameters: JsonObject): JsonObject {
  if (!isObject(parameters) || (parameters.properties !== undefined && !typeNamed(parameters.properties)))
    return parameters;
  if ('~standard' in parameters) return parameters;
  const entries = Object.entries(parameters);
  const isParameter = (value: Json) =>
    typeNamed(value) !== undefined || (isObject(value) && typeNamed(value.type) !== undefined);
  const onlyKeywords = entries.every(
    ([key, value]) =>
      (SHARED_WITH_PARAMETERS.has(key) && !isParameter(value)) || (key === 'type' && typeof value === 'string'),
  );
  const hasStructure = entries.some(([key, value]) =>
    key === 'type'
      ? !isParameter(value) || (typeNamed(value) === 'object' && !entries.every(([, other]) => typeNamed(other)))
      : SCHEMA_KEYWORDS.has(key) && !typeNamed(value),
  );
  if (onlyKeywords || hasStructure) return parameters;
  return {
    type: 'object',
    properties: Object.fromEntries(
      entries.map(([name, value]) => [name, typeof value === 'string' ? { type: value } : value]),
    ),
    required: entries.filter(([, value]) => !isObject(value) || value.required !== false).map(([name]) => name),
    additionalProperties: false,
  };
}
