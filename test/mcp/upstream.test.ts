import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { createToolbox, defineTool } from 'toolcrib';
import { serveHttp } from 'toolcrib/mcp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { execute, project, ROOT } from '../support/cli.ts';
import { eventually, gateway, isAlive, listed, mockServer } from '../support/mcp.ts';

const tools = [listed('look'), listed('pay')];
const READS = { reads: ['look'] };
const rules = [{ tools: '*', action: 'allow' }];

describe('a stdio server', () => {
  test("that is down doesn't stop the others, and joins when it comes up", async () => {
    const late = mockServer({ exitAtStart: 'No API key.' }, READS);
    const mcpServers = {
      good: mockServer({ tools }, READS).entry,
      late: late.entry,
      typo: { command: 'no-such-program' },
    };
    const { toolbox, source, names, call, logged } = await gateway({ mcpServers });

    expect((await call('good__look')).status).toBe('ok');
    expect(logged).toContain('[late] No API key.');
    expect(toolbox.setAside).toMatchInlineSnapshot(`
      [
        {
          "name": "late__*",
          "reason": "The MCP server "late" is not available. It exited with code 3.",
        },
        {
          "name": "typo__*",
          "reason": "The MCP server "typo" is not available. There is no program "no-such-program".",
        },
      ]
    `);
    late.rewrite({ tools });
    await eventually(() => expect(names()).toContain('late__look'));
    expect(source.unavailable.map(({ name }) => name)).toEqual(['typo']);
  });

  test("that hangs at the start doesn't stop the others", async () => {
    const mute = mockServer({ silent: ['initialize'] });
    const { names, source } = await gateway(
      { mcpServers: { mute: mute.entry, good: mockServer({ tools }).entry } },
      { wait: 200 },
    );
    await eventually(() => expect(names()).toEqual(['good__look', 'good__pay']));
    expect(source.unavailable).toEqual([{ name: 'mute', reason: 'It has not answered yet.' }]);
    await eventually(() => expect(mute.heard('start')).toHaveLength(1));
    await source.close();
    expect(isAlive(mute.heard('start')[0].pid)).toBe(false);
  });

  test('that dies in a write leaves it interrupted, and is started again for the next call', async () => {
    const server = mockServer({ tools, replies: ['exit'] }, READS);
    const { call } = await gateway(server.entry, { rules });
    expect((await call('pay')).status).toBe('interrupted');
    server.rewrite({ tools });
    expect((await call('look')).status).toBe('ok');
    expect((await call('pay')).status).toBe('pending');
    expect(server.heard('tools/call').map(({ params }) => params.name)).toEqual(['pay', 'look']);
  });

  test('that stays dead is known not to have run a write', async () => {
    const server = mockServer({ tools, replies: ['exit'] }, READS);
    const { call } = await gateway(server.entry, { rules });
    expect((await call('look')).status).toBe('failed');
    server.rewrite({ exitAtStart: 'Broken.' });
    expect(await call('pay')).toMatchObject({
      status: 'failed',
      text: 'This call was not run: the server "default" is not available. Try again later, or tell the user.',
    });
  });

  test('that hangs in a call times out, and is told to cancel', async () => {
    const server = mockServer({ tools, replies: ['hang', 'hang'] }, { ...READS, timeout: '30s' });
    const { call } = await gateway(server.entry, { rules });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => vi.useRealTimers());
    const timeOut = async (name) => {
      const outcome = call(name);
      await eventually(() => expect(server.heard('tools/call').at(-1).params.name).toBe(name));
      await vi.advanceTimersByTimeAsync(30_000);
      return outcome;
    };
    expect(await timeOut('look')).toMatchObject({ status: 'failed', text: expect.stringContaining('timed out') });
    expect((await timeOut('pay')).status).toBe('interrupted');
    await eventually(() => expect(server.heard('notifications/cancelled')).toHaveLength(2));
  });

  test('that is deadlocked gets no further call, and is started again', async () => {
    const server = mockServer({ tools, replies: ['freeze'] }, { ...READS, timeout: '1m' });
    const { call, source, logged } = await gateway(server.entry, { rules });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => vi.useRealTimers());
    const passTimeUntil = (check) =>
      eventually(async () => {
        await vi.advanceTimersByTimeAsync(5000);
        check();
      });

    const frozen = call('look');
    await eventually(() => expect(server.heard('tools/call')).toHaveLength(1));
    await passTimeUntil(() => expect(source.unavailable).toHaveLength(1));
    expect((await frozen).text).toContain('timed out');
    const meanwhile = call('pay');
    await vi.advanceTimersByTimeAsync(21_000);
    expect((await meanwhile).text).toContain('This call was not run');

    server.rewrite({ tools });
    await passTimeUntil(() => expect(logged.join()).toContain('It has stopped answering'));
    await eventually(() => expect(isAlive(server.heard('start')[0].pid)).toBe(false));
    expect((await call('pay')).status).toBe('ok');
    expect(server.heard('start')).toHaveLength(2);
  });

  test('that answers no list while a call waits for it is left running', async () => {
    const server = mockServer({ tools, replies: ['hang'] }, { timeout: '1h' });
    const { call, logged } = await gateway(server.entry, { rules });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => vi.useRealTimers());
    const slow = call('pay');
    await eventually(() => expect(server.heard('tools/call')).toHaveLength(1));
    server.rewrite({ tools, silent: ['tools/list'] });
    server.announce();
    await eventually(async () => {
      await vi.advanceTimersByTimeAsync(10_000);
      expect(server.heard('tools/list').length).toBeGreaterThan(4);
    });
    expect(logged.join()).not.toContain('stopped answering');
    process.kill(server.heard('start')[0].pid);
    expect((await slow).status).toBe('interrupted');
    vi.useRealTimers();
  });

  test('that sends an endless line is cut off', async () => {
    const { call, logged } = await gateway(mockServer({ tools, replies: [{ flood: 33 * 2 ** 20 }] }, READS).entry);
    expect((await call('look')).status).toBe('failed');
    expect(logged[0]).toContain('longer than the limit');
  });

  test('gets only the environment that it is given', async () => {
    vi.stubEnv('ANTHROPIC_API_KEY', 'sk-private');
    onTestFinished(() => vi.unstubAllEnvs());
    const server = mockServer({ tools }, { env: { GIVEN: 'yes' } });
    await gateway(server.entry);
    expect(server.heard('start').map(({ env }) => env)).toEqual([
      { GIVEN: 'yes', PATH: process.env.PATH, HOME: process.env.HOME },
    ]);
  });

  test('that refuses the old handshake is spoken to on the new revision', async () => {
    const program = `
      import { Server } from '@modelcontextprotocol/server';
      import { serveStdio } from '@modelcontextprotocol/server/stdio';
      serveStdio(() => {
        const server = new Server({ name: 'new', version: '1' }, { capabilities: { tools: { listChanged: true } } });
        let tools = [{ name: 'look', inputSchema: { type: 'object' } }, { name: 'bad', inputSchema: { type: 'array' } }];
        server.setRequestHandler('tools/list', () => ({ tools }));
        server.setRequestHandler('tools/call', async () => {
          tools = [];
          await server.sendToolListChanged();
          return { content: [], structuredContent: [1, 2] };
        });
        return server;
      }, { legacy: 'reject' });`;
    const entry = { command: process.execPath, args: ['--input-type=module', '-e', program], cwd: ROOT, ...READS };
    const { call, names } = await gateway(entry);
    expect(names()).toEqual(['look']);
    expect(await call('look')).toMatchObject({ status: 'ok', data: [1, 2] });
    await eventually(() => expect(names()).toEqual([]));
  });
});

describe('a server that ignores every signal ends with us, as does its child', () => {
  const program = (server, last) => `
    import { mcpTools } from 'toolcrib/mcp';
    const tools = await mcpTools(${JSON.stringify(server.entry)});
    ${last}`;

  test.each([
    ['on close', 'await tools.close();', 0],
    ['when the program simply ends', '', 0],
    ['when we are killed', "process.kill(process.pid, 'SIGKILL');", null],
  ])('%s', async (_, last, code) => {
    const server = mockServer({ tools, stubborn: true });
    const cwd = project({ 'main.js': program(server, last) });
    expect(await execute(process.execPath, ['main.js'], { cwd })).toMatchObject({ code, stderr: '' });
    const [{ pid, child }] = server.heard('start');
    await eventually(() => expect([pid, child].filter(isAlive)).toEqual([]));
  });
});

describe('an HTTP server', () => {
  /** A server on the SDK alone. `intercept` may answer a request in its place. */
  async function sdkServer(onCall, intercept = () => {}) {
    const handler = createMcpHandler(() => {
      const server = new Server({ name: 'sdk', version: '1' }, { capabilities: { tools: {} } });
      const region = { type: 'string', 'x-mcp-header': 'Region' };
      server.setRequestHandler('tools/list', () => ({ tools: [listed('look', { region }), listed('pay')] }));
      server.setRequestHandler('tools/call', (_, sdk) => onCall(sdk, http));
      return server;
    });
    const respond = (request) => intercept(request) ?? handler.fetch(request);
    const http = createServer(getRequestListener(respond, { overrideGlobalObjects: false }));
    await once(http.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void http.close().closeAllConnections());
    return { url: `http://127.0.0.1:${http.address().port}/mcp`, ...READS };
  }

  test('gets the given headers, and those that its schema asks for', async () => {
    const entry = await sdkServer(({ http: { req } }) => ({
      content: [{ type: 'text', text: `${req.headers.get('authorization')}, ${req.headers.get('mcp-param-region')}` }],
    }));
    const { call } = await gateway({ ...entry, headers: { authorization: 'Bearer t' } });
    expect((await call('look', { region: 'north' })).text).toBe('Bearer t, north');
  });

  test('whose stream breaks in a write leaves it interrupted at once', async () => {
    const servers = [];
    const entry = await sdkServer(async ({ mcpReq }, server) => {
      servers.push(server);
      await mcpReq.notify({ method: 'notifications/progress', params: { ...mcpReq._meta, progress: 1 } });
      return new Promise(() => {});
    });
    const { call } = await gateway(entry, { rules, timeout: '10m' });
    expect((await call('pay', {}, { onProgress: () => servers[0].closeAllConnections() })).status).toBe('interrupted');
  });

  test.each([
    [401, 'not_run'],
    [403, 'not_run'],
    [429, 'failed'],
    [502, 'interrupted'],
  ])('that answers a write with %i leaves it %s', async (status, outcome) => {
    const challenge = { 'www-authenticate': 'Bearer error="insufficient_scope"' };
    const refuse = ({ headers }) =>
      headers.get('mcp-method') === 'tools/call' ? new Response('', { status, headers: challenge }) : undefined;
    const { call } = await gateway(await sdkServer(() => {}, refuse), { rules });
    expect((await call('pay')).status).toBe(outcome);
  });

  test('that has moved within its origin is followed', async () => {
    const move = ({ url }) => (url.endsWith('/') ? undefined : Response.redirect(`${url}/`, 307));
    const { call } = await gateway(await sdkServer(() => ({ content: [{ type: 'text', text: 'Here.' }] }), move));
    expect((await call('look')).text).toBe('Here.');
  });

  const MEGABYTE = 'x'.repeat(2 ** 20);
  const streamOf = (chunks, type, status = 200) =>
    new Response(
      ReadableStream.from(chunks).pipeThrough(
        new TransformStream({ transform: (text, to) => to.enqueue(Buffer.from(text)) }),
      ),
      {
        status,
        headers: { 'content-type': type },
      },
    );

  test.each([
    ['application/json', 200, MEGABYTE],
    ['text/event-stream', 200, `data: ${MEGABYTE}\n`],
    ['text/event-stream', 500, `data: ${MEGABYTE}\n\n`],
  ])('whose %s answer with status %i never ends is cut off, and its other tools go on', async (type, status, chunk) => {
    function* endless() {
      for (;;) yield chunk;
    }
    const flood = ({ headers }) => (headers.get('mcp-name') === 'pay' ? streamOf(endless(), type, status) : undefined);
    const { call, logged } = await gateway(await sdkServer(() => ({ content: [] }), flood), { rules, timeout: '10m' });
    expect((await call('pay')).status).toBe('interrupted');
    expect(logged).toEqual(['[default] A message is longer than the limit of 33554432 bytes, so it is not read.']);
    expect((await call('look')).status).toBe('ok');
  });

  test('may send any number of events on one stream', async () => {
    async function* events(request) {
      const { id } = await request.json();
      for (let i = 0; i < 40; i++) yield* [`: ${MEGABYTE}\r\n`, '\r\n'];
      yield `data: ${JSON.stringify({ jsonrpc: '2.0', id, result: { resultType: 'complete', content: [] } })}\n\n`;
    }
    const talk = (request) =>
      request.headers.has('mcp-name') ? streamOf(events(request), 'text/event-stream') : undefined;
    const { call } = await gateway(await sdkServer(() => {}, talk));
    expect((await call('look')).status).toBe('ok');
  });

  test('that restarts is listed again', async () => {
    const toolboxWith = (name) =>
      createToolbox({
        tools: [defineTool({ name, description: '', effect: 'read', inputSchema: {}, run: () => name })],
      });
    const first = await serveHttp(toolboxWith('old'), { port: 0 });
    const { names, call, source } = await gateway({ url: first.url, trusted: true });
    await first.close();
    await eventually(() => expect(source.unavailable).toHaveLength(1));
    expect((await call('old')).text).toContain('is not available');

    const second = await serveHttp(toolboxWith('new'), { port: Number(new URL(first.url).port) });
    onTestFinished(second.close);
    await eventually(() => expect(names()).toEqual(['new']));
    expect((await call('new')).text).toBe('new');
  });

  describe.each([
    ['streamableHttp', 'http', '/mcp'],
    ['sse', 'sse', '/sse'],
    ['sse', undefined, '/sse'],
  ])('server-everything over %s, given as %s', (mode, type, path) => {
    async function start(port) {
      const program = `${ROOT}/node_modules/@modelcontextprotocol/server-everything/dist/index.js`;
      // Left to itself, it listens on every address.
      const onLoopback = `data:text/javascript,import { Server } from 'node:net'; const { listen } = Server.prototype;
        Server.prototype.listen = function (port, done) { return listen.call(this, port, '127.0.0.1', done) }`;
      const child = spawn(process.execPath, ['--import', onLoopback, program, mode], {
        env: { PORT: port },
        stdio: ['ignore', 'ignore', 'pipe'],
      });
      const exit = once(child, 'exit');
      const stop = async () => void (child.kill('SIGKILL') && (await exit));
      onTestFinished(stop);
      let said = '';
      child.stderr.on('data', (chunk) => (said += chunk));
      await eventually(() => expect(said).toContain(`port ${port}`));
      return stop;
    }

    test('is called, also after a restart that has lost our session', async () => {
      const probe = createServer().listen(0, '127.0.0.1');
      await once(probe, 'listening');
      const { port } = probe.address();
      await once(probe.close(), 'close');
      const stop = await start(port);
      const { call } = await gateway({ type, url: `http://127.0.0.1:${port}${path}`, reads: ['echo'] });
      expect((await call('echo', { message: 'one' })).text).toBe('Echo: one');
      await stop();
      await start(port);
      expect((await call('echo', { message: 'two' })).text).toBe('Echo: two');
    });
  });
});
