import { expect, test } from 'vitest';
import { bodyOf, connect, documentWith, object, STRING, serve } from './api.ts';

const typed = (body, type, status = 200) => new Response(body, { status, headers: { 'content-type': type } });
const outcomeOf = async (method, respond) => (await connect(documentWith({}, { method }), { respond })).call();

test.each([
  ['JSON', () => Response.json({ a: [1] }), { a: [1] }],
  ['JSON under another type', () => typed('\ufeff[1]', 'text/plain'), [1]],
  ['broken JSON', () => typed('{"a":', 'application/json'), '{"a":'],
  [
    'a long id',
    () => typed('{"id":9007199254740993,"n":0.12345678901234567,"s":"9007199254740993"}', 'application/json'),
    { id: '9007199254740993', n: 0.12345678901234566, s: '9007199254740993' },
  ],
  ['Latin-1', () => typed(Uint8Array.of(0xe9), 'text/plain; charset=ISO-8859-1'), 'é'],
  [
    'no body',
    () => new Response(null, { status: 201, headers: { location: '/things/7' } }),
    { status: 201, location: '/things/7' },
  ],
  ['a file', () => typed(Uint8Array.of(0, 255), 'application/pdf'), { status: 200, file: 'application/pdf, 2 bytes' }],
])('the result of %s', async (_, respond, result) => {
  expect(await outcomeOf('get', respond)).toMatchObject({ status: 'ok', result });
});

test('an image is passed on as an image', async () => {
  const { content } = await outcomeOf('get', () => typed(Uint8Array.of(1, 2, 3), 'image/png'));
  expect(content).toEqual([{ type: 'image', data: 'AQID', mimeType: 'image/png' }]);
});

test('JSON is asked for, and a response that differs from its description is still a result', async () => {
  const content = {
    'application/xml': {},
    'application/json': { schema: object({ id: STRING }, { required: ['id'] }) },
  };
  const { send } = await connect(documentWith({ responses: { 200: { content } } }));
  expect((await send()).headers.get('accept')).toBe('application/json');
});

test('an endless response is cut, and its stream is cancelled', async () => {
  let cancelled = false;
  const pull = (stream) => stream.enqueue(new Uint8Array(1 << 16).fill(97));
  const cancel = () => {
    cancelled = true;
  };
  const { status, text } = await outcomeOf('post', () =>
    typed(new ReadableStream({ pull, cancel }), 'application/json'),
  );
  expect([status, text.slice(0, 30), cancelled]).toEqual(['ok', '[The response is over 5 MB, so', true]);
});

test.each(['get', 'post'])("a 4xx on %s is failed, with the server's message", async (method) => {
  const respond = () => Response.json({ message: 'Slow down.' }, { status: 429, headers: { 'retry-after': '30' } });
  expect(await outcomeOf(method, respond)).toMatchObject({
    status: 'failed',
    text: 'The server refused the request with HTTP 429 (Retry-After: 30): {"message":"Slow down."}',
  });
});

test.each([
  ['a 5xx', (_, response) => response.writeHead(503).end('at Db.query (db.js:1)')],
  ['a connection that is lost before the answer', (request) => request.socket.destroy()],
  [
    'a connection that is lost within the answer',
    (request, response) => response.write('{"a', () => request.socket.destroy()),
  ],
])('%s fails a read, and interrupts a write, which is not sent again', async (_, handle) => {
  const server = await serve(handle);
  const options = { baseURL: server.url, fetch: undefined };
  const read = await (await connect(documentWith({}, { method: 'get' }), options)).call();
  const { call } = await connect(documentWith({}), options);
  const outcomes = [read, await call({}, { key: 'k' }), await call({}, { key: 'k' })];
  expect(outcomes.map(({ status }) => status)).toEqual(['failed', 'interrupted', 'interrupted']);
  expect(outcomes.map(({ text }) => text).join()).not.toContain('Db.query');
  expect(server.seen.map(({ method }) => method)).toEqual(['GET', 'POST']);
});

test('a write that never reached a server is failed, not interrupted', async () => {
  const server = await serve(() => {});
  await server.close();
  const { call } = await connect(documentWith({}), { baseURL: server.url, fetch: undefined });
  expect(await call()).toMatchObject({ status: 'failed', text: expect.stringContaining("can't be reached") });
});

test('a timeout aborts the request', async () => {
  const respond = ({ signal }) => new Promise((_, reject) => signal.addEventListener('abort', reject));
  const { call, requests } = await connect(documentWith({}), { respond, timeout: 50 });
  expect((await call()).status).toBe('interrupted');
  expect(requests[0].signal.aborted).toBe(true);
});

test("a write waits for approval, runs once, and sends the handler's key where the operation takes one", async () => {
  const server = await serve((_, response) => response.end('{"id":7}'));
  const parameters = [{ in: 'header', name: 'Idempotency-Key', required: true, schema: STRING }];
  const keys = [];
  const headers = ({ key }) => {
    keys.push(key);
    return {};
  };
  const options = { baseURL: server.url, fetch: undefined, rules: [], headers };
  const { call, toolbox } = await connect(documentWith({ parameters, ...bodyOf(object({ n: {} })) }), options);
  const again = () => call({ body: { n: 1 } }, { key: 'zamówienie\n7', caller: { id: 'ann' } });
  const { status, approvalId } = await again();
  expect([status, server.seen]).toEqual(['pending', []]);
  await toolbox.approvals.approve(approvalId, { by: { id: 'bob' } });
  expect([(await again()).result, (await again()).result]).toEqual([{ id: 7 }, { id: 7 }]);
  expect(server.seen.map(({ headers, body }) => [headers['idempotency-key'], String(body)])).toEqual([
    [keys[0], '{"n":1}'],
  ]);
  expect((await (await connect(documentWith({}))).send()).headers.has('idempotency-key')).toBe(false);
});

test('a write whose response was cut is not invited to run again', async () => {
  const { call } = await connect(documentWith({}), { respond: () => new Response('a '.repeat(3e6)) });
  expect((await call()).text.split('\n')[0]).toBe('[The response is over 5 MB, so it was cut. The call succeeded.]');
});

test('the model reads the links to other pages, without credentials', async () => {
  const link = (key) => `<http://127.0.0.1:9/v1/things?page=2&api_key=${key}>; rel="next"`;
  const outcomeWith = async (header) => {
    const respond = () => Response.json([1], { headers: { link: header } });
    return (await connect(documentWith({}, { method: 'get' }), { respond, query: { api_key: 'hunter22' } })).call();
  };
  const { text, data } = await outcomeWith(`</a,b.css>; rel=preload, ${link('hunter22')}, </p>; title="a,b"; REL=prev`);
  expect([text, data]).toEqual([`Link: ${link('[secret]')}, </p>; title="a,b"; REL=prev\n[1]`, [1]]);
  expect((await outcomeWith('</next>; rel="preload"')).result).toEqual([1]);
});
