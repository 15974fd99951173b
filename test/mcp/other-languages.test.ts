// Servers and clients that are not built on the TypeScript SDK.
import { createToolbox } from 'toolcrib';
import { serveHttp } from 'toolcrib/mcp';
import { describe, expect, onTestFinished, test } from 'vitest';
import { project, toolcrib } from '../support/cli.ts';
import { connect, eventually, gateway, listed, mockServer, overHttp, serveFetch } from '../support/mcp.ts';

const READS = { reads: ['*'] };
const text = (words) => ({ type: 'text', text: words });
const NULL_HELLO = {
  _meta: null,
  instructions: null,
  capabilities: { tools: { listChanged: null }, logging: null, experimental: null },
  serverInfo: { name: 'jvm', version: '1', title: null, icons: null },
};

/** The entry of a server that gives these answers to calls, in turn. */
async function serverOver(transport, tools, replies) {
  if (transport === 'stdio') return mockServer({ tools, replies, hello: NULL_HELLO }, READS).entry;
  const queue = [...replies];
  const url = await serveFetch(async (request) => {
    if (request.method !== 'POST') return new Response(null, { status: 405 });
    const { id, method } = await request.json();
    if (id === undefined) return new Response(null, { status: 202 });
    const answers = {
      initialize: () => ({ result: { protocolVersion: '2025-06-18', ...NULL_HELLO }, error: null }),
      'tools/list': () => ({ result: { tools, nextCursor: null, _meta: null } }),
      'tools/call': () => queue.shift(),
    };
    const answer = answers[method]?.() ?? { result: null, error: { code: -32601, message: 'Unknown.', data: null } };
    const json = JSON.stringify({ jsonrpc: '2.0', id, ...answer });
    const [body, type] =
      transport === 'JSON' ? [json, 'application/json'] : [`data: ${json}\r\n\r\n`, 'text/event-stream'];
    return new Response(`\uFEFF${body}`, { headers: { 'content-type': type } });
  });
  return { url, ...READS };
}

describe.each(['stdio', 'JSON', 'events'])('a server that answers over %s', (transport) => {
  async function outcomesOf(...replies) {
    const tools = [listed('look', {}, { title: null, outputSchema: null, annotations: null, _meta: null })];
    const { call, logged } = await gateway(await serverOver(transport, tools, replies), { timeout: '10m' });
    const outcomes = [];
    for (const _ of replies) outcomes.push(await call('look'));
    return { outcomes, logged };
  }

  test('may write null for any optional field, and null in its data stays', async () => {
    const nulls = { annotations: null, _meta: null };
    const resource = { uri: 'file:///a', text: 'File.', mimeType: null, blob: null };
    const { outcomes, logged } = await outcomesOf(
      { result: { content: [{ ...text('Bin 7.'), ...nulls }], isError: null, _meta: null }, error: null },
      { result: { content: [{ type: 'resource', resource, annotations: { audience: null, priority: null } }] } },
      { result: { content: null, structuredContent: { owner: null } } },
      { result: { content: [{ type: 'text' }, text('After.')] } },
    );
    expect(outcomes.map(({ status, text }) => [status, text.trim()])).toEqual([
      ['ok', 'Bin 7.'],
      ['ok', 'File.'],
      ['ok', '{"owner":null}'],
      ['ok', 'After.'],
    ]);
    expect(logged).toEqual([]);
  });

  test('never has an answer dropped: a malformed one fails its call at once', async () => {
    const { outcomes, logged } = await outcomesOf(
      { result: 'done' },
      { error: 'Broken.' },
      { error: { message: 'No code.' } },
      { result: { content: [text('Kept.'), { type: 'video', data: '' }], _meta: 7 } },
      { result: { content: [{ ...text('Dated.'), annotations: { lastModified: 'yesterday' } }] } },
    );
    expect(outcomes.map(({ status }) => status)).toEqual(['failed', 'failed', 'failed', 'ok', 'ok']);
    expect(outcomes[3].text).toBe("Kept.\n[A part of this result can't be read.]");
    expect(outcomes[4].text).toBe('Dated.');
    expect(logged).toEqual([
      '[default] An answer holds neither a result nor an error.',
      '[default] A result has a block that is malformed, or of an unknown type.',
    ]);
  });
});

test('an answer to no request is reported', async () => {
  const noise = ['{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}'];
  const server = mockServer({ tools: [listed('a')], noise }, READS);
  const { call, logged } = await gateway(server.entry);
  server.rewrite({ noise: ['{"jsonrpc":"2.0","id":99,"result":{}}'] });
  await call('a');
  expect(logged).toContain('[default] Skipped an answer that names no request: Parse error');
  await eventually(() => expect(logged.at(-1)).toContain('Skipped an answer for which no request waits'));
});

test('a server may write a byte order mark, and null for no tools', async () => {
  const { names } = await gateway(mockServer({ tools: [listed('a')], linePrefix: '\uFEFF' }).entry);
  expect(names()).toEqual(['a']);
  expect((await gateway(await serverOver('JSON', null, []))).source.unavailable).toEqual([]);
});

test('a client may write a byte order mark, and null for any optional field', async () => {
  const folder = project({
    'toolcrib.config.js': `import { createToolbox, defineTool } from 'toolcrib';
      const inputSchema = { type: 'object', properties: { a: { type: 'null' } } };
      const echo = defineTool({ name: 'echo', description: '', effect: 'read', inputSchema, run: (args) => args });
      export default createToolbox({ tools: [echo] });`,
  });
  const hello = { protocolVersion: '2025-06-18', capabilities: { roots: null }, clientInfo: NULL_HELLO.serverInfo };
  const lines = [
    { method: 'initialize', params: { ...hello, _meta: null } },
    { method: 'tools/list', params: null },
    { method: 'tools/call', params: { name: 'echo', arguments: { a: null }, _meta: { progressToken: null } } },
  ].map((message, id) => `${JSON.stringify({ jsonrpc: '2.0', id, ...message })}\n`);
  const { stdout } = await toolcrib(folder, ['serve'], { input: `\uFEFF${lines.join('')}` });
  const answers = stdout.trim().split('\n').map(JSON.parse);
  expect(answers.map(({ error }) => error)).toEqual([undefined, undefined, undefined]);
  expect(answers.find(({ id }) => id === 2).result.content).toEqual([text('{"a":null}')]);
});

describe('a result', () => {
  const properties = {
    at: { anyOf: [{ type: 'string', format: 'date-time' }, { type: 'null' }] },
    n: { type: 'integer' },
  };
  const tool = listed('look', properties, { outputSchema: { type: 'object', properties, required: ['n'] } });
  const naive = { at: '2026-03-04T10:00:00', n: 1 };
  const answering = (...results) =>
    mockServer({ tools: [tool], replies: results.map((result) => ({ result })) }, READS);

  test('may miss a format, also through a gateway, though arguments may not', async () => {
    const result = { content: [], structuredContent: naive };
    const { call, source } = await gateway(answering(result, result).entry);
    expect(await call('look')).toMatchObject({ status: 'ok', data: naive });
    expect((await call('look', naive)).status).toBe('invalid');

    const serving = await serveHttp(createToolbox({ tools: source }), { port: 0 });
    onTestFinished(serving.close);
    const client = await connect(overHttp(serving.url), '2026-07-28');
    expect((await client.listTools()).tools[0].outputSchema.required).toEqual(['n']);
    expect((await client.callTool({ name: 'look' })).structuredContent).toEqual(naive);
  });

  test('may give its JSON only as text, which is then checked', async () => {
    const results = [['Found:', '{"n": 1}'], ['{"n": "one"}'], ['One.'], ['{"n": 1}', '{"n": 2}']];
    const { call } = await gateway(answering(...results.map((texts) => ({ content: texts.map(text) }))).entry);
    expect(await call('look')).toMatchObject({ status: 'ok', text: 'Found:\n{"n": 1}', data: { n: 1 } });
    expect(await call('look')).toMatchObject({ status: 'failed', text: expect.stringContaining('- n:') });
    expect((await call('look')).status).toBe('failed');
    expect((await call('look')).status).toBe('failed');
  });
});

test("patterns in the syntax of Python, Go or POSIX are checked, and those that can't be are left to the server", async () => {
  const cases = [
    ['(?i)^(left|right)$', 'LEFT', 'up'],
    ['^a(?i)b(?-i)c$', 'aBc', 'aBC'],
    ['^(?i:[^x])y$', 'Ay', 'Xy'],
    ['^((?i)a)b$', 'Ab', 'AB'],
    ['^(?P<year>\\d{4})-(?P<month>\\d\\d)$', '2027-01', '27-01'],
    ['\\A[a-z]+\\Z', 'abc', 'AabcZ'],
    ['\\A\\w{,3}\\z', 'ab', 'abcd'],
    ['^[[:alpha:]][[:alnum:]_-]*$', 'a_1-', '1a'],
    ['^[^[:space:][:punct:]]+$', 'ab', 'a]'],
    ['^\\pL\\p{Greek}\\p{^Lu}\\p{Alnum}$', 'éλa1', 'éla1'],
    ['(?s)^a.b$', 'a\nb', 'ab'],
    ['(?m)^b$', 'a\nb\nc', 'abc'],
    ['(?x) ^ \\d+ \\  [a #] $  # a count', '1 #', '1#'],
    ['^\\Qa.b*\\E(?#note)\\x{1F600}\\U0001F600$', 'a.b*😀😀', 'axb😀😀'],
    ['^[]a]+\\_[\\w-.]+$', ']a_x-.', 'b_x'],
    ['^(?P<a>.)(?P=a)$', 'zz'],
    ['^(?>a+)b++\\h$', 'ab '],
    ['^[a-z&&[^b]]$', 'a'],
  ];
  const tools = cases.map(([pattern], i) => listed(`t${i}`, { value: { type: 'string', pattern } }));
  const { call, toolbox } = await gateway(mockServer({ tools }, READS).entry);
  expect(toolbox.setAside).toEqual([]);
  for (const [i, [pattern, good, bad]] of cases.entries()) {
    expect([pattern, (await call(`t${i}`, { value: good })).status]).toEqual([pattern, 'ok']);
    if (bad) expect([pattern, (await call(`t${i}`, { value: bad })).status]).toEqual([pattern, 'invalid']);
  }
});

test("a server's \\w, \\d, \\s and \\b may be those of Unicode or of ASCII", async () => {
  const cases = [
    ['^\\w+\\d$', 'é1', 'é!1'],
    ['^[\\w-]+\\s\\d$', '東京-a\u0085٣', '€ 3'],
    ['^[^\\W\\d_]+$', 'Zoë', 'Zoë٣'],
    ['^[\\W1]\\w$', '€é', 'aé'],
    ['^\\bé\\Bà\\b', 'éà!', 'éàç'],
    ['(?i)\\A\\w+X\\Z', 'éx', '€x'],
    ['^\\W$', 'é', 'e'],
    ['^\\\\w$', '\\w', '\\é'],
  ];
  const tools = cases.map(([pattern], i) => listed(`t${i}`, { value: { type: 'string', pattern } }));
  const { call } = await gateway(mockServer({ tools }, READS).entry);
  for (const [i, [pattern, ...values]] of cases.entries()) {
    const outcomes = await Promise.all(values.map((value) => call(`t${i}`, { value })));
    expect([pattern, ...outcomes.map(({ status }) => status)]).toEqual([pattern, 'ok', 'invalid']);
  }
});

test("a result's fields may have Python's names", async () => {
  const results = [
    { content: [text('No such bin.')], is_error: true },
    { content: [text('No such bin.')], isError: false, is_error: true },
    { content: [text('No such bin.')], isError: 'true' },
    { content: [], is_error: false, structured_content: { is_error: true, owner: null } },
  ];
  const replies = results.map((result) => ({ result }));
  const { call } = await gateway(mockServer({ tools: [listed('look')], replies }, READS).entry);
  for (let i = 0; i < 3; i++) expect(await call('look')).toMatchObject({ status: 'failed', text: 'No such bin.' });
  expect(await call('look')).toMatchObject({ status: 'ok', data: { is_error: true, owner: null } });
});

test('null in a result is absent where its schema takes no null, unless the field is required', async () => {
  const row = { type: 'object', properties: { id: { type: 'integer' }, note: { type: 'string' } }, required: ['id'] };
  const rows = { anyOf: [{ type: 'array', items: { $ref: '#/$defs/row' } }, { type: 'null' }] };
  const outputSchema = { type: 'object', properties: { rows, next: { type: ['string', 'null'] } }, $defs: { row } };
  const replies = [{ id: 1, note: null }, { id: null }].map((each) => {
    const structuredContent = { rows: Array(60).fill(each), next: null };
    return { result: { content: [text(JSON.stringify(structuredContent))], structuredContent } };
  });
  const { call } = await gateway(mockServer({ tools: [listed('look', {}, { outputSchema })], replies }, READS).entry);
  const data = { rows: Array(60).fill({ id: 1 }), next: null };
  const outcome = await call('look');
  expect([outcome.data, outcome.text]).toEqual([data, JSON.stringify(data)]);
  expect((await call('look')).status).toBe('failed');
});

test.each([{ name: 'jvm', version: null }, { name: null, version: 2 }, null])(
  'serverInfo may be %j',
  async (serverInfo) => {
    const { names } = await gateway(mockServer({ tools: [listed('a')], hello: { ...NULL_HELLO, serverInfo } }).entry);
    expect(names()).toEqual(['a']);
  },
);

test("a config's env may hold numbers and booleans", async () => {
  const { entry } = mockServer({ tools: [listed('a')] });
  const { names } = await gateway({ ...entry, env: { ...entry.env, PORT: 8080, DEBUG: true } });
  expect(names()).toEqual(['a']);
  await expect(gateway({ ...entry, env: { ID: 2 ** 60 } })).rejects.toThrow('env');
});
