import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  askModel,
  bindTools,
  compileTools,
  createToolbox,
  defineTool,
  getStoredConversation,
  parseTools,
  runLoop,
  webhook,
} from 'toolcrib';
import * as aiSdk from 'toolcrib/ai-sdk';
import { createConsole } from 'toolcrib/console';
import { loadTools, readDataFile } from 'toolcrib/files';
import { gateMiddleware } from 'toolcrib/langchain';
import { mcpHandler, mcpTools, serveHttp, serveStdio } from 'toolcrib/mcp';
import { anthropic, bedrock, ollama } from 'toolcrib/models';
import * as openaiAgents from 'toolcrib/openai-agents';
import { openapiTools } from 'toolcrib/openapi';
import { loadPolicy, parsePolicy, replayPolicy, testPolicy } from 'toolcrib/policy';
import { diffTools, evaluate, lintTools, loadCases } from 'toolcrib/review';
import { memoryStore, postgresStore, sqliteStore } from 'toolcrib/store';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test } from 'vitest';
import { project, ROOT, toolcrib } from '../support/cli.ts';

const spec = { name: 'pay', description: 'Pays.', effect: 'write', inputSchema: { to: 'string' }, run: () => 'Paid.' };
const pay = defineTool(spec);
const make = (options = {}) => createToolbox({ tools: [pay], store: memoryStore(), ...options });
const toolbox = make();
const model = scriptedModel(['Done.']);
const refusing = anthropic({ model: 'm', apiKey: 'test-key', fetch: async () => Response.json({}, { status: 401 }) });
const by = { id: 'ann' };
const fileWith = (name, text) => join(project({ [name]: text }), name);
const badFile = () => fileWith('bad.yaml', 'version: 1\nrulez: []\n');
const policyWith = (when) => parsePolicy({ version: 1, rules: [{ tools: 'pay', action: 'deny', when }] });

const MISUSE = {
  tools: [
    () => defineTool({ ...spec, effect: undefined }),
    () => defineTool({ ...spec, inputSchema: { type: 'object', properties: { a: { $ref: '#/no' } } } }),
    () => bindTools([pay], {}),
    () => parseTools(7),
    () => loadTools(badFile()),
    () => make({ tools: [{ name: 'pay' }] }),
  ],
  'reference/toolcrib': [
    () => createToolbox({ tools: [pay], rulez: [] }),
    () => make({ timeout: 'soon' }),
    () => toolbox.call({ name: 'pay' }, { kye: 'k' }),
    () => toolbox.call({ name: 'pay' }, { caller: {} }),
    () => toolbox.for('anthropic', { modle: 'x' }),
    () => askModel({ model, tools: [], promt: 'Hi.' }),
  ],
  rules: [
    () => make({ rules: [{ tools: 'pay', action: 'permit' }] }),
    () => make({ rules: [{ tools: 'pya', action: 'deny' }] }),
    () => make({ limits: [{ tools: 'pay', max: 1 }] }),
    () => toolbox.disable('pya', { by }),
    () => toolbox.budgetUse('none'),
  ],
  provenance: [
    () => make({ provenance: { pay: {} } }),
    () => make({ provenance: { pya: { targets: { to: 'person' } } } }),
    () => make({ provenance: { pay: { targets: { too: 'person' } } } }),
  ],
  policy: [
    () => loadPolicy(badFile()),
    () => policyWith('args.to =='),
    () => make({ policy: policyWith("args.too == 'x'") }),
    () => make({ policy: {} }),
    () => testPolicy(toolbox, badFile()),
    () => replayPolicy(toolbox, policyWith('true'), { sinse: 0 }),
  ],
  stores: [
    () => make({ store: {} }),
    () => createToolbox({ tools: [pay] }).call({ name: 'pay', arguments: { to: 'x' } }),
    () => memoryStore({ maxRows: 0 }),
    () => sqliteStore(''),
    () => sqliteStore('crib.db', { batchSize: 0 }),
    () => make({ store: sqliteStore(fileWith('text.db', 'No database. '.repeat(20))) }).audit.list(),
    () => postgresStore({}),
  ],
  secrets: [() => make({ mask: ['text'] })],
  search: [() => make({ embed: 1 }), () => toolbox.search(1)],
  approvals: [() => toolbox.approvals.approve('id', {}), () => toolbox.approvals.list({ status: 'open' })],
  keys: [() => toolbox.interrupted.settle('id', { by })],
  audit: [
    () => toolbox.audit.list({ outcome: 'fine' }),
    () => toolbox.audit.export({ format: 'xml' }).next(),
    () => toolbox.audit.export({ outcome: 'fine' }).next(),
    () => toolbox.audit.erase({}, { by }),
  ],
  pauses: [
    () => toolbox.complete('ticket', {}),
    () => toolbox.follow('name', () => {}, { after: -1 }),
    () => webhook({ url: 'ftp://example.com', secret: 'x' }),
    () => getStoredConversation({ toolbox, conversationId: '' }),
  ],
  'reference/files': [() => readDataFile('missing.yaml'), () => readDataFile(fileWith('bad.json', '{'))],
  compiler: [
    () => compileTools([pay], 'anthropic').encode('pya', {}),
    () => compileTools([pay], 'anthropic').encode('pay', {}),
    () => compileTools([pay], 'claude'),
    () => toolbox.for('claude'),
  ],
  loop: [() => runLoop({ model, toolbox }), () => toolbox.for('anthropic').answer({})],
  models: [
    () => askModel({ model: refusing, tools: [], prompt: 'Hi.' }),
    () => runLoop({ model: refusing, toolbox, prompt: 'Hi.' }),
    () => anthropic({}),
    () => ollama({ model: 'm', body: { stream: true } }),
    () => bedrock({ model: 'm' }),
  ],
  testing: [() => scriptedModel([{ cals: [] }]), () => loadCases(badFile()), () => evaluate({ model, cases: [] })],
  review: [() => lintTools([], { off: ['vage-name'] }), () => diffTools([], [], { mcp: true })],
  'mcp-serve': [
    () => mcpHandler(toolbox, {}),
    () => serveHttp(toolbox, { port: 0, host: '127.0.0.1', caller: {} }),
    () => serveStdio(toolbox, { hodl: 0 }),
  ],
  'mcp-consume': [() => mcpTools({ mcpServers: { a: {} } }), () => mcpTools(badFile(), { lokc: 'x' })],
  'mcp-gateway': [
    async () => (await mcpTools({ mcpServers: { a: { command: 'unused', disabled: true } } })).accept('id'),
  ],
  openapi: [() => openapiTools({}, { baseURL: 'https://api.example.com' })],
  frameworks: [
    () => aiSdk.gatedTools(toolbox, 'anthropic', {}),
    () => aiSdk.gatedTools(toolbox, 'anthropic', { conversationId: 'c' }).resume([], { sginal: 1 }),
    () => openaiAgents.gatedTools(toolbox, 'anthropic', {}),
    () => gateMiddleware(toolbox, 'anthropic', {}),
  ],
  console: [() => createConsole({ toolbox })],
};

const thrownBy = (misuse) =>
  Promise.resolve()
    .then(misuse)
    .then(
      () => expect.fail('Nothing was thrown.'),
      (e) => e,
    );
const linesOfHelp = (text) => text.split('\n').filter((line) => line.includes('toolcrib/docs/'));
const lineFor = (page) => `See node_modules/toolcrib/docs/${page}.md`;

test.each(Object.entries(MISUSE).flatMap(([page, cases]) => cases.map((misuse, i) => [page, i + 1, misuse])))(
  'misuse ends by naming %s.md, once (%i)',
  async (page, _, misuse) => {
    const { message, stack } = await thrownBy(misuse);
    expect(message.split('\n').at(-1), message).toBe(lineFor(page));
    expect(linesOfHelp(message)).toHaveLength(1);
    expect(stack).toContain(message);
  },
);

test.each([
  ['reference/cli', ['lint', '--fail-on', 'never']],
  ['cli', ['call', 'pay']],
  ['review', ['lint', 'missing.yaml']],
  ['rules', ['audit', '--config', 'wrong.config.mjs']],
])('the CLI names %s.md for "%s"', async (page, args) => {
  const cwd = project({
    'wrong.config.mjs': `import { createToolbox } from 'toolcrib';
      export default createToolbox({ tools: [], rules: [{ tools: '*' }] });`,
  });
  const { code, stderr } = await toolcrib(cwd, args);
  expect({ code, help: linesOfHelp(stderr) }).toEqual({ code: 2, help: [lineFor(page)] });
  expect(stderr.endsWith(`${lineFor(page)}\n`)).toBe(true);
});

test('every page that an error can name is in docs/', () => {
  const [type] = /type Page =[^;]+/.exec(readFileSync(join(ROOT, 'src/schema/help.ts'), 'utf8'));
  const pages = [...type.matchAll(/'(.+)'/g)].map(([, page]) => page);
  expect(pages).toEqual(expect.arrayContaining(Object.keys(MISUSE)));
  expect(pages.filter((page) => !existsSync(join(ROOT, 'docs', `${page}.md`)))).toEqual([]);
});

test('what a model reads, the record and the reasons of tools that are set aside name no page', async () => {
  const listeners = [];
  const later = [];
  const source = {
    [Symbol.iterator]: () => later.values(),
    setAside: [],
    mayOffer: () => true,
    subscribe: (listener) => void listeners.push(listener),
    close: async () => {},
  };
  const open = make({ tools: source, policy: policyWith("args.too == 'x'") });
  later.push(pay);
  for (const listener of listeners) listener();
  expect(open.setAside).toEqual([{ name: 'pay', reason: expect.stringContaining('The policy does not fit it.') }]);

  const strict = make();
  const outcomes = [await strict.call({ name: 'pya' }), await strict.call({ name: 'pay', arguments: { too: 1 } })];
  expect(outcomes.map(({ status }) => status)).toEqual(['unknown_tool', 'invalid']);
  expect(JSON.stringify([open.setAside, outcomes, await strict.audit.list()])).not.toContain('toolcrib/docs');
});

test("the developer's own errors come back as they were thrown", async () => {
  const reason = new Error('Stopped by the user.');
  const asking = askModel({ model, tools: [], prompt: 'Hi.', signal: AbortSignal.abort(reason) });
  expect((await thrownBy(() => asking)).message).toBe('Stopped by the user.');
});

test('so does the TypeError of a `fetch` that fails in `embed`', async () => {
  const offline = make({ embed: () => Promise.reject(new TypeError('fetch failed')) });
  expect((await thrownBy(() => offline.search('pay'))).message).toBe('fetch failed');
});

test('misuse inside a handler is recorded with its stack, and without the page', async () => {
  const nested = make({ tools: [defineTool({ ...spec, effect: 'read', run: () => memoryStore({ maxRows: 0 }) })] });
  await nested.call({ name: 'pay', arguments: { to: 'x' } });
  const [{ error }] = await nested.audit.list();
  expect(error).toMatch(/must be whole numbers above 0\.\n +at /);
});

test.each([
  ['tools that were not awaited', () => make({ tools: Promise.resolve([pay]) }), /`tools` is a promise\. Put `await`/],
  ['a name in place of a call', () => toolbox.call('pay', { to: 'bo' }), /\{ name, arguments \}/],
  ['a name in place of options', () => anthropic('claude'), /takes an object, not text\. Its fields are model,/],
  ['a label for no tool', () => make({ provenance: { pya: { targets: { to: 'person' } } } }), /^Label "pya"/],
  ['messages for the loop', () => runLoop({ model, toolbox, messages: [] }), /`prompt`.*`conversation`/],
])('the error for %s says what to write', async (_, mistake, advice) => {
  await expect(async () => mistake()).rejects.toThrow(advice);
});
