import { type Json, type JsonObject, put } from '../schema/json.ts';
import type { Definition, SchemaConverter } from './convert-schema.ts';
import { type ApiDocument, objectOr, textOr } from './document.ts';
import type { Endpoint } from './endpoint.ts';
import { BODY_ARGUMENT } from './parameters.ts';

interface Argument {
  argument: string;
  schema: Json;
  required: boolean;
  description: string;
}

function argumentsOf({ parameters, body }: Endpoint): Argument[] {
  return body ? [...parameters, { ...body, argument: BODY_ARGUMENT }] : parameters;
}

/** The schema of a tool's arguments, with every definition that they lead to. */
export function inputSchemaOf(document: ApiDocument, endpoint: Endpoint, converter: SchemaConverter): JsonObject {
  const properties: JsonObject = {};
  const required: string[] = [];
  const definitions = new Set<Definition>();
  for (const { argument, ...given } of argumentsOf(endpoint)) {
    const { schema, uses } = converter.convert(given.schema);
    const typed = isUntypedObject(document.flatten(given.schema)) ? { type: 'object', ...objectOr(schema) } : schema;
    put(properties, argument, withDescription(typed, given.description));
    if (given.required) required.push(argument);
    for (const definition of uses) definitions.add(definition);
  }
  const $defs: JsonObject = {};
  for (const definition of definitions) {
    const { schema, uses } = definition.convert();
    put($defs, definition.name, schema);
    for (const used of uses) definitions.add(used);
  }
  return {
    type: 'object',
    properties,
    ...(required.length > 0 && { required }),
    additionalProperties: false,
    ...(definitions.size > 0 && { $defs }),
  };
}

/** Many documents list `properties` and leave `type` out, which read strictly would let a model send a number. */
function isUntypedObject(parts: readonly JsonObject[]): boolean {
  const hasAny = (...keywords: string[]) => parts.some((part) => keywords.some((keyword) => keyword in part));
  return hasAny('properties') && !hasAny('type', 'items', 'enum', 'oneOf', 'anyOf', 'nullable', 'x-nullable');
}

function withDescription(schema: Json, description: string): Json {
  if (!description || schema === false) return schema;
  const own = textOr(objectOr(schema).description);
  return { ...objectOr(schema), description: own.includes(description) ? own : `${description}\n${own}`.trim() };
}
