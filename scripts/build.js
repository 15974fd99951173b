import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import * as esbuild from 'esbuild';
import { build } from 'rolldown';
import { lazyPatterns } from './lazy-patterns.js';
import { minifyCore } from './minify-core.js';

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const installed = Object.keys({ ...dependencies, ...peerDependencies });

const { output } = await build({
  input: readdirSync('src')
    .filter((name) => name.endsWith('.ts'))
    .map((name) => `src/${name}`),
  platform: 'neutral',
  // The main file of jsonc-parser is UMD, which no bundler can follow. That is also why it is built in.
  resolve: { mainFields: ['module', 'main'] },
  external: (id) => id.startsWith('node:') || installed.some((name) => id === name || id.startsWith(`${name}/`)),
  transform: {
    target: 'node20',
    // The console's app goes in as text, so that it is still there after a user has bundled their server.
    define: {
      CONSOLE_SCRIPT: await forBrowser('src/console/app/main.tsx'),
      CONSOLE_STYLE: await forBrowser('src/console/app/styles/main.css'),
    },
  },
  plugins: [lazyPatterns, minifyCore],
  checks: { ineffectiveDynamicImport: false, pluginTimings: false },
  output: {
    dir: 'dist',
    cleanDir: true,
    sourcemap: true,
    minifyInternalExports: false,
    minify: false,
    comments: { jsdoc: false },
    // Node takes about as long to find a file as to run it, so all that these two entries need is in one.
    codeSplitting: { groups: [{ name: 'core', test: /src[\\/](index|models)\.ts$/ }] },
  },
});

// As a dependency, the SQLite driver would bring 11 MB of C source and an install script. Only its binaries are needed.
const SQLITE = 'node_modules/@photostructure/sqlite';
cpSync(`${SQLITE}/prebuilds`, 'dist/sqlite/prebuilds', { recursive: true });
const { metafile } = await esbuild.build({
  entryPoints: [`${SQLITE}/dist/index.cjs`],
  outfile: 'dist/sqlite/dist/index.cjs',
  bundle: true,
  platform: 'node',
  metafile: true,
  logLevel: 'error',
});

writeFileSync(
  'dist/LICENSES.txt',
  licencesOf([...output.flatMap((chunk) => chunk.moduleIds), ...Object.keys(metafile.inputs)]),
);
const { POLICY_SCHEMA } = await import('../dist/policy.js');
writeFileSync('dist/policy.schema.json', `${JSON.stringify(POLICY_SCHEMA, null, 2)}\n`);

function licencesOf(files) {
  const folders = new Set(files.flatMap((file) => /.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(file)?.[0] ?? []));
  const notice = (folder) => {
    const { name, version, license, author } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
    if (!file && license !== 'MIT') throw new Error(`${name} has no licence file. Make it a dependency instead.`);
    const mit = () => readFileSync('LICENSE', 'utf8').replace(/Copyright \(c\).*/, `Copyright (c) ${author}`);
    return `${name} ${version}\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : mit()}`;
  };
  return ['This package includes code of these others.\n', ...[...folders].map(notice)].join('\n');
}

async function forBrowser(entry) {
  const { outputFiles } = await esbuild.build({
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
