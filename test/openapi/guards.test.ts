import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { project } from '../support/cli.ts';
import { BASE, bodyOf, connect, documentWith, object, STRING, serve } from './api.ts';

const TOKEN = 'sk-live/4242+canary';
const parameter = (location, name, more = {}) => ({ in: location, name, schema: STRING, ...more });

async function recordOf(toolbox) {
  let text = '';
  for await (const record of toolbox.audit.records()) text += JSON.stringify(record);
  return text;
}

describe('requests go only to the base URL', () => {
  test("whatever the document's servers say", async () => {
    const servers = [{ url: 'http://127.0.0.1:9/other' }];
    const { send } = await connect(documentWith({ servers }, { servers }), { baseURL: `${BASE}/` });
    expect((await send()).url).toBe(`${BASE}/things`);
  });

  test.each([
    ['//127.0.0.1:9/x', '//127.0.0.1:9/x'],
    ['@127.0.0.1:9/x', '/@127.0.0.1:9/x'],
    ['/..\\x', '/..%5Cx'],
    ['/.\t./x', '/.%09./x'],
  ])('whatever its path is: %j', async (path, expected) => {
    const { send } = await connect(documentWith({}, { path }));
    expect((await send()).url).toBe(BASE + expected);
  });

  test.each(['/../admin', '/a/%2E%2e/%2e./admin', '..'])('and the path %s is set aside', async (path) => {
    const { toolbox } = await connect(documentWith({}, { path }));
    expect(toolbox.setAside).toEqual([{ name: 'op', reason: expect.stringContaining('out of the base URL') }]);
  });

  test.each([
    ['/things/{id}', {}, { id: '..' }],
    ['/things/{id}', {}, { id: '' }],
    ['/things/{id}:purge', {}, { id: '' }],
    ['/things/{id}', { style: 'label' }, { id: '.' }],
    ['/things/{id}.{format}', {}, { id: '.', format: '' }],
  ])('and a value cannot climb out of %s', async (path, style, args) => {
    const { call, requests } = await connect(documentWith({ parameters: [parameter('path', 'id', style)] }, { path }));
    expect(await call(args)).toMatchObject({
      status: 'failed',
      text: expect.stringContaining("not run: id can't be empty"),
    });
    expect(requests).toEqual([]);
  });

  test.each([301, 302, 303, 307, 308])('and a redirect with %i is not followed', async (status) => {
    const other = await serve((_, response) => response.end());
    const server = await serve((_, response) => response.writeHead(status, { location: other.url }).end());
    const options = { baseURL: server.url, fetch: undefined, headers: { 'X-Api-Key': TOKEN } };
    const read = await (await connect(documentWith({}, { method: 'get' }), options)).call();
    const write = await (await connect(documentWith({}), options)).call();
    expect(read).toMatchObject({ status: 'failed', text: expect.stringContaining(other.url) });
    expect(write.status).toBe({ 302: 'interrupted', 303: 'ok' }[status] ?? 'failed');
    expect([server.seen.length, other.seen.length]).toEqual([2, 0]);
  });
});

describe('credentials', () => {
  const securitySchemes = {
    a: { type: 'apiKey', in: 'header', name: 'X-Door' },
    b: { type: 'apiKey', in: 'query', name: 'door' },
    c: { type: 'apiKey', in: 'cookie', name: 'door' },
  };
  const parameters = [
    ...['x-door', 'Authorization', 'Host', 'X-HTTP-Method-Override', 'Idempotency-Key'].map((name) =>
      parameter('header', name, { required: true }),
    ),
    ...[
      parameter('query', 'door'),
      parameter('cookie', 'door'),
      parameter('header', 'X-Tenant'),
      parameter('cookie', 'theme'),
    ],
    ...[parameter('query', 'account'), parameter('query', 'filter', { schema: { type: 'object' } })],
  ];
  const document = documentWith({ parameters }, { components: { securitySchemes } });

  test('are never arguments', async () => {
    const { tools } = await connect(document);
    expect(Object.keys(tools[0].inputSchema.properties)).toEqual(['X-Tenant', 'theme', 'account', 'filter']);
    const securityDefinitions = { b: securitySchemes.b };
    const swagger = await connect(
      documentWith({ parameters: [parameter('query', 'door')] }, { swagger: '2.0', securityDefinitions }),
    );
    expect(swagger.tools[0].inputSchema.properties).toEqual({});
  });

  test("come from the user's code for each caller, and win over the model's values", async () => {
    const { send } = await connect(document, {
      headers: async ({ caller, context, tool }) => ({
        'x-tenant': caller.id,
        'X-Door': context.key,
        'X-Tool': tool,
        Cookie: 'door=1',
        no: undefined,
      }),
      query: () => ({ door: 'a b', account: 'mine' }),
    });
    const args = { 'X-Tenant': 'bob', theme: 'dark', account: 'theirs' };
    const { url, headers } = await send(args, { caller: { id: 'ann' }, context: { key: TOKEN } });
    expect(url).toBe(`${BASE}/things?door=a%20b&account=mine`);
    expect(Object.fromEntries(headers)).toEqual({
      accept: '*/*',
      cookie: 'door=1; theme=dark',
      'idempotency-key': expect.any(String),
      'x-door': TOKEN,
      'x-tenant': 'ann',
      'x-tool': 'op',
    });
  });

  test.each(['door', 'account', 'account[]', 'signed'])(
    'cannot be set through the key %s of an exploded object',
    async (key) => {
      const { call, requests } = await connect(document, { query: { signed: 'yes' } });
      expect((await call({ filter: { [key]: 'x' } })).text).toContain('belongs to another parameter');
      expect(requests).toEqual([]);
    },
  );

  test.each([
    ['a refusal', () => new Response(`Invalid key: ${TOKEN}`, { status: 401 })],
    ['a result', () => new Response(JSON.stringify({ echo: `Bearer ${TOKEN}` }).replaceAll('/', '\\/'))],
    ['a failure', ({ url }) => new Response(url, { status: 500 })],
    ['a redirect', ({ url }) => new Response(null, { status: 307, headers: { location: url } })],
    ["fetch's error", ({ url }) => Promise.reject(new Error(`${url} failed`))],
  ])('reach neither the model nor the record through %s', async (_, respond) => {
    const { call, toolbox } = await connect(document, {
      respond,
      headers: { Authorization: `Bearer ${TOKEN}` },
      query: { door: TOKEN },
    });
    const { text } = await call();
    const everything = text + (await recordOf(toolbox));
    expect(everything).not.toContain('canary');
    expect(everything).toContain('[secret]');
  });

  test.each([
    ['throws', () => Promise.reject(new Error('The vault is down.'))],
    ['gives a broken header', () => ({ Authorization: `${TOKEN}\r\nX: y` })],
  ])('a write is not run, and nothing leaks, if `headers` %s', async (_, headers) => {
    const { call, requests, toolbox } = await connect(document, { headers });
    expect(await call()).toMatchObject({
      status: 'failed',
      text: expect.stringMatching(/^This call was not run: its request/),
    });
    expect(requests).toEqual([]);
    expect(await recordOf(toolbox)).not.toContain('canary');
  });
});

describe('references', () => {
  test('to a server are not fetched, and only their own operation is lost', async () => {
    const server = await serve((_, response) => response.end('{}'));
    const document = documentWith(bodyOf(object({ a: { $ref: `${server.url}/a.json` } })));
    document.paths['/other'] = { get: { responses: { 200: { $ref: `${server.url}/b.json` } } } };
    const { toolbox } = await connect(document);
    expect(toolbox.setAside).toEqual([{ name: 'op', reason: expect.stringContaining('Nothing remote is fetched') }]);
    expect((await toolbox.call({ name: 'get_other' })).status).toBe('ok');
    expect(server.seen).toEqual([]);
  });

  test.each([
    '../outside.json',
    'sub/../../outside.json',
    '%2e%2e/outside.json',
    'link.json',
    '.hidden.json',
    'notes.txt',
    'ABSOLUTE',
  ])('to the file %s are refused', async (name) => {
    const secret = { description: 'canary' };
    const folder = project({ 'outside.json': secret, 'api/.hidden.json': secret, 'api/notes.txt': secret });
    symlinkSync(join(folder, 'outside.json'), join(folder, 'api/link.json'));
    const $ref = name === 'ABSOLUTE' ? join(folder, 'outside.json') : name;
    writeFileSync(join(folder, 'api/api.json'), JSON.stringify(documentWith(bodyOf({ $ref }))));
    const { tools } = await connect(join(folder, 'api/api.json'));
    expect([...tools]).toEqual([]);
    expect(tools.setAside[0].reason).toContain("in or below the document's folder");
  });
});

test('the model is not asked for a parameter that the options always set', async () => {
  const required = (location, name) => ({ in: location, name, required: true, schema: { type: 'string' } });
  const parameters = [
    required('header', 'X-Tenant'),
    required('header', 'X-Unset'),
    required('query', 'api-version'),
    required('query', 'region'),
    required('cookie', 'shop'),
  ];
  const { tools, call, requests } = await connect(documentWith({ parameters }), {
    baseURL: 'http://127.0.0.1:9/v1?api-version=2',
    headers: { 'x-tenant': 'northwind', 'X-Unset': undefined, Cookie: 'shop=7' },
    query: new URLSearchParams({ region: 'eu' }),
    respond: () => Response.json({ tenant: 'northwind' }),
  });
  expect(Object.keys(tools[0].inputSchema.properties)).toEqual(['X-Unset']);
  expect((await call({ 'X-Unset': 'a' })).result).toEqual({ tenant: 'northwind' });
  expect(requests[0].url).toBe('http://127.0.0.1:9/v1/things?api-version=2&region=eu');
});
