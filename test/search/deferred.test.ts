import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { createToolbox, defineTool, memoryStore, runLoop } from 'toolcrib';
import { mcpHandler } from 'toolcrib/mcp';
import { describe, expect, onTestFinished, test } from 'vitest';
import { APIS, fakeApi, responseOf } from '../support/fake-api.ts';
import { ALLOW_WRITES, REVIEWER, saved, shop, statusesOf } from '../support/fake-shop.ts';
import { connect, REVISIONS } from '../support/mcp.ts';

const search = (query) => ({ name: 'search_tools', args: { query } });
// On a strict API the inner arguments are JSON text.
const through = (api, name, args) => ({
  name: 'call_tool',
  args: { name, arguments: /gemini|ollama/.test(api) ? args : JSON.stringify(args) },
});
const direct = (name, args) => ({ name: 'call_tool', arguments: { name, arguments: args } });
const extra = (name, fields = {}) =>
  defineTool({ name, description: 'Tell the time.', effect: 'read', inputSchema: {}, run: () => 'noon', ...fields });

describe.each(APIS)('on %s', (api) => {
  test('the model finds a write, which pauses under its own name and runs once', async () => {
    const { toolbox, ran } = shop({ deferred: true });
    const fake = fakeApi(api, [
      { calls: [search('refund')] },
      { calls: [through(api, 'refund_order', { orderId: 'A' })] },
      'Done.',
    ]);
    const paused = await runLoop({ model: fake.model(), toolbox, prompt: 'Refund A.' });
    expect(JSON.parse(fake.texts()[0])[0]).toMatchObject({
      name: 'refund_order',
      inputSchema: { required: ['orderId'] },
    });
    expect(paused.pending).toMatchObject([{ tool: 'refund_order', args: { orderId: 'A' } }]);

    await toolbox.approvals.approve(paused.pending[0].approvalId, REVIEWER);
    for (const model of [fake.model(), fakeApi(api, ['Done.']).model()]) {
      expect((await runLoop({ model, toolbox, conversation: saved(paused.conversation) })).status).toBe('done');
    }
    expect(ran).toEqual(['refund_order A']);
    expect(fake.tools(-1)).toEqual(fake.tools(0));
    expect(JSON.stringify(fake.tools(0))).not.toContain('refund');
  });

  test('answer runs writes in order, and once for each key', async () => {
    const slowly = () => new Promise((resolve) => setTimeout(() => resolve(ran.push('printed')), 5));
    const { toolbox, ran } = shop({ deferred: true, rules: ALLOW_WRITES, handlers: { print_label: slowly } });
    const calls = ['print_label', 'refund_order'].map((name) => through(api, name, { orderId: 'A' }));
    const response = responseOf(api, { calls });
    for (const _ of [1, 2])
      expect(statusesOf(await toolbox.for(api).answer(response, { key: 'turn-1' }))).toEqual(['ok', 'ok']);
    expect(ran).toEqual(['print_label A', 'printed', 'refund_order A']);
  });
});

test('thousands of tools fit on an API that takes 128, beside those that are always loaded', () => {
  const tools = Array.from({ length: 2000 }, (_, i) => extra(`tool_${i}`, { alwaysLoaded: i === 7 }));
  const sent = createToolbox({ store: memoryStore(), tools, deferred: true }).for('openai-chat').tools;
  expect(sent.map((tool) => tool.function.name)).toEqual(['tool_7', 'search_tools', 'call_tool']);
});

test('a hidden tool is not found, suggested or run', async () => {
  const rules = [{ name: 'no-trainees', tools: 'refund_order', action: 'deny', callers: ({ id }) => id === 'trainee' }];
  const { toolbox, ran } = shop({ deferred: true, rules });
  const as = (id, call) => toolbox.call(call, { caller: { id } });
  const find = { name: 'search_tools', arguments: { query: 'refund order' } };
  expect((await as('clerk', find)).text).toContain('refund_order');
  expect((await as('trainee', find)).text).not.toContain('refund_order');
  expect((await as('trainee', direct('refund_ordr', {}))).text).not.toContain('refund_order');
  expect(await as('trainee', direct('refund_order', { orderId: 'A' }))).toMatchObject({
    status: 'denied',
    rule: 'no-trainees',
  });
  expect(ran).toEqual([]);
});

test('the inner call is validated, limited and recorded as itself', async () => {
  const { toolbox } = shop({ deferred: true, limits: [{ tools: 'get_order', max: 1, every: '1m' }] });
  const calls = [
    direct('get_order', { orderId: 7 }),
    direct('get_order', '{"orderId":"A"}'),
    direct('get_order', { orderId: 'B' }),
    direct('get_ordr', {}),
  ];
  for (const call of calls) await toolbox.call(call);
  expect((await toolbox.audit.list()).toReversed()).toMatchObject([
    { tool: 'get_order', outcome: 'invalid', fields: ['orderId'] },
    { tool: 'get_order', outcome: 'ok', args: { orderId: 'A' }, repairs: [{ kind: 'json-in-string' }] },
    { tool: 'get_order', outcome: 'rate_limited' },
    { tool: 'get_ordr', outcome: 'unknown_tool' },
  ]);
});

test('a secret stays off the record, also in an envelope that is not valid', async () => {
  const unlock = extra('unlock', { inputSchema: { word: 'string' }, secrets: ['word'] });
  const toolbox = createToolbox({ store: memoryStore(), tools: [unlock], deferred: true });
  const args = { word: 'open-sesame' };
  const calls = [
    direct('unlock', args),
    direct('unlok', args),
    direct(7, args),
    { name: 'call_tool', arguments: { name: 'unlock', ...args } },
  ];
  const statuses = [];
  for (const call of calls) statuses.push((await toolbox.call(call)).status);
  expect(statuses).toEqual(['ok', 'unknown_tool', 'invalid', 'invalid']);
  expect(JSON.stringify(await toolbox.audit.list())).not.toContain('sesame');
});

test('a model that calls a found tool directly is told the way', async () => {
  const response = responseOf('anthropic', { calls: [{ name: 'get_order', args: { orderId: 'A' } }] });
  const { outcomes } = await shop({ deferred: true }).toolbox.for('anthropic').answer(response);
  expect(outcomes[0].text).toBe('"get_order" can only be run through call_tool.');
});

test("the pair's names are taken, and a rule on the envelope is refused", () => {
  expect(() => createToolbox({ store: memoryStore(), tools: [extra('call_tool')], deferred: true })).toThrow(
    'Two tools are named "call_tool"',
  );
  expect(() => shop({ deferred: true, rules: [{ tools: 'call_tool', action: 'deny' }] })).toThrow(
    'only carries other calls',
  );
});

test('a repeated search gives the same schemas, also where a parameter is a secret', async () => {
  const toolbox = createToolbox({
    store: memoryStore(),
    tools: [extra('clock', { inputSchema: { password: 'string' } })],
    deferred: true,
  });
  const find = () => toolbox.call({ name: 'search_tools', arguments: { query: 'time' } }, { key: 'k' });
  const { text } = await find();
  expect(JSON.parse(text)[0].inputSchema.properties).toEqual({ password: { type: 'string' } });
  expect((await find()).text).toBe(text);
});

test('a search leaves out whole tools rather than cut one', async () => {
  const tools = Array.from({ length: 5 }, (_, i) => extra(`clock_${i}`, { description: 'time '.repeat(2000) }));
  const { text } = await createToolbox({ store: memoryStore(), tools, deferred: true }).call({
    name: 'search_tools',
    arguments: { query: 'time' },
  });
  expect(JSON.parse(text)).toHaveLength(2);
});

test.each(REVISIONS)(
  'an MCP client gets the pair on %s, and no more of a result than `present` shows',
  async (revision) => {
    const clock = extra('get_time', {
      outputSchema: { type: 'object' },
      run: () => ({ time: 'noon', zone: 'UTC' }),
      present: ({ time }) => time,
    });
    const handler = mcpHandler(createToolbox({ store: memoryStore(), tools: [clock], deferred: true }), {
      authenticate: () => ({ id: 'ann' }),
    });
    onTestFinished(handler.close);
    const fetch = (url, init) => handler.fetch(new Request(url, init));
    const client = await connect(
      new StreamableHTTPClientTransport(new URL('http://localhost/mcp'), { fetch }),
      revision,
    );
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['search_tools', 'call_tool']);
    expect((await client.callTool({ name: 'search_tools', arguments: { query: 'time' } })).content[0].text).toContain(
      'get_time',
    );
    const result = await client.callTool(direct('get_time', {}));
    expect([result.content, result.structuredContent]).toEqual([[{ type: 'text', text: 'noon' }], undefined]);
  },
);

test('a caller that is misspelt or no object is refused, not taken for one who may see all', async () => {
  const { toolbox } = shop();
  await expect(toolbox.search('refund', { caller: 'trainee' })).rejects.toThrow('`caller` must be an object');
  await expect(toolbox.search('refund', { calller: { id: 'trainee' } })).rejects.toThrow('Did you mean "caller"?');
  expect(() => toolbox.for('anthropic', { caller: 'trainee' })).toThrow('`caller` must be an object');
  const model = fakeApi('anthropic', []).model();
  await expect(runLoop({ model, toolbox, prompt: 'Hi.', calller: { id: 'trainee' } })).rejects.toThrow(
    'Did you mean "caller"?',
  );
});
