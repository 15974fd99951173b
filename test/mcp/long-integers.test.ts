import { describe, expect, test } from 'vitest';
import { gateway, listed, mockServer, serveFetch } from '../support/mcp.ts';

const ID = '9007199254740993';
const DATA = `{"id":${ID},"ref":"${ID}","count":2}`;

/** Only text can hold such an integer, so each server writes its answer by hand. */
const SERVERS = {
  stdio: (tool, raw) => mockServer({ tools: [tool], replies: [{ raw }] }).entry,
  json: (tool, raw) => overHttp(tool, raw, 'application/json', (text) => text),
  events: (tool, raw) => overHttp(tool, raw, 'text/event-stream', (text) => `data: ${text}\n\n`),
};

async function overHttp(tool, raw, type, frame) {
  const results = {
    initialize: JSON.stringify({ protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo: {} }),
    'tools/list': JSON.stringify({ tools: [tool] }),
    'tools/call': raw,
  };
  const url = await serveFetch(async (request) => {
    if (request.method !== 'POST') return new Response(null, { status: 405 });
    const { id, method } = await request.json();
    if (id === undefined) return new Response(null, { status: 202 });
    const answer = method in results ? `"result":${results[method]}` : '"error":{"code":-32601,"message":"No."}';
    const text = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${answer}}`;
    return new Response(frame(text), { headers: { 'content-type': type } });
  });
  return { url };
}

describe.each(Object.keys(SERVERS))('an integer beyond 2^53 in structured content, over %s', (transport) => {
  async function look(texts, outputSchema?) {
    const content = JSON.stringify(texts.map((text) => ({ type: 'text', text })));
    const raw = `{"content":${content},"structuredContent":${DATA}}`;
    const entry = await SERVERS[transport](listed('look', {}, { outputSchema }), raw);
    return (await gateway({ ...entry, reads: ['*'] })).call('look');
  }

  test.each([[[]], [[DATA]]])('becomes a string of its digits, which the model reads once: %j', async (texts) => {
    const data = { id: ID, ref: ID, count: 2 };
    expect(await look(texts)).toMatchObject({ status: 'ok', data, text: JSON.stringify(data) });
  });

  test.each([[[]], [[DATA]]])('reaches the model whole though the schema wants a number: %j', async (texts) => {
    const { status, text } = await look(texts, { type: 'object', properties: { id: { type: 'integer' } } });
    expect([status, ...text.split('\n')]).toEqual(['ok', DATA, expect.stringContaining('may have lost their last')]);
  });
});

test('a result with millions of escapes beside such an integer still arrives', async () => {
  const raw = `{"content":[],"structuredContent":${DATA},"_meta":{"log":"${'\\n'.repeat(5e6)}"}}`;
  const { call } = await gateway({ ...(await SERVERS.json(listed('look'), raw)), reads: ['*'] });
  expect(await call('look')).toMatchObject({ status: 'ok', data: { id: ID } });
});
