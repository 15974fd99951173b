import type { Json } from '../schema/json.ts';
import { type Body, readBody } from './body.ts';
import { type ApiDocument, listOr, objectOr } from './document.ts';
import { formatOf, isConcrete, JSON_TYPE } from './media-types.ts';
import type { Operation } from './operations.ts';
import {
  declaredParameters,
  type IsCredential,
  idempotencyHeaderOf,
  type Parameter,
  readParameters,
} from './parameters.ts';

/** What a request to one operation is made of, whatever the version of its document. Schemas are as written. */
export interface Endpoint {
  method: string;
  /** The path with its placeholders, and any fixed query. */
  template: string;
  parameters: Parameter[];
  body: Body | undefined;
  idempotencyHeader: string | undefined;
}

/** Throws an `OperationError` if no request can be made for the operation. */
export function readEndpoint(document: ApiDocument, operation: Operation, isCredential: IsCredential): Endpoint {
  const { method, path } = operation.info;
  // Documents add a fragment to give one path several operations, or {?page,size} to repeat its query. Neither is sent.
  const template = path.replace(/(#|\{\?).*/s, '').replace(/^\/?/, '/');
  const declared = declaredParameters(document, operation);
  const body = readBody(document, operation, declared);
  const parameters = readParameters(declared, template, body !== undefined, isCredential);
  return { method, template, parameters, body, idempotencyHeader: idempotencyHeaderOf(declared) };
}

/** The `Accept` header: JSON if the operation can answer in it, and otherwise whatever it answers in. */
export function acceptHeaderOf(document: ApiDocument, { fields }: Operation): string {
  const typesOf = (response: Json) => {
    try {
      return Object.keys(objectOr(document.follow(response).content));
    } catch {
      // A call doesn't depend on the description of its response.
      return [];
    }
  };
  const successes = Object.entries(objectOr(fields.responses)).filter(([status]) => /^(2|default)/.test(status));
  const offered = document.isSwagger
    ? listOr(fields.produces ?? document.root.produces).map(String)
    : successes.flatMap(([, response]) => typesOf(response));
  const types = [...new Set(offered.filter(isConcrete))];
  const json = types.includes(JSON_TYPE) ? JSON_TYPE : types.find((type) => formatOf(type) === 'json');
  return json ?? (types.join(', ') || '*/*');
}
