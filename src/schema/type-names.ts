import type { JsonType } from './json.ts';

export const JSON_TYPES: readonly JsonType[] = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'];

const TYPE_NAMES = new Map<string, JsonType | 'any'>([
  ...JSON_TYPES.map((type) => [type, type] as const),
  ['any', 'any'],
  ['str', 'string'],
  ['float', 'number'],
  ['double', 'number'],
  ['int', 'integer'],
  ['long', 'integer'],
  ['bool', 'boolean'],
  ['list', 'array'],
  ['tuple', 'array'],
  ['dict', 'object'],
]);

/** The type that a published name means. Gemini writes `STRING`; Python tools write `dict`. */
export function typeNamed(name: unknown): JsonType | 'any' | undefined {
  return typeof name === 'string' ? (TYPE_NAMES.get(name) ?? TYPE_NAMES.get(name.toLowerCase())) : undefined;
}

export function allowsType(types: readonly JsonType[], type: JsonType): boolean {
  return types.includes(type) || (type === 'integer' && types.includes('number'));
}
