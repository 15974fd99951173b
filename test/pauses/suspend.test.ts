import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { createToolbox, memoryStore, runLoop, ToolError, toolContent } from 'toolcrib';
import { mcpHandler } from 'toolcrib/mcp';
import { scriptedModel } from 'toolcrib/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { responseOf } from '../support/fake-api.ts';
import { connect, eventually } from '../support/mcp.ts';
import { ALLOW_ALL, collect, DAY, flaky, latch, onEveryStore, spyTool, story, travel } from '../support/stores.ts';

const ann = { id: 'ann', tenant: 'acme', role: 'clerk' };
const SUE = { by: { id: 'sue' } };
const JOB = { name: 'job', arguments: { amount: 5 } };

/** A tool that hands each call to a queue. `meanwhile` runs before it suspends. */
function job(effect, { meanwhile, expiresIn, ...spec } = {}) {
  const tickets = [];
  async function run(_, call) {
    tickets.push(call.ticket);
    await meanwhile?.(call.ticket);
    return call.suspend({ expiresIn });
  }
  return Object.assign(spyTool('job', effect, { run, ...spec }), { tickets });
}

const inMemory = (tool, options) =>
  createToolbox({ tools: [tool], rules: ALLOW_ALL, store: memoryStore(), ...options });
const call = (toolbox, key, more) => toolbox.call(JOB, { caller: ann, key, ...more });

onEveryStore((setUp) => {
  async function twoProcesses(tool, options) {
    const database = await setUp();
    const open = () => database.toolbox({ tools: [tool], rules: ALLOW_ALL, ...options });
    return [open(), open(), database];
  }

  describe.each(['read', 'write'])('a %s', (effect) => {
    test.each(['k', undefined])(
      'with the key %s is running until another process completes it, once',
      async (given) => {
        const tool = job(effect);
        const [a, b] = await twoProcesses(tool);
        const { status, key, expiresAt } = await call(a, given, { conversationId: 'chat-7' });
        travel(DAY);
        expect([status, await call(b, key)]).toMatchObject(['running', { status: 'running', expiresAt }]);
        expect(await b.suspended.list()).toMatchObject([
          { tool: 'job', caller: 'ann', tenant: 'acme', key, expiresAt },
        ]);
        expect([await b.suspended.list({ tenant: 'globex' }), await b.interrupted.list()]).toEqual([[], []]);

        const both = await Promise.all([a, b].map((box) => box.complete(tool.tickets[0], { result: { rows: 3 } })));
        expect(both.map(({ code = 'ok' }) => code).sort()).toEqual(['already_completed', 'ok']);
        expect(await call(a, key)).toMatchObject({ status: 'ok', result: { rows: 3 } });
        expect([tool.runs.length, await a.suspended.list()]).toEqual([1, []]);
        expect(await a.audit.list({ kind: 'completion' })).toMatchObject([
          { outcome: 'ok', key, conversationId: 'chat-7', callerDetails: ann, result: '{"rows":3}' },
        ]);
      },
    );

    test('may be completed before its handler returns', async () => {
      const answers = [];
      const meanwhile = async (ticket) => {
        for (const result of ['first', 'second']) answers.push(await b.complete(ticket, { result }));
      };
      const [a, b] = await twoProcesses(job(effect, { meanwhile }));
      expect(await call(a)).toMatchObject({ status: 'ok', text: 'first' });
      expect(answers).toMatchObject([{ ok: true }, { code: 'already_completed' }]);
      expect(await story(a, { kind: 'call' })).toEqual(['call ok']);
    });

    test('that expires stays so, and its completion is a late record', async () => {
      const tool = job(effect, { expiresIn: '1h' });
      const [a, b] = await twoProcesses(tool);
      await call(a, 'k');
      travel(DAY);
      const status = effect === 'read' ? 'failed' : 'interrupted';
      expect([(await call(b, 'k')).status, await b.suspended.list()]).toEqual([status, []]);
      expect(await b.interrupted.list()).toHaveLength(effect === 'read' ? 0 : 1);
      await b.follow('cron', () => {}, { untilIdle: true });
      expect((await b.complete(tool.tickets[0], { result: 'Done.' })).code).toBe('expired');
      expect((await story(a)).slice(-2)).toEqual(['completion expired', 'late ok']);
      expect([(await call(a, 'k')).status, tool.runs.length]).toEqual([status, 1]);
      if (effect === 'write')
        expect(await a.interrupted.list()).toMatchObject([{ late: { status: 'ok', text: 'Done.' } }]);
    });

    test('keeps its place under `concurrent`, and enters the history when it is completed', async () => {
      const tool = job(effect);
      const when = ({ history }) => !history.some(({ args, result }) => args.amount === 5 && result === 'Done.');
      const rules = [...ALLOW_ALL, { name: 'after-job', tools: 'next', action: 'deny', uses: ['history'], when }];
      const tools = [tool, spyTool('next', 'read')];
      const [a, b] = await twoProcesses(tool, { tools, rules, limits: [{ tools: 'job', concurrent: 1 }] });
      const options = { caller: ann, conversationId: 'chat-7' };
      const others = async () => [
        (await b.call({ name: 'next' }, options)).status,
        (await b.call({ name: 'job', arguments: { amount: 6 } }, options)).status,
      ];
      await a.call(JOB, options);
      travel(DAY);
      expect(await others()).toEqual(['denied', 'rate_limited']);
      await b.complete(tool.tickets[0], { result: 'Done.' });
      expect(await others()).toEqual(['ok', 'running']);
    });
  });

  test('the store holds neither the ticket nor a secret that the result repeats', async () => {
    const inputSchema = { password: 'string' };
    const tool = job('write', { inputSchema, present: (result, { password }) => `${result} (${password.length})` });
    const [a, b, database] = await twoProcesses(tool);
    const send = () => a.call({ name: 'job', arguments: { password: 'hunter2-hunter2' } }, { key: 'k' });
    const store = database.open();
    onTestFinished(() => store.close());
    const everything = async () => JSON.stringify([await collect(store.scan()), await collect(a.audit.records())]);
    await send();
    const before = await everything();
    await b.complete(tool.tickets[0], { result: 'Signed in with hunter2-hunter2' });
    expect((await send()).text).toBe('Signed in with [secret] (15)');
    for (const secret of ['hunter2', tool.tickets[0].split('.')[1]])
      expect(before + (await everything())).not.toContain(secret);
  });
});

test.each([
  [{ result: 'Done.' }, 'rate_limited'],
  [{ error: new Error('The line broke.') }, 'rate_limited'],
  [{ error: 'Nothing was sent.' }, 'running'],
])('a suspended write keeps its budget, and after %o another is %s', async (completion, status) => {
  const tool = job('write');
  const toolbox = inMemory(tool, { limits: [{ tools: 'job', sum: ({ args }) => args.amount, max: 8, every: '2d' }] });
  const another = async () => (await toolbox.call({ name: 'job', arguments: { amount: 4 } }, { caller: ann })).status;
  await call(toolbox);
  travel(DAY);
  expect(await another()).toBe('rate_limited');
  await toolbox.complete(tool.tickets[0], completion);
  expect(await another()).toBe(status);
});

test('an equal write asks while one is suspended, and nobody can settle that yet', async () => {
  const tool = job('write');
  const toolbox = inMemory(tool);
  await call(toolbox, 'first');
  expect(await call(toolbox, 'second')).toMatchObject({ status: 'pending', rule: 'unsettled-write' });
  const [{ id }] = await toolbox.suspended.list();
  expect((await toolbox.interrupted.settle(id, { ...SUE, applied: false })).code).toBe('still_running');
  await toolbox.complete(tool.tickets[0], { result: 1 });
  expect((await call(toolbox, 'third')).status).toBe('running');
});

test.each([
  [{ error: 'The disk is full.' }, 'failed', 'The disk is full.'],
  [{ error: new ToolError('Half done.', { mayHaveApplied: true }) }, 'interrupted', 'Half done.'],
  [{ error: new Error('ECONNRESET') }, 'interrupted', 'internal error'],
  [{ result: new Error('ECONNRESET') }, 'interrupted', 'internal error'],
  [{ result: { rows: 3 }, error: null }, 'ok', '{"rows":3}'],
  [{ result: { rows: 'many' } }, 'failed', 'does not fit its schema'],
  [{ result: { rows: 3, card: '4242-4242' } }, 'ok', '"card":"[masked]"'],
  [{ result: toolContent([{ type: 'text', text: 'Three rows.' }], { rows: 3 }) }, 'ok', 'Three rows.'],
])('%o ends a write as a handler would, early or not', async (completion, status, text) => {
  for (const isEarly of [true, false]) {
    const outputSchema = { type: 'object', properties: { rows: { type: 'number' } } };
    const tool = job('write', { outputSchema, meanwhile: (ticket) => isEarly && toolbox.complete(ticket, completion) });
    const toolbox = inMemory(tool, { mask: [/\d{4}-\d{4}/] });
    await call(toolbox, 'k');
    if (!isEarly) await toolbox.complete(tool.tickets[0], completion);
    const outcome = await call(toolbox, 'k');
    expect([outcome.status, outcome.text]).toEqual([status, expect.stringContaining(text)]);
    expect(outcome.text).not.toContain('ECONNRESET');
    expect(JSON.stringify(await toolbox.audit.list()).includes('ECONNRESET')).toBe(text === 'internal error');
  }
});

test('only the very ticket completes a call, and a refused try does not spend it', async () => {
  const tool = job('write');
  const store = memoryStore();
  const toolbox = inMemory(tool, { store });
  const { key } = await call(toolbox);
  const [ticket] = tool.tickets;
  const [{ id }] = await toolbox.suspended.list();
  for (const wrong of [undefined, {}, '', key, id, `${id}.${key}`, `${ticket}.1`, ` ${ticket}`]) {
    expect((await toolbox.complete(wrong, { result: 1 })).code).toBe('not_found');
  }
  for (const completion of [undefined, {}, { result: 1, error: 'No.' }]) {
    await expect(toolbox.complete(ticket, completion)).rejects.toThrow('either { result } or { error }');
  }
  await expect(toolbox.complete(ticket, { results: 1 })).rejects.toThrow('unknown field');
  expect((await createToolbox({ tools: [], store }).complete(ticket, { result: 1 })).code).toBe('invalid');
  expect(await toolbox.complete(ticket, { result: undefined })).toEqual({ ok: true });
  expect((await call(toolbox, key)).text).toBe('Done. The tool returned nothing.');
});

test('an approver’s edit is what runs, and the model is told of it with the result', async () => {
  const tool = job('write', { present: (result, { amount }) => `${result} ${amount}` });
  const toolbox = inMemory(tool, { rules: [] });
  const { approvalId } = await call(toolbox, 'k');
  await toolbox.approvals.approve(approvalId, { ...SUE, args: { amount: 2 } });
  await call(toolbox, 'k');
  expect(await toolbox.approvals.list({ status: 'used' })).toHaveLength(1);
  await toolbox.complete(tool.tickets[0], { result: 'Paid' });
  expect((await call(toolbox, 'k')).text).toBe(
    'An approver changed the arguments, and the tool ran with {"amount":2}.\nPaid 2',
  );
});

test('a handler that forgets to return suspend() is not taken to be done, and one that answers leaves no ticket', async () => {
  const forgetful = spyTool('job', 'write', { run: (_, { suspend }) => void suspend() });
  expect((await call(inMemory(forgetful))).status).toBe('running');
  const toolbox = inMemory(spyTool('job', 'write', { run: (_, { ticket }) => ticket }));
  expect((await toolbox.complete((await call(toolbox)).result, { result: 1 })).code).toBe('not_found');
});

test.each([
  ['before', 'Its ticket was completed.'],
  ['after', 'Done.'],
])(
  'if the process dies before it suspends, a completion %s its lease lapses is shown to who settles',
  async (when, text) => {
    const [store, handedOver] = [flaky(memoryStore()), latch()];
    const tool = job('write', { meanwhile: (ticket) => handedOver.resolve(ticket) ?? latch() });
    call(inMemory(tool, { store }), 'k');
    const ticket = await handedOver;
    const other = inMemory(tool, { store });
    if (when === 'after') travel(11_000);
    await other.complete(ticket, { result: 'Done.' });
    travel(11_000);
    expect((await call(other, 'k')).status).toBe('interrupted');
    expect(await other.interrupted.list()).toMatchObject([{ late: { status: 'ok', text } }]);
  },
);

test('a call that was erased while it was suspended is completed without its content', async () => {
  const tool = job('write');
  const toolbox = inMemory(tool);
  await call(toolbox, 'k');
  await toolbox.audit.erase({ caller: ann }, SUE);
  expect(await toolbox.complete(tool.tickets[0], { result: 'The export of ann' })).toEqual({ ok: true });
  expect(JSON.stringify(await toolbox.audit.list())).not.toMatch(/\bann\b|clerk/);
  expect([(await call(toolbox, 'k')).status, tool.runs.length]).toEqual(['ok', 1]);
});

describe.each(['read', 'write'])('the doors, with a %s', (effect) => {
  test('the loop pauses, holds the later write back, and goes on with the result', async () => {
    const [tool, mail] = [job(effect), spyTool('mail', 'write')];
    for (const calls of [[JOB], [JOB, { name: 'mail' }]]) {
      const options = { toolbox: inMemory(tool, { tools: [tool, mail] }), model: scriptedModel([{ calls }, 'Done.']) };
      const paused = await runLoop({ ...options, prompt: 'Go.' });
      const still = await runLoop({ ...options, conversation: paused.conversation });
      expect([paused.status, still.status, still.outcomes[0].status, mail.runs]).toEqual([
        'paused',
        'paused',
        'running',
        [],
      ]);
      await options.toolbox.complete(tool.tickets.at(-1), { result: 'Three rows.' });
      expect((await runLoop({ ...options, conversation: still.conversation })).status).toBe('done');
      expect(options.model.requests[1].results[0].text).toBe('Three rows.');
    }
    expect([tool.runs.length, mail.runs.length]).toEqual([2, 1]);
  });

  test.each([
    ['the same toolbox', (open) => Array(3).fill(open())],
    ['processes with one hashKey', (open) => [1, 2, 3].map(() => open({ hashKey: 'a key that is kept elsewhere' }))],
  ])('after a pause, `answer` in %s gives an earlier write’s result with its secrets', async (_, toolboxesOf) => {
    const [tool, store] = [job(effect), memoryStore()];
    const tools = [tool, spyTool('make_key', 'write', { run: () => ({ api_key: 'made-key' }) })];
    const open = (options) => inMemory(tool, { tools, store, ...options });
    const response = responseOf('anthropic', {
      calls: ['make_key', 'job'].map((name) => ({ id: name, name, args: {} })),
    });
    const answer = async (toolbox) => (await toolbox.for('anthropic').answer(response)).outcomes[0].text;
    const [first, second, third] = toolboxesOf(open);
    await answer(first);
    expect(await answer(open())).toBe('{"api_key":"[secret]"}');
    await answer(second);
    await third.complete(tool.tickets[0], { result: 'Three rows.' });
    expect(await answer(third)).toBe('{"api_key":"made-key"}');
  });

  test('`answer` pauses, and gets the result in another process', async () => {
    const [tool, store] = [job(effect), memoryStore()];
    const response = responseOf('anthropic', { id: 'msg_1', calls: [{ name: 'job', args: { amount: 5 } }] });
    const answer = () =>
      inMemory(tool, { store: { ...store } })
        .for('anthropic')
        .answer(response);
    expect([await answer(), await answer()]).toMatchObject(Array(2).fill({ status: 'paused', messages: [] }));
    await inMemory(tool, { store }).complete(tool.tickets[0], { result: 'Three rows.' });
    expect(await answer()).toMatchObject({ status: 'continue', outcomes: [{ text: 'Three rows.' }] });
    expect(tool.runs).toHaveLength(1);
  });

  async function overMcp(toolbox, hold, caller = ann, request = JOB) {
    const handler = mcpHandler(toolbox, { authenticate: () => caller, hold });
    onTestFinished(() => handler.close());
    const fetch = (url, init) => handler.fetch(new Request(url, init));
    const client = await connect(
      new StreamableHTTPClientTransport(new URL('http://localhost/'), { fetch }),
      '2026-07-28',
    );
    const { content, _meta } = await client.callTool(request);
    return _meta?.['toolcrib/status'] ?? content[0].text;
  }

  test('MCP holds the call until it is completed', async () => {
    const tool = job(effect);
    const toolbox = inMemory(tool);
    const held = overMcp(toolbox, '30s');
    await eventually(async () => expect(await toolbox.suspended.list()).toHaveLength(1));
    await toolbox.complete(tool.tickets[0], { result: 'Three rows.' });
    expect(await held).toBe('Three rows.');
  });

  test.each([
    ['Nothing was sent.', 'failed'],
    [new Error('The line broke.'), effect === 'read' ? 'failed' : 'interrupted'],
  ])('over MCP the error %o is collected once too', async (error, status) => {
    const tool = job(effect);
    const toolbox = inMemory(tool);
    await overMcp(toolbox, 0);
    await toolbox.complete(tool.tickets[0], { error });
    const next = status === 'failed' ? 'running' : 'pending';
    expect([await overMcp(toolbox, 0), await overMcp(toolbox, 0)]).toEqual([status, next]);
  });

  test('over MCP two calls of one caller are kept apart, and one that can’t be looked up does not run', async () => {
    const [tool, store] = [job(effect), flaky(memoryStore())];
    const toolbox = inMemory(tool, { store });
    await overMcp(toolbox, 0);
    await overMcp(toolbox, 0, ann, { name: 'job', arguments: { amount: 6 } });
    await toolbox.complete(tool.tickets[0], { result: 'Three rows.' });
    store.down = true;
    expect(await overMcp(toolbox, 0)).toBe('not_run');
    store.down = false;
    expect([await overMcp(toolbox, 0), tool.runs.length]).toEqual(['Three rows.', 2]);
  });

  test('over MCP a write that was completed in time is not made again by a client that comes back late', async () => {
    const tool = job(effect, { expiresIn: '1m' });
    const toolbox = inMemory(tool);
    await overMcp(toolbox, 0);
    await toolbox.complete(tool.tickets[0], { result: 'Three rows.' });
    travel(120_000);
    expect(await overMcp(toolbox, 0)).toBe(effect === 'write' ? 'Three rows.' : 'running');
  });

  test("over MCP a call of another tenant's namesake does not take the result away", async () => {
    const tool = job(effect);
    const [toolbox, namesake] = [inMemory(tool), { ...ann, tenant: 'globex' }];
    await overMcp(toolbox, 0);
    await overMcp(toolbox, 0, namesake);
    await toolbox.complete(tool.tickets[0], { result: 'For Acme.' });
    await toolbox.complete(tool.tickets[1], { result: 'For Globex.' });
    expect([await overMcp(toolbox, 0, namesake), await overMcp(toolbox, 0)]).toEqual(['For Globex.', 'For Acme.']);
  });

  test('over MCP an equal call of the same caller collects the result, once', async () => {
    const tool = job(effect);
    const toolbox = inMemory(tool);
    expect([await overMcp(toolbox, 0), await overMcp(toolbox, 0), tool.runs.length]).toEqual(['running', 'running', 1]);
    await toolbox.complete(tool.tickets[0], { result: 'Three rows.' });
    expect(await overMcp(toolbox, 0, { ...ann, tenant: 'globex' })).toBe('running');
    expect([await overMcp(toolbox, 0), await overMcp(toolbox, 0), tool.runs.length]).toEqual([
      'Three rows.',
      'running',
      3,
    ]);
  });
});

test.each([undefined, 'Any news?'])(
  'a suspended write whose key is forgotten is unknown to a resume with the prompt %s',
  async (prompt) => {
    const tool = job('write');
    const options = { toolbox: inMemory(tool), model: scriptedModel([{ calls: [JOB] }, 'Done.']) };
    const { conversation } = await runLoop({ ...options, prompt: 'Go.' });
    await options.toolbox.complete(tool.tickets[0], { result: 'Three rows.' });
    travel(40 * DAY);
    const { outcomes } = await runLoop({ ...options, conversation, prompt });
    expect([outcomes[0].status, tool.runs.length]).toEqual(['interrupted', 1]);
  },
);

test.each([
  ['decision applied', (toolbox, { id }) => toolbox.interrupted.settle(id, { ...SUE, applied: true })],
  ['late ok', (toolbox, _, ticket) => toolbox.complete(ticket, { result: 'Done.' })],
])('an expiry that no follower saw is on the record before the %s', async (last, end) => {
  const tool = job('write');
  const toolbox = inMemory(tool);
  await call(toolbox, 'k');
  travel(8 * DAY);
  await end(toolbox, (await toolbox.interrupted.list())[0], tool.tickets[0]);
  await toolbox.follow('log', () => {}, { untilIdle: true });
  expect(await story(toolbox)).toEqual(['intent started', 'call running', 'completion expired', last]);
});

test('a handler that timed out has its own end recorded, though its ticket was completed meanwhile', async () => {
  const mayEnd = latch();
  const tool = job('write', { timeout: 20, meanwhile: () => mayEnd.then(() => Promise.reject(new ToolError('No.'))) });
  const limits = [{ name: 'daily', tools: 'job', sum: ({ args }) => args.amount, max: 8, every: '1d' }];
  const toolbox = inMemory(tool, { limits });
  await call(toolbox, 'k');
  await toolbox.complete(tool.tickets[0], { result: 'Done.' });
  mayEnd.resolve();
  await expect
    .poll(() => story(toolbox), { timeout: 20_000 })
    .toEqual(['intent started', 'call interrupted', 'late ok', 'late failed']);
  expect((await toolbox.budgetUse('daily')).used).toBe(5);
});
