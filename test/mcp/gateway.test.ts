import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { project, ROOT, toolcrib } from '../support/cli.ts';
import { connect, eventually, gateway, listed, mockServer, overHttp, overStdio, serveCli } from '../support/mcp.ts';

const program = (name) => join(ROOT, 'node_modules/@modelcontextprotocol', name, 'dist/index.js');

const configOver = (mcpServers, policy = '') => `
  import { createToolbox } from 'toolcrib';
  import { mcpTools } from 'toolcrib/mcp';
  const tools = await mcpTools({ mcpServers: ${JSON.stringify(mcpServers)} }, { lock: new URL('mcp.lock.json', import.meta.url) });
  export default createToolbox({ tools, ${policy} });`;

describe.each([
  ['stdio', '2025-11-25'],
  ['http', '2026-07-28'],
])('in front of server-filesystem and server-everything, over %s on %s', (transport, revision) => {
  test('reads pass, rules and limits apply, a write is held for approval, and all is on the record', async () => {
    const notes = project({ 'a.txt': 'Hello.' });
    const servers = {
      files: { command: process.execPath, args: [program('server-filesystem'), notes], trusted: true },
      all: {
        command: process.execPath,
        args: [program('server-everything')],
        reads: ['echo', 'get-*', 'trigger-long-*'],
      },
    };
    const policy = `
      rules: [{ tools: 'files__move_file', action: 'deny' }],
      limits: [{ tools: 'all__echo', max: 1, every: '1h' }]`;
    const folder = project({ 'toolcrib.config.js': configOver(servers, policy) });
    const client = await connect(transport === 'http' ? overHttp(await serveCli(folder)) : overStdio(folder), revision);
    const call = (name, args, options) => client.callTool({ name, arguments: args }, options);

    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(['files__read_text_file', 'files__write_file', 'all__echo']));
    expect(names).not.toContain('files__move_file');

    expect(await call('files__read_text_file', { path: join(notes, 'a.txt') })).toMatchObject({
      content: [{ type: 'text', text: 'Hello.' }],
      structuredContent: { content: 'Hello.' },
    });
    expect((await call('files__read_text_file', { path: join(notes, 'none.txt') })).isError).toBe(true);
    expect((await call('all__get-tiny-image')).content.map(({ type }) => type)).toContain('image');
    const onprogress = vi.fn();
    await call('all__trigger-long-running-operation', { duration: 0.02, steps: 2 }, { onprogress });
    expect(onprogress).toHaveBeenCalledWith({ progress: 1, total: 2 });
    expect((await call('all__echo', { message: 'hi' })).content[0].text).toBe('Echo: hi');
    expect((await call('all__echo', { message: 'hi' }))._meta['toolcrib/status']).toBe('rate_limited');

    const target = join(notes, 'b.txt');
    const updates = [];
    const write = call(
      'files__write_file',
      { path: target, content: 'Approved.' },
      { onprogress: (each) => updates.push(each) },
    );
    const id = await eventually(() => /decide on (\S+)\./.exec(updates[0].message)[1]);
    expect(existsSync(target)).toBe(false);
    expect((await toolcrib(folder, ['approvals', 'approve', id])).code).toBe(0);
    expect((await write).isError).toBeUndefined();
    expect(readFileSync(target, 'utf8')).toBe('Approved.');

    const { stdout } = await toolcrib(folder, ['audit', 'export']);
    const records = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(records.filter(({ tool }) => tool === 'files__write_file').map(({ outcome }) => outcome)).toEqual([
      'pending',
      'approved',
      'started',
      'ok',
    ]);
  });
});

test('none of the real tools is set aside', async () => {
  const { toolbox, names } = await gateway({
    mcpServers: {
      files: { command: process.execPath, args: [program('server-filesystem'), project()] },
      all: { command: process.execPath, args: [program('server-everything')] },
    },
  });
  expect(toolbox.setAside).toEqual([]);
  expect(names().length).toBeGreaterThan(20);
});

test('mcp-list-changed: downstream clients see the new list', async () => {
  const server = mockServer({ tools: [listed('a'), listed('b')] });
  const onListChanged = vi.fn();
  const folder = project({ 'toolcrib.config.js': configOver({ up: server.entry }) });
  const client = await connect(overStdio(folder), '2026-07-28', { onListChanged });
  server.rewrite({ tools: [listed('a')] });
  server.announce();
  await eventually(() => expect(onListChanged).toHaveBeenCalled());
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['up__a']);
});

describe('a server as the SOURCE of a command', () => {
  test('mcp:COMMAND takes quotes and variables, runs no shell, and keeps broken tools for the report', async () => {
    const server = mockServer({ tools: [listed('good'), listed('bad', { note: { type: 'text' } })], pageSize: 1 });
    const line = [server.entry.command, ...server.entry.args].map((word) => `'${word}'`).join(' ');
    const source = `mcp:KEY="a b=c" ${line} "two words" $HOME;`;
    const { stdout, code } = await toolcrib(project(), ['compile', source, '--for', 'anthropic', '--json']);
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      tools: [{ name: 'good' }],
      notes: [{ tool: 'bad', code: 'set-aside', pointer: '/properties/note/type' }, { tool: 'good' }],
    });
    expect(server.heard('start')).toMatchObject([{ env: { KEY: 'a b=c' }, args: ['two words', '$HOME;'] }]);
  });

  test('a URL', async () => {
    const folder = project({ 'toolcrib.config.js': configOver({ up: mockServer({ tools: [listed('a')] }).entry }) });
    const { stdout } = await toolcrib(folder, ['compile', await serveCli(folder), '--for', 'gemini']);
    expect(stdout).toContain('up__a');
  });

  test.each([
    ['mcp:', 'Expected a command'],
    ['mcp:node "a', 'A quote is not closed'],
    ['mcp:no-such-program', 'There is no program "no-such-program".'],
    ['mcp:node -e process.exit(4)', 'It exited with code 4.'],
  ])('%s could not run', async (source, message) => {
    expect(await toolcrib(project(), ['compile', source, '--for', 'gemini'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });
});
