import { fileURLToPath } from 'node:url';
import { parseDataFile } from '../files/data-file.ts';
import { millisecondsOf } from '../gate/time.ts';
import { withHelp } from '../schema/help.ts';
import type { JsonObject } from '../schema/json.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { Tool, ToolSource } from '../tool/tool.ts';
import { type Api, callOperation } from './call-operation.ts';
import { fixedEntriesOf, type RequestValues, setBy } from './credentials.ts';
import { type DefinitionOptions, readDefinitions } from './definitions.ts';
import { ApiDocument } from './document.ts';

export interface OpenapiOptions extends DefinitionOptions {
  /**
   * Receives every request. Include any base path.
   *
   * An example is `https://api.example.com/v1`. The document's `servers`, `host` and `basePath` are not used.
   */
  baseURL: string | URL;
  /**
   * Adds headers to every request.
   *
   * `Authorization` belongs here. A function gets the handler's second argument and the `tool`, and may be async.
   */
  headers?: RequestValues;
  /**
   * Adds query parameters to every request.
   *
   * Use it where an API takes its key in the query. It has the same forms as `headers`.
   */
  query?: RequestValues;
  /** Replaces the global `fetch`. */
  fetch?: Api['fetch'];
  /**
   * Replaces the toolbox's `timeout`.
   *
   * It is in milliseconds, or a duration such as `'30s'`.
   */
  timeout?: number | string;
}

/** The tools, and the operations that were set aside. */
export type OpenapiTools = Tool[] & ToolSource;

const OPTIONS: Record<keyof OpenapiOptions, true> = {
  baseURL: true,
  headers: true,
  query: true,
  include: true,
  reads: true,
  prefix: true,
  fetch: true,
  timeout: true,
};

/**
 * Makes a tool of each operation in an API description.
 *
 * The document is Swagger 2.0 or OpenAPI 3. Give it as a value, or as the path of a JSON or YAML file.
 *
 * A 2xx answer is `ok`, and a 4xx `failed` with the server's message. After a 5xx or a lost connection, a read is
 * `failed` and a write `interrupted`. Redirects are not followed, and are `failed`; but for a write, 303 is `ok` and
 * 302 `interrupted`.
 */
export function openapiTools(source: string | URL | object, options: OpenapiOptions): Promise<OpenapiTools> {
  return withHelp('openapi', () => toolsOf(source, options));
}

async function toolsOf(source: string | URL | object, options: OpenapiOptions): Promise<OpenapiTools> {
  refuseUnknownFields(options ?? {}, Object.keys(OPTIONS), 'openapiTools');
  const baseURL = readBaseURL(options?.baseURL);
  const { headers, query, fetch, timeout } = options;
  if (fetch !== undefined && typeof fetch !== 'function') throw new TypeError('`fetch` must be a function.');
  if (timeout !== undefined) millisecondsOf(timeout, '`timeout`');
  const document = openDocument(source);
  const listeners = new Set<() => void>();
  const isPreset = setBy(fixedEntriesOf(headers, 'headers'), [
    ...baseURL.searchParams,
    ...fixedEntriesOf(query, 'query'),
  ]);
  const { definitions, setAside, isCredential } = readDefinitions(document, { ...options, isPreset }, (broken) =>
    // The list may be in use at this moment.
    queueMicrotask(() => {
      const index = tools.indexOf(broken as Tool);
      if (index >= 0) tools.splice(index, 1);
      for (const listener of listeners) listener();
    }),
  );

  const api = { document, isCredential, baseURL, headers, query, fetch };
  const tools = definitions.map(({ definition, operation, endpoint }) => {
    const tool = definition as Tool;
    tool.run = (args, call) =>
      callOperation({ api, operation, endpoint, isWrite: tool.effect === 'write' }, args as JsonObject, call);
    if (timeout !== undefined) tool.timeout = timeout;
    return tool;
  });
  const asSource: Omit<ToolSource, typeof Symbol.iterator> = {
    setAside,
    mayOffer: () => false,
    subscribe(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    close: async () => {},
  };
  for (const [key, value] of Object.entries(asSource)) Object.defineProperty(tools, key, { value });
  return tools as OpenapiTools;
}

function openDocument(source: string | URL | object): ApiDocument {
  if (typeof source !== 'string' && !(source instanceof URL)) return new ApiDocument(source);
  if (/^https?:|^\s*\{|\n/i.test(String(source))) {
    throw new TypeError('Give the document as a parsed value, or save it and give its path. Nothing is fetched.');
  }
  const file = source instanceof URL ? fileURLToPath(source) : source;
  return new ApiDocument(parseDataFile(file).value, file);
}

function readBaseURL(given: string | URL | undefined): URL {
  const url = URL.canParse(String(given)) ? new URL(String(given)) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || /[{}]/.test(String(given))) {
    throw new TypeError(
      "openapiTools needs a `baseURL`, such as 'https://api.example.com/v1'. The document's own servers are never used.",
    );
  }
  if (url.username || url.password) throw new TypeError('Move the login in `baseURL` to `headers`, as Authorization.');
  return url;
}
