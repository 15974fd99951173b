import { type Json, type JsonObject, own } from '../schema/json.ts';
import type { ApiDocument } from './document.ts';
import type { Endpoint } from './endpoint.ts';
import { formatOf } from './media-types.ts';
import { BODY_ARGUMENT, type IsCredential, type Location, type Parameter, PLACEHOLDER } from './parameters.ts';
import {
  type Encode,
  encodeComponent,
  joinPairs,
  type Pair,
  refuseEmpty,
  refuseTakenKeys,
  textOf,
  toPairs,
  toText,
  UnsendableValue,
} from './styles.ts';
import { formPairs, type WrittenBody, writeBody } from './write-body.ts';

/** A request as the model's arguments make it. Names of headers are in lower case. */
export interface WrittenRequest {
  /** Starts with a slash. */
  path: string;
  /** Encoded pieces, to be joined with `&`. */
  query: string[];
  headers: Map<string, string>;
  cookies: string[];
  body?: WrittenBody;
}

/** Throws an `UnsendableValue`, which names the argument, if a value can't be carried faithfully. */
export function writeRequest(
  document: ApiDocument,
  { template, parameters, body }: Endpoint,
  args: JsonObject,
  isCredential: IsCredential,
  isWrite: boolean,
): WrittenRequest {
  const [pathTemplate = '', ...fixedQuery] = template.split('?');
  const fixedKeys = new URLSearchParams(fixedQuery.join('?'));
  const request: WrittenRequest = { path: '', query: [], headers: new Map(), cookies: [] };
  const inPath = new Map<string, string>();
  const isTaken = (location: Location) => (key: string) =>
    isCredential(location, key) ||
    (location === 'query' && fixedKeys.has(key)) ||
    parameters.some((other) => other.location === location && other.name === key);

  function add(parameter: Parameter, given: Json): void {
    const { name, location, style, content, required } = parameter;
    const isJson = content && formatOf(content.mediaType) === 'json';
    if (given === null && !isJson) {
      // Many documents make each optional parameter nullable. In a write, `null` may also mean "clear it".
      if (required || isWrite) refuseEmpty(name);
      return;
    }
    const value = isJson ? JSON.stringify(given) : content ? textOf(given) : given;
    const checked = (pairs: Pair[], where: Location) => {
      refuseTakenKeys(pairs, where === location ? name : '', isTaken(where));
      return pairs;
    };
    if (location === 'path') inPath.set(name, toText(name, value, style, encodeComponent));
    else if (location === 'header') request.headers.set(name.toLowerCase(), toText(name, value, style, headerText));
    else if (location === 'cookie') {
      const encode = style.name === 'cookie' ? cookieText : encodeComponent;
      for (const pair of checked(toPairs(name, value, style, encode), location)) {
        request.cookies.push(`${encodeComponent(pair.key)}=${pair.value}`);
      }
    } else if (location === 'query') request.query.push(joinPairs(checked(toPairs(name, value, style), location)));
    else if (content && formatOf(content.mediaType) === 'form') {
      request.query.push(
        joinPairs(checked(formPairs(document, { ...content, schema: parameter.schema }, given), 'query')),
      );
    } else request.query.push(encodeComponent(textOf(value)));
  }

  for (const parameter of parameters) {
    const value = own(args, parameter.argument);
    if (value === undefined || isCredential(parameter.location, parameter.name)) continue;
    naming(parameter.argument, () => add(parameter, value));
  }
  request.path = writePath(pathTemplate, inPath, parameters);
  request.query.unshift(fill(fixedQuery.join('?'), inPath));

  const content = own(args, BODY_ARGUMENT);
  if (body && content !== undefined) {
    request.body = naming(BODY_ARGUMENT, () => writeBody(document, body, content));
  }
  return request;
}

/** An empty value, or a segment such as `..` however it is encoded, would make this the path of another operation. */
function writePath(template: string, values: ReadonlyMap<string, string>, parameters: readonly Parameter[]): string {
  const segments = template.split('/').map((segment) => {
    const filled = fill(segment, values);
    const isDots = /^(\.|%2e){1,2}(;|$)/i.test(filled);
    const culprit = parameters.find(
      ({ name, location }) => location === 'path' && segment.includes(`{${name}}`) && (isDots || !values.get(name)),
    );
    if (!culprit) return filled;
    throw new UnsendableValue(`${culprit.argument} can't be empty, "." or "..", since it is part of a path`);
  });
  return segments.join('/');
}

/** The document's own text is encoded too: a URL parser takes a backslash for a slash, and drops tabs. */
function fill(template: string, values: ReadonlyMap<string, string>): string {
  return template
    .split(PLACEHOLDER)
    .map((part, i) => (i % 2 ? (values.get(part) ?? '') : part.replace(/[^\w.~!$&'()*+,;=:@%/?-]+/g, encodeComponent)))
    .join('');
}

function naming<T>(argument: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    throw error instanceof UnsendableValue ? new UnsendableValue(`${argument} ${error.message}`) : error;
  }
}

const headerText: Encode = (text) => {
  if (/[^\t -~]/.test(text)) throw new UnsendableValue('goes in a header, so it must be one line of ASCII text');
  return text;
};

const cookieText: Encode = (text) => {
  if (/[;"\\,\s]/.test(text))
    throw new UnsendableValue('goes in a cookie, so it must have no space or any of ; , " \\');
  return headerText(text);
};
