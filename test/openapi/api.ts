import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { createToolbox } from 'toolcrib';
import { openapiTools } from 'toolcrib/openapi';
import { memoryStore } from 'toolcrib/store';
import { onTestFinished } from 'vitest';

export const BASE = 'http://127.0.0.1:9/v1';
export const ALLOW = [{ tools: '*', action: 'allow' }];
export const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
export const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
export const STRING = { type: 'string' };

/** A document with one operation, named `op`. */
export function documentWith(operation, { path = '/things', method = 'post', schemas = {}, ...top } = {}) {
  return {
    ...(top.swagger ? { definitions: schemas } : { openapi: '3.0.3', components: { schemas } }),
    info: { title: 'Things', version: '1' },
    paths: { [path]: { [method]: { operationId: 'op', ...operation } } },
    ...top,
  };
}

export const bodyOf = (schema, type = 'application/json', encoding = undefined) => ({
  requestBody: { required: true, content: { [type]: { schema, encoding } } },
});

/** A toolbox over a document, whose requests go to `respond` and are kept. */
export async function connect(
  document,
  { respond = () => Response.json({ done: true }), rules = ALLOW, deferred, ...options } = {},
) {
  const requests = [];
  const fetch = async (url, init) => {
    requests.push(new Request(url, init));
    return respond(requests.at(-1));
  };
  const tools = await openapiTools(document, { baseURL: BASE, fetch, ...options });
  const toolbox = createToolbox({ tools, store: memoryStore(), rules, deferred });
  const call = (args = {}, given = {}) => toolbox.call({ name: 'op', arguments: args }, given);
  /** The request that a call makes. Throws if the call is not `ok`. */
  async function send(args, given = {}) {
    const { status, text } = await call(args, given);
    if (status !== 'ok') throw new Error(`${status}: ${text}`);
    return requests.at(-1);
  }
  return { tools, toolbox, requests, call, send };
}

/** A real server on loopback, which lasts until the test ends. */
export async function serve(handle) {
  const seen = [];
  const server = createServer(async (request, response) => {
    seen.push({ method: request.method, url: request.url, headers: request.headers, body: await buffer(request) });
    handle(request, response);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, seen, close };
}
