import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compileTools, dialects, parseTools } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { execute, project, toolcrib } from '../support/cli.ts';
import { bank } from './bank.ts';

describe('init', () => {
  test('writes a config whose record the app and the CLI share', async () => {
    const folder = project({
      'app/main.mjs': `
        import toolbox from '../crib.mjs';
        console.log((await toolbox.audit.list()).map((record) => record.tool).join());`,
    });
    await toolcrib(folder, ['init', '--config', 'crib.mjs']);
    await toolcrib(folder, ['call', 'get_order', '{"orderId":"A-1042"}', '--config', 'crib.mjs']);
    expect((await execute(process.execPath, ['main.mjs'], { cwd: join(folder, 'app') })).stdout).toBe('get_order\n');
  });

  test('suggests a call that works, also in a CommonJS package', async () => {
    const folder = project({ 'package.json': {} });
    expect((await toolcrib(folder, ['init'])).stdout).toMatchInlineSnapshot(`
      "Wrote toolcrib.config.ts. Try:
        npx toolcrib call get_order '{"orderId":"A-1042"}'
        npx toolcrib compile toolcrib.config.ts --for openai-responses
      "
    `);
    expect(await toolcrib(folder, ['call', 'get_order', '{"orderId":"A-1042"}'])).toMatchInlineSnapshot(`
      {
        "code": 0,
        "stderr": "",
        "stdout": "{"status":"shipped","total":59.9}
      ",
      }
    `);
  });

  test('never replaces or shadows a config', async () => {
    const folder = project({ 'toolcrib.config.js': 'mine' });
    expect(await toolcrib(folder, ['init'])).toMatchObject({
      stderr: expect.stringMatching('already exists'),
      code: 2,
    });
    expect(readFileSync(join(folder, 'toolcrib.config.js'), 'utf8')).toBe('mine');
    expect(existsSync(join(folder, 'toolcrib.config.ts'))).toBe(false);
  });
});

describe('compile', () => {
  test("names the provider's own tools that it leaves out", async () => {
    const folder = project({ 'body.json': JSON.stringify({ tools: [{ type: 'web_search' }, { name: 'get_time' }] }) });
    expect(await toolcrib(folder, ['compile', 'body.json', '--for', 'gemini'])).toMatchObject({
      stdout: expect.stringContaining('1 tool for gemini'),
      stderr: "body.json: left out the provider's own tools: web_search\n",
      code: 0,
    });
  });

  const closed = (properties, required) => ({ type: 'object', properties, required, additionalProperties: false });
  const tools = [
    { name: 'get_order', description: 'Get.', inputSchema: closed({ id: { type: 'string', pattern: '^A' } }, ['id']) },
    { name: 'contacts.search', description: 'Find.', inputSchema: closed({ tags: { type: 'string' } }, []) },
    { name: 'loose', description: 'Loose.', strict: false, inputSchema: closed({}, []) },
  ];

  test('shows per tool what changed and why, and a tool set aside is a finding', async () => {
    const broken = { name: 'bad\nget_order: strict', inputSchema: closed({ a: { $ref: '#/nowhere' } }, []) };
    const folder = project({ 'tools.json': [...tools, broken] });
    const { stdout, code } = await toolcrib(folder, ['compile', 'tools.json', '--for', 'openai-chat']);
    expect(code).toBe(1);
    expect(stdout).toMatchInlineSnapshot(`
      "get_order: strict
        /properties/id  Told in the description, as the API doesn't take it here: pattern.
      contacts.search: strict
        (root)            The tool is sent as "contacts_search", as the API doesn't take its name.
        /properties/tags  Required and nullable, for strict mode. Null decodes to absent.
      loose: not strict
        (root)  Sent non-strict; its calls are still checked here. The tool asks for that, with strict: false.
      bad\\nget_order: strict: set aside
        /properties/a/$ref  "#/nowhere" points at nothing. Add its target, or correct the reference.

      3 tools for openai-chat, 2 strict; 1 set aside.
      Add --json to see the definitions as they are sent.
      "
    `);
  });

  test.each([
    [[], undefined],
    [['--dialect', 'azure'], dialects.azure],
    [['--dialect', 'llama.cpp'], dialects.llamaCpp],
  ])('--json %j gives what the library compiles', async (flags, dialect) => {
    const args = ['compile', 'tools.json', '--for', 'openai-chat', '--json', ...flags];
    const { stdout, code } = await toolcrib(project({ 'tools.json': tools }), args);
    const compiled = compileTools(parseTools(tools), 'openai-chat', { dialect });
    expect([JSON.parse(stdout), code]).toEqual([
      { api: 'openai-chat', tools: compiled.tools, notes: compiled.notes },
      0,
    ]);
  });

  test('reads the config, named or not, and leaves no record behind', async () => {
    const { folder } = bank();
    for (const source of [[], ['toolcrib.config.mjs']]) {
      const { stdout } = await toolcrib(folder, ['compile', ...source, '--for', 'anthropic', '--json']);
      expect(JSON.parse(stdout).tools.map((tool) => tool.name)).toEqual(['get_balance', 'pay']);
    }
    expect(existsSync(join(folder, '.toolcrib'))).toBe(false);
  });
});

describe('call', () => {
  test("uses the config's caller and context, or --caller", async () => {
    const { folder } = bank();
    const result = async (args, input) =>
      JSON.parse((await toolcrib(folder, ['call', 'get_balance', ...args], { input })).stdout);
    expect(await result(['{"account":"a"}'])).toMatchObject({ caller: { id: 'teller-1' }, branch: 'north' });
    expect(await result(['-', '--caller', '{"id":"007","role":"x"}'], '{"account":"b"}')).toMatchObject({
      account: 'b',
      caller: { id: '007', role: 'x' },
    });
  });

  test.each([
    ['invalid', ['get_balance', '{"account":1042}']],
    ['invalid', ['get_balance', '{"account":']],
    ['unknown_tool', ['constructor']],
  ])('exits with 1 on %s', async (status, args) => {
    const { stdout, code } = await toolcrib(bank().folder, ['call', ...args, '--json']);
    expect([JSON.parse(stdout).status, code]).toEqual([status, 1]);
  });

  test("keeps an unexpected error apart from the model's text", async () => {
    const { stdout, stderr } = await toolcrib(bank().folder, ['call', 'get_balance', '{"account":"broken"}']);
    expect(stdout).not.toContain('db-3');
    expect(stderr).toBe('status: failed\ncause: Error: connection to db-3 lost\n');
  });

  test.each([[[]], [['--json']]])('keeps a secret out of that error, with %j', async (flags) => {
    const args = '{"amount":-1,"password":"hunter2-hunter2"}';
    const { stdout, stderr } = await toolcrib(bank().folder, ['call', 'pay', args, ...flags]);
    expect(stdout + stderr).toContain('bad amount for');
    expect(stdout + stderr).not.toContain('hunter2');
  });

  test('with --key, a write runs once', async () => {
    const { folder, payments } = bank();
    const pay = () => toolcrib(folder, ['call', 'pay', '{"amount":5,"password":"p"}', '--key', 'k']);
    expect([(await pay()).code, (await pay()).code, payments()]).toEqual([0, 0, [5]]);
  });

  test('says how to approve a write, and runs it when repeated', async () => {
    const { folder, payments } = bank();
    const pay = () => toolcrib(folder, ['call', 'pay', '{"amount":50,"password":"hunter2"}']);
    const { stdout, stderr, code } = await pay();
    expect([code, payments()]).toEqual([1, []]);
    expect(stdout + stderr).not.toContain('hunter2');

    await toolcrib(folder, stderr.match(/toolcrib (approvals approve .*)/)[1].split(' '));
    expect([(await pay()).code, payments()]).toEqual([0, [50]]);
  });
});
