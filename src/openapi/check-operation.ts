// The quick check that every operation gets when a document is opened. It converts nothing.
import { isObject, type Json, type JsonObject } from '../schema/json.ts';
import { type ApiDocument, listOr, OperationError } from './document.ts';
import { chooseMediaType } from './media-types.ts';
import { isBodiless, type Operation } from './operations.ts';
import { HEADER_NAME } from './parameters.ts';
import { SUBSCHEMAS } from './subschemas.ts';

/** What a failed check has visited must be visited again. Past this much of that, faults are found on first use. */
const MAX_REPEATED_VISITS = 1_000_000;

export class OperationCheck {
  readonly #document: ApiDocument;
  /** Parameters, bodies and schemas whose references can all be followed. Each is visited once for all operations. */
  readonly #sound = new Set<Json>();
  #repeatedVisits = 0;

  constructor(document: ApiDocument) {
    this.#document = document;
  }

  /** Throws an `OperationError` if the request can't be sent, or depends on a reference that can't be followed. */
  check({ info: { method, path }, fields, pathItem }: Operation): void {
    if (!HEADER_NAME.test(method) || /^(TRACE|TRACK|CONNECT)$/.test(method)) {
      throw new OperationError("fetch can't send its method.");
    }
    if (/(^|\/)(\.|%2e){1,2}([/?#;]|\{\?|$)/i.test(path)) {
      throw new OperationError('Its path has a "." or ".." segment, which could lead out of the base URL.');
    }
    const inputs = listOr(pathItem.parameters).concat(listOr(fields.parameters));
    if (!isBodiless(method)) inputs.push(fields.requestBody ?? null);
    else if (this.#needsBody(fields, inputs))
      throw new OperationError(`It needs a body, which fetch can't send with ${method}.`);
    if (this.#repeatedVisits < MAX_REPEATED_VISITS) this.#followReferences(inputs);
  }

  #needsBody({ requestBody }: JsonObject, parameters: Json[]): boolean {
    const document = this.#document;
    if (!document.isSwagger) return document.follow(requestBody).required === true;
    return parameters
      .map((parameter) => document.follow(parameter))
      .some((parameter) => (parameter.in === 'body' || parameter.in === 'formData') && parameter.required === true);
  }

  #followReferences(pending: Json[]): void {
    const visited: Json[] = [];
    try {
      while (pending.length) {
        const object = pending.pop();
        if (!isObject(object) || this.#sound.has(object)) continue;
        const before = pending.length;
        this.#addParts(object, pending);
        // Most schemas have no parts, and are not worth remembering.
        if (pending.length === before) continue;
        this.#sound.add(object);
        visited.push(object);
      }
    } catch (error) {
      for (const object of visited) this.#sound.delete(object);
      this.#repeatedVisits += visited.length;
      throw error;
    }
  }

  #addParts(object: JsonObject, pending: Json[]): void {
    for (const keyword in object) {
      const value = object[keyword] as Json;
      if (typeof value === 'string') {
        if (keyword === '$ref') pending.push(this.#document.resolve(value));
        else if (keyword === '$dynamicRef') throw new OperationError('$dynamicRef is not supported. Use $ref.');
      } else if (typeof value !== 'object' || value === null) continue;
      else if (keyword === 'content')
        pending.push((value as JsonObject)[chooseMediaType(Object.keys(value)) ?? ''] ?? null);
      else if (keyword === 'schema' || keyword === 'itemSchema') pending.push(value);
      else if (SUBSCHEMAS.get(keyword) === 'one' && !Array.isArray(value)) pending.push(value);
      else if (SUBSCHEMAS.has(keyword)) for (const part of Object.values(value)) pending.push(part);
    }
  }
}
