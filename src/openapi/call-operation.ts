import { ToolError } from '../gate/results/content.ts';
import { neverConnected } from '../gate/results/never-connected.ts';
import type { JsonObject } from '../schema/json.ts';
import type { RunContext } from '../tool/tool.ts';
import { entriesOf, maskFor, type RequestValues, setBy } from './credentials.ts';
import type { ApiDocument } from './document.ts';
import { acceptHeaderOf, type Endpoint } from './endpoint.ts';
import type { Operation } from './operations.ts';
import type { IsCredential } from './parameters.ts';
import { readResponse } from './read-response.ts';
import { encodeComponent, UnsendableValue } from './styles.ts';
import { writeRequest } from './write-request.ts';

/** What all the operations of one document share. */
export interface Api {
  document: ApiDocument;
  isCredential: IsCredential;
  baseURL: URL;
  headers?: RequestValues;
  query?: RequestValues;
  fetch?(url: string, init: RequestInit): Response | Promise<Response>;
}

export interface Route {
  api: Api;
  operation: Operation;
  endpoint(): Endpoint;
  isWrite: boolean;
}

/** The handler of an operation's tool. */
export async function callOperation(route: Route, args: JsonObject, call: RunContext): Promise<unknown> {
  const { url, init, mask } = await prepareRequest(route, args, call).catch((cause: unknown) => {
    if (cause instanceof UnsendableValue) throw new ToolError(`This call was not run: ${cause.message}.`);
    throw new ToolError('This call was not run: its request could not be prepared. Tell the user.', { cause });
  });
  const { fetch = globalThis.fetch } = route.api;
  let response: Response;
  try {
    response = await fetch(url, init);
  } catch (error) {
    // A wrapped fetch may quote the URL or the headers, so only the masked text of its error is kept.
    const cause = new Error(mask(`${error} ${Object(error).cause ?? ''}`).trim());
    if (!neverConnected(error)) throw cause;
    throw new ToolError("This call was not run: the server can't be reached. Try again later, or tell the user.", {
      cause,
    });
  }
  return readResponse(response, route.isWrite, call.signal, mask);
}

async function prepareRequest(route: Route, args: JsonObject, call: RunContext) {
  const { api, operation } = route;
  const endpoint = route.endpoint();
  const { document, baseURL } = api;
  const { name } = operation.info;
  const userHeaders = await entriesOf(api.headers, 'headers', call, name);
  const userQuery = [...baseURL.searchParams, ...(await entriesOf(api.query, 'query', call, name))];
  call.signal.throwIfAborted();

  // The model can't replace, or add a second value to, anything that the user's code sets.
  const isSetByUser = setBy(userHeaders, userQuery);
  const isReserved: IsCredential = (location, key) =>
    location !== 'path' && (api.isCredential(location, key) || isSetByUser(location, key));
  const { path, query, headers, cookies, body } = writeRequest(document, endpoint, args, isReserved, route.isWrite);

  headers.set('accept', acceptHeaderOf(document, operation));
  if (endpoint.idempotencyHeader) headers.set(endpoint.idempotencyHeader.toLowerCase(), call.key);
  for (const [header, value] of userHeaders) headers.set(header, value);
  if (cookies.length) headers.set('cookie', [headers.get('cookie') ?? [], cookies].flat().join('; '));
  // A type that the user sets for every request must not mislabel a form.
  if (body) headers.set('content-type', body.contentType);

  const search = [...query, ...userQuery.map((entry) => entry.map(encodeComponent).join('='))]
    .filter(Boolean)
    .join('&');
  const init: RequestInit = {
    method: endpoint.method,
    headers: Object.fromEntries(headers),
    body: body?.content,
    // Following one would send the request, and custom headers with it, to a place that the user did not choose.
    redirect: 'manual',
    signal: call.signal,
  };
  return {
    url: `${baseURL.origin}${baseURL.pathname.replace(/\/$/, '')}${path}${search && `?${search}`}`,
    init,
    mask: maskFor(userHeaders, userQuery, api.isCredential),
  };
}
