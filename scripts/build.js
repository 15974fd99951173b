// One file per entry point, plus shared chunks: Node imports a few files much faster than a hundred.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: readdirSync('src')
    .filter((name) => name.endsWith('.ts'))
    .map((name) => `src/${name}`),
  outdir: 'dist',
  chunkNames: '[name]-[hash]',
  bundle: true,
  splitting: true,
  packages: 'external',
  format: 'esm',
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
  // The console's app goes in as text, so that it is still there after a user has bundled their server.
  define: {
    CONSOLE_SCRIPT: await forBrowser('src/console/app/main.tsx'),
    CONSOLE_STYLE: await forBrowser('src/console/app/styles/main.css'),
  },
});

async function forBrowser(entry) {
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    minify: true,
    write: false,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    banner: { js: `/* Includes Preact.\n${readFileSync('node_modules/preact/LICENSE', 'utf8')}*/` },
    logLevel: 'warning',
  });
  return JSON.stringify(outputFiles[0].text);
}
