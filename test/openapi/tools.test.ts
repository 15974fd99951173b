import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { compileTools, createToolbox, runLoop } from 'toolcrib';
import { loadTools } from 'toolcrib/files';
import { openapiTools } from 'toolcrib/openapi';
import { parsePolicy } from 'toolcrib/policy';
import { memoryStore } from 'toolcrib/store';
import { scriptedModel } from 'toolcrib/testing';
import { describe, expect, test } from 'vitest';
import { project } from '../support/cli.ts';
import { ALLOW, BASE, bodyOf, connect, object, ref, STRING } from './api.ts';

const withPaths = (paths, more = {}) => ({ openapi: '3.2.0', paths, ...more });
const SHOP = withPaths({
  '/orders/{id}': {
    get: { summary: 'Get an order', description: 'With its lines.' },
    head: {},
    delete: { operationId: 'orders/delete', tags: ['admin'], deprecated: true },
  },
  '/search': { post: { operationId: 'searchOrders' }, query: {}, additionalOperations: { COPY: {} }, trace: {} },
});
const toolsOf = (document, options = {}) => openapiTools(document, { baseURL: BASE, ...options });
const namesOf = async (document, options) => (await toolsOf(document, options)).map(({ name }) => name);

test('each operation is a tool, and only GET, HEAD and those in `reads` are reads', async () => {
  const tools = await toolsOf(SHOP, { reads: ['search*'] });
  expect(tools.map(({ name, effect, description }) => [name, effect, description])).toEqual([
    ['get_orders_by_id', 'read', 'Get an order\n\nWith its lines.'],
    ['head_orders_by_id', 'read', 'HEAD /orders/{id}'],
    ['orders_delete', 'write', 'Deprecated. DELETE /orders/{id}'],
    ['searchOrders', 'read', 'POST /search'],
    ['query_search', 'write', 'QUERY /search'],
    ['copy_search', 'write', 'COPY /search'],
  ]);
  expect(tools.setAside).toEqual([
    { name: 'trace_search', reason: "TRACE /search can't be used. fetch can't send its method." },
  ]);
});

test('`include` takes names, operationIds, globs or a function, and `prefix` goes before each name', async () => {
  expect(await namesOf(SHOP, { include: ['orders/delete', 'get_*'] })).toEqual(['get_orders_by_id', 'orders_delete']);
  expect(await namesOf(SHOP, { include: ({ tags }) => tags.includes('admin'), prefix: 'shop_' })).toEqual([
    'shop_orders_delete',
  ]);
  expect(await namesOf(SHOP, { include: [] })).toEqual([]);
});

test('names are distinct and acceptable, and do not depend on order or on `include`', async () => {
  const ids = [
    'a.b',
    'a/b',
    'same',
    'same',
    `${'long'.repeat(20)}1`,
    `${'long'.repeat(20)}2`,
    '2fa',
    'créer',
    '注文',
    '__proto__',
  ];
  const entries = ids.map((operationId, i) => [`/p${i}`, { get: { operationId } }]);
  const names = await namesOf(withPaths(Object.fromEntries(entries)));
  expect(new Set(names.filter((name) => /^[a-z_][\w-]{0,63}$/i.test(name))).size).toBe(ids.length);
  expect(names.slice(-4)).toEqual(['_2fa', 'creer', 'get_p8', '__proto__']);
  expect(await namesOf(withPaths(Object.fromEntries(entries.toReversed())))).toEqual(names.toReversed());
  expect(await namesOf(withPaths(Object.fromEntries(entries)), { include: ({ path }) => path === '/p3' })).toEqual([
    names[3],
  ]);
});

test.each([
  [SHOP, { baseURL: undefined }, 'needs a `baseURL`'],
  [SHOP, { baseURL: '/v1' }, 'needs a `baseURL`'],
  [SHOP, { baseURL: 'http://ann:pw@127.0.0.1:9' }, 'Move the login'],
  [SHOP, { baseUrl: BASE }, 'unknown field "baseUrl". Did you mean "baseURL"?'],
  [SHOP, { reads: ['serchOrders'] }, '"serchOrders" in `reads` matches no operation. Did you mean "searchOrders"?'],
  [SHOP, { reads: async () => false }, '`reads` must return true or false'],
  [{ tools: [] }, {}, 'not an API description'],
  [{ openapi: '4.0.0' }, {}, 'has version 4.0.0'],
  [`${BASE}/openapi.json`, {}, 'Nothing is fetched'],
  ['missing.yaml', {}, "Can't read missing.yaml"],
])('misuse %# is thrown', async (document, options, message) => {
  await expect(toolsOf(document, options)).rejects.toThrow(message);
});

test('a YAML document is read with the files beside it, each relative to the file that names it', async () => {
  const folder = project({
    'my api/api.yaml': `swagger: 2.0\npaths:\n  /pets: { $ref: 'paths/pets.yaml' }\ndefinitions:\n  Name: { type: string }`,
    'my api/paths/pets.yaml': `post:\n  operationId: op\n  parameters: [{ in: body, name: pet, schema: { $ref: '../all%20models/pet.json#/Pet' } }]`,
    'my api/all models/pet.json': {
      Pet: object({ name: { $ref: '../api.yaml#/definitions/Name' }, mother: { $ref: '#/Pet' } }),
    },
  });
  const { call } = await connect(pathToFileURL(join(folder, 'my api/api.yaml')));
  expect((await call({ body: { mother: { name: 'Rex' } } })).status).toBe('ok');
  expect((await call({ body: { mother: { name: {} } } })).status).toBe('invalid');
});

test("search reads an operation's summary, first paragraph, parameters and body fields", async () => {
  const post = {
    summary: 'Open a ticket',
    description: 'For complaints.\n\nNeeds the admin scope.',
    parameters: [{ in: 'query', name: 'urgency', schema: { enum: ['critical'] } }],
    ...bodyOf(object({ assignee: STRING })),
  };
  const { toolbox } = await connect(withPaths({ '/a': { post }, '/b': { get: {} } }));
  for (const word of ['ticket', 'complaint', 'urgency', 'critical', 'assignee']) {
    expect(
      (await toolbox.search(word)).map(({ name }) => name),
      word,
    ).toEqual(['post_a']);
  }
  expect(await toolbox.search('admin')).toEqual([]);
});

test('loadTools says what to do with an API description', () => {
  expect(() => loadTools(join(project({ 'api.json': SHOP }), 'api.json'))).toThrow('Read it with openapiTools');
});

test('a reference that points at nothing sets aside each operation that leads to it, and no other', async () => {
  const schemas = {
    A: object({ b: ref('B') }),
    B: object({ gone: ref('Gone'), a: ref('A'), c: ref('C') }),
    C: object({ c: ref('C') }),
  };
  const paths = Object.fromEntries(Object.keys(schemas).map((name) => [`/${name}`, { put: bodyOf(ref(name)) }]));
  const tools = await toolsOf(withPaths(paths, { components: { schemas } }));
  expect([tools, tools.setAside].map((list) => list.map(({ name }) => name))).toEqual([['put_C'], ['put_A', 'put_B']]);
});

describe('schemas are converted on first use', () => {
  const many = (schemas) =>
    withPaths(
      Object.fromEntries(
        Object.keys(schemas).map((name) => [
          `/${name}`,
          { post: { operationId: name, ...bodyOf(object({ [`${name}Field`]: ref(name) })) } },
        ]),
      ),
      { components: { schemas } },
    );

  test('so a deferred toolbox converts only what a model finds', async () => {
    const converted = new Set();
    const watched = (name) => ({
      get type() {
        converted.add(name);
        return 'string';
      },
    });
    const schemas = { refund: watched('refund'), cancel: watched('cancel') };
    const { toolbox, requests } = await connect(many(schemas), { deferred: true });
    converted.clear();
    const model = scriptedModel([
      { calls: [{ name: 'search_tools', arguments: { query: 'refund' } }] },
      { calls: [{ name: 'call_tool', arguments: { name: 'refund', arguments: { body: { refundField: 'a' } } } }] },
      'Done.',
    ]);
    await runLoop({ model, toolbox, prompt: 'Refund it.' });
    expect([...converted]).toEqual(['refund']);
    expect(await requests[0].json()).toEqual({ refundField: 'a' });
  });

  test('a shared one only once, in any order, and the document is not changed', async () => {
    const document = many({ a: object({ c: ref('c') }), b: object({ c: ref('c') }), c: { ...STRING, nullable: true } });
    const before = structuredClone(document);
    const [first, second] = [await toolsOf(document), await toolsOf(document)];
    expect(first[0].inputSchema.$defs.c).toBe(first[1].inputSchema.$defs.c);
    expect(second.toReversed().map((tool) => ({ ...tool }).inputSchema)).toEqual(
      first.toReversed().map((tool) => tool.inputSchema),
    );
    expect(document).toEqual(before);
  });

  test('and one that then proves unusable never runs, and is set aside', async () => {
    const document = many({ op: { allOf: [ref('op')] }, fine: STRING });
    const { toolbox, call, requests, tools } = await connect(document);
    const copied = createToolbox({ tools: [...tools], store: memoryStore(), rules: ALLOW });
    expect((await call({ body: {} })).status).toBe('invalid');
    expect(toolbox.tools().map(({ name }) => name)).toEqual(['fine']);
    expect(toolbox.setAside).toEqual([{ name: 'op', reason: expect.stringContaining('form a loop') }]);
    expect((await copied.call({ name: 'op', arguments: {} })).status).toBe('invalid');
    expect(compileTools(copied.tools(), 'anthropic').entries).toHaveLength(2);
    expect(requests).toEqual([]);
  });
});

test('a policy can fill in a parameter and judge the body, and converts no other operation', async () => {
  let isConverted = false;
  const get = () => {
    isConverted = true;
    return 'object';
  };
  const other = Object.defineProperty({}, 'type', { get });
  const parameters = [{ in: 'path', name: 'account', schema: STRING }];
  const paths = {
    '/accounts/{account}/refunds': {
      post: {
        operationId: 'op',
        parameters,
        ...bodyOf(object({ amount: { type: 'number' } }, { required: ['amount'] })),
      },
    },
    '/other': { post: bodyOf(other) },
  };
  const { tools, requests } = await connect(withPaths(paths));
  const policy = parsePolicy({
    version: 1,
    inject: [{ tools: 'op', args: { account: 'caller.account' } }],
    rules: [{ name: 'small', tools: 'op', action: 'allow', when: 'args.body.amount <= 50' }],
  });
  const toolbox = createToolbox({ tools, store: memoryStore(), policy, deferred: true });
  const refund = async (args) =>
    (await toolbox.call({ name: 'op', arguments: args }, { caller: { id: 'ann', account: 'a1' } })).status;
  const outcomes = [
    await refund({ body: { amount: 5 } }),
    await refund({ body: { amount: 500 } }),
    await refund({ account: 'b2', body: { amount: 5 } }),
  ];
  expect(outcomes).toEqual(['ok', 'pending', 'invalid']);
  expect(requests.map(({ url }) => url)).toEqual([`${BASE}/accounts/a1/refunds`]);
  expect(isConverted).toBe(false);
});
