import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { createToolbox } from 'toolcrib';
import { mcpHandler, mcpTools, serveHttp, serveStdio } from 'toolcrib/mcp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { project, toolcrib } from '../support/cli.ts';
import { gateway, listed, mockServer } from '../support/mcp.ts';

const variable = (name) => `\${${name}}`;
const oneTool = (fields) => mockServer({ tools: [listed('a')] }, fields);

function setEnv(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

async function fromFile(config, { path = '.vscode/mcp.json', files, ...options } = {}) {
  const folder = project({ [path]: config, ...files });
  return { folder, ...(await gateway(join(folder, path), options)) };
}

describe("a client's file", () => {
  test.each(['.vscode/mcp.json', '.mcp.json'])("at %s has the editor's variables filled in", async (path) => {
    setEnv('API_KEY', 'k-1');
    const env = {
      DATA: `${variable('workspaceFolder')}${variable('/')}data`,
      NAME: variable('workspaceFolderBasename'),
      USER_HOME: variable('userHome'),
      KEY: variable('input:api-key'),
      OTHER: '{env:API_KEY}',
      SHELL_TEXT: `${variable('1%.txt')} ${variable('A:+x')} ${variable('A:1')}`,
    };
    const server = oneTool({ env, envFile: '.env' });
    const files = { '.env': 'FROM_FILE="a b"\nKEY=old\n' };
    const { folder, logged } = await fromFile(
      { inputs: [{ id: 'api-key' }], servers: { s: server.entry } },
      { path, files },
    );
    expect(server.heard('start')[0].env).toMatchObject({
      DATA: join(folder, 'data'),
      NAME: basename(folder),
      USER_HOME: homedir(),
      KEY: 'k-1',
      OTHER: 'k-1',
      SHELL_TEXT: env.SHELL_TEXT,
      FROM_FILE: 'a b',
    });
    expect(logged).toEqual([]);
  });

  test('in the home folder has no workspace', async () => {
    const server = oneTool({ env: { ROOT: variable('workspaceFolder') } });
    const home = project({ '.cursor/mcp.json': { mcpServers: { s: server.entry } } });
    setEnv('HOME', home);
    const { source } = await gateway(join(home, '.cursor/mcp.json'));
    expect(source.unavailable[0].reason).toContain('workspaceFolder, which is not set');
  });

  test('with bad entries starts none of those, says why, and starts the others', async () => {
    const bad = oneTool();
    const mcpServers = {
      unset: { ...bad.entry, env: { KEY: variable('NOT_SET_ANYWHERE') } },
      asked: { ...bad.entry, env: { KEY: variable('input:crm.key') } },
      editor: { ...bad.entry, cwd: variable('command:pickFolder') },
      flag: { ...bad.entry, enabled: 'no' },
      twice: { url: 'http://127.0.0.1/a', serverUrl: 'http://127.0.0.1/b' },
      empty: null,
      good: oneTool().entry,
    };
    const { names, source, logged } = await fromFile(
      { mcpServers },
      { rules: [{ tools: 'unset__x', action: 'deny' }] },
    );
    expect(names()).toEqual(['good__a']);
    expect(bad.heard('start')).toEqual([]);
    expect(source.unavailable.map(({ reason }) => reason)).toEqual(
      [
        'NOT_SET_ANYWHERE, which is not set',
        'input:crm.key}, which an editor asks its user for. Set the environment variable CRM_KEY.',
        'which only its editor can fill in',
        '`enabled` must be true or false',
        '`serverUrl` differs from `url`',
        'needs either a `command` or a `url`',
      ].map((part) => expect.stringContaining(part)),
    );
    expect(logged).toHaveLength(6);
  });

  test('may switch off servers and tools, which rules may still name', async () => {
    const off = oneTool({ env: { KEY: variable('NOT_SET_ANYWHERE') } });
    const tools = ['a', 'b', 'c'].map((name) => listed(name));
    const mcpServers = {
      off: { ...off.entry, enabled: false },
      some: mockServer({ tools }, { enabled: true, includeTools: ['a', 'b'], disabledTools: ['b'] }).entry,
    };
    const rules = [{ tools: ['off__a', 'some__b'], action: 'deny' }];
    const { names, source, logged } = await fromFile({ mcpServers }, { rules });
    expect([names(), off.heard('start'), source.unavailable, logged]).toEqual([['some__a'], [], [], []]);
  });

  test('may spell its fields as other clients do', async () => {
    const serving = await serveHttp(createToolbox({ tools: [] }), { port: 0 });
    onTestFinished(serving.close);
    const { command, args } = oneTool().entry;
    const entries = {
      windsurf: { serverUrl: serving.url, headers: null },
      gemini: { httpUrl: serving.url },
      cline: { url: serving.url, transportType: 'streamableHttp' },
      opencode: { type: 'local', command: [command, ...args], environment: { A: 'b' } },
      zed: { command: { path: command, args } },
    };
    for (const config of [{ mcp: entries }, { mcp: { servers: entries } }, { context_servers: entries }]) {
      const { names, source, logged } = await fromFile(config);
      expect([names(), source.unavailable, logged]).toEqual([['opencode__a', 'zed__a'], [], []]);
    }
  });
});

test('in code, every unknown field is refused', async () => {
  const toolbox = createToolbox({ tools: [] });
  const url = 'http://127.0.0.1/mcp';
  const { logins } = await mcpTools({ mcpServers: {} });
  for (const attempt of [
    () => mcpTools({ command: 'a', secret: ['pin'] }),
    () => mcpTools({ command: 'a', headers: {} }),
    () => mcpTools({ mcpServers: { a: { url, autoApprove: [] } } }),
    () => mcpTools({ mcpServers: {}, reads: ['*'] }),
    () => mcpTools({ url, oauth: { perCaler: true } }),
    () => mcpTools({ mcpServers: {} }, { locks: '' }),
    () => logins.has('a', { user: { id: 'ann' } }),
    () => serveHttp(toolbox, { port: 0, session: false }),
    () => serveHttp(toolbox, { port: 0, oauth: { issuer: url, scope: ['a'] } }),
    () => mcpHandler(toolbox, { authenticate() {}, caller: { id: 'ann' } }),
    () => serveStdio(toolbox, { port: 1 }),
  ]) {
    await expect(async () => attempt()).rejects.toThrow('has the unknown field');
  }
});

describe("a client's file as the SOURCE of a command", () => {
  const configOf = (tools, more) => ({
    mcpServers: { crm: mockServer({ tools }, { reads: ['look'] }).entry, ...more },
  });
  const tools = [listed('look'), listed('pay', { amount: { type: 'number' } })];

  test('gives the tools of all its servers, and names those that it could not list', async () => {
    const more = { down: { command: 'no-such-program' }, off: { command: 'no-such-program', enabled: false } };
    const folder = project({ 'mcp.json': configOf(tools, more) });
    const compiled = await toolcrib(folder, ['compile', 'mcp.json', '--for', 'anthropic', '--json']);
    const { tools: sent, notes } = JSON.parse(compiled.stdout);
    expect(sent.map(({ name }) => name)).toEqual(['crm__look', 'crm__pay']);
    expect(notes.filter(({ code }) => code === 'set-aside').map(({ tool }) => tool)).toEqual(['down__*']);
    expect(compiled.code).toBe(1);
    expect((await toolcrib(folder, ['lint', 'mcp.json'])).stdout).toContain('crm__pay');
    expect((await toolcrib(folder, ['manifest', 'mcp.json', '--out', 'TOOLS.md'])).code).toBe(2);
  });

  test('can be compared with another, and made into a manifest', async () => {
    const folder = project({ 'old.json': configOf(tools), 'new.json': configOf(tools.slice(0, 1)) });
    const { changes } = JSON.parse((await toolcrib(folder, ['diff', 'old.json', 'new.json', '--json'])).stdout);
    expect(changes).toMatchObject([{ tool: 'crm__pay', kind: 'breaking' }]);
    const manifest = JSON.parse((await toolcrib(folder, ['manifest', 'old.json', '--json'])).stdout);
    expect(manifest.tools).toMatchObject([{ name: 'crm__look', effect: 'read' }, { name: 'crm__pay' }]);
  });

  test('is not mistaken for a file with a tool that is named servers', async () => {
    const folder = project({ 'tools.json': { servers: { inputSchema: { command: 'string', url: 'string' } } } });
    const { stdout } = await toolcrib(folder, ['compile', 'tools.json', '--for', 'anthropic', '--json']);
    expect(JSON.parse(stdout).tools).toMatchObject([{ name: 'servers' }]);
  });
});
