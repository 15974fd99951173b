// One file per entry point, plus shared chunks: Node imports a few files much faster than a hundred.
import { readdirSync, rmSync } from 'node:fs';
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
});
