import { getEventListeners } from 'node:events';
import { compileTools, createToolbox, defineTool, memoryStore, ToolError } from 'toolcrib';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { ALLOW_ALL, fakeTimers, latch, spyTool, story } from '../support/stores.ts';
import { pay, small } from './small-toolbox.ts';

const getOrder = (spec) => spyTool('get_order', 'read', { inputSchema: { orderId: 'string' }, ...spec });
const order = { name: 'get_order', arguments: '{"orderId":"A-1042"}' };

function sourceOf(tools, { setAside = [], mayOffer = () => false } = {}) {
  const listeners = new Set();
  const source = {
    tools,
    setAside,
    mayOffer,
    close: vi.fn(async () => {}),
    [Symbol.iterator]: () => source.tools.values(),
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    change(next) {
      source.tools = next;
      for (const listener of listeners) listener();
    },
  };
  return source;
}

describe('a call', () => {
  test('runs with the caller and the context, and is recorded', async () => {
    const tool = getOrder({
      stage: 'ENRICHMENT',
      run: ({ orderId }, { caller, context }) => ({ orderId, for: caller.id, in: context.db }),
    });
    const toolbox = createToolbox({ store: memoryStore(), tools: [tool] });
    const outcome = await toolbox.call(
      { ...order, id: 'c0' },
      { caller: { id: 'u7' }, context: { db: 'main' }, conversationId: 'chat' },
    );
    const text = '{"orderId":"A-1042","for":"u7","in":"main"}';
    expect(outcome).toEqual({
      status: 'ok',
      tool: 'get_order',
      key: tool.keys[0],
      text,
      content: [{ type: 'text', text }],
      result: JSON.parse(text),
    });
    expect(await toolbox.audit.list()).toMatchObject([
      {
        kind: 'call',
        outcome: 'ok',
        caller: 'u7',
        stage: 'ENRICHMENT',
        callId: 'c0',
        conversationId: 'chat',
        args: { orderId: 'A-1042' },
        result: text,
      },
    ]);
  });

  test.each(['constructor', '__proto__', 'toString', ''])('to %j is to an unknown tool', async (name) => {
    expect(await createToolbox({ store: memoryStore(), tools: [getOrder()] }).call({ name })).toMatchObject({
      status: 'unknown_tool',
    });
  });

  test('to a misspelt name gets the nearest', async () => {
    const outcome = await createToolbox({ store: memoryStore(), tools: [getOrder(), spyTool('refund', 'write')] }).call(
      { name: 'getOrder' },
    );
    expect(outcome.text).toMatchInlineSnapshot(`"There is no tool named "getOrder". Did you mean "get_order"?"`);
  });

  test('with wrong arguments does not run; a repair is on the record', async () => {
    const [wrong, mended] = [getOrder(), spyTool('count', 'read')];
    const toolbox = createToolbox({ store: memoryStore(), tools: [wrong, mended] });
    expect(await toolbox.call({ name: 'get_order', arguments: { orderId: 1042 } })).toMatchObject({
      status: 'invalid',
      fields: ['orderId'],
    });
    await toolbox.call({ name: 'count', arguments: { amount: '5' } });
    expect([wrong.runs, mended.runs]).toEqual([[], [{ amount: 5 }]]);
    expect((await toolbox.audit.list())[0].repairs).toMatchObject([{ path: 'amount' }]);
  });

  test("gives rules and handler the value of a Standard Schema's parse, and obeys its refinements", async () => {
    const inputSchema = z.object({
      day: z
        .string()
        .refine((day) => day !== 'never', 'Pick a real day.')
        .transform((day) => new Date(day)),
    });
    const tool = spyTool('book', 'read', { inputSchema });
    const when = vi.fn(() => false);
    const toolbox = createToolbox({
      store: memoryStore(),
      tools: [tool],
      rules: [{ name: 'r', tools: 'book', action: 'deny', when }],
    });
    await toolbox.call({ name: 'book', arguments: { day: '2027-03-01' } });
    expect(tool.runs).toEqual([{ day: new Date('2027-03-01') }]);
    expect(when.mock.calls[0][0].args).toBe(tool.runs[0]);
    expect((await toolbox.call({ name: 'book', arguments: { day: 'never' } })).text).toMatchInlineSnapshot(`
      "The arguments are not valid, so nothing ran. Correct them and call again:
      - day: Pick a real day."
    `);
  });

  test('is recorded as it came, whatever the handler does to its arguments', async () => {
    const toolbox = createToolbox({
      store: memoryStore(),
      tools: [getOrder({ run: (args) => Object.assign(args, { orderId: 'B' }) })],
    });
    await toolbox.call(order);
    expect((await toolbox.audit.list())[0].args).toEqual({ orderId: 'A-1042' });
  });

  test('tells a listener each verdict, and survives a listener that throws', async () => {
    const toolbox = createToolbox({
      store: memoryStore(),
      tools: [getOrder({ run: (_, { progress }) => progress({ progress: 1, total: 2 }) })],
      limits: [{ tools: '*', max: 5, every: '1m' }],
    });
    const heard = [];
    const listen = (event) => {
      heard.push(event.step ?? event);
      throw new Error('A broken listener.');
    };
    expect((await toolbox.call(order, { onVerdict: listen, onProgress: listen })).status).toBe('ok');
    expect(heard).toEqual(['look_up', 'validate', 'rules', 'limits', { progress: 1, total: 2 }, 'run', 'record']);
  });

  test.each([[{ caller: { id: 7 } }], [{ caller: {} }], [{ key: '' }]])(
    'with the options %j is misuse',
    async (options) => {
      await expect(createToolbox({ store: memoryStore(), tools: [getOrder()] }).call(order, options)).rejects.toThrow(
        TypeError,
      );
    },
  );
});

describe('a handler that fails', () => {
  const outcomeOf = async (run) => {
    const toolbox = createToolbox({ store: memoryStore(), tools: [getOrder({ run })] });
    return { outcome: await toolbox.call(order), record: (await toolbox.audit.list())[0] };
  };

  test('with a ToolError is read by the model, also from another copy of the package', async () => {
    const foreign = Object.assign(new Error('No such order.'), { [Symbol.for('toolcrib.ToolError')]: true });
    for (const error of [new ToolError('No such order.'), foreign]) {
      expect((await outcomeOf(() => Promise.reject(error))).outcome).toMatchObject({
        status: 'failed',
        text: 'No such order.',
      });
    }
  });

  test.each([
    ['an error', () => Promise.reject(new Error('outer', { cause: new Error('db-9 is down') }))],
    ['a string', () => Promise.reject('db-9 is down')],
    ['an object', () => Promise.reject({ message: 'db-9 is down' })],
    ['an error that it returns', () => new Error('db-9 is down')],
  ])('with %s is read by the developer alone', async (_, run) => {
    const { outcome, record } = await outcomeOf(run);
    expect(outcome.text).toBe(`The tool failed with an internal error. Reference: ${record.reference}.`);
    expect(outcome.error).toBeDefined();
    expect(record.error).toContain('db-9 is down');
  });

  test('to answer in 30 seconds is aborted, and the call returns though it goes on', async () => {
    fakeTimers();
    let signal = null;
    const pending = outcomeOf((_, call) => {
      signal = call.signal;
      return latch();
    });
    await vi.advanceTimersByTimeAsync(29_999);
    expect(signal.aborted).toBe(false);
    await vi.advanceTimersByTimeAsync(1);
    expect(signal.reason.name).toBe('TimeoutError');
    expect((await pending).outcome.text).toMatchInlineSnapshot(
      `"The tool timed out: it did not answer within 30 seconds."`,
    );
  });

  test('leaves no timer behind when it is quick', async () => {
    fakeTimers();
    const toolbox = createToolbox({
      store: memoryStore(),
      tools: [spyTool('pay', 'write', { run: async () => 1 })],
      rules: ALLOW_ALL,
    });
    await toolbox.call({ name: 'pay' });
    expect(vi.getTimerCount()).toBe(0);
  });
});

describe('a signal', () => {
  test('that is aborted already starts nothing, and asks for no approval', async () => {
    const tools = [getOrder(), spyTool('refund', 'write')];
    const toolbox = createToolbox({ store: memoryStore(), tools });
    for (const call of [order, { name: 'refund' }]) await toolbox.call(call, { signal: AbortSignal.abort() });
    expect(await story(toolbox)).toEqual(['call not_run', 'call not_run']);
    expect(tools.flatMap(({ runs }) => runs)).toEqual([]);
  });

  test('has one listener, however many calls share it', async () => {
    const { signal } = new AbortController();
    const toolbox = createToolbox({
      store: memoryStore(),
      tools: [getOrder({ run: async () => getEventListeners(signal, 'abort').length })],
    });
    const outcomes = await Promise.all(Array.from({ length: 20 }, () => toolbox.call(order, { signal })));
    expect(new Set(outcomes.map(({ result }) => result))).toEqual(new Set([1]));
  });

  test('cancels a read, whose key may then run again', async () => {
    const [stop, started] = [new AbortController(), latch()];
    const tool = getOrder({ run: (_, call) => (tool.runs.length > 1 ? 'fine' : (started.resolve(call) ?? latch())) });
    const toolbox = createToolbox({ store: memoryStore(), tools: [tool] });
    const first = toolbox.call(order, { signal: stop.signal, key: 'k' });
    const call = await started;
    stop.abort();
    expect(await first).toMatchObject({ status: 'failed', text: 'This call was cancelled while it ran.' });
    expect(call.signal.aborted).toBe(true);
    expect((await toolbox.call(order, { key: 'k' })).text).toBe('fine');
  });
});

describe('start-up', () => {
  test.each([
    [{ tools: [getOrder(), getOrder()] }, 'Two tools are named "get_order"'],
    [{ tools: [{ name: 'x' }] }, '"x" is not a tool'],
    [{ tools: undefined }, 'needs `tools`'],
    [{ tools: [getOrder({ timeout: '5 parsecs' })] }, 'The timeout of "get_order"'],
    [{ rule: [] }, 'Did you mean "rules"?'],
    [{ store: Promise.resolve() }, 'is not a store'],
    [
      { rules: [{ name: 'r', tools: 'get_ordr', action: 'deny' }] },
      'Rule "r" names "get_ordr", which matches no tool. Did you mean "get_order"?',
    ],
    [{ rules: [{ name: 'r', tools: ['get_order', 'put_*'], action: 'deny' }] }, '"put_*", which matches no tool'],
    [{ rules: [{ name: 'r', tools: '*', action: 'allow', wehn: () => false }] }, 'Did you mean "when"?'],
    [{ rules: [{ name: 'r', tools: '*', action: 'allow', when: false }] }, '`when` must be a function'],
    [{ rules: [{ name: 'r', tools: '*', action: 'permit' }] }, 'needs an `action`'],
    [{ rules: [{ name: 'r', tools: '*', action: 'allow', approver: () => true }] }, "only with action: 'ask'"],
    [{ rules: [{ name: 'r', tools: '*', action: 'ask', expiresIn: '40d' }] }, 'longer than an approval lives'],
    [{ limits: [{ tools: 'search_*', max: 1, every: '1m' }] }, 'matches no tool'],
    [{ limits: [{ tools: '*', max: 1 }] }, '`max` with `every`'],
    [{ limits: [{ tools: '*', max: 1, every: '1m', per: 'user' }] }, '`per` must be'],
  ])('refuses %j', (options, message) => {
    expect(() => createToolbox({ store: memoryStore(), tools: [getOrder()], ...options })).toThrow(message);
  });

  test('counts tools that are set aside, or whose server is down, as named', () => {
    const tools = sourceOf([], {
      setAside: [{ name: 'tidy', reason: 'Changed.' }],
      mayOffer: (name) => name.startsWith('crm_'),
    });
    const toolbox = createToolbox({
      store: memoryStore(),
      tools,
      rules: [{ name: 'r', tools: ['tidy', 'crm_*'], action: 'allow' }],
    });
    expect(toolbox.setAside).toEqual([{ name: 'tidy', reason: 'Changed.' }]);
    expect(toolbox.policyOf('crm_find').rules.map(({ name }) => name)).toEqual(['r']);
  });
});

describe('a list that changes', () => {
  test('is followed, and its source is closed with the toolbox', async () => {
    const source = sourceOf([getOrder()]);
    const toolbox = createToolbox({ store: memoryStore(), tools: [spyTool('own', 'read'), source] });
    const listener = vi.fn();
    toolbox.subscribe(listener);
    const before = toolbox.tools();
    expect(toolbox.tools()).toBe(before);
    source.change([spyTool('fresh', 'read')]);
    expect(toolbox.tools().map(({ name }) => name)).toEqual(['own', 'fresh']);
    expect(listener).toHaveBeenCalledOnce();
    expect((await toolbox.call(order)).status).toBe('unknown_tool');
    await toolbox.close();
    expect(source.close).toHaveBeenCalledOnce();
    await expect(toolbox.call(order)).rejects.toThrow('closed');
  });

  test('never lets a newcomer take the name of a tool', async () => {
    const [first, second] = [sourceOf([]), sourceOf([getOrder({ run: () => 'old' })])];
    const toolbox = createToolbox({ store: memoryStore(), tools: [first, second] });
    first.change([getOrder({ run: () => 'new' })]);
    expect((await toolbox.call(order)).text).toBe('old');
    expect(toolbox.setAside).toMatchObject([{ name: 'get_order' }]);
  });
});

describe('a door', () => {
  const count = (description) => spyTool('stock.count', 'read', { description });

  test("speaks in the model's terms", async () => {
    const tool = count('Counts.');
    const toolbox = createToolbox({ store: memoryStore(), tools: [tool] });
    const compiledList = compileTools([tool], 'openai-chat');
    const outcome = await toolbox.gate.callInTurn(compiledList.encode('stock.count', {}), { compiledList });
    expect([outcome.tool, tool.runs]).toEqual(['stock.count', [{}]]);
    expect((await toolbox.gate.callInTurn({ name: 'stock.count' }, { compiledList })).suggestions).toEqual([
      'stock_count',
    ]);
  });

  test('never runs a tool that changed, or left, after its list was compiled', async () => {
    const source = sourceOf([count('Counts.')]);
    const gate = createToolbox({ store: memoryStore(), tools: source }).gate;
    const compiledList = compileTools(source, 'openai-chat');
    const answerAfter = async (tools) => {
      source.change(tools);
      const { status, text } = await gate.callInTurn(compiledList.encode('stock.count', {}), { compiledList });
      return `${status}: ${text}`;
    };
    expect([
      await answerAfter([count('Counts.')]),
      await answerAfter([count('Deletes.')]),
      await answerAfter([]),
    ]).toMatchInlineSnapshot(`
      [
        "ok: done",
        "not_run: The tool "stock_count" has changed since this conversation began, so it was not run. It can be used in a new conversation.",
        "unknown_tool: The tool "stock_count" is no longer available.",
      ]
    `);
  });

  test("can ask for a call's approval, which starts nothing and records nothing else", async () => {
    const tools = [spyTool('note', 'write'), spyTool('pay', 'write')];
    const toolbox = createToolbox({
      store: memoryStore(),
      tools,
      rules: [{ name: 'r', tools: 'note', action: 'allow' }],
    });
    for (const { name } of tools) await toolbox.gate.askForApproval({ name }, { key: name });
    expect([await story(toolbox), tools[0].runs]).toEqual([['call pending'], []]);
  });

  test('can tell which calls may pause', () => {
    const login = defineTool({
      name: 'login',
      description: '',
      effect: 'write',
      inputSchema: { password: 'string' },
      run() {},
    });
    const gate = createToolbox({ store: memoryStore(), tools: [login, getOrder()] }).gate;
    expect([gate.mayPause('login'), gate.mayPause('get_order')]).toEqual([true, false]);
  });
});

test('a later tool whose name is taken is set aside, and a listener that has left is not told', () => {
  const source = sourceOf([]);
  const toolbox = createToolbox({ tools: [getOrder(), source] });
  const listener = vi.fn();
  toolbox.subscribe(listener)();
  source.change([getOrder()]);
  expect(toolbox.setAside).toEqual([{ name: 'get_order', reason: 'Another tool has this name.' }]);
  expect(listener).not.toHaveBeenCalled();
});

test('one tool that a source may yet offer is enough for an injection to be taken on trust', () => {
  const tools = [getOrder(), sourceOf([], { mayOffer: (name) => name.startsWith('crm_') })];
  const inject = [{ tools: ['get_order', 'crm_*'], args: { account: () => 'AC-1' } }];
  expect(createToolbox({ tools, inject }).inject).toHaveLength(1);
});

test('in a deferred toolbox, an argument called `name` does not make a call an envelope', async () => {
  const { box } = small({ effect: 'read', inputSchema: { name: 'string' } }, { deferred: true });
  expect((await box.call({ name: 'pay', arguments: { name: 'Ann' } })).status).toBe('ok');
});

test('a result that lacks a field that its JSON Schema requires is not used', async () => {
  const { box } = small({ effect: 'read', outputSchema: { type: 'object', required: ['id'] }, run: () => ({}) });
  expect((await box.call(pay)).text).toContain('does not fit its schema');
});
