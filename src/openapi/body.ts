import { type Json, type JsonObject, own } from '../schema/json.ts';
import { clip } from '../schema/rule-text.ts';
import { type ApiDocument, listOr, objectOr, textOr } from './document.ts';
import {
  type BodyFormat,
  chooseMediaType,
  essenceOf,
  FORM,
  formatOf,
  isConcrete,
  JSON_TYPE,
  MULTIPART,
} from './media-types.ts';
import { isBodiless, type Operation } from './operations.ts';

/** An operation's request body, in the one media type that its tool sends. */
export interface Body {
  mediaType: string;
  format: BodyFormat;
  required: boolean;
  description: string;
  schema: Json;
  /** How each field of a form is written, by its name. */
  encoding: JsonObject;
}

const FILE: JsonObject = { type: 'string', format: 'binary' };

export function readBody(
  document: ApiDocument,
  operation: Operation,
  declared: readonly JsonObject[],
): Body | undefined {
  const { fields, info } = operation;
  if (isBodiless(info.method)) return undefined;
  const requestBody = document.isSwagger
    ? swaggerBody(listOr(fields.consumes ?? document.root.consumes).map(String), declared)
    : document.follow(fields.requestBody);
  const content = objectOr(requestBody.content);
  const offered = chooseMediaType(Object.keys(content));
  if (offered === undefined) return undefined;
  const required = requestBody.required === true;

  const { schema, itemSchema, encoding } = document.follow(content[offered]);
  const mediaType = isConcrete(offered) ? offered : concreteType(offered, document.flatten(schema));
  const format = formatOf(mediaType);
  const body = {
    mediaType,
    format,
    required,
    description: textOr(requestBody.description),
    encoding: objectOr(encoding),
  };
  if (format === 'json') return { ...body, schema: schema ?? {} };
  if (format === 'form' || format === 'multipart') return { ...body, schema: schema ?? { type: 'object' } };
  const parts = document.flatten(schema);
  const hasType = (type: string) => parts.some((part) => part.type === type);
  if (format === 'json-lines' && !hasType('string')) {
    return {
      ...body,
      schema: hasType('array') ? (schema as Json) : { type: 'array', items: itemSchema ?? schema ?? {} },
    };
  }
  if (hasType('string')) return { ...body, format: 'raw', schema: schema as Json };
  const description = `${body.description} Write it as ${clip(essenceOf(mediaType), 80)}.`.trim();
  return {
    ...body,
    description,
    schema: /^text\/|[/+](xml|yaml)$/.test(essenceOf(mediaType)) ? { type: 'string' } : FILE,
  };
}

/** What to send where the document allows a range of types. */
function concreteType(range: string, parts: readonly JsonObject[]): string {
  if (range.startsWith('text/') && formatOf(range) !== 'json') return 'text/plain';
  if (range.startsWith('multipart/')) return MULTIPART;
  return parts.some(isFile) || /^(image|audio|video)\//.test(range) ? 'application/octet-stream' : JSON_TYPE;
}

/** Swagger's `body` or `formData` parameters, as the request body of OpenAPI 3. */
function swaggerBody(consumes: readonly string[], declared: readonly JsonObject[]): JsonObject {
  const whole = declared.find((parameter) => parameter.in === 'body');
  if (whole) {
    const types = consumes.length ? consumes : ['*/*'];
    return { ...whole, content: Object.fromEntries(types.map((type) => [type, { schema: whole.schema ?? {} }])) };
  }
  const fields = declared.filter((parameter) => parameter.in === 'formData');
  if (!fields.length) return {};
  const formats = consumes.map(formatOf);
  const isMultipart = fields.some(isFile) || (formats.includes('multipart') && !formats.includes('form'));
  const byName = (list: JsonObject[]) => Object.fromEntries(list.map((field) => [String(field.name), field]));
  const required = fields.filter((field) => field.required === true).map(({ name }) => String(name));
  const schema = { type: 'object', properties: byName(fields), required };
  const encoding = byName(fields.filter(({ type }) => type === 'array'));
  return { required: required.length > 0, content: { [isMultipart ? MULTIPART : FORM]: { schema, encoding } } };
}

/** Whether a schema stands for the bytes of a file. Each version of OpenAPI says so in its own way. */
function isFile({ type, format, contentMediaType, contentEncoding }: JsonObject): boolean {
  return type === 'file' || format === 'binary' || (contentMediaType !== undefined && contentEncoding === undefined);
}

/** All the schemas that may describe a value or its items, in any branch of a union. */
function possibleSchemas(document: ApiDocument, roots: readonly (Json | undefined)[]): JsonObject[] {
  const parts = new Set(roots.flatMap((root) => document.flatten(root)));
  for (const { oneOf, anyOf, items } of parts) {
    for (const inner of [...listOr(oneOf), ...listOr(anyOf), items]) {
      for (const part of document.flatten(inner)) parts.add(part);
    }
  }
  return [...parts];
}

/** The schema that marks a value, or its field `key`, as a file or a list of files. */
export function fileSchemaOf(document: ApiDocument, schema: Json, key?: string): JsonObject | undefined {
  const parts = possibleSchemas(document, [schema]);
  if (key === undefined) return parts.find(isFile);
  const fields = parts.map(
    ({ properties, additionalProperties }) => own(objectOr(properties), key) ?? additionalProperties,
  );
  return possibleSchemas(document, fields).find(isFile);
}

export function declaresField(document: ApiDocument, schema: Json, key: string): boolean {
  return possibleSchemas(document, [schema]).some(({ properties }) => Object.hasOwn(objectOr(properties), key));
}
