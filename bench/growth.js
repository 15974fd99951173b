// Each feature through each door, on an input and on ten and a hundred times that. After a build: node bench/growth.js
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { dump } from 'js-yaml';
import { createConsole } from '../dist/console.js';
import { loadTools } from '../dist/files.js';
import { compileTools, createToolbox, defineTool, memoryStore } from '../dist/index.js';
import { mcpHandler } from '../dist/mcp.js';
import { diffTools, lintTools, manifestOf } from '../dist/review.js';
import { generateTools } from './workload.js';

const SIZES = [20, 200, 2000];
const ROUNDS = 3;
const ROOT = fileURLToPath(new URL('..', import.meta.url));

const folder = mkdtempSync(join(tmpdir(), 'toolcrib-'));
mkdirSync(join(folder, 'node_modules'));
symlinkSync(ROOT, join(folder, 'node_modules/toolcrib'), 'junction');
const write = (name, text) => writeFileSync(join(folder, name), text) ?? join(folder, name);
write(
  'toolcrib.config.ts',
  `import { createToolbox, defineTool } from 'toolcrib';
   import { loadTools } from 'toolcrib/files';
   export default createToolbox({ tools: loadTools('tools.json').map((tool) => defineTool({ ...tool, run: () => 'done' })) });`,
);

const definitionsOf = (count) =>
  generateTools(count).map(({ args, ...definition }) => ({ ...definition, effect: 'read' }));
const toolboxOf = (definitions) =>
  createToolbox({
    store: memoryStore(),
    tools: definitions.map((tool) => defineTool({ ...tool, run: (args) => args })),
  });
const stricter = (definitions) =>
  definitions.map((tool) => ({
    ...tool,
    inputSchema: { ...tool.inputSchema, required: Object.keys(tool.inputSchema.properties) },
  }));
const post = (url, body, headers) =>
  new Request(url, {
    method: 'POST',
    body: JSON.stringify(body),
    headers: { 'content-type': 'application/json', ...headers },
  });

async function succeeded(response) {
  const text = await (await response).text();
  assert((await response).ok && !text.includes('"error"'), text.slice(0, 300));
}

const cli = (argsOf) => (size) => {
  write('tools.json', JSON.stringify(definitionsOf(size)));
  write('stricter.json', JSON.stringify(stricter(definitionsOf(size))));
  const args = [join(ROOT, 'dist/cli.js'), ...argsOf(generateTools(1)[0])];
  return () => assert(spawnSync(process.execPath, args, { cwd: folder, stdio: 'ignore' }).status <= 1);
};

const ofTools =
  (work, prepare = (definitions) => definitions) =>
  (size) => {
    const input = prepare(definitionsOf(size));
    return () => work(input);
  };

const rowsCall = (status, row) => (size) => {
  const items = {
    type: 'object',
    properties: { id: { type: 'string', pattern: '^A-\\d+$' }, count: { type: 'integer' } },
  };
  const inputSchema = { type: 'object', properties: { rows: { type: 'array', items, uniqueItems: true } } };
  const toolbox = toolboxOf([{ name: 'add_rows', description: '', effect: 'read', inputSchema }]);
  const text = JSON.stringify({ rows: Array.from({ length: 10 * size }, (_, i) => row(i)) });
  return async () => assert.equal((await toolbox.call({ name: 'add_rows', arguments: text })).status, status);
};

/** Each takes a size, and gives the work to time. */
const JOBS = {
  'loadTools, JSON': ofTools(loadTools, (definitions) => write('tools.json', JSON.stringify(definitions, null, 2))),
  'loadTools, YAML': ofTools(loadTools, (definitions) => write('tools.yaml', dump(definitions, { noRefs: true }))),
  compileTools: ofTools((definitions) => compileTools(definitions, 'openai-responses')),
  'First search': ofTools((toolbox) => toolbox.search('export an invoice'), toolboxOf),
  'Call of an unknown tool': ofTools((toolbox) => toolbox.call({ name: 'get_ordr' }), toolboxOf),
  'Valid call, 10 rows for each': rowsCall('ok', (i) => ({ id: `A-${i}`, count: i })),
  'Invalid call, 10 rows for each': rowsCall('invalid', (i) => ({ id: i, cont: i })),
  lintTools: ofTools(lintTools),
  diffTools: ofTools((definitions) => diffTools(definitions, stricter(definitions))),
  manifestOf: ofTools(manifestOf, toolboxOf),
  'MCP: first tools/list': ofTools(async (toolbox) => {
    const handler = mcpHandler(toolbox, { authenticate: () => ({ id: 'ann' }) });
    const version = '2026-07-28';
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': version,
      'io.modelcontextprotocol/clientCapabilities': {},
    };
    const headers = {
      accept: 'application/json, text/event-stream',
      'mcp-method': 'tools/list',
      'mcp-protocol-version': version,
    };
    await succeeded(
      handler.fetch(
        post('http://localhost/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/list', params: { _meta } }, headers),
      ),
    );
    await handler.close();
  }, toolboxOf),
  'Console: first list of tools': ofTools(async (toolbox) => {
    const { fetch } = createConsole({ toolbox, authenticate: () => ({ user: { id: 'ann' } }) });
    assert(
      (await fetch(post('http://localhost/?action=tools', {}, { 'content-type': 'application/vnd.toolcrib.console' })))
        .ok,
    );
  }, toolboxOf),
  'CLI: --help': cli(() => ['--help']),
  'CLI: compile': cli(() => ['compile', 'tools.json', '--for', 'openai-responses']),
  'CLI: lint': cli(() => ['lint', 'tools.json']),
  'CLI: diff': cli(() => ['diff', 'tools.json', 'stricter.json']),
  'CLI: call, with SQLite': cli(({ name, args }) => ['call', name, JSON.stringify(args)]),
};

console.log(`| Milliseconds, median of ${ROUNDS} | ${SIZES.join(' | ')} |\n| --- |${' ---: |'.repeat(SIZES.length)}`);
for (const [title, job] of Object.entries(JOBS)) {
  const medians = [];
  for (const size of SIZES) {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) {
      const work = job(size);
      const start = performance.now();
      await work();
      times.push(performance.now() - start);
    }
    medians.push(times.sort((a, b) => a - b)[ROUNDS >> 1].toLocaleString('en', { maximumSignificantDigits: 2 }));
  }
  console.log(`| ${title} | ${medians.join(' | ')} |`);
}
rmSync(folder, { recursive: true });
