import { createToolbox, defineTool, memoryStore } from 'toolcrib';
import { serveHttp } from 'toolcrib/mcp';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect, OPERATOR, overHttp, REVISIONS } from '../support/mcp.ts';
import { shop } from './shop.config.js';

const read = (name, run, more) => defineTool({ name, description: '', effect: 'read', inputSchema: {}, run, ...more });

async function served(toolbox, revision, options, hooks) {
  const serving = await serveHttp(toolbox, { port: 0, hold: 0, ...options });
  onTestFinished(serving.close);
  const client = await connect(overHttp(serving.url), revision, hooks);
  const { tools } = await client.listTools();
  return { tools, call: (name, args) => client.callTool({ name, arguments: args }) };
}

describe.each(REVISIONS)('on %s', (revision) => {
  test('a name that the protocol does not allow is listed under one that it does', async () => {
    const names = ['Web Search__get', 'Web_Search__get', 'files/read', 'stock.count', 'x'.repeat(200)];
    const toolbox = createToolbox({ store: memoryStore(), tools: names.map((name) => read(name, () => name)) });
    const { tools, call } = await served(toolbox, revision);
    expect(tools.slice(0, 4).map(({ name }) => name)).toEqual([
      'Web_Search__get_2',
      'Web_Search__get',
      'files_read',
      'stock.count',
    ]);
    expect(tools[4].name).toHaveLength(128);
    for (const [i, { name }] of tools.entries()) expect((await call(name)).content[0].text).toBe(names[i]);
  });

  test('a tool with no arguments lists empty properties', async () => {
    const { tools } = await served(createToolbox({ store: memoryStore(), tools: [read('now', () => 1)] }), revision);
    expect(tools[0].inputSchema).toEqual({ type: 'object', properties: {} });
  });

  const pair = { type: 'array', items: [{ type: 'number' }] };
  test.each([
    [{ $schema: 'http://json-schema.org/draft-04/schema#' }, false],
    [{ properties: { pair } }, false],
    [{ properties: { n: { type: 'number', minimum: 0, exclusiveMinimum: true } } }, false],
    [{ $schema: 'http://json-schema.org/draft-07/schema#', properties: { pair } }, true],
  ])('a tool whose outputSchema has %j can be called', async (schema, isListed) => {
    const data = { pair: [1], n: 1 };
    const tool = read('old', () => data, { outputSchema: { type: 'object', ...schema } });
    const { tools, call } = await served(createToolbox({ store: memoryStore(), tools: [tool] }), revision);
    expect('outputSchema' in tools[0]).toBe(isListed);
    expect((await call('old')).structuredContent).toEqual(data);
  });

  describe.each([undefined, 'openai-responses', 'anthropic', 'gemini'])('a deferred toolbox, for %s', (api) => {
    async function open(options, hooks) {
      const toolbox = shop({ deferred: true, store: memoryStore() });
      const { tools, call } = await served(toolbox, revision, { for: api, ...options }, hooks);
      const asText = [tools.at(-1).inputSchema.properties.arguments.type].flat().includes('string');
      const run = (name, args = {}) => call('call_tool', { name, arguments: asText ? JSON.stringify(args) : args });
      return { toolbox, tools, call, run };
    }

    test('is searched and called, and the model reads of each mistake inside the envelope', async () => {
      const { tools, call, run } = await open({ caller: { id: 'trainee' } });
      expect(tools.map(({ name }) => name)).toEqual(['search_tools', 'call_tool']);
      const found = await call('search_tools', { query: 'add pay', limit: 5 });
      expect(JSON.parse(found.content[0].text).map(({ name }) => name)).toEqual(['add']);
      expect((await run('add', { a: 1, b: 2 })).structuredContent).toEqual({ total: 3 });
      expect(await run('summary')).not.toHaveProperty('structuredContent');
      expect((await run('photo')).content[0].type).toBe('image');
      expect((await run('ad')).content[0].text).toContain('Did you mean "add"');
      expect((await run('add', { c: 1 }))._meta['toolcrib/status']).toBe('invalid');
      expect((await run('pay', { amount: 1 }))._meta['toolcrib/status']).toBe('denied');
      await expect(call('ad')).rejects.toMatchObject({ code: -32602 });
    });

    test('asks about the inner call, and runs it once', async () => {
      const asked = [];
      const onElicit = ({ message }) => asked.push(message) && { action: 'accept', content: {} };
      const { toolbox, run } = await open({ confirm: true }, { onElicit });
      await run('pay', { amount: 1, password: 'hunter22' });
      expect(asked).toEqual([expect.stringMatching(/^Allow this call to pay\?.*\[secret\]/s)]);

      const { _meta } = await run('refund', { amount: 2 });
      await toolbox.approvals.approve(_meta['toolcrib/approvalId'], { by: OPERATOR });
      await run('refund', { amount: 2 });
      expect(JSON.parse((await run('events')).content[0].text)).toEqual(['paid 1', 'paid 2']);
    });
  });
});
