import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { serveHttp } from 'toolcrib/mcp';
import { sqliteStore } from 'toolcrib/store';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { CLI, project, ROOT, toolcrib } from '../support/cli.ts';
import { connect, eventually, isAlive, OPERATOR, overHttp, overStdio, REVISIONS } from '../support/mcp.ts';
import { PIXEL, shop } from './shop.config.js';

const config = (more = '') => ({
  'toolcrib.config.js': `
    import { sqliteStore } from 'toolcrib/store';
    import { shop } from '${pathToFileURL(join(ROOT, 'test/mcp/shop.config.js'))}';
    process.stdout.write('loading\\n');
    export default shop({ store: sqliteStore('crib.db') });
    ${more}`,
});

/** The official client on the shop, and a toolbox on the same store, as the CLI or the console would have. */
async function open(transport, revision, { hold = '20s', onElicit, onListChanged } = {}) {
  const folder = project(config(`export const mcp = { hold: ${JSON.stringify(hold)} };`));
  const toolbox = shop({ store: sqliteStore(join(folder, 'crib.db')) });
  onTestFinished(() => toolbox.close());
  const serving = transport === 'http' && (await serveHttp(toolbox, { port: 0, hold }));
  if (serving) onTestFinished(serving.close);
  const client = await connect(serving ? overHttp(serving.url) : overStdio(folder), revision, {
    onElicit,
    onListChanged,
  });
  const call = (name, args, options) => client.callTool({ name, arguments: args }, options);
  const events = async () => JSON.parse((await call('events')).content[0].text);
  const waiting = () => eventually(async () => (await toolbox.approvals.list())[0].approvalId);
  return { client, toolbox, call, events, waiting };
}

const says = (words) => [{ type: 'text', text: expect.stringContaining(words) }];

describe.each(['stdio', 'http'].flatMap((transport) => REVISIONS.map((revision) => [transport, revision])))(
  'the official client over %s, on %s',
  (transport, revision) => {
    test('lists, calls, follows progress and changes, and cancels', async () => {
      const onListChanged = vi.fn();
      const { client, toolbox, call, events } = await open(transport, revision, { onListChanged });
      expect(client.getNegotiatedProtocolVersion()).toBe(revision);
      expect(client.getServerVersion()).toEqual({
        name: 'toolcrib',
        version: JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version,
      });

      const tools = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));
      expect(tools.add.annotations).toEqual({ readOnlyHint: true, destructiveHint: false, idempotentHint: true });
      expect(tools.pay.annotations).toEqual({ readOnlyHint: false, destructiveHint: true, idempotentHint: false });
      expect(tools.add.outputSchema.required).toEqual(['total']);

      expect(await call('add', { a: 1, b: 2 })).toMatchObject({
        content: says('{"total":3}'),
        structuredContent: { total: 3 },
      });
      expect((await call('digits')).structuredContent).toEqual(revision === '2025-11-25' ? { result: [1, 2] } : [1, 2]);
      expect(JSON.stringify([tools.summary, await call('summary')])).not.toContain('total');
      expect((await call('photo')).content).toEqual([{ type: 'image', data: PIXEL, mimeType: 'image/png' }]);

      expect(await call('add', { a: 1, c: 2 })).toMatchObject({ isError: true, content: says('- c:') });
      expect(await call('refuse')).toMatchObject({ isError: true, content: says('No such order.') });
      expect(await call('crash')).toMatchObject({
        isError: true,
        content: [{ text: expect.not.stringContaining('hunter2') }],
      });
      await expect(call('ad')).rejects.toMatchObject({ code: -32602, message: expect.stringContaining('"add"') });
      expect((await toolbox.audit.list({ limit: 4 })).map(({ caller, outcome }) => `${caller} ${outcome}`)).toEqual(
        ['unknown_tool', 'failed', 'failed', 'invalid'].map(
          (outcome) => `${transport === 'http' ? 'local' : 'cli'} ${outcome}`,
        ),
      );

      const steps = [];
      await call('count', {}, { onprogress: ({ progress }) => steps.push(progress) });
      expect(steps).toEqual([1, 2, 3]);

      const stop = new AbortController();
      await expect(call('wait', {}, { signal: stop.signal, onprogress: () => stop.abort() })).rejects.toThrow();
      await eventually(async () => expect(await events()).toEqual(['aborted']));

      await call('grow');
      await eventually(() => expect(onListChanged).toHaveBeenCalled());
      expect((await client.listTools()).tools.at(-1).name).toBe('grown');
    });

    test('asks its user where the rule lets a caller confirm', async () => {
      const questions = [];
      const answers = ['accept', 'decline', 'cancel'];
      const onElicit = ({ message }) => questions.push(message) && { action: answers.shift() ?? 'accept' };
      const { toolbox, call, events } = await open(transport, revision, { onElicit, hold: 0 });

      expect((await call('tip', { amount: 1, password: 'hunter2' })).content).toEqual(says('Paid 1.'));
      expect(questions).toEqual([
        'Allow this call to tip?\n{\n  "amount": 1,\n  "password": "[secret]"\n}\nRule: own-tips. It costs money.',
      ]);
      expect(await call('tip', { amount: 2 })).toMatchObject({ isError: true, content: says('A person rejected') });
      expect(await call('tip', { amount: 3 })).toMatchObject({ isError: true, content: says('is pending') });
      expect(await call('refund', { amount: 4 })).toMatchObject({ isError: true, content: says('is pending') });
      await call('pay', { amount: 5 });

      // With no `approver`, only the person who owns the process may confirm their own call.
      expect(await events()).toEqual(transport === 'stdio' ? ['paid 1', 'paid 5'] : ['paid 1']);
      expect(questions).toHaveLength(transport === 'stdio' ? 4 : 3);
      expect((await toolbox.audit.verify()).ok).toBe(true);
    });

    test('is held, with progress, while someone else decides', async () => {
      const { toolbox, call, events, waiting } = await open(transport, revision);
      const updates = [];
      const approved = call('pay', { amount: 1 }, { onprogress: (update) => updates.push(update) });
      await eventually(() => expect(updates).not.toEqual([]));
      await toolbox.approvals.approve(await waiting(), { by: OPERATOR, args: { amount: 2 } });
      expect((await approved).content).toEqual(says('Paid 2.'));
      expect(updates[0].message).toContain('Waiting for a person');
      expect(updates.at(-1)).toEqual({ progress: updates.length - 1, total: updates.length });

      const rejected = call('pay', { amount: 3 });
      await toolbox.approvals.reject(await waiting(), { by: OPERATOR, reason: 'Too much.' });
      expect(await rejected).toMatchObject({ isError: true, content: says('Too much.') });
      expect(await events()).toEqual(['paid 2']);
    });
  },
);

describe.each(REVISIONS)('a held call, on %s', (revision) => {
  test('answers that it is pending after a while, and runs once when repeated', async () => {
    const { toolbox, call, events, waiting } = await open('http', revision, { hold: '30ms' });
    const first = await call('pay', { amount: 1 });
    const id = await waiting();
    expect(first).toMatchObject({ isError: true, _meta: { 'toolcrib/status': 'pending', 'toolcrib/approvalId': id } });
    expect(first.content[0].text.replace(id, 'ID')).toBe(
      "This call needs a person's approval, and has not run. Tell the user that it is waiting. Approval ID is pending. Once it is given, repeat this call with the same arguments, and it will run once.",
    );
    await call('pay', { amount: 1 });
    expect(await toolbox.approvals.list()).toHaveLength(1);

    await toolbox.approvals.approve(id, { by: OPERATOR });
    expect(await events()).toEqual([]);
    await Promise.all([call('pay', { amount: 1 }), call('pay', { amount: 1 })]);
    expect((await call('pay', { amount: 1 })).isError).toBe(true);
    expect(await events()).toEqual(['paid 1']);
  });

  test('that is cancelled does not run when the approval comes', async () => {
    const { toolbox, call, events, waiting } = await open('http', revision);
    const stop = new AbortController();
    await expect(call('pay', { amount: 1 }, { signal: stop.signal, onprogress: () => stop.abort() })).rejects.toThrow();
    const id = await waiting();
    // A call that is held later, and so is woken later, shows when the first would have run.
    const later = call('pay', { amount: 2 });
    const [, { approvalId }] = await eventually(async () =>
      (await toolbox.approvals.list())[1] ? toolbox.approvals.list() : Promise.reject(),
    );
    for (const each of [id, approvalId]) await toolbox.approvals.approve(each, { by: OPERATOR });
    await later;
    expect(await events()).toEqual(['paid 2']);
  });

  test("does not run if its user declines after someone else's approval", async () => {
    const onElicit = async () => {
      await shared.toolbox.approvals.approve(await shared.waiting(), { by: OPERATOR });
      return { action: 'decline' };
    };
    const shared = await open('stdio', revision, { onElicit });
    expect(await shared.call('pay', { amount: 1 })).toMatchObject({ isError: true, content: says('declined') });
    expect(await shared.events()).toEqual([]);
  });
});

describe('toolcrib serve', () => {
  const lines = (...messages) => messages.map((each) => `${JSON.stringify({ jsonrpc: '2.0', ...each })}\n`).join('');
  const clientInfo = { name: 'pipe', version: '1' };
  const hello = {
    id: 0,
    method: 'initialize',
    params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo },
  };

  test('mcp-stdout-noise: serving', async () => {
    const input = `not json\n${lines(hello, { id: 1, method: 'tools/call', params: { name: 'noisy' } })}`;
    const { stdout, stderr, code } = await toolcrib(project(config()), ['serve'], { input });
    expect(
      stdout
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      { id: 0, result: { protocolVersion: '2025-11-25' } },
      { id: 1, result: { content: says('Quiet.') } },
    ]);
    expect(stderr).toMatchInlineSnapshot(`
      "loading
      Serving 16 tools on standard input and output.
      Skipped a line that is not JSON-RPC: not json
      from console.log
      from stdout.write
      "
    `);
    expect(code).toBe(0);
  });

  describe.skipIf(process.platform === 'win32')('with a client on its pipes', () => {
    async function start(more) {
      const child = spawn(process.execPath, [CLI, 'serve'], { cwd: project(config(more)) });
      onTestFinished(() => void child.kill('SIGKILL'));
      const heard = { stdout: '', stderr: '' };
      for (const name of ['stdout', 'stderr']) child[name].on('data', (chunk) => (heard[name] += chunk));
      await eventually(() => expect(heard.stderr).toContain('loading'));
      return { child, heard, closed: once(child, 'close') };
    }

    test('neither a write to descriptor 1 nor a child that inherits it touches them', async () => {
      const { child, heard, closed } = await start();
      child.stdin.write(lines(hello, { id: 1, method: 'tools/call', params: { name: 'spill' } }));
      await eventually(() => expect(heard.stdout).toContain('Spilt.'));
      child.stdin.end();
      expect(await closed).toEqual([0, null]);
      const [greeting, ...rest] = heard.stdout
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line));
      expect(greeting.result.serverInfo.version).toBe(JSON.parse(readFileSync(join(ROOT, 'package.json'))).version);
      expect(rest).toMatchObject([{ id: 1 }]);
      expect(heard.stderr).toContain('half a line, read 0');
    });

    test.each([
      ['SIGTERM', ''],
      ['SIGKILL', ''],
      ['SIGTERM', 'await new Promise(() => setInterval(() => {}, 1000));'],
    ])('%s leaves no process behind %s', async (signal, hang) => {
      const { child, heard, closed } = await start(`console.log('pid', String(process.pid)); ${hang}`);
      const pid = await eventually(() => Number(/pid (\d+)/.exec(heard.stderr)[1]));
      child.kill(signal);
      expect(await closed).toEqual(signal === 'SIGTERM' ? [0, null] : [null, signal]);
      await eventually(() => expect(isAlive(pid)).toBe(false));
    });

    test('a config that never finishes loading is an error', async () => {
      const { heard, closed } = await start('await new Promise(() => {});');
      expect(await closed).toEqual([2, null]);
      expect(heard.stderr).toContain('never settles');
    });
  });

  test('hands the gate the arguments as they were sent, and answers a malformed request', async () => {
    const call = (id, args) =>
      `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"add","arguments":${args}}}\n`;
    const sent = ['{"a":1,"a":2}', '{"a":1,"__proto__":{}}', '{"a":9007199254740993}', '{"sent":{"a":1}}', 'null'];
    const input =
      lines(hello, { id: 9, method: 'tools/call', params: 7 }) + sent.map((args, i) => call(i + 1, args)).join('');
    const { stdout } = await toolcrib(project(config()), ['serve'], { input });
    const replies = stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(replies.sort((one, other) => one.id - other.id).slice(1)).toMatchObject([
      ...['appears twice', '__proto__', 'a number beyond', '- sent:', '"a" is required'].map((words) => ({
        result: { isError: true, content: says(words) },
      })),
      { error: { code: -32600 } },
    ]);
  });

  test('takes the caller and the context from the config, and tells the operator what waits', async () => {
    const folder = project(
      config("export const context = 'db'; export const mcp = { authenticate: () => undefined };"),
    );
    const calls = [{ name: 'whoami' }, { name: 'pay', arguments: { amount: 1 } }];
    const input = lines(hello, ...calls.map((params, i) => ({ id: i + 1, method: 'tools/call', params })));
    const { stdout, stderr } = await toolcrib(folder, ['serve', '--caller', 'ann', '--hold', '0'], { input });
    expect(stdout).toContain(JSON.stringify('["ann","db"]'));
    expect(stderr).toMatch(/toolcrib approvals approve \S+/);
  });

  test.each([
    [['--host', '127.0.0.1'], '--host needs --http'],
    [['--http', '70000'], 'Expected a port'],
    [['--hold', 'soon'], '`hold` is "soon"'],
    [['--http', '0', '--host', '0.0.0.0'], 'Give it an `authenticate` function'],
  ])('refuses %j', async (flags, message) => {
    expect(await toolcrib(project(config()), ['serve', ...flags])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });
});

test('serve counts only the tools that its client is shown', async () => {
  const folder = project({
    'toolcrib.config.js': `import { createToolbox, defineTool } from 'toolcrib';
      const tools = ['a', 'b'].map((name) => defineTool({ name, description: '', effect: 'read', inputSchema: {}, run() {} }));
      export default createToolbox({ tools, rules: [{ tools: 'b', action: 'deny' }] });`,
  });
  expect((await toolcrib(folder, ['serve'], { input: '' })).stderr).toContain('Serving 1 tool on');
});
