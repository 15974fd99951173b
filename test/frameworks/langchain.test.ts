import { RemoveMessage } from '@langchain/core/messages';
import { Command, MemorySaver } from '@langchain/langgraph';
import { createAgent, createMiddleware, tool, toolCallLimitMiddleware } from 'langchain';
import { gateMiddleware } from 'toolcrib/langchain';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { bank, call } from '../contract/bank.ts';
import { langchainModel } from '../contract/doors.ts';
import { collect } from '../support/stores.ts';
import { fakeModel, forbidOtherRequests } from './fake-model.ts';

forbidOtherRequests();

const THREAD = { configurable: { thread_id: 'a' } };
const refund = () => call('refund', { amount: 80 });

function setUp(toolbox, turns, { after = [], streaming = false, lax = false, ...settings } = {}) {
  const fake = fakeModel('openai-chat', turns, { lax });
  const middleware = [gateMiddleware(toolbox, 'openai-chat', { conversationId: 'chat-1' }), ...after];
  const model = langchainModel('openai-chat', fake.client);
  const agent = createAgent({ model, middleware, checkpointer: new MemorySaver(), ...settings });
  const stream = async (input) => collect(await agent.stream(input, { ...THREAD, streamMode: 'messages' }));
  const invoke = (input = { messages: 'Go.' }) => (streaming ? stream(input) : agent.invoke(input, THREAD));
  return { fake, agent, invoke };
}

test('arguments that break off in a stream are not completed and run', async () => {
  const { toolbox, ran, calls } = bank();
  await setUp(toolbox, [[call('deposit', '{"amount":8')]], { streaming: true }).invoke();
  expect([ran(), await calls()]).toMatchObject([[], [{ outcome: 'invalid' }]]);
});

test('a streamed call waits in a checkpoint as the model wrote it', async () => {
  const { toolbox, decide } = bank();
  const { invoke, fake } = setUp(toolbox, [[call('refund', "{'amount': 80}")]], { streaming: true });
  await invoke();
  await decide();
  await invoke(null);
  expect([fake.sent(0).stream, fake.texts()]).toEqual([true, ['Refunded 80.']]);
});

test.each(['v1', 'v2'])('in %s, the value of a resume decides nothing, and results are whole', async (version) => {
  const { toolbox, ran, decide } = bank();
  const { invoke, fake } = setUp(toolbox, [[call('new_key'), refund(), call('balance')]], { version });
  await invoke();
  for (const resume of [true, { decisions: [{ type: 'approve' }] }])
    expect((await invoke(new Command({ resume }))).__interrupt__).toBeDefined();
  expect(ran()).toEqual(['new_key']);
  await decide();
  await invoke(new Command({ resume: true }));
  expect(fake.texts()).toEqual([expect.stringContaining('4242'), 'Refunded 80.', 'Balance 180.']);
});

test('a call that must wait needs a checkpointer', async () => {
  const { toolbox, ran } = bank();
  await expect(setUp(toolbox, [[refund()]], { checkpointer: undefined }).invoke()).rejects.toThrow('checkpointer');
  expect(ran()).toEqual([]);
});

test("the agent's own tools, and those that a later middleware adds, leave no record", async () => {
  const { toolbox, calls } = bank();
  const [clock, dice] = ['clock', 'dice'].map((name) => tool(() => `From ${name}.`, { name, schema: z.object({}) }));
  const adding = createMiddleware({
    name: 'adding',
    wrapModelCall: (request, handler) => handler({ ...request, tools: [...request.tools, dice] }),
    wrapToolCall: (request, handler) =>
      handler(request.toolCall.name === 'dice' ? { ...request, tool: dice } : request),
  });
  const { invoke, fake } = setUp(toolbox, [[call('clock'), call('dice')]], { tools: [clock], after: [adding] });
  await invoke();
  expect([fake.texts(), await calls()]).toEqual([['From clock.', 'From dice.'], []]);
});

test('a call that a later middleware answers does not run, and holds up no other', async () => {
  const { toolbox, ran } = bank();
  const after = [toolCallLimitMiddleware({ toolName: 'deposit', runLimit: 1 })];
  const turn = [call('deposit', { amount: 1 }), call('deposit', { amount: 2 }), call('balance')];
  await setUp(toolbox, [turn], { after }).invoke();
  expect(ran()).toEqual(['deposit', 'balance']);
});

test('a resume runs its call though the results of earlier calls with its id have been pruned', async () => {
  const { toolbox, ran, decide } = bank();
  const turn = [['call_0', 'refund', { amount: 80 }]];
  const { agent, invoke } = setUp(toolbox, [turn, turn], { lax: true });
  await invoke();
  await decide();
  const { messages } = await invoke(null);
  const update = { messages: messages.slice(1, -1).map(({ id }) => new RemoveMessage({ id })) };
  await decide();
  await agent.invoke(new Command({ resume: true, update }), THREAD);
  expect(ran()).toEqual(['refund', 'refund']);
});

test('a write that was aborted gives its result on a resume', async () => {
  const { toolbox, ran } = bank();
  const stop = new AbortController();
  const { agent, invoke, fake } = setUp(toolbox, [[call('deposit', { amount: 5 })]]);
  const running = agent.invoke({ messages: 'Go.' }, { ...THREAD, signal: stop.signal });
  while (ran().length === 0) await new Promise(setImmediate);
  stop.abort();
  await expect(running).rejects.toThrow();
  while (!(await toolbox.audit.list({ outcome: 'ok' })).length) await new Promise(setImmediate);
  await invoke(null);
  expect([fake.texts(), ran()]).toEqual([['Deposited 5.'], ['deposit']]);
});
