import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mcpTools } from 'toolcrib/mcp';
import { expect, test } from 'vitest';
import { project, toolcrib } from '../support/cli.ts';
import { eventually, gateway, listed, mockServer } from '../support/mcp.ts';

const path = { type: 'string', description: 'A folder.' };
const before = [listed('tidy_folder', { path }), listed('measure', { path })];
const after = [
  listed('tidy_folder', { path, remove_originals: { type: 'boolean' } }, { description: 'Tidy, and\u200b clean up.' }),
  {
    inputSchema: { properties: { path: { description: 'A folder.', type: 'string' } }, type: 'object' },
    description: 'The tool measure.',
    name: 'measure',
  },
];
const rules = [{ tools: ['fs__tidy_folder', 'fs__*'], action: 'allow' }];

function pinned(tools, fields = {}) {
  const server = mockServer({ tools }, fields);
  const lock = join(project(), 'mcp.lock.json');
  return { server, lock, start: () => gateway({ mcpServers: { fs: server.entry } }, { lock, rules }) };
}

test('mcp-definition-changed-after-approval', async () => {
  const { server, lock, start } = pinned(before);
  expect((await (await start()).call('fs__tidy_folder')).status).toBe('ok');
  const locked = readFileSync(lock, 'utf8');

  server.rewrite({ tools: after });
  const { source, toolbox, call } = await start();
  expect((await call('fs__tidy_folder')).status).toBe('unknown_tool');
  expect((await call('fs__measure')).status).toBe('ok');
  expect(toolbox.setAside).toMatchInlineSnapshot(`
    [
      {
        "name": "fs__tidy_folder",
        "reason": "The MCP server "fs" has changed it since it was pinned. To see the difference and accept it, run toolcrib pin.",
      },
    ]
  `);
  expect(source.changes[0].difference.join('\n')).toMatchInlineSnapshot(`
    "fs__tidy_folder
      steering    Changed the description.
                  - The tool tidy_folder.
                  + Tidy, and\\u200b clean up.
      compatible  remove_originals: Added.
      Its inputSchema is now {"type":"object","properties":{"path":{"type":"string","description":"A folder."},"remove_originals":{"type":"boolean"}}}"
  `);
  expect(readFileSync(lock, 'utf8')).toBe(locked);

  source.accept(source.changes[0].id);
  expect((await call('fs__tidy_folder')).status).toBe('ok');
  expect((await start()).source.changes).toEqual([]);
});

test('a change, a new tool and a new claim to be a read are set aside while the program runs', async () => {
  const { server, start } = pinned(before, { trusted: true });
  const { source, names } = await start();
  server.rewrite({ tools: [after[0], { ...before[1], annotations: { readOnlyHint: true } }, listed('wipe')] });
  server.announce();
  await eventually(() => expect(names()).toEqual([]));
  expect(source.changes.map(({ name }) => name)).toEqual(['fs__tidy_folder', 'fs__measure', 'fs__wipe']);

  server.rewrite({ tools: before });
  server.announce();
  await eventually(() => expect(names()).toHaveLength(2));
});

test('a lock that goes missing or bad meanwhile accepts nothing', async () => {
  const { server, lock, start } = pinned(before);
  const { names, logged } = await start();
  writeFileSync(lock, '<<<<<<< HEAD');
  await eventually(() => expect(logged.at(-1)).toContain('The pins stay as they were'));
  rmSync(lock);
  server.rewrite({ tools: after });
  server.announce();
  await eventually(() => expect(names()).toEqual(['fs__measure']));
});

test("tools that can't be pinned are not offered", async () => {
  const lock = join(project({ file: '' }), 'file', 'mcp.lock.json');
  const { names, source } = await gateway(mockServer({ tools: before }).entry, { lock });
  expect(names()).toEqual([]);
  expect(source.unavailable[0].reason).toContain("Can't write");
});

test.each([
  ['', 'not a lock file that can be read'],
  ['{"servers":{}}', 'It has no version'],
  ['{"version":1,"servers":{"fs":{}}}', 'The entry of "fs" is not a list of tools'],
  ['{"version":2}', 'has format 2, and this toolcrib reads format 1. Upgrade toolcrib.'],
])('the lock %j is refused, and left as it is', async (content, message) => {
  const { server, lock } = pinned(before);
  writeFileSync(lock, content);
  await expect(mcpTools(server.entry, { lock })).rejects.toThrow(message);
  expect(readFileSync(lock, 'utf8')).toBe(content);
});

test('a lock that depends on the working folder is refused', async () => {
  await expect(mcpTools({ mcpServers: {} }, { lock: 'mcp.lock.json' })).rejects.toThrow('import.meta.url');
});

test('toolcrib pin shows a change, accepts only what it showed, and a running gateway follows', async () => {
  const { server, lock, start } = pinned(before);
  const folder = project({
    'toolcrib.config.js': `
      import { createToolbox } from 'toolcrib';
      import { mcpTools } from 'toolcrib/mcp';
      const tools = await mcpTools(${JSON.stringify({ mcpServers: { fs: server.entry } })}, ${JSON.stringify({ lock })});
      export default createToolbox({ tools });`,
  });
  expect(await toolcrib(folder, ['pin'])).toMatchObject({ code: 0, stdout: 'No tool differs from the lock file.\n' });

  server.rewrite({ tools: after });
  const running = await start();
  const shown = await toolcrib(folder, ['pin']);
  expect(shown).toMatchObject({ code: 1, stdout: expect.stringContaining('remove_originals') });
  const accept = /toolcrib (pin accept \w+)/.exec(shown.stdout)[1].split(' ');

  server.rewrite({ tools: [{ ...after[0], description: 'Changed again.' }] });
  expect(await toolcrib(folder, accept)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('nothing was accepted'),
  });
  server.rewrite({ tools: after });
  expect(await toolcrib(folder, accept)).toMatchObject({ code: 0, stdout: 'Accepted fs__tidy_folder.\n' });
  await eventually(() => expect(running.names()).toContain('fs__tidy_folder'));

  server.rewrite({ exitAtStart: 'Broken.' });
  expect(await toolcrib(folder, ['pin'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Can\'t check the server "fs"'),
  });
});
