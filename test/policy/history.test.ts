import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { generateText, isStepCount } from 'ai';
import { createToolbox, memoryStore, runLoop, ToolError, toolContent } from 'toolcrib';
import { gatedTools } from 'toolcrib/ai-sdk';
import { mcpHandler } from 'toolcrib/mcp';
import { scriptedModel } from 'toolcrib/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { fakeModel } from '../frameworks/fake-model.ts';
import { APIS, fakeApi, responseOf } from '../support/fake-api.ts';
import { connect } from '../support/mcp.ts';
import { collect, DAY, latch, onEveryStore, travel } from '../support/stores.ts';
import { ALLOW, ann, chat, getOrder, refund, shopTools, statusesOf } from './shop.ts';

const LOOK_FIRST = {
  name: 'look-first',
  tools: 'refund',
  action: 'deny',
  uses: ['history'],
  when: ({ args, history }) => !history.some(({ tool, result }) => tool === 'get_order' && result.id === args.order),
};
const ONCE = {
  name: 'once',
  tools: 'refund',
  action: 'deny',
  uses: ['writes'],
  when: ({ args, writes }) => writes.some((write) => write.args.order === args.order),
};
const shop = (rule, run?) => ({ tools: shopTools(run), rules: [ALLOW, rule] });
const today = () => ({ caller: ann, conversationId: `mcp:${new Date().toISOString().slice(0, 10)}` });
const inMemory = (options) => createToolbox({ store: memoryStore(), ...options });

/** A rule that matches nothing, and keeps what it was last given. */
function watcher() {
  const last = {};
  const when = ({ history, writes }) => !Object.assign(last, { history, writes });
  return { last, rule: { name: 'watch', tools: 'refund', action: 'deny', uses: ['history', 'writes'], when } };
}

/** A store that counts the rows that are read or written. */
function counting(store) {
  const touched = [];
  const get = (id) => touched.push(id) && store.get(id);
  const transact = (ids, change) => touched.push(...ids) + 1 && store.transact(ids, change);
  return { store: { ...store, get, transact }, history: () => touched.splice(0).filter((id) => /^history/.test(id)) };
}

onEveryStore((setUp) => {
  test('`writes` has those that were made before any rule read them', async () => {
    const { toolbox } = await setUp();
    const before = toolbox({ tools: shopTools(), rules: [ALLOW] });
    const others = [{ conversationId: 'chat-2' }, { caller: { id: 'ann', tenant: 'acme' } }];
    await before.call(refund(10, 'A'), { ...chat, key: 'k' });
    for (const other of others) await before.call(refund(10, 'B'), { ...chat, ...other });
    const after = toolbox(shop(ONCE));
    const outcomes = [];
    for (const order of 'ABBA') outcomes.push(await after.call(refund(10, order), chat));
    expect(statusesOf(outcomes)).toEqual(['denied', 'ok', 'denied', 'denied']);
    expect((await after.call(refund(10, 'A'), { ...chat, key: 'k' })).status).toBe('ok');

    const { last, rule } = watcher();
    await toolbox(shop(rule)).call(refund(10, 'C'), chat);
    expect(last.writes.map(({ args }) => args.order)).toEqual(['A', 'B']);
  });

  test("over MCP they are those of the caller's last day", async () => {
    const { toolbox } = await setUp();
    travel(DAY - (Date.now() % DAY) + DAY / 2);
    await toolbox({ tools: shopTools(), rules: [ALLOW] }).call(refund(), today());
    const after = toolbox(shop(ONCE));
    travel(0.9 * DAY);
    expect((await after.call(refund(), today())).status).toBe('denied');
    travel(0.2 * DAY);
    expect((await after.call(refund(), today())).status).toBe('ok');
  });

  test('a rule denies if the record has such a write only masked', async () => {
    const { toolbox } = await setUp();
    await toolbox({ tools: shopTools(), rules: [ALLOW], mask: [/A/] }).call(refund(), chat);
    expect((await toolbox(shop(ONCE)).call(refund(), chat)).text).toContain('part of it was not kept');
  });

  const by = { id: 'dpo' };
  const pruneAll = (box) => box.audit.prune({ before: Date.now() + DAY }, { by });

  test.each([
    ['its caller is erased', (box) => box.audit.erase({ caller: 'ann' }, { by })],
    ['its conversation is erased', (box) => box.audit.erase({ conversationId: chat.conversationId }, { by })],
    ["its caller's id is erased as text", (box) => box.audit.erase({ containing: 'ann' }, { by })],
    ['its argument is erased', (box) => box.audit.erase({ containing: 'A-17' }, { by })],
    ['it is pruned', pruneAll],
  ])('a rule denies after such a write if %s', async (_, remove) => {
    const { toolbox } = await setUp();
    const before = toolbox({ tools: shopTools(), rules: [ALLOW] });
    await before.call(refund(10, 'A-17'), chat);
    await remove(before);
    const after = toolbox(shop(ONCE));
    expect((await after.call(refund(10, 'A-17'), chat)).text).toContain('part of it was not kept');
    for (const other of [{ conversationId: 'chat-2' }, { caller: { id: 'ann', tenant: 'acme' } }]) {
      expect((await after.call(refund(10, 'A-17'), { ...chat, ...other })).status).toBe('ok');
    }
  });

  test('a prune takes nothing from a rule that was there before the writes, and nor does a dry run', async () => {
    const { toolbox } = await setUp();
    await toolbox(shop(ONCE)).call(refund(10, 'A'), chat);
    const box = toolbox({ tools: shopTools(), rules: [ALLOW] });
    await pruneAll(box);
    await box.call(refund(10, 'B'), chat);
    await box.audit.erase({ caller: 'ann' }, { by, dryRun: true });
    const [after, outcomes] = [toolbox(shop(ONCE)), []];
    for (const order of 'ABC') outcomes.push(await after.call(refund(10, order), chat));
    expect(statusesOf(outcomes)).toEqual(['denied', 'denied', 'ok']);
  });

  test('a prune that a follower held up leaves a rule its writes', async () => {
    const { toolbox } = await setUp();
    const before = toolbox({ tools: shopTools(), rules: [ALLOW] });
    await before.follow('export', () => {}, { untilIdle: true });
    await before.call(refund(10, 'A'), chat);
    expect(await pruneAll(before)).toEqual({ records: 0, heldBy: 'export' });
    expect((await toolbox(shop(ONCE)).call(refund(10, 'B'), chat)).status).toBe('ok');
  });

  test('over MCP, a write that was pruned counts for a day', async () => {
    const { toolbox } = await setUp();
    travel(DAY - (Date.now() % DAY) + DAY / 2);
    const before = toolbox({ tools: shopTools(), rules: [ALLOW] });
    await before.call(refund(), today());
    await pruneAll(before);
    const after = toolbox(shop(ONCE));
    travel(0.9 * DAY);
    expect((await after.call(refund(), today())).status).toBe('denied');
    travel(0.2 * DAY);
    expect((await after.call(refund(), today())).status).toBe('ok');
  });

  test('a `toolbox.for` that takes over a conversation with writes does not take it for a new one', async () => {
    const box = (await setUp()).toolbox(shop(ONCE));
    const send = ({ answer }, call, history) => {
      const response = responseOf('anthropic', { calls: [{ name: call.name, args: call.arguments }] });
      return answer(response, { history, key: crypto.randomUUID() });
    };
    const open = (options?) => box.for('anthropic', options);
    const [{ messages: reads }, kept] = [await send(open(), getOrder(), []), open()];
    const { messages: writes, outcomes } = await send(kept, refund(10, 'A'), reads);
    expect(statusesOf([...outcomes, ...(await send(kept, refund(10, 'B'), writes)).outcomes])).toEqual(['ok', 'ok']);
    expect((await send(open(), refund(10, 'A'), writes)).outcomes[0].text).toContain('has no `conversationId`');
    expect((await send(open({ conversationId: 'chat' }), refund(10, 'C'), writes)).outcomes[0].status).toBe('ok');
  });

  test('its other calls still have a conversation, for limits and on the record', async () => {
    const limits = [{ tools: 'get_order', per: 'conversation', max: 1, every: '1h' }];
    const box = (await setUp()).toolbox({ ...shop(ONCE), limits });
    const responseTo = (call) => responseOf('anthropic', { calls: [{ name: call.name, args: call.arguments }] });
    const { messages: history } = await box.for('anthropic').answer(responseTo(refund()), { key: 'k' });
    const { answer } = box.for('anthropic');
    const read = async () => (await answer(responseTo(getOrder()), { history })).outcomes[0].status;
    expect([await read(), await read()]).toEqual(['ok', 'rate_limited']);
    expect((await box.audit.list()).filter(({ conversationId }) => !conversationId)).toEqual([]);
  });

  test('history is the calls that ended ok, of this caller, tenant and conversation, in any process', async () => {
    const { toolbox } = await setUp();
    const { last, rule } = watcher();
    const [one, two] = [toolbox(shop(rule)), toolbox(shop(rule))];
    await one.call(getOrder('A'), chat);
    await one.call(getOrder('gone'), chat);
    await one.call(getOrder('B'), { ...chat, conversationId: 'chat-2' });
    await one.call(getOrder('C'), { ...chat, caller: { id: 'bob' } });
    await one.call(getOrder('D'), { ...chat, caller: { id: 'ann', tenant: 'acme' } });
    await two.call(refund(5), chat);
    await one.call(refund(6), chat);
    expect(last.history).toEqual([
      { tool: 'get_order', args: { order: 'A' }, result: { id: 'A', total: 80 } },
      { tool: 'refund', args: { order: 'A', amount: 5 }, result: 'Refunded.' },
    ]);
  });

  test('of writes that race in one conversation, one runs', async () => {
    const { toolbox } = await setUp();
    const options = shop(ONCE);
    const outcomes = await Promise.all([1, 2, 3, 4, 5].map((amount) => toolbox(options).call(refund(amount), chat)));
    expect(statusesOf(outcomes).sort()).toEqual(['denied', 'denied', 'denied', 'denied', 'ok']);
    expect(options.tools[1].runs).toHaveLength(1);
  });

  test('a write counts unless it is known to have had no effect', async () => {
    const box = (await setUp()).toolbox(shop(ONCE));
    const status = async (order) => (await box.call(refund(10, order), chat)).status;
    expect([await status('gone'), await status('gone')]).toEqual(['failed', 'failed']);
    expect([await status('lost'), await status('lost')]).toEqual(['interrupted', 'denied']);
    const [{ id }] = await box.interrupted.list();
    await box.interrupted.settle(id, { by: { id: 'sue' }, applied: false });
    expect(await status('lost')).toBe('interrupted');
  });

  test('a process reads a long conversation once, and then only what is new', async () => {
    const { toolbox, open } = await setUp();
    const { last, rule } = watcher();
    const { store, history } = counting(open());
    const [writer, reader] = [toolbox(shop(rule)), toolbox({ ...shop(rule), store })];
    const orders = Array.from({ length: 150 }, (_, i) => `O${i}`);
    for (const order of orders) await writer.call(getOrder(order), chat);
    await Promise.all([reader.call(refund(1, 'gone'), chat), reader.call(refund(2, 'gone'), chat)]);
    expect(last.history.map(({ args }) => args.order)).toEqual(orders);
    await writer.call(getOrder('new'), chat);
    history();
    await reader.call(refund(), chat);
    expect(last.history).toHaveLength(151);
    expect(new Set(history()).size).toBeLessThan(10);
  });

  test('a conversation of which any part has expired is not taken for a shorter one', async () => {
    const { toolbox } = await setUp();
    const box = toolbox(shop(ONCE));
    await box.call(refund(), chat);
    travel(31 * DAY);
    for (const each of [box, toolbox(shop(ONCE))]) {
      expect((await each.call(refund(), chat)).text).toBe(
        'This call is not allowed. Its rule needs the conversation so far, and part of it has expired.',
      );
    }
  });
});

describe('rules', () => {
  test('with no conversation, a rule that needs one denies, and other tools run', async () => {
    const box = inMemory(shop(LOOK_FIRST));
    expect((await box.call(getOrder())).status).toBe('ok');
    expect(await box.call(refund())).toMatchObject({
      rule: 'look-first',
      text: expect.stringContaining('has no `conversationId`'),
    });
  });

  test('a repeat of a key is judged by what came before its first delivery', async () => {
    const box = inMemory(shop({ ...ONCE, when: ({ writes }) => writes.some(({ args }) => args.amount > 1) }));
    await box.call(refund(1), { ...chat, key: 'first' });
    await box.call(refund(2), { ...chat, key: 'second' });
    for (const [amount, key] of [
      [1, 'first'],
      [2, 'second'],
    ]) {
      expect((await box.call(refund(amount), { ...chat, key })).status).toBe('ok');
    }
  });

  test('so is a person who settles a write', async () => {
    const seen = [];
    const approver = ({ writes }) => seen.push(writes.map(({ args }) => args.order)) > 0;
    const when = ({ args }) => args.order === 'lost';
    const box = inMemory(shop({ tools: 'refund', action: 'ask', uses: ['writes'], when, approver }));
    const [by, send] = [{ id: 'sue' }, (order) => box.call(refund(10, order), chat)];
    await send('A');
    await box.approvals.approve((await send('lost')).approvalId, { by });
    await send('lost');
    await send('B');
    const [{ id }] = await box.interrupted.list();
    await box.interrupted.settle(id, { by, applied: true });
    expect(seen.at(-1)).toEqual(['A']);
  });

  test('a key that was freed is judged by all that came before its retry', async () => {
    const run = vi.fn(() => 'Refunded.');
    run.mockImplementationOnce(() => {
      throw new ToolError('The bank is closed.', { notRun: true });
    });
    const box = inMemory(shop(ONCE, { refund: run }));
    const outcomes = [];
    for (const key of ['first', 'second', 'first']) outcomes.push(await box.call(refund(), { ...chat, key }));
    expect(statusesOf(outcomes)).toEqual(['not_run', 'ok', 'denied']);
  });

  test('so is a key that has expired, if its write is known only from the record', async () => {
    const store = memoryStore();
    await createToolbox({ store, tools: shopTools(), rules: [ALLOW] }).call(refund(), { ...chat, key: 'k' });
    travel(31 * DAY);
    const box = createToolbox({ store, ...shop(ONCE) });
    expect((await box.call(refund(), { ...chat, key: 'k' })).status).toBe('denied');
  });

  test('a write that still runs is among the writes, and not in the history', async () => {
    const { last, rule } = watcher();
    const [started, done] = [latch(), latch()];
    const box = inMemory(shop(rule, { refund: ({ amount }) => amount === 1 && (started.resolve() ?? done) }));
    const slow = box.call(refund(1), chat);
    await started;
    await box.call(refund(2), chat);
    expect(last).toEqual({ history: [], writes: [{ tool: 'refund', args: { order: 'A', amount: 1 }, result: null }] });
    done.resolve();
    await slow;
  });

  test('history holds no secret, has an edit as it ran, and is not for a rule to change', async () => {
    const { last, rule } = watcher();
    const get_order = ({ order }) =>
      order === 'A' ? { id: 'A', apiKey: 'sk-12345678' } : toolContent([{ type: 'text', text: 'B' }]);
    const box = inMemory({ tools: shopTools({ get_order }), rules: [rule] });
    await box.call(getOrder('A'), chat);
    await box.call(getOrder('B'), chat);
    const { approvalId } = await box.call(refund(90), chat);
    await box.approvals.approve(approvalId, { by: { id: 'sue' }, args: { order: 'A', amount: 9 } });
    await box.call(refund(90), chat);
    await box.call(refund(1), chat);
    expect(JSON.stringify(last)).not.toContain('sk-1');
    expect(last.history.slice(1)).toMatchObject([{ result: 'B' }, { args: { amount: 9 } }]);
    expect(() => Object.assign(last.history[0].result, { id: 'B' })).toThrow(TypeError);
  });

  test('a masked argument is not stored as it is, and is still compared whole, and found by an erasure', async () => {
    const store = memoryStore();
    const box = createToolbox({ ...shop(ONCE), store, mask: [/card-\d+/] });
    const status = async (order) => (await box.call(refund(10, order), chat)).status;
    expect([await status('card-41'), await status('card-42'), await status('card-41')]).toEqual(['ok', 'ok', 'denied']);
    expect(JSON.stringify(await collect(store.scan()))).not.toContain('card-4');
    expect((await box.audit.erase({ containing: 'card-42' }, { by: { id: 'dana' } })).histories).toBe(1);
    expect(await status('card-43')).toBe('denied');
  });

  test('a rule that forgets `uses` denies, and the error says what to add', async () => {
    const outcome = await inMemory(shop({ ...LOOK_FIRST, uses: undefined })).call(refund(), chat);
    expect([outcome.status, outcome.error.message]).toEqual(['denied', expect.stringContaining("uses: ['history']")]);
    expect(() => inMemory(shop({ ...LOOK_FIRST, uses: ['past'] }))).toThrow('`uses` must be a list');
  });

  test('a toolbox whose rules use neither keeps nothing', async () => {
    const { store, history } = counting(memoryStore());
    const box = createToolbox({ tools: shopTools(), rules: [ALLOW], store });
    await box.call(getOrder(), chat);
    await box.call(refund(), chat);
    expect(history()).toEqual([]);
  });
});

describe('doors', () => {
  const turn = (...calls) => ({ calls: calls.map(({ name, arguments: args }) => ({ name, args })) });

  test.each(APIS)('the loop on %s: a sibling is not history, and the turn before is', async (api) => {
    const model = fakeApi(api, [turn(getOrder(), refund()), turn(refund()), 'Done.']).model();
    const { outcomes } = await runLoop({ model, toolbox: inMemory(shop(LOOK_FIRST)), prompt: 'Refund A.' });
    expect(statusesOf(outcomes)).toEqual(['ok', 'denied', 'ok']);
  });

  test('the loop: a branch that was left is not history, though its ids come again, but its writes count', async () => {
    const toolbox = inMemory({ tools: shopTools(), rules: [ALLOW, LOOK_FIRST, ONCE] });
    const run = (conversation, ...calls) => {
      const model = scriptedModel([...calls.map((call) => ({ calls: [call] })), 'Done.']);
      return runLoop({ model, toolbox, conversation: structuredClone(conversation), prompt: 'Go on.' });
    };
    const { conversation: root } = await run(undefined);
    await run(root, getOrder('A'), refund());
    expect((await run(root, getOrder('B'), refund())).outcomes[1].rule).toBe('look-first');
    expect((await run(root, getOrder('A'), refund())).outcomes[1].rule).toBe('once');
  });

  test('the loop: a call that waited keeps its history', async () => {
    const toolbox = inMemory({ tools: shopTools(), rules: [LOOK_FIRST] });
    const model = scriptedModel([{ calls: [getOrder()] }, { calls: [refund()] }, 'Done.']);
    const { conversation, pending } = await runLoop({ model, toolbox, prompt: 'Refund A.' });
    await toolbox.approvals.approve(pending[0].approvalId, { by: { id: 'sue' } });
    const { outcomes } = await runLoop({ model, toolbox, conversation: JSON.parse(JSON.stringify(conversation)) });
    expect(statusesOf(outcomes)).toEqual(['ok']);
  });

  test.each(APIS)('answer on %s, with and without the messages', async (api) => {
    const { answer } = inMemory(shop(LOOK_FIRST)).for(api);
    const send = (calls, options?) => answer(responseOf(api, turn(...calls)), { key: crypto.randomUUID(), ...options });
    const first = await send([getOrder(), refund()]);
    expect(statusesOf(first.outcomes)).toEqual(['ok', 'denied']);
    expect(statusesOf((await send([refund()])).outcomes)).toEqual(['ok']);
    expect(statusesOf((await send([refund()], { history: first.messages })).outcomes)).toEqual(['ok']);
    expect(statusesOf((await send([refund()], { history: [] })).outcomes)).toEqual(['denied']);
  });

  test('the AI SDK', async () => {
    const toolbox = inMemory(shop(LOOK_FIRST));
    const request = async (...turns) => {
      const outcomes = [];
      const { tools } = gatedTools(toolbox, 'openai-chat', { ...chat, onOutcome: (each) => outcomes.push(each) });
      const calls = turns.map((calls, i) => calls.map((call, j) => [`call_${i}${j}`, call.name, call.arguments]));
      await generateText({
        model: fakeModel('openai-chat', calls).model,
        tools,
        prompt: 'Go.',
        stopWhen: isStepCount(9),
      });
      return statusesOf(outcomes.filter(({ tool }) => tool === 'refund'));
    };
    expect(await request([getOrder(), refund()], [refund()])).toEqual(['denied', 'ok']);
    expect(await request([refund(11)])).toEqual(['denied']);
  });

  async function overMcp(rule) {
    const handler = mcpHandler(inMemory(shop(rule)), { authenticate: () => ann, hold: 0 });
    onTestFinished(handler.close);
    const fetch = (url, init) => handler.fetch(new Request(url, init));
    return async (revision) => {
      const transport = new StreamableHTTPClientTransport(new URL('http://localhost/'), { fetch });
      const client = await connect(transport, revision);
      return async (call) => !(await client.callTool(call)).isError;
    };
  }

  test('MCP: a session is a conversation', async () => {
    const open = await overMcp(LOOK_FIRST);
    const [one, two] = [await open('2025-11-25'), await open('2025-11-25')];
    await one(getOrder());
    expect([await two(refund()), await one(refund())]).toEqual([false, true]);
  });

  test("MCP: with no session it is the caller's last 24 hours, also across midnight", async () => {
    travel(0);
    vi.setSystemTime('2027-03-01T23:59:00Z');
    const runs = await (await overMcp(ONCE))('2026-07-28');
    expect(await runs(refund())).toBe(true);
    travel(DAY - 1000);
    expect([await runs(refund()), await runs(refund(10, 'B'))]).toEqual([false, true]);
    travel(2000);
    expect([await runs(refund()), await runs(refund(10, 'B'))]).toEqual([true, false]);
  });
});

describe('the note that writes were removed', () => {
  const by = { id: 'dpo' };

  test('does not grow with the conversation, and a rule still denies', async () => {
    const store = memoryStore();
    const before = createToolbox({ store, tools: shopTools(), rules: [ALLOW] });
    for (let order = 0; order < 3000; order++) await before.call(refund(1, `A${order}`), chat);
    await before.audit.prune({ before: Date.now() + DAY }, { by });
    const sizes = (await collect(store.scan())).map(([, row]) => row.value.length);
    expect(Math.max(...sizes)).toBeLessThan(60_000);
    const after = createToolbox({ store, ...shop(ONCE) });
    expect((await after.call(refund(1, 'A0'), chat)).text).toContain('part of it was not kept');
  });

  test('lasts for a year after the keys', async () => {
    const store = memoryStore();
    const before = createToolbox({ store, tools: shopTools(), rules: [ALLOW] });
    await before.call(refund(), chat);
    await before.audit.prune({ before: Date.now() + DAY }, { by });
    travel(394 * DAY);
    expect((await createToolbox({ store, ...shop(ONCE) }).call(refund(), chat)).status).toBe('denied');
  });

  test('that was shortened counts over MCP for a day after its last write', async () => {
    const store = memoryStore();
    travel(DAY - (Date.now() % DAY));
    const before = createToolbox({ store, tools: shopTools(), rules: [ALLOW] });
    await before.call(refund(), today());
    travel(DAY / 2);
    for (let order = 0; order < 1000; order++) await before.call(refund(1, `A${order}`), today());
    await before.audit.prune({ before: Date.now() + DAY }, { by });
    travel(0.9 * DAY);
    expect((await createToolbox({ store, ...shop(ONCE) }).call(refund(1, 'A0'), today())).status).toBe('denied');
  });

  test('does not keep a full memory store from erasing', async () => {
    const store = memoryStore({ maxRows: 1 });
    const box = createToolbox({ store, tools: shopTools(), rules: [ALLOW] });
    await box.call(refund(10, 'A-17'), chat);
    await box.audit.erase({ caller: 'ann' }, { by });
    expect(JSON.stringify(await box.audit.list())).not.toContain('A-17');
  });
});
