// What a rule is told of the earlier calls of a conversation, at the edges.

import { memoryStore, ToolError } from 'toolcrib';
import { expect, test } from 'vitest';
import { collect, DATABASES, DAY, latch, spyTool, travel } from '../support/stores.ts';
import { ALLOW, ASK, ann, crash, pay, racing, shortOfRoom, small, sue } from './small-toolbox.ts';

const chat = { caller: ann, conversationId: 'chat' };
const amount = (value, id) => ({ name: 'pay', arguments: { amount: value }, id });

/** `past(options)` gives the amounts that a rule is told of, or why the call was denied. */
function watching(spec, options) {
  let told = null;
  const when = ({ history, writes }) => {
    told = { history: history.map(({ args }) => args.amount), writes: writes.map(({ args }) => args.amount) };
    return true;
  };
  const rules = [ALLOW, { tools: 'look', action: 'deny', uses: ['history', 'writes'], when, reason: 'Seen.' }];
  const tools = [spyTool('look', 'read'), spyTool('pay', 'write', spec), spyTool('quote', 'read', spec)];
  const { box, open } = small({}, { tools, rules, ...options });
  async function past(more, toolbox = box) {
    const { text } = await toolbox.gate.callInTurn({ name: 'look' }, { ...chat, ...more });
    return text.endsWith('Seen.') ? told : text;
  }
  return { box, open, past };
}

test('a long conversation is told in order, to a process that followed it and to a new one', async () => {
  const { box, open, past } = watching();
  const amounts = Array.from({ length: 70 }, (_, i) => i);
  for (const value of amounts) {
    await box.call(amount(value), chat);
    if (value === 10) await past();
  }
  const all = { history: amounts, writes: amounts };
  expect(await Promise.all([past(), past(), past({}, open())])).toEqual([all, all, all]);
});

test('a read is in the history, and not among the writes, unless it failed', async () => {
  const { box, past } = watching({ run: (args) => (args.amount === 2 ? crash() : 'done') });
  for (const value of [1, 2]) await box.call({ ...amount(value), name: 'quote' }, chat);
  expect(await past()).toEqual({ history: [1], writes: [] });
});

test('a write whose result cannot be used is among the writes, and one that was refused is not', async () => {
  const { box, past } = watching({ run: (args) => (args.amount === 1 ? () => {} : new ToolError('No.')) });
  for (const value of [1, 2]) await box.call(amount(value), chat);
  expect(await past()).toEqual({ history: [], writes: [1] });
});

test.each([
  [
    [amount(1, 'a'), amount(2, 'a')],
    [1, 2],
  ],
  [
    [amount(1, 'a'), amount(1, 'a')],
    [1, 1],
  ],
  [[amount(1, 'a')], [1]],
  [[{ ...amount(2, 'a'), arguments: '{"amount": 2}' }], [2]],
  [[amount(1, 'b'), amount(3, 'a'), { ...amount(1, 'a'), arguments: '{' }], []],
])('a model that has seen %j has the history %j', async (seen, history) => {
  const { box, past } = watching();
  for (const [turn, value] of [1, 1, 2].entries()) await box.call(amount(value, 'a'), { ...chat, turnId: `t${turn}` });
  expect((await past({ seen: () => seen })).history).toEqual(history);
});

test('a conversation of which a full store has let a part go is not taken for a shorter one', async () => {
  const { box, past } = watching({}, { store: shortOfRoom(memoryStore()) });
  await box.call(pay, chat);
  expect(await past()).toBe(
    'This call is not allowed. Its rule needs the conversation so far, and part of it has expired.',
  );
});

test('a conversation that was read in time is incomplete all the same once its start has expired', async () => {
  const { box, past } = watching({}, { keyTtl: '1h', approvalTtl: '1m' });
  await box.call(pay, chat);
  expect((await past()).writes).toEqual([5]);
  travel(3_600_000);
  expect(await past()).toContain('part of it has expired');
});

test.each(['my-mcp:2030-01-01', 'mcp:2030-01-01-b'])(
  'the conversation %s is not taken for a day of MCP',
  async (conversationId) => {
    const { box, past } = watching();
    await box.call(pay, { ...chat, conversationId });
    travel(2 * DAY);
    expect((await past({ conversationId })).writes).toEqual([5]);
  },
);

const ERASED = expect.stringContaining('part of it was erased');
const storedText = async (store) => JSON.stringify(await collect(store.scan()));

test.each([
  [null, [ERASED, { history: [5], writes: [5] }]],
  ['acme', [{ history: [5], writes: [5] }, ERASED]],
])('an erasure for the tenant %s takes only that history', async (tenant, expected) => {
  const { box, past } = watching();
  const callers = [ann, { ...ann, tenant: 'acme' }];
  for (const caller of callers) await box.call(pay, { ...chat, caller });
  await box.audit.erase({ caller: 'ann', tenant }, { by: sue });
  expect([await past(), await past({ caller: callers[1] })]).toEqual(expected);
});

test('a call that is added to a history while that is being erased goes too', async () => {
  const store = memoryStore();
  const { box, open } = watching({}, { store });
  const quote = (value) => box.call({ ...amount(value), name: 'quote' }, chat);
  await quote(1);
  await open({ store: racing(store, () => quote(86753)) }).audit.erase({ caller: ann }, { by: sue });
  expect(await storedText(store)).not.toContain(':86753');
});

test('of a caller’s day, an erasure and each call count for 24 hours', async () => {
  const { box, past } = watching();
  const day = { conversationId: 'mcp:2027-01-01' };
  travel(0);
  await box.call(pay, { ...chat, ...day });
  await box.audit.erase({ caller: ann }, { by: sue });
  travel(DAY - 1);
  expect(await past(day)).toEqual(ERASED);
  travel(1);
  expect(await past(day)).toEqual({ history: [], writes: [] });
});

test('a write that ends after the day of its start has gone is no step of the next', async () => {
  const day = { conversationId: 'mcp:2027-01-01' };
  const { box, past } = watching({ run: () => travel(DAY + 1) });
  await box.call(pay, { ...chat, ...day });
  expect(await past(day)).toEqual({ history: [], writes: [] });
});

test('a conversation is known to have expired for a year after its calls have', async () => {
  const { box, past } = watching();
  await box.call(pay, chat);
  travel(390 * DAY);
  expect(await past()).toContain('part of it has expired');
});

test('a conversation of which a row is missing is not taken for a shorter one', async () => {
  const store = memoryStore();
  const { box, past } = watching({}, { store });
  await box.call(pay, chat);
  const [id] = (await collect(store.scan())).find(([each]) => /^history:\w+:/.test(each));
  await store.transact([id], (transaction) => transaction.set(id, undefined));
  expect(await past()).toContain('part of it has expired');
});

test('a suspended read that is erased does not come back with its completion', async () => {
  const [store, tickets] = [memoryStore(), []];
  const { box, past } = watching({ run: (_, call) => tickets.push(call.ticket) && call.suspend() }, { store });
  const quote = (conversationId) => box.call({ ...amount(5), name: 'quote' }, { ...chat, conversationId });
  for (const id of ['chat', 'other']) await quote(id);
  await box.audit.erase({ containing: 'chat' }, { by: sue });
  for (const ticket of tickets) await box.complete(ticket, { result: 'Done.' });
  expect(await past({ conversationId: 'other' })).toEqual({ history: [5], writes: [] });
  expect((await box.audit.erase({ caller: ann }, { by: sue })).histories).toBe(1);
  expect(await storedText(store)).not.toContain('Done.');
});

test('a write that turns out to have had no effect while a call is decided does not stop that call', async () => {
  const [store, started, end] = [memoryStore(), latch(), latch()];
  const once = { ...ASK, uses: ['writes'], when: ({ writes }) => writes.length > 0 };
  const run = (args) => args.amount === 1 && (started.resolve() ?? end);
  const { box, open } = small({ run }, { rules: [ALLOW, once], store });
  const first = box.call(amount(1), chat);
  await started;
  const meanwhile = () => end.resolve(new ToolError('No funds.')) ?? first;
  expect((await open({ store: racing(store, meanwhile) }).call(amount(2), chat)).status).toBe('ok');
});

test('where the rules use only `writes`, nothing is kept of a read', async () => {
  const rules = [{ ...ALLOW, uses: ['writes'], when: () => true }];
  const { box, store } = small({ effect: 'read' }, { rules });
  await box.call(pay, chat);
  expect(await storedText(store)).not.toContain('history:');
});

test('a read whose rule uses `writes` runs on a store that gives a transaction only the rows that it names', async () => {
  const rules = [{ ...ALLOW, uses: ['writes'], when: () => true }];
  const { box } = small({ effect: 'read' }, { rules, store: (await DATABASES.sqlite()).open() });
  expect((await box.call(pay, chat)).status).toBe('ok');
  await box.close();
});
