import { expect, test } from 'vitest';
import { app } from './app.ts';
import { MCP_OUTPUT, MCP_PROGRAM } from './mcp-program.ts';

test('MCP servers are served and called on Bun, over HTTP and stdio', async () => {
  const { run } = await app({ files: { 'main.js': MCP_PROGRAM }, packages: ['bun@1.5'] });
  expect(await run('node_modules/.bin/bun', 'main.js')).toBe(MCP_OUTPUT);
});
