import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { app } from './app.ts';

const CALL_ON_SQLITE = `
  import { createToolbox, defineTool } from 'toolcrib';
  import { sqliteStore } from 'toolcrib/store';

  async function callOnSqlite() {
    const count = defineTool({ name: 'count', description: 'Count.', effect: 'read', inputSchema: {}, run: () => 'twelve' });
    const toolbox = createToolbox({ tools: [count], store: sqliteStore('data/crib.db') });
    const { text, error } = await toolbox.call({ name: 'count' });
    if (error) throw error;
    const { ok } = await toolbox.audit.verify();
    await toolbox.close();
    return text + ' ' + ok;
  }`;
const MAIN = `${CALL_ON_SQLITE}\ncallOnSqlite().then(console.log);`;

test('sqliteStore works on Bun', async () => {
  const { run } = await app({ files: { 'main.js': MAIN }, packages: ['bun@1.5'] });
  expect(await run('node_modules/.bin/bun', 'main.js')).toBe('twelve true');
});

test.each([
  ['esm', 'bundle.mjs'],
  ['cjs', 'bundle.cjs'],
])('sqliteStore works in an %s bundle, beside the installed package', async (format, outfile) => {
  const { folder, run } = await app({ files: { 'main.js': MAIN } });
  const options = { bundle: true, platform: 'node', logLevel: 'error' };
  buildSync({ ...options, format, outfile, absWorkingDir: folder, entryPoints: ['main.js'] });
  expect(await run(process.execPath, outfile)).toBe('twelve true');
});

test.each([
  ['webpack', []],
  ['Turbopack', ['--turbopack']],
])('sqliteStore builds and runs under Next.js with pnpm and %s', async (_, flags) => {
  // A static route runs during the build, and its answer is kept in a file.
  const route = `${CALL_ON_SQLITE}
    export const dynamic = 'force-static';
    export const GET = async () => new Response(await callOnSqlite());`;
  const { folder, run } = await app({
    files: { 'app/count/route.js': route },
    packages: ['next@15', 'react', 'react-dom'],
    install: ['npx', '--yes', 'pnpm@9', 'add'],
  });
  await run('env', 'NEXT_TELEMETRY_DISABLED=1', process.execPath, 'node_modules/next/dist/bin/next', 'build', ...flags);
  expect(readFileSync(join(folder, '.next/server/app/count.body'), 'utf8')).toBe('twelve true');
});

test('postgresStore builds for Cloudflare Workers, with nothing of SQLite', async () => {
  const worker = `
    import pg from 'pg';
    import { postgresStore } from 'toolcrib/store';
    export default { fetch: async () => Response.json(await postgresStore(new pg.Pool()).verify()) };`;
  const settings = {
    name: 'app',
    main: 'worker.js',
    compatibility_date: '2025-09-01',
    compatibility_flags: ['nodejs_compat'],
  };
  const { folder, run } = await app({
    files: { 'worker.js': worker, 'wrangler.json': settings },
    packages: ['pg', 'wrangler@4.40'],
  });
  await run(
    'env',
    'WRANGLER_SEND_METRICS=false',
    'node_modules/.bin/wrangler',
    'deploy',
    '--dry-run',
    '--outdir',
    'out',
  );
  expect(readdirSync(join(folder, 'out')).filter((name) => name.endsWith('.node'))).toEqual([]);
  const bundle = readFileSync(join(folder, 'out/worker.js'), 'utf8');
  expect([bundle.includes('toolcrib_commit'), bundle.includes('DatabaseSync')]).toEqual([true, false]);
});
