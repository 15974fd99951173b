import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { createToolbox, defineTool, memoryStore } from 'toolcrib';
import { mcpHandler, serveHttp } from 'toolcrib/mcp';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect, overHttp, REVISIONS } from '../support/mcp.ts';
import { shop } from './shop.config.js';

const URL_ = 'http://localhost/tools';
const byToken = ({ headers }) => {
  const id = headers.get('authorization')?.replace('Bearer ', '');
  return id && { id };
};

/** A handler, reached with no socket at all. */
function mount(options = {}, toolbox = shop({ store: memoryStore() })) {
  const logged = [];
  const handler = mcpHandler(toolbox, { authenticate: byToken, hold: 0, log: (line) => logged.push(line), ...options });
  onTestFinished(handler.close);
  const post = (body, headers = {}, more = {}) =>
    handler.fetch(
      new Request(URL_, {
        method: 'POST',
        body: body.method ? JSON.stringify({ jsonrpc: '2.0', id: 1, ...body }) : body,
        headers: {
          authorization: 'Bearer ann',
          'content-type': 'application/json',
          accept: 'application/json, text/event-stream',
          ...headers,
        },
        ...more,
      }),
    );
  const as = (id, revision) => {
    const fetch = (url, init) => handler.fetch(new Request(url, init));
    const requestInit = { headers: { authorization: `Bearer ${id}` } };
    return connect(new StreamableHTTPClientTransport(new URL(URL_), { fetch, requestInit }), revision);
  };
  return { handler, toolbox, logged, post, as };
}

const PING = { method: 'ping' };
const HELLO = {
  method: 'initialize',
  params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'a', version: '1' } },
};

describe('the guard', () => {
  test.each([
    [{}, {}, 200],
    [{}, { host: '127.0.0.1:8080', origin: 'http://127.0.0.1:8080' }, 200],
    [{}, { host: 'other.example' }, 403],
    [{}, { host: 'localhost.other.example' }, 403],
    [{}, { origin: 'https://other.example' }, 403],
    [{}, { origin: 'http://localhost:9999' }, 403],
    [{}, { origin: 'null' }, 403],
    [{ allowedHosts: ['tools.example'] }, { host: 'Tools.example:443' }, 200],
    [{ allowedOrigins: ['https://app.example'] }, { origin: 'https://app.example' }, 200],
    [{}, { authorization: '' }, 401],
    [{}, { 'content-type': 'text/plain' }, 415],
    [{ authenticate: () => new Response('', { status: 402 }) }, {}, 402],
  ])('with %j, a request with %j gets %i', async (options, headers, status) => {
    expect((await mount(options).post(PING, headers)).status).toBe(status);
  });

  test('refuses a body that is too large, without reading it all, and one that is not JSON', async () => {
    const { post } = mount();
    let megabytes = 0;
    const endless = new ReadableStream({
      pull: (stream) => void stream.enqueue(new Uint8Array(++megabytes && 2 ** 20)),
    });
    expect((await post(endless, {}, { duplex: 'half' })).status).toBe(413);
    expect(megabytes).toBeLessThan(8);
    expect((await post('x'.repeat(5 * 2 ** 20), { 'content-length': '10' })).status).toBe(413);
    expect(await (await post('{')).json()).toMatchObject({ error: { code: -32700 } });
  });

  test.each([() => Promise.reject(new Error('ldap is down')), () => true, () => ({ name: 'ldap' })])(
    'a hook that fails or names nobody lets nobody in',
    async (authenticate) => {
      const { post, logged } = mount({ authenticate });
      const response = await post(PING);
      expect([response.status, await response.text()]).toEqual([500, expect.not.stringContaining('ldap')]);
      expect(logged).toHaveLength(1);
    },
  );

  test('a server that others could reach needs authentication', async () => {
    expect(() => mcpHandler(shop(), {})).toThrow('needs `authenticate`');
    for (const options of [
      { host: '0.0.0.0' },
      { host: '::' },
      { host: '' },
      { allowedHosts: ['tools.example'] },
      { allowedHosts: 'any' },
    ]) {
      await expect(serveHttp(shop(), { port: 0, ...options })).rejects.toThrow('Other machines could reach');
    }
    await expect(serveHttp(shop(), { port: 0, authentcate: byToken })).rejects.toThrow('Did you mean "authenticate"?');
  });

  test('serveHttp listens on loopback at /mcp, and says when the port is taken', async () => {
    const { url, close } = await serveHttp(shop(), { port: 0 });
    onTestFinished(close);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
    expect((await fetch(new URL('/other', url))).status).toBe(404);
    expect((await fetch(url, { method: 'POST', body: 'x'.repeat(5 * 2 ** 20) })).status).toBe(413);
    const ofUnknownLength = new Blob(['x'.repeat(5 * 2 ** 20)]).stream();
    expect((await fetch(url, { method: 'POST', body: ofUnknownLength, duplex: 'half' })).status).toBe(413);
    await expect(serveHttp(shop(), { port: Number(new URL(url).port) })).rejects.toThrow('The port is in use');
  });
});

describe.each(REVISIONS)('callers, on %s', (revision) => {
  test('come from the hook alone, and see only their own tools', async () => {
    const { as } = mount({ context: ({ request }) => request.method });
    const [ann, trainee] = [await as('ann', revision), await as('trainee', revision)];
    const whoami = await trainee.callTool({ name: 'whoami', _meta: { caller: { id: 'ann' } } });
    expect(whoami.content[0].text).toBe('["trainee","POST"]');

    const names = async (client) => (await client.listTools()).tools.map(({ name }) => name);
    expect(await names(ann)).toContain('pay');
    expect(await names(trainee)).not.toContain('pay');
    expect(await trainee.callTool({ name: 'pay', arguments: { amount: 1 } })).toMatchObject({
      _meta: { 'toolcrib/status': 'denied' },
    });
  });

  test('never read the text of an unexpected error', async () => {
    const { as, logged } = mount({ context: () => Promise.reject(new Error('pool exhausted')) });
    await expect((await as('ann', revision)).callTool({ name: 'whoami' })).rejects.toThrow(
      /^(?!.*pool).*Internal error/,
    );
    expect(logged).toEqual(['A call to "whoami" failed outside the gate: pool exhausted']);
  });
});

test("an answer to a question decides only the caller's own call, as it was asked, and only if the rule allows", async () => {
  const { as, toolbox } = mount();
  const [ann, bob] = [await as('ann', '2026-07-28'), await as('bob', '2026-07-28')];
  const ask = async (name) => (await ann.callTool({ name, arguments: { amount: 1 } }))._meta['toolcrib/approvalId'];
  const accept = (client, name, amount, requestState) =>
    client.callTool({ name, arguments: { amount }, requestState, inputResponses: { approval: { action: 'accept' } } });

  const [pay, tip] = [await ask('pay'), await ask('tip')];
  await expect(accept(bob, 'pay', 1, pay)).rejects.toThrow('Invalid or expired requestState');
  await expect(accept(ann, 'pay', 1, 'made-up')).rejects.toThrow('Invalid or expired requestState');
  expect((await accept(ann, 'pay', 1, pay))._meta['toolcrib/status']).toBe('pending');
  expect((await accept(ann, 'tip', 999, tip))._meta['toolcrib/status']).toBe('invalid');
  for (let i = 0; i < 2; i++) expect((await accept(ann, 'tip', 1, tip)).content[0].text).toBe('Paid 1.');
  expect((await toolbox.call({ name: 'events' })).result).toEqual(['paid 1']);
});

test('a repeated key is refused, not resolved', async () => {
  const body = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add","arguments":{"a":1,"a":2}}}';
  expect(await (await mount().post(body)).text()).toContain('appears twice');
});

test.each([
  ['a number too large to carry', '12345678901234567890'],
  ['more text than arguments may have', JSON.stringify('x'.repeat(1_100_000))],
  ['a value nested deeper than arguments may be', '['.repeat(100) + ']'.repeat(100)],
])('a repeated key is refused in a message that also holds %s', async (_, extra) => {
  const status = async (args) => {
    const params = `{"name":"add","arguments":${args},"_meta":{"extra":${extra}}}`;
    const { post, toolbox } = mount();
    await (await post(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`)).text();
    return (await toolbox.audit.list())[0].outcome;
  };
  expect([await status('{"a":1,"b":2}'), await status('{"a":1,"b":2,"a":3}')]).toEqual(['ok', 'invalid']);
});

describe('sessions', () => {
  const start = async (post) => ({ 'mcp-session-id': (await post(HELLO)).headers.get('mcp-session-id') });

  test('belong to the caller who began them', async () => {
    const { post } = mount();
    const session = await start(post);
    expect((await post(PING, session)).status).toBe(200);
    expect((await post(PING, { ...session, authorization: 'Bearer bob' })).status).toBe(404);
  });

  test('are capped for each caller, and the least recently used goes', async () => {
    const { post } = mount();
    const [used, idle] = [await start(post), await start(post)];
    await post(PING, used);
    for (let i = 0; i < 255; i++) await start(post);
    expect([(await post(PING, used)).status, (await post(PING, idle)).status]).toEqual([200, 404]);
  });

  test('belong to a tenant too', async () => {
    const { post } = mount({
      authenticate: ({ headers }) => ({ id: 'ann', tenant: headers.get('x-tenant') ?? 'acme' }),
    });
    const session = await start(post);
    expect((await post(PING, session)).status).toBe(200);
    expect((await post(PING, { ...session, 'x-tenant': 'globex' })).status).toBe(404);
  });

  test('are capped over all callers, by the memory that they hold', async () => {
    const { post } = mount();
    const as = (id) => ({ authorization: `Bearer ${id}` });
    const large = (length) => ({
      ...HELLO,
      params: { ...HELLO.params, clientInfo: { name: 'x'.repeat(length), version: '1' } },
    });
    const [used, idle] = [await start(post), await start(post)];
    for (let i = 0; i < 17; i++) {
      await post(PING, used);
      expect((await post(large(250_000), as(`user-${i}`))).headers.has('mcp-session-id')).toBe(true);
    }
    expect([(await post(PING, used)).status, (await post(PING, idle)).status]).toEqual([200, 404]);

    const tooLarge = await post(large(300_000));
    expect([tooLarge.status, tooLarge.headers.has('mcp-session-id')]).toEqual([200, false]);
  });

  test('can be done without', async () => {
    const client = await mount({ sessions: false }).as('ann', '2025-11-25');
    expect(client.transport.sessionId).toBeUndefined();
    expect((await client.callTool({ name: 'whoami' })).content[0].text).toBe('["ann",null]');
  });
});

describe('schemas', () => {
  const echo = (name, inputSchema) =>
    defineTool({ name, description: 'Echo.', effect: 'read', inputSchema, run: (args) => args });

  test('with `for`, they fit that API, and calls are decoded', async () => {
    const properties = {
      note: { type: 'string' },
      tags: { type: 'object', additionalProperties: { type: 'integer' } },
    };
    const toolbox = createToolbox({ tools: [echo('stock.count', { type: 'object', properties, required: ['tags'] })] });
    const { url, close } = await serveHttp(toolbox, { port: 0, for: 'openai-responses' });
    onTestFinished(close);
    const client = await connect(overHttp(url), '2026-07-28');

    expect((await client.listTools()).tools).toMatchObject([
      { name: 'stock_count', inputSchema: { required: ['note', 'tags'], additionalProperties: false } },
    ]);
    const { content } = await client.callTool({
      name: 'stock_count',
      arguments: { note: null, tags: [{ key: 'a', value: 1 }] },
    });
    expect(content[0].text).toBe('{"tags":{"a":1}}');
    expect(await toolbox.audit.list()).toMatchObject([{ tool: 'stock.count', args: { tags: { a: 1 } } }]);
  });

  test.each(REVISIONS)('without it, even odd ones are listed in a form that a client on %s takes', async (revision) => {
    const tools = [
      echo('union', { anyOf: [{ properties: { a: { type: 'string' } } }, { properties: { b: { type: 'string' } } }] }),
      echo('loose', {
        type: 'object',
        properties: { any: true, region: { type: 'string', 'x-mcp-header': 'Region' } },
      }),
    ];
    const client = await mount({}, createToolbox({ tools })).as('ann', revision);
    expect((await client.listTools()).tools.map(({ inputSchema }) => inputSchema)).toEqual([
      { type: 'object', properties: {}, anyOf: tools[0].inputSchema.anyOf },
      { type: 'object', properties: { any: {}, region: { type: 'string' } } },
    ]);
  });
});
