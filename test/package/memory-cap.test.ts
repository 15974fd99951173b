import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { execute, project } from '../support/cli.ts';

const PRELUDE = `
  import { compileTools, createToolbox, defineTool, runLoop } from 'toolcrib';
  import { loadTools } from 'toolcrib/files';
  import { mcpHandler } from 'toolcrib/mcp';
  import { anthropic } from 'toolcrib/models';

  const ANYTHING = { type: 'object', additionalProperties: true };
  const boxOf = (run, inputSchema = ANYTHING) => createToolbox({ tools: [defineTool({ name: 'tool', description: '', effect: 'read', inputSchema, run })] });
  const call = async (args, run = () => 'ran', schema) => (await boxOf(run, schema).call({ name: 'tool', arguments: args })).text.slice(-300);
  const compile = (a) => compileTools([{ name: 'tool', inputSchema: { type: 'object', properties: { a } } }], 'ollama').notes[0].message;
  const repeat = (times, wrap, value) => Array.from({ length: times }).reduce(wrap, value);
  const endless = () => new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(1 << 16).fill(32)) });
  const post = (body) => new Request('http://localhost/mcp', { method: 'POST', body, duplex: 'half', headers: { 'content-type': 'application/json' } });
`;

/** What is tried, and what it must lead to. */
const PAST_A_LIMIT = {
  'long arguments': [`call('{"a":"' + 'x'.repeat(50e6) + '"}')`, 'longer than the limit'],
  'deep arguments': [`call('['.repeat(500_000) + ']'.repeat(500_000))`, 'deeper than the limit'],
  'arguments that share their parts': ['call({ a: repeat(60, (a) => [a, a], 1) })', 'longer than the limit'],
  'arguments that are costly to match': [
    `call({ a: 'a'.repeat(1e6) }, undefined, { a: { type: 'string', pattern: 'a{1,9000}b' } })`,
    'too large or complex',
  ],
  'a long result': [`call({}, () => 'x'.repeat(50e6))`, 'Cut'],
  'a deep result': ['call({}, () => repeat(100_000, (a) => [a], 1))', 'Reference'],
  'a result that shares its parts': ['call({}, () => repeat(60, (a) => [a, a], 1))', /Reference|cut/],
  'rows that share one object': [
    `call({}, () => Array(20_000).fill({ notes: 'x'.repeat(20_000), token: 'abcdef' }).map((customer, id) => ({ id, customer })))`,
    'first 2 of 20000 items',
  ],
  'rows that share many small objects': [
    `call({}, () => Array(2000).fill(Array.from({ length: 1000 }, (_, id) => ({ id }))))`,
    'Cut',
  ],
  'one object with very long fields': [
    `call({}, () => Object.fromEntries(Array(20_000).fill('x'.repeat(20_000)).map((text, i) => ['k' + i, { text }])))`,
    'of 400408891 characters',
  ],
  'objects that all refer to each other': [
    `call({}, () => { const all = Array.from({ length: 30 }, () => []); for (const one of all) one.push(...all); return all; })`,
    'Reference',
  ],
  'a schema that shares its parts': ['compile(repeat(60, (a) => ({ anyOf: [a, a] }), {}))', 'subschemas'],
  'a deep schema': ['compile(repeat(100_000, (items) => ({ items }), {}))', 'nested more than'],
  'a large file': [`loadTools('large.json')`, '64 MB'],
  'a deep file': [`loadTools('deep.json')`, /nest/i],
  'a bomb of YAML aliases': [`loadTools('bomb.yaml')`, /alias/i],
  'an endless response': [
    `runLoop({ toolbox: boxOf(() => 1), prompt: 'Hi', model: anthropic({ model: 'm', apiKey: 'k', fetch: async () => new Response(endless()) }) })`,
    /128 Mi?B/,
  ],
  'an endless MCP request': [
    `mcpHandler(boxOf(() => 1), { authenticate: () => ({ id: 'a' }) }).fetch(post(endless())).then(({ status }) => status)`,
    '413',
  ],
};

test('input past a limit is refused within 256 MB of heap', async () => {
  const tries = Object.values(PAST_A_LIMIT).map(
    ([code]) => `await (async () => ${code})().then(String, (error) => error.message)`,
  );
  const folder = project({
    'main.js': `${PRELUDE}\n${tries.map((code) => `console.log(JSON.stringify(${code}));`).join('\n')}`,
    'large.json': '',
    'deep.json': '['.repeat(1e6) + ']'.repeat(1e6),
    'bomb.yaml': `a0: &a0 [x]\n${Array.from({ length: 40 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join('\n')}`,
  });
  truncateSync(join(folder, 'large.json'), 500e6);
  const { stdout, stderr } = await execute(process.execPath, ['--max-old-space-size=256', 'main.js'], { cwd: folder });
  const said = stdout.split('\n');
  for (const [i, [name, [, expected]]] of Object.entries(PAST_A_LIMIT).entries())
    expect.soft(said[i], `${name}\n${stderr.slice(0, 300)}`).toMatch(expected);
});
