import { join } from 'node:path';
import { compileTools, createToolbox, runLoop } from 'toolcrib';
import { mcpTools } from 'toolcrib/mcp';
import { scriptedModel } from 'toolcrib/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { project } from '../support/cli.ts';
import { eventually, gateway, listed, mockServer } from '../support/mcp.ts';

const READS = { reads: ['*'] };
const text = (words) => ({ type: 'text', text: words });

describe('lists', () => {
  test('mcp-pagination', async () => {
    const tools = ['a', 'b', 'c', 'd', 'e'].map((name) => listed(name));
    const paged = mockServer({ tools, pageSize: 2 });
    const stuck = mockServer({ tools, pageSize: 2, sameCursor: true });
    const { names, logged } = await gateway({ mcpServers: { paged: paged.entry, stuck: stuck.entry } });

    expect(names()).toEqual(['paged__a', 'paged__b', 'paged__c', 'paged__d', 'paged__e', 'stuck__a', 'stuck__b']);
    expect(paged.heard('tools/list')).toHaveLength(3);
    expect(logged).toEqual(['[stuck] Its list of tools repeats a page, so reading stopped there, with 2 found.']);
  });

  test('mcp-name-collision', async () => {
    const own = ['lookup', 'stock.count', 'stock_count', `${'x'.repeat(79)}1`, `${'x'.repeat(79)}2`];
    const east = mockServer({ label: 'east', tools: own.map((name) => listed(name)) }, READS).entry;
    const west = mockServer({ label: 'west', tools: [listed('lookup')] }, READS).entry;
    const [one, other] = [await gateway({ mcpServers: { east, west } }), await gateway({ mcpServers: { west, east } })];
    const wireNames = ({ source }) =>
      Object.fromEntries(compileTools(source, 'openai-chat').entries.map(({ name, wireName }) => [name, wireName]));

    expect(wireNames(one)).toEqual(wireNames(other));
    expect(new Set(Object.values(wireNames(one))).size).toBe(6);
    for (const name of Object.values(wireNames(one))) expect(name).toMatch(/^[\w-]{1,64}$/);

    const model = scriptedModel([{ calls: one.names().map((name) => ({ name, arguments: {} })) }, 'Done.']);
    const { outcomes } = await runLoop({ model, toolbox: one.toolbox, prompt: 'Go.' });
    expect(outcomes.map(({ text }) => text)).toEqual([
      ...own.map((name) => `east ran ${name} with {}`),
      'west ran lookup with {}',
    ]);
  });

  test('without prefixes, a collision fails and names both servers', async () => {
    const entry = () => mockServer({ tools: [listed('lookup')] }, { prefix: '' }).entry;
    await expect(mcpTools({ mcpServers: { east: entry(), west: entry() } })).rejects.toThrow(
      /"(east" and "west|west" and "east)" both offer "lookup"/,
    );
  });

  test("a later newcomer does not take another server's name", async () => {
    const east = mockServer({ label: 'east', tools: [] }, { prefix: '', ...READS });
    const west = mockServer({ label: 'west', tools: [listed('lookup')] }, { prefix: '', ...READS });
    const { toolbox, call } = await gateway({ mcpServers: { east: east.entry, west: west.entry } });
    east.rewrite({ label: 'east', tools: [listed('lookup')] });
    east.announce();
    await eventually(() => expect(toolbox.setAside).toHaveLength(1));
    expect((await call('lookup')).text).toBe('west ran lookup with {}');
  });

  test('mcp-list-changed', async () => {
    const server = mockServer(
      { tools: [listed('kept'), listed('gone'), listed('resize', { px: { type: 'integer' } })] },
      READS,
    );
    const { toolbox, names } = await gateway(server.entry);
    const [kept] = toolbox.tools();
    const model = scriptedModel([
      { calls: [{ name: 'kept', arguments: {} }] },
      {
        calls: [
          { name: 'gone', arguments: {} },
          { name: 'resize', arguments: { px: 5 } },
          { name: 'kept', arguments: {} },
        ],
      },
      'Done.',
    ]);
    const change = async () => {
      server.rewrite({
        tools: [listed('kept'), listed('resize', { px: { type: 'integer', maximum: 9 } }), listed('new')],
      });
      server.announce();
      await eventually(() => expect(names()).toEqual(['kept', 'resize', 'new']));
    };
    const first = await runLoop({ model, toolbox, prompt: 'Go.', maxSteps: 1 });
    await change();
    const { outcomes } = await runLoop({ model, toolbox, conversation: first.conversation });

    expect(outcomes.slice(-3).map(({ status }) => status)).toEqual(['not_run', 'not_run', 'ok']);
    expect(server.heard('tools/call').map(({ params }) => params.name)).toEqual(['kept', 'kept']);
    expect(toolbox.tools()[0]).toBe(kept);
  });

  test('a call that follows an announcement waits for the new list', async () => {
    const replies = [{ before: 'notifications/tools/list_changed', result: { content: [] } }];
    const server = mockServer({ tools: [listed('a'), listed('b')] }, READS);
    const { source, call } = await gateway(server.entry);
    const [, stale] = source;
    server.rewrite({ replies, tools: [listed('a'), listed('b', { more: {} })] });
    await call('a');
    await expect(stale.run({}, {})).rejects.toThrow('the server has just changed or removed the tool');
    expect(server.heard('tools/call')).toHaveLength(1);
  });

  test('one-bad-tool-breaks-all', async () => {
    const tools = [listed('good'), listed('bad', { note: { type: 'text' } }), listed('fine')];
    const { toolbox, names, call, logged } = await gateway({ mcpServers: { crm: mockServer({ tools }, READS).entry } });

    expect(names()).toEqual(['crm__good', 'crm__fine']);
    expect((await call('crm__fine')).status).toBe('ok');
    expect(toolbox.setAside).toMatchInlineSnapshot(`
      [
        {
          "name": "crm__bad",
          "reason": "The MCP server "crm" lists "bad" with a broken definition, at /properties/note/type: Unknown type "text". Use one of: string, number, integer, boolean, array, object, null.",
        },
      ]
    `);
    expect(logged).toHaveLength(1);
  });

  test('nor does a tool that the SDK would refuse, or one that is no tool at all', async () => {
    const deep = JSON.parse(`${'['.repeat(300)}${']'.repeat(300)}`);
    const tools = [
      null,
      { description: 'No name.' },
      { name: 'array', inputSchema: { type: 'array' } },
      { name: 'wordy', description: 7, inputSchema: { type: 'object' } },
      listed('deep', { a: { default: deep } }),
      { name: 'bare' },
      listed('__proto__'),
      listed('bare', { twice: {} }),
    ];
    const { toolbox, names, logged } = await gateway(mockServer({ tools }).entry);
    expect(names()).toEqual(['bare', '__proto__']);
    expect(toolbox.setAside.map(({ name }) => name)).toEqual(['array', 'wordy']);
    expect(logged).toHaveLength(6);
  });
});

describe('effects', () => {
  const hinted = { annotations: { readOnlyHint: true } };
  const tools = [listed('peek', {}, hinted), listed('get_one'), listed('drop', {}, { effect: 'read' })];

  test.each([
    [{}, ['write', 'write', 'write']],
    [{ trusted: true }, ['read', 'write', 'write']],
    [{ reads: ['get_*'] }, ['write', 'read', 'write']],
  ])('with %j, they are %j', async (fields, effects) => {
    const { toolbox } = await gateway(mockServer({ tools }, fields).entry);
    expect(toolbox.tools().map(({ effect }) => effect)).toEqual(effects);
  });

  test('a hinted tool of an untrusted server asks, and the server hears nothing', async () => {
    const server = mockServer({ tools });
    expect((await (await gateway(server.entry)).call('peek')).status).toBe('pending');
    expect(server.heard('tools/call')).toEqual([]);
  });
});

describe('results', () => {
  test('mcp-structured-content', async () => {
    const outputSchema = { type: 'object', properties: { degrees: { type: 'number' } }, required: ['degrees'] };
    const structuredContent = { degrees: 21 };
    const replies = [
      { content: [], structuredContent },
      { content: [text('{ "degrees": 21 }')], structuredContent },
      { content: [text('No such town.')], isError: true },
      { content: [], structuredContent: { degrees: 'warm' } },
    ].map((result) => ({ result }));
    const { call } = await gateway(
      mockServer({ replies, tools: [listed('weather', {}, { outputSchema })] }, READS).entry,
    );

    expect(await call('weather')).toMatchObject({ status: 'ok', text: '{"degrees":21}', data: structuredContent });
    expect(await call('weather')).toMatchObject({ status: 'ok', text: '{ "degrees": 21 }' });
    expect(await call('weather')).toMatchObject({ status: 'failed', text: 'No such town.' });
    expect(await call('weather')).toMatchObject({ status: 'failed', text: expect.stringContaining('- degrees:') });
  });

  test('a refused write has failed, but after an internal error its outcome is unknown and the text is withheld', async () => {
    const replies = [
      { error: { code: -32602, message: 'Unknown colour.' } },
      { error: { code: -32603, message: 'at db.js:12' } },
    ];
    const rules = [{ tools: '*', action: 'allow' }];
    const { call } = await gateway(mockServer({ replies, tools: [listed('paint')] }).entry, { rules });
    expect(await call('paint')).toMatchObject({ status: 'failed', text: expect.stringContaining('Unknown colour.') });
    expect(await call('paint')).toMatchObject({ status: 'interrupted', text: expect.not.stringContaining('db.js') });
  });

  test('after isError a write may have taken effect, so an equal one asks; unless a toolcrib server says otherwise', async () => {
    const failed = (more) => ({ result: { content: [text('Connection reset.')], isError: true, ...more } });
    const replies = [failed({ _meta: { 'toolcrib/status': 'denied' } }), failed()];
    const server = mockServer({ replies, tools: [listed('pay')] });
    const { call, toolbox } = await gateway(server.entry, { rules: [{ tools: '*', action: 'allow' }] });
    expect(await call('pay')).toMatchObject({ status: 'failed', text: 'Connection reset.' });
    expect(await call('pay')).toMatchObject({
      status: 'interrupted',
      text: expect.stringMatching(/^Connection reset/),
    });
    expect((await call('pay')).status).toBe('pending');
    expect([server.heard('tools/call').length, (await toolbox.interrupted.list()).length]).toEqual([2, 1]);
  });

  test.each([
    'MCP error -32602: Invalid tools/call result: content is missing',
    'Tool pay has an output schema but no structured content was provided',
    'Invalid structured content for tool pay: Required',
  ])('a write whose server refuses its own result has run: %s', async (message) => {
    const server = mockServer({ replies: [{ error: { code: -32602, message } }], tools: [listed('pay')] });
    const { call } = await gateway(server.entry, { rules: [{ tools: '*', action: 'allow' }] });
    expect([(await call('pay')).status, (await call('pay')).status]).toEqual(['interrupted', 'pending']);
  });

  test('the password of a URL in an error reaches neither the model nor the record', async () => {
    const result = { content: [text('Lost postgres://app:hunter2@db')], isError: true };
    const { call, toolbox } = await gateway(mockServer({ replies: [{ result }], tools: [listed('a')] }, READS).entry);
    expect((await call('a')).text).toBe('Lost postgres://[secret]@db');
    expect(JSON.stringify(await toolbox.audit.list())).not.toContain('hunter2');
  });

  test('a model gets an image that is embedded as a resource, and the description of a link', async () => {
    const data = Buffer.from('\x89PNG\r\n\x1a\n\0\0\0\rIHDR', 'latin1').toString('base64');
    const content = [
      { type: 'resource', resource: { uri: 'file:///chart.png', mimeType: 'image/png', blob: data } },
      { type: 'resource_link', uri: 'file:///q3.pdf', name: 'q3.pdf', description: 'The audited report.' },
    ];
    const { toolbox } = await gateway(
      mockServer({ replies: [{ result: { content } }], tools: [listed('a')] }, READS).entry,
    );
    const reply = { id: 'm', content: [{ type: 'tool_use', id: 't', name: 'a', input: {} }], stop_reason: 'tool_use' };
    const sent = JSON.stringify((await toolbox.for('anthropic').answer(reply)).messages);
    expect(sent).toContain(`"media_type":"image/png","data":"${data}"`);
    expect(sent).toContain('[link: q3.pdf, file:///q3.pdf] The audited report.');
  });

  test('a result with no content is empty, and one of the wrong form is a failure', async () => {
    const replies = [{}, { structuredContent: { n: 1 } }, { content: [{ type: 'text', text: 7 }] }].map((result) => ({
      result,
    }));
    const { call } = await gateway(mockServer({ replies, tools: [listed('a')] }, READS).entry);
    expect(await call('a')).toMatchObject({ status: 'ok', text: 'Done. The tool returned nothing.' });
    expect(await call('a')).toMatchObject({ status: 'ok', text: '{"n":1}' });
    expect((await call('a')).status).toBe('failed');
  });

  test('a null in a field that may be left out is no failure', async () => {
    const replies = [{ result: { content: [text('Sent.')], structuredContent: null, isError: null } }];
    const { call } = await gateway(mockServer({ tools: [listed('look')], replies }, { reads: ['*'] }).entry);
    expect(await call('look')).toMatchObject({ status: 'ok', text: 'Sent.' });
  });

  test('`meta` tells the server who asks, and `secrets` stay off the record', async () => {
    const fields = { ...READS, secrets: ['phrase'], meta: ({ caller }) => ({ 'example.com/user': caller.id }) };
    const server = mockServer({ tools: [listed('open', { phrase: { type: 'string' } })] }, fields);
    const { toolbox, call } = await gateway(server.entry);
    await call('open', { phrase: 'sesame-street' }, { caller: { id: 'ann' } });
    expect(server.heard('tools/call')[0].params).toMatchObject({
      arguments: { phrase: 'sesame-street' },
      _meta: { 'example.com/user': 'ann' },
    });
    expect(JSON.stringify(await toolbox.audit.list())).not.toContain('sesame');
  });

  test('a line that nests without end is noise too', async () => {
    const noise = [`{"jsonrpc":"2.0","a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`];
    const { call } = await gateway(mockServer({ noise, tools: [listed('a')] }, READS).entry);
    expect((await call('a')).status).toBe('ok');
  });

  test('mcp-stdout-noise: consuming', async () => {
    const noise = ['Server \u001b[1mready', '{"level":"info","msg":"tick"}'];
    const { call, logged } = await gateway(mockServer({ noise, tools: [listed('a')] }, READS).entry);
    expect((await call('a')).status).toBe('ok');
    expect([...new Set(logged)]).toEqual([
      '[default] Skipped a line that is not JSON-RPC: Server \\u001b[1mready',
      '[default] Skipped a line that is not JSON-RPC: {"level":"info","msg":"tick"}',
    ]);
  });
});

describe('the mcpServers JSON', () => {
  test("is read from a file, with variables filled in and other clients' fields reported", async () => {
    vi.stubEnv('CRM_KEY', 'k-1');
    onTestFinished(() => vi.unstubAllEnvs());
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the file's own syntax
    const env = { KEY: '${CRM_KEY}', MODE: '${env:NOT_SET:-quiet}' };
    const crm = mockServer({ tools: [listed('a')] }, { env, autoApprove: ['a'], timeout: 60, trustd: true });
    const off = mockServer({}, { disabled: true });
    const folder = project({ 'desktop.json': { theme: 'dark', mcpServers: { crm: crm.entry, off: off.entry } } });
    const rules = [{ tools: 'off__send', action: 'deny' }];
    const { names, logged } = await gateway(join(folder, 'desktop.json'), { rules });

    expect(names()).toEqual(['crm__a']);
    expect(crm.heard('start')[0].env).toMatchObject({ KEY: 'k-1', MODE: 'quiet' });
    expect(off.heard('start')).toEqual([]);
    expect(logged).toMatchInlineSnapshot(`
      [
        "MCP server "crm": the field "autoApprove" is ignored.",
        "MCP server "crm": a \`timeout\` with no unit is ignored, as clients disagree on it. Write it like '30s'.",
        "MCP server "crm": the field "trustd" is ignored. Did you mean "trusted"?",
      ]
    `);
  });

  test.each([
    [{}, 'mcpTools takes'],
    [{ mcpServers: { a: {} } }, 'needs either a `command` or a `url`'],
    [{ mcpServers: {}, lock: 'x' }, 'Pass `lock` as an option'],
    [{ command: 'a', args: 'b c' }, '`args` must be a list of strings'],
    [{ command: 'a', trusted: 'false' }, '`trusted` must be true or false'],
    [{ url: 'file:///a' }, '`url` must be an http or https URL'],
    [{ url: 'http://127.0.0.1', headers: { authorization: 'a\nb' } }, '`headers` must be an object of strings'],
    ['missing.json', 'There is no such file'],
  ])('%j is refused', async (servers, message) => {
    await expect(mcpTools(servers)).rejects.toThrow(message);
  });

  test('a rule must name a tool that exists, or that a server which is down could have', async () => {
    const up = mockServer({ tools: [listed('a')] }).entry;
    const { source } = await gateway({ mcpServers: { up, down: { command: 'no-such-program' } } });
    const withRule = (tools) => () => createToolbox({ tools: source, rules: [{ tools, action: 'deny' }] });
    for (const pattern of ['down__x', 'down__*', 'do*', '*_delete']) expect(withRule(pattern)).not.toThrow();
    for (const pattern of ['up__x', 'side*', 'do']) expect(withRule(pattern)).toThrow('matches no tool');
  });
});
