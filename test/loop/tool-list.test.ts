import { createToolbox, defineTool, runLoop } from 'toolcrib';
import { expect, test } from 'vitest';
import { APIS, fakeApi } from '../support/fake-api.ts';
import { call, saved, shop, statusesOf } from '../support/fake-shop.ts';

const ran = [];
const tool = (name, inputSchema = { orderId: 'string' }) =>
  defineTool({ name, description: 'A tool.', effect: 'read', inputSchema, run: () => ran.push(name) });

const before = [tool('kept'), tool('removed'), tool('changed')];
const after = [tool('added'), tool('changed', { orderId: 'string', force: { type: 'boolean' } }), tool('kept')];
const calls = ['kept', 'removed', 'changed', 'added'].map((name) => call(name, 'A'));

test.each(APIS)('%s: a resumed conversation keeps its tools, and refuses those that have changed', async (api) => {
  ran.length = 0;
  const fake = fakeApi(api, [{ thinking: true, text: 'Hello.' }, { calls }, 'Done.']);
  const { conversation } = await runLoop({
    model: fake.model(),
    toolbox: createToolbox({ tools: before }),
    prompt: 'Hi.',
  });
  const toolbox = createToolbox({ tools: after });
  const result = await runLoop({ model: fake.model(), toolbox, prompt: 'Go.', conversation: saved(conversation) });
  expect([...statusesOf(result), ...ran]).toEqual(['ok', 'not_run', 'not_run', 'unknown_tool', 'kept']);
  expect(JSON.stringify(fake.tools(2))).toBe(JSON.stringify(fake.tools(0)));
});

test('mcp-list-changed', async () => {
  ran.length = 0;
  let tools = before;
  const listeners = new Set();
  const source = {
    [Symbol.iterator]: () => tools.values(),
    setAside: [],
    mayOffer: () => false,
    subscribe: (listener) => listeners.add(listener) && (() => listeners.delete(listener)),
  };
  function changeThenCall() {
    tools = after;
    for (const listener of listeners) listener();
    return { calls };
  }
  const toolbox = createToolbox({ tools: source });
  const fake = fakeApi('anthropic', [changeThenCall, 'Done.', 'Hello.']);
  const result = await runLoop({ model: fake.model(), toolbox, prompt: 'Go.' });
  expect([...statusesOf(result), ...ran]).toEqual(['ok', 'not_run', 'not_run', 'unknown_tool', 'kept']);
  expect(fake.texts()[1]).toMatchInlineSnapshot(
    `"This call was not run: the tool has changed or gone since this conversation began, and can no longer be used in it."`,
  );
  await runLoop({ model: fake.model(), toolbox, prompt: 'Hi.' });
  const namesIn = (index) =>
    fake
      .tools(index)
      .map(({ name }) => name)
      .sort();
  expect([namesIn(1), namesIn(2)]).toEqual([
    ['changed', 'kept', 'removed'],
    ['added', 'changed', 'kept'],
  ]);
});

test('a wire name keeps its tool when another tool arrives with that very name', async () => {
  ran.length = 0;
  const fake = fakeApi('anthropic', ['Hello.', (body) => ({ calls: [call(body.tools[0].name, 'A')] }), 'Done.']);
  const { conversation } = await runLoop({
    model: fake.model(),
    toolbox: createToolbox({ tools: [tool('stock.count')] }),
    prompt: 'Hi.',
  });
  const toolbox = createToolbox({ tools: [tool(fake.tools()[0].name), tool('stock.count')] });
  await runLoop({ model: fake.model(), toolbox, prompt: 'Go.', conversation });
  expect(ran).toEqual(['stock.count']);
});

test('a caller is not sent the tools that are hidden from them', async () => {
  const { toolbox } = shop({
    rules: [{ name: 'no-trainees', tools: 'refund_order', action: 'deny', callers: ({ role }) => role === 'trainee' }],
  });
  const fake = fakeApi('anthropic', ['Hi.', 'Hi.']);
  for (const role of ['trainee', 'clerk'])
    await runLoop({ model: fake.model(), toolbox, prompt: 'Hi.', caller: { id: role, role } });
  expect([fake.tools(0).length, fake.tools(1).length]).toEqual([2, 3]);
});
