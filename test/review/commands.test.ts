import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { project, ROOT, toolcrib } from '../support/cli.ts';

vi.setConfig({ testTimeout: 60_000 });

const TOOLS = `
- name: get_order
  description: Gets order data.
  inputSchema:
    type: object
    properties:
      id: { type: string, description: An order id. }
      limit: { type: integer, maximum: 100, default: 10, description: How many lines. }
    required: [id]
`;
const codesOf = (folder, runs) => Promise.all(runs.map(async (args) => (await toolcrib(folder, args)).code));

test('lint gives file and line, and fails on warnings only when asked to', async () => {
  const folder = project({ 'tools.yaml': TOOLS, 'bad.yaml': TOOLS.replace('default: 10', 'default: 500') });
  expect(await toolcrib(folder, ['lint', 'bad.yaml', '--no-hints'])).toMatchInlineSnapshot(`
    {
      "code": 1,
      "stderr": "",
      "stdout": "get_order (about 62 tokens)
      error bad-default bad.yaml:8:45
        The default of limit, 500, is not integer (at most 100).
        Fix: Correct the value or the schema.
      warning vague-description bad.yaml:3:3
        "Gets order data." doesn't tell the model what it would get or change.
        Fix: Say what it does and returns, and add a sentence that starts "Use this when".

    1 tool, about 62 tokens: 1 error, 1 warning, 0 hints.
    ",
    }
  `);
  const strictly = ['lint', 'tools.yaml', '--fail-on', 'warning'];
  const runs = [
    ['lint', 'tools.yaml'],
    strictly,
    [...strictly, '--off', 'vague-description:get_order'],
    [...strictly, '--off', 'x'],
  ];
  expect(await codesOf(folder, runs)).toEqual([0, 1, 0, 2]);
  expect(JSON.parse((await toolcrib(folder, ['lint', 'tools.yaml', '--json'])).stdout)).toMatchObject({
    findings: expect.arrayContaining([
      expect.objectContaining({ rule: 'vague-description', file: 'tools.yaml', line: 3 }),
    ]),
    tools: [{ name: 'get_order', tokens: expect.any(Number) }],
  });
});

test('lint of a deferred toolbox says nothing of its size, nor of search_tools', async () => {
  const folder = project({
    'toolcrib.config.js': `
      import { createToolbox, defineTool } from 'toolcrib';
      const tool = (_, i) =>
        defineTool({ name: 'get_part' + i, description: 'Return part ' + i, effect: 'read', inputSchema: {}, run() {} });
      export default createToolbox({ tools: Array.from({ length: 21 }, tool), deferred: true });`,
  });
  const { findings } = JSON.parse((await toolcrib(folder, ['lint', '--json'])).stdout);
  expect(new Set(findings.map(({ tool }) => tool.replace(/\d+$/, '')))).toEqual(new Set(['get_part']));
});

test('diff fails on any difference, unless --fail-on narrows it', async () => {
  const folder = project({
    'old.yaml': TOOLS,
    'renamed.yaml': TOOLS.replace('id: {', 'order_id: {').replace('[id]', '[order_id]').replace('100', '200'),
    'reworded.yaml': TOOLS.replace('Gets', 'Returns'),
    'unsure.yaml': TOOLS.replace('type: string', 'type: string, pattern: ".*"'),
  });
  expect(await toolcrib(folder, ['diff', 'old.yaml', 'renamed.yaml'])).toMatchInlineSnapshot(`
    {
      "code": 1,
      "stderr": "",
      "stdout": "get_order
      breaking    id: Removed.
                  no longer valid: {"id":"a"}
      breaking    order_id: Added, and required.
                  no longer valid: {"id":"a"}
      compatible  limit: Now expects at most 200, where it expected at most 100.

    3 changes in 1 tool: 2 breaking, 1 compatible.
    ",
    }
  `);
  const runs = [
    ['old.yaml'],
    ['reworded.yaml'],
    ['reworded.yaml', '--fail-on', 'breaking,power'],
    ['unsure.yaml', '--fail-on', 'breaking'],
    ['renamed.yaml', '--fail-on', 'none'],
    ['old.yaml', '--fail-on', 'braking'],
  ];
  expect(
    await codesOf(
      folder,
      runs.map((args) => ['diff', 'old.yaml', ...args]),
    ),
  ).toEqual([0, 1, 0, 1, 0, 2]);
});

test.each(['TOOLS.md', 'tools.json'])('manifest --check tells when %s is stale', async (file) => {
  const config = (rules) => `
    import { bindTools, createToolbox } from 'toolcrib';
    import { loadTools } from 'toolcrib/files';
    const tools = bindTools(loadTools('tools.yaml'), { get_order: { effect: 'write', run() {} } });
    export default createToolbox({ tools, rules: ${JSON.stringify(rules)} });`;
  const folder = project({
    'tools.yaml': TOOLS,
    'toolcrib.config.js': config([]),
    'lax.js': config([{ tools: '*', action: 'allow' }]),
  });
  const check = ['manifest', '--check', file];
  expect(await codesOf(folder, [check])).toEqual([1]);
  await toolcrib(folder, ['manifest', '--out', file]);
  const written = readFileSync(join(folder, file), 'utf8');
  expect((await toolcrib(folder, ['manifest', ...(file.endsWith('json') ? ['--json'] : [])])).stdout).toBe(written);
  writeFileSync(join(folder, file), written.replaceAll('\n', '\r\n'));
  expect(await codesOf(folder, [check, [...check, '--config', 'lax.js']])).toEqual([0, 1]);
});

test('manifest --check refuses a newer format', async () => {
  const folder = project({ 'tools.yaml': TOOLS, 'm.json': { version: 2 } });
  const { code, stderr } = await toolcrib(folder, ['manifest', 'tools.yaml', '--check', 'm.json']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('newer than this toolcrib')]);
});

/** Calls the first tool when the prompt has an order id, and only if that tool has a clear name. */
async function fakeModel() {
  const offers = new Set();
  const server = createServer(async (request, response) => {
    const { messages, tools } = await json(request);
    offers.add(tools.map((tool) => tool.function.name).join());
    const [orderId] = /A-\d+/.exec(messages.at(-1).content) ?? [];
    const call = {
      id: 'c1',
      type: 'function',
      function: { name: 'get_order', arguments: JSON.stringify({ orderId }) },
    };
    const calls = orderId && tools[0].function.name === 'get_order' ? [call] : undefined;
    const choice = { message: { role: 'assistant', content: 'Well.', tool_calls: calls }, finish_reason: 'stop' };
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ choices: [choice], usage: { prompt_tokens: 100, completion_tokens: 5 } }));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close());
  return {
    offers,
    model: ['--model', 'openai-chat:fake', '--base-url', `http://127.0.0.1:${server.address().port}/v1`],
  };
}

const SHOP = (deferred) => `
  import { createToolbox, defineTool } from 'toolcrib';
  const tool = (name) => defineTool({ name, description: name, effect: 'read', inputSchema: { orderId: 'string' }, run() {} });
  const rules = [{ tools: 'drop_order', action: 'deny' }];
  export default createToolbox({ tools: ['get_order', 'drop_order'].map(tool), rules, deferred: ${deferred} });`;
const ONE_CASE = 'cases: [{ prompt: Where is A-1?, tool: get_order }]';

test.each([false, true])('eval offers only the tools that a model can reach (deferred: %s)', async (deferred) => {
  const { model, offers } = await fakeModel();
  const folder = project({ 'toolcrib.config.js': SHOP(deferred), 'cases.yaml': ONE_CASE });
  const { code, stderr } = await toolcrib(folder, ['eval', 'cases.yaml', ...model, '--threshold', '1']);
  expect([code, [...offers], stderr.includes('search is not measured')]).toEqual([0, ['get_order'], deferred]);
});

test('eval draws its bar on a terminal, and clears it', async () => {
  const { model } = await fakeModel();
  const folder = project({ 'shop.js': `${SHOP(false)} process.stderr.isTTY = true;`, 'cases.yaml': ONE_CASE });
  const { stderr } = await toolcrib(folder, ['eval', 'cases.yaml', ...model, '--source', 'shop.js', '--repeats', '2']);
  const bar = (done) => `\r[${'#'.repeat(15 * done).padEnd(30, '.')}] ${done}/2`;
  expect(stderr).toBe(`${[0, 1, 2].map(bar).join('')}\r\x1b[K`);
});

test('the manifest of a deferred toolbox has every tool', async () => {
  const { stdout } = await toolcrib(project({ 'toolcrib.config.js': SHOP(true) }), ['manifest', '--json']);
  expect(JSON.parse(stdout).tools.map(({ name }) => name)).toEqual(['drop_order', 'get_order', 'search_tools']);
});

test('while a server is down, the manifest says so and its file is left alone', async () => {
  const folder = project({
    'TOOLS.md': 'As it was.',
    'toolcrib.config.js': `
      import { createToolbox } from 'toolcrib';
      import { mcpTools } from 'toolcrib/mcp';
      const down = { command: process.execPath, args: ['-e', 'process.exit(1)'] };
      export default createToolbox({ tools: await mcpTools({ mcpServers: { down } }) });`,
  });
  expect((await toolcrib(folder, ['manifest'])).stdout).toContain('the agent may have more tools than these');
  const runs = ['--out', '--check'].map((flag) => ['manifest', flag, 'TOOLS.md']);
  expect([await codesOf(folder, runs), readFileSync(join(folder, 'TOOLS.md'), 'utf8')]).toEqual([[2, 2], 'As it was.']);
});

test('a config is no different from the file that it binds', async () => {
  const folder = project({
    'tools.yaml': TOOLS,
    'write.yaml': `${TOOLS}  effect: write`,
    'config.js': `
      import { bindTools, createToolbox } from 'toolcrib';
      import { loadTools } from 'toolcrib/files';
      export default createToolbox({ tools: bindTools(loadTools('tools.yaml'), { get_order: { effect: 'read', run() {} } }) });`,
  });
  const runs = [
    ['config.js', 'tools.yaml'],
    ['tools.yaml', 'config.js'],
    ['config.js', 'write.yaml'],
  ];
  expect(
    await codesOf(
      folder,
      runs.map((sides) => ['diff', ...sides]),
    ),
  ).toEqual([0, 0, 1]);
});

test('eval compares two sets of definitions, and holds the first to a threshold', async () => {
  const { model } = await fakeModel();
  const evaluate = (...args) => toolcrib(join(ROOT, 'examples/shop'), ['eval', 'eval/cases.yaml', ...model, ...args]);

  expect(
    await evaluate('--against', 'eval/vague.yaml', '--limit', '6', '--repeats', '2', '--threshold', '90%'),
  ).toMatchInlineSnapshot(`
    {
      "code": 1,
      "stderr": "The share of right answers is below the threshold of 0.9.
    ",
      "stdout": "toolcrib.config.ts
      What's the weather in Lisbon?
        missed call (2 of 2)

      expected \\ called  get_order  get_weather  (no call)
      get_order          10         .            .
      get_weather        .          .            2

    eval/vague.yaml
      Where is order A-1042?
        missed call (2 of 2)
      Has A-1043 shipped yet?
        missed call (2 of 2)
      When will my parcel arrive? The number is A-2210.
        missed call (2 of 2)
      Which city is A-1042 going to?
        missed call (2 of 2)
      A customer is asking about A-0977. What should I tell her?
        missed call (2 of 2)
      What's the weather in Lisbon?
        missed call (2 of 2)

      expected \\ called  process  get_data  (no call)
      process            .        .         10
      get_data           .        .         2

                     toolcrib.config.ts  eval/vague.yaml
    accuracy         83%                 0%
    95% interval     44% to 97%          0% to 39%
    right            10                  0
    missed call      2                   12
    false call       0                   0
    wrong tool       0                   0
    wrong arguments  0                   0
    no answer        0                   0
    tokens in, out   1200, 60            1200, 60

    The first did better in 5 cases and worse in 0 (sign test, p = 0.063).
    ",
    }
  `);
  const { code, stdout } = await evaluate('--threshold', '0.5', '--json');
  expect([code, JSON.parse(stdout).runs[0].accuracy]).toEqual([0, 0.5]);
});
