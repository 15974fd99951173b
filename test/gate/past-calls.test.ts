// What a rule is told of the earlier calls of a conversation, at the edges.

import { memoryStore, ToolError } from 'toolcrib';
import { expect, test } from 'vitest';
import { DAY, spyTool, travel } from '../support/stores.ts';
import { ALLOW, ann, crash, pay, shortOfRoom, small } from './small-toolbox.ts';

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
