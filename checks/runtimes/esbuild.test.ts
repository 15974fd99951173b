import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { app } from './app.ts';
import { MCP_OUTPUT, MCP_PROGRAM } from './mcp-program.ts';

test('toolcrib/mcp works in an ESM bundle, with no banner and no node_modules', async () => {
  const { folder, run } = await app({ files: { 'main.js': MCP_PROGRAM } });
  const options = { bundle: true, platform: 'node', format: 'esm', outfile: 'bundle.mjs' };
  buildSync({ ...options, absWorkingDir: folder, entryPoints: ['main.js'] });
  rmSync(join(folder, 'node_modules'), { recursive: true });
  expect(await run(process.execPath, 'bundle.mjs')).toBe(MCP_OUTPUT);
});
