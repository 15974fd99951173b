import { serveHttp } from 'toolcrib/mcp';
import { describe, expect, onTestFinished, test } from 'vitest';
import { overHttp as clientOf, connect, gateway, listed, mockServer, serveFetch } from '../support/mcp.ts';

const ID = '9007199254740993';
const DATA = `{"id":${ID},"ref":"${ID}","count":2}`;
const EXACT = { id: ID, ref: ID, count: 2 };
const NUMERIC = {
  type: 'object',
  properties: { id: { type: 'integer' }, ref: { type: 'string' }, count: { maximum: 2 } },
};

/** Only text can hold such an integer, so each server writes its answer by hand. */
const SERVERS = {
  stdio: (tool, raw) => mockServer({ tools: [tool], replies: [{ raw }] }).entry,
  json: (tool, raw) => overHttp(tool, raw, 'application/json', (text) => text),
  batch: (tool, raw) => overHttp(tool, raw, 'application/json', (text) => `[${text}]`),
  events: (tool, raw) => overHttp(tool, raw, 'text/event-stream', (text) => `data: ${text}\n\n`),
};

async function overHttp(tool, raw, type, frame, field = 'result') {
  const results = {
    initialize: JSON.stringify({ protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo: {} }),
    'tools/list': JSON.stringify({ tools: [tool] }),
    'tools/call': raw,
  };
  const url = await serveFetch(async (request) => {
    if (request.method !== 'POST') return new Response(null, { status: 405 });
    const { id, method } = await request.json();
    if (id === undefined) return new Response(null, { status: 202 });
    const answer =
      method in results
        ? `"${method === 'tools/call' ? field : 'result'}":${results[method]}`
        : '"error":{"code":-32601,"message":"No."}';
    const text = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${answer}}`;
    return new Response(frame(text), { headers: { 'content-type': type } });
  });
  return { url };
}

describe.each(Object.keys(SERVERS))('an integer beyond 2^53 in structured content, over %s', (transport) => {
  async function look(texts, outputSchema?, rest = `"structuredContent":${DATA}`) {
    const content = JSON.stringify(texts.map((text) => ({ type: 'text', text })));
    const entry = await SERVERS[transport](listed('look', {}, { outputSchema }), `{"content":${content},${rest}}`);
    const { call, toolbox } = await gateway({ ...entry, reads: ['*'] });
    const outcome = await call('look');
    const records = [];
    for await (const record of toolbox.audit.records()) records.push(record);
    expect(JSON.stringify([outcome, records])).not.toContain(String(Number(ID)));
    return outcome;
  }

  test.each([
    [[], undefined],
    [[DATA], undefined],
    [[], NUMERIC],
    [[DATA], NUMERIC],
  ])('becomes a string of its digits, which the model reads once: %j, %j', async (texts, schema) => {
    expect(await look(texts, schema)).toMatchObject({
      status: 'ok',
      data: EXACT,
      text: texts[0] ?? JSON.stringify(EXACT),
    });
  });

  test('is exact in an error', async () => {
    const outcome = await look([], undefined, `"isError":true,"structuredContent":${DATA}`);
    expect(outcome).toMatchObject({ status: 'failed', text: JSON.stringify(EXACT) });
  });

  test('is exact in data that came only as text', async () => {
    expect(await look([DATA], NUMERIC, '"isError":false')).toMatchObject({ status: 'ok', data: EXACT });
  });

  test('is exact with a fraction, and beside a null that stands for no value', async () => {
    const { data } = await look([], NUMERIC, `"structuredContent":{"id":${ID}.0,"ref":null}`);
    expect(data).toEqual({ id: `${ID}.0` });
  });

  test.each([`"structuredContent":{"id":${ID},"count":3}`, `"structuredContent":{"id":"12"}`])(
    'does not excuse data from its schema: %s',
    async (rest) => {
      expect(await look([], NUMERIC, rest)).toMatchObject({ status: 'failed' });
    },
  );
});

test('an exact text is kept beside data that the server itself has rounded', async () => {
  const raw = JSON.stringify({ content: [{ type: 'text', text: DATA }], structuredContent: JSON.parse(DATA) });
  const { call } = await gateway({ ...(await SERVERS.json(listed('look'), raw)), reads: ['*'] });
  expect((await call('look')).text).toContain(DATA);
});

test("the data of a protocol error, and a block's _meta, are exact", async () => {
  const error = `{"code":-32000,"message":"No.","data":${DATA}}`;
  const failing = await overHttp(listed('look'), error, 'application/json', String, 'error');
  expect((await (await gateway({ ...failing, reads: ['*'] })).call('look')).error.cause.data).toEqual(EXACT);
  const raw = `{"content":[{"type":"text","text":"a","_meta":${DATA}}],"structuredContent":{}}`;
  const { call } = await gateway({ ...(await SERVERS.json(listed('look'), raw)), reads: ['*'] });
  expect((await call('look')).result.blocks[0]._meta).toEqual(EXACT);
});

test('a gateway whose client would refuse the string says that the write ran, and gives the digits as text', async () => {
  const tool = listed('make', {}, { outputSchema: NUMERIC });
  const entry = await SERVERS.json(tool, `{"content":[],"structuredContent":${DATA}}`);
  const { toolbox } = await gateway(entry, { rules: [{ tools: '*', action: 'allow' }] });
  const server = await serveHttp(toolbox, { port: 0 });
  onTestFinished(() => server.close());
  const client = await connect(clientOf(server.url), '2025-11-25');
  await client.listTools();
  const { content, structuredContent } = await client.callTool({ name: 'make', arguments: {} });
  expect(structuredContent).toBeUndefined();
  expect(content.map(({ text }) => text)).toEqual([expect.stringContaining('succeeded'), JSON.stringify(EXACT)]);
});

test('a result with millions of escapes beside such an integer still arrives', async () => {
  const raw = `{"content":[],"structuredContent":${DATA},"_meta":{"log":"${'\\n'.repeat(5e6)}"}}`;
  const { call } = await gateway({ ...(await SERVERS.json(listed('look'), raw)), reads: ['*'] });
  expect(await call('look')).toMatchObject({ status: 'ok', data: { id: ID } });
});

describe('under a schema', () => {
  const withId = (id, more = {}) => ({ type: 'object', properties: { id, ...more } });
  async function look(outputSchema, data) {
    const entry = await SERVERS.json(
      listed('look', {}, { outputSchema }),
      `{"content":[],"structuredContent":${data}}`,
    );
    return (await gateway({ ...entry, reads: ['*'] })).call('look');
  }
  const ofKind = (kind, type) => withId({ type }, { kind: { const: kind } });

  test.each([
    ['a second schema for its field', { ...withId({ type: 'integer' }), allOf: [withId({ minimum: 0 })] }],
    ['a branch that takes a string', { type: 'object', oneOf: [ofKind('a', 'integer'), ofKind('b', 'string')] }],
    ['a condition', { type: 'object', if: { required: ['other'] }, else: withId({ type: 'integer' }) }],
  ])('a long integer counts as a number despite %s', async (_, schema) => {
    expect(await look(schema, `{"id":${ID},"kind":"a"}`)).toMatchObject({ status: 'ok', data: { id: ID } });
  });

  test('digits that no JSON number is written with do not', async () => {
    expect(await look(NUMERIC, `{"id":"00${ID}"}`)).toMatchObject({ status: 'failed' });
  });

  test('a number with an exponent or a long fraction stays a number', async () => {
    const { data } = await look({ type: 'object' }, `{"a":1e21,"b":0.${ID},"c":${ID}e3,"d":[-${ID}.5]}`);
    expect(data).toEqual({ a: 1e21, b: Number(`0.${ID}`), c: Number(`${ID}e3`), d: [`-${ID}.5`] });
  });
});
