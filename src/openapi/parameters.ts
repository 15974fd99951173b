import { uniqueName } from '../dialect/names.ts';
import { isObject, type Json, type JsonObject } from '../schema/json.ts';
import { clip } from '../schema/rule-text.ts';
import { type ApiDocument, listOr, OperationError, objectOr, textOr } from './document.ts';
import { chooseMediaType } from './media-types.ts';
import type { Operation } from './operations.ts';
import { readStyle, type Style } from './styles.ts';

/** When two parameters have one name, the one that is earlier here keeps it. */
const LOCATIONS = ['path', 'query', 'querystring', 'header', 'cookie'] as const;
export type Location = (typeof LOCATIONS)[number];

export const BODY_ARGUMENT = 'body';
export const PLACEHOLDER = /\{([^{}/?]+)\}/g;
export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** Headers that carry credentials, frame the request, or could send it to another host, path or method. */
const RESERVED_HEADER =
  /^(accept|accept-encoding|content-(type|length)|(proxy-)?authorization|cookie|host|connection|keep-alive|transfer-encoding|te|trailer|upgrade|expect|forwarded|x-forwarded-.*|x-(http-)?method(-override)?|x-(original|rewrite)-url)$/i;
const IDEMPOTENCY_HEADER = /^(x-)?idempotency[-_]key$/i;

export interface Parameter {
  /** The tool's argument that gives its value. */
  argument: string;
  name: string;
  location: Location;
  required: boolean;
  description: string;
  schema: Json;
  style: Style;
  /** Set if the value is written in a media type, such as JSON, and not in a style. */
  content?: { mediaType: string; encoding: JsonObject };
}

/** Says which parameters are credentials. Those come from the user's code, and never from the model. */
export type IsCredential = (location: string, name: string) => boolean;

export function credentialsOf(document: ApiDocument): IsCredential {
  const { securityDefinitions, components } = document.root;
  const names = new Set<string>();
  for (const scheme of Object.values(objectOr(securityDefinitions ?? objectOr(components).securitySchemes))) {
    const { in: location, name } = document.follow(scheme);
    if (typeof name === 'string') names.add(`${location} ${name}`.toLowerCase());
  }
  return (location, name) => names.size > 0 && names.has(`${location} ${name}`.toLowerCase());
}

/** The parameters of the path and of the operation. The operation's own replace those of the same name and place. */
export function declaredParameters(document: ApiDocument, { fields, pathItem }: Operation): JsonObject[] {
  const declared = new Map<string, JsonObject>();
  for (const list of [pathItem.parameters, fields.parameters]) {
    for (const entry of listOr(list)) {
      const parameter = document.follow(entry);
      const { in: location, name } = parameter;
      declared.set(`${location} ${location === 'header' ? String(name).toLowerCase() : name}`, parameter);
    }
  }
  return [...declared.values()];
}

export function idempotencyHeaderOf(declared: readonly JsonObject[]): string | undefined {
  const found = declared.find((each) => each.in === 'header' && IDEMPOTENCY_HEADER.test(String(each.name)));
  return found && String(found.name);
}

/** The parameters that the model gives. `template` is the operation's path, which decides what the path needs. */
export function readParameters(
  declared: readonly JsonObject[],
  template: string,
  hasBody: boolean,
  isCredential: IsCredential,
): Parameter[] {
  const placeholders = new Set(template.match(PLACEHOLDER)?.map((placeholder) => placeholder.slice(1, -1)));
  const parameters: Parameter[] = [];
  for (const fields of declared) {
    if (fields.in === 'body' || fields.in === 'formData') continue;
    const name = String(fields.name ?? '');
    const location = LOCATIONS.find((each) => each === fields.in);
    if (!location || !name || (location === 'header' && !HEADER_NAME.test(name))) {
      if (fields.required !== true) continue;
      throw new OperationError(`The required parameter "${clip(name, 80)}" has no valid "name" and "in".`);
    }
    const isLeftOut =
      location === 'path'
        ? !placeholders.delete(name)
        : isCredential(location, name) ||
          (location === 'header' && (RESERVED_HEADER.test(name) || IDEMPOTENCY_HEADER.test(name)));
    if (!isLeftOut) parameters.push(readParameter(fields, name, location));
  }
  for (const name of placeholders) parameters.push(readParameter({ type: 'string' }, name, 'path'));
  nameArguments(parameters, hasBody);
  return parameters;
}

function readParameter(fields: JsonObject, name: string, location: Location): Parameter {
  const parameter: Parameter = {
    argument: name,
    name,
    location,
    required: location === 'path' || fields.required === true,
    description: textOr(fields.description),
    // Swagger has the keywords of the schema in the parameter itself.
    schema: fields.schema ?? fields,
    style: readStyle(fields, location === 'path' || location === 'header' ? 'simple' : 'form'),
  };
  const mediaType = isObject(fields.content) && chooseMediaType(Object.keys(fields.content));
  if (!mediaType) return parameter;
  const { schema = {}, encoding } = objectOr((fields.content as JsonObject)[mediaType]);
  return { ...parameter, schema, content: { mediaType, encoding: objectOr(encoding) } };
}

/** A name that is taken gets its location as a suffix: `id` and `id_query`. */
function nameArguments(parameters: readonly Parameter[], hasBody: boolean): void {
  const names = new Set(parameters.map(({ name }) => name));
  if (names.size === parameters.length && !(hasBody && names.has(BODY_ARGUMENT))) return;
  const used = new Set(hasBody ? [BODY_ARGUMENT] : []);
  for (const location of LOCATIONS) {
    for (const parameter of parameters.filter((each) => each.location === location)) {
      if (used.has(parameter.name)) parameter.argument = uniqueName(`${parameter.name}_${location}`, names);
      used.add(parameter.name);
    }
  }
}
