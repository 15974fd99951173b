import { Agent, MemorySession, run, setDefaultModelProvider, tool } from '@openai/agents';
import { gatedTools } from 'toolcrib/openai-agents';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { bank, call } from '../contract/bank.ts';
import { agentsModel } from '../contract/doors.ts';
import { fakeModel, forbidOtherRequests } from './fake-model.ts';

forbidOtherRequests();

const API = 'openai-responses';
const CONFIRM = { rules: [{ tools: 'refund', action: 'ask', approver: 'caller' }] };
const refund = () => call('refund', { amount: 80 });

function setUp(toolbox, turns, { lax = false, own = [] } = {}) {
  const fake = fakeModel(API, turns, { lax });
  const gated = gatedTools(toolbox, API, { caller: { id: 'ann' }, conversationId: 'chat-1' });
  const model = agentsModel(API, fake.client);
  const settings = gated.settingsFor(model);
  const agent = new Agent({ name: 'bank', ...settings, tools: [...settings.tools, ...own] });
  return { ...gated, fake, model, agent };
}

test.each([
  ['approve', 'used', ['refund']],
  ['reject', 'cancelled', []],
])("where a rule lets the caller confirm, the state's own `%s` leaves the approval %s", async (verb, status, runs) => {
  const { toolbox, ran } = bank(CONFIRM);
  const { agent, resume } = setUp(toolbox, [[refund()]]);
  const { state, interruptions } = await run(agent, 'Go.');
  state[verb](interruptions[0]);
  expect((await resume(state)).status).toBe('continue');
  expect((await run(agent, state)).finalOutput).toBe('Done.');
  expect([await toolbox.approvals.list({ status: 'all' }), ran()]).toMatchObject([[{ status }], runs]);
});

test("by default the state's own `approve` approves nothing, with or without resume", async () => {
  const { toolbox, ran } = bank();
  const { agent, resume } = setUp(toolbox, [[refund()]]);
  const { state, interruptions } = await run(agent, 'Go.');
  state.approve(interruptions[0], { alwaysApprove: true });
  expect((await resume(state)).status).toBe('paused');
  await expect(run(agent, state)).rejects.toThrow('resume(state)');
  expect(ran()).toEqual([]);
});

test('tools without their model run nothing, and say what to do', async () => {
  const { toolbox, ran } = bank();
  const { agent, model } = setUp(toolbox, [[call('balance')]]);
  await expect(run(agent.clone({ model }), 'Go.')).rejects.toThrow('...settingsFor(model)');
  expect(ran()).toEqual([]);
});

test("a call to an unknown tool is on the record, also where the SDK's default ends the run", async () => {
  const { toolbox, calls } = bank();
  await expect(run(setUp(toolbox, [[call('close_account')]]).agent, 'Go.')).rejects.toThrow('not found');
  expect(await calls()).toMatchObject([{ tool: 'close_account', outcome: 'denied' }]);
});

test("the agent's own tools and their approvals are left to the SDK", async () => {
  const { toolbox, calls } = bank();
  const clock = tool({
    name: 'clock',
    description: '',
    parameters: z.object({}),
    needsApproval: true,
    execute: () => 'Noon.',
  });
  const { agent, resume, fake } = setUp(toolbox, [[call('clock'), call('balance')]], { own: [clock], lax: true });
  const { state, interruptions } = await run(agent, 'Go.');
  state.approve(interruptions[0]);
  await resume(state);
  await run(agent, state);
  expect([fake.texts().sort(), await calls()]).toMatchObject([['Balance 100.', 'Noon.'], [{ tool: 'balance' }]]);
});

test('an id that a server repeats names a new call in each turn', async () => {
  const { toolbox, ran } = bank();
  const turn = [['call_0', 'deposit', { amount: 5 }]];
  await run(setUp(toolbox, [turn, turn], { lax: true }).agent, 'Go.');
  expect(ran()).toEqual(['deposit', 'deposit']);
});

test('calls keep their order when the SDK takes one at a time', async () => {
  const { agent, fake } = setUp(bank().toolbox, [[call('balance'), call('deposit', { amount: 5 }), call('balance')]]);
  await run(agent, 'Go.', { toolExecution: { maxFunctionToolConcurrency: 1 } });
  expect(fake.texts()).toEqual(['Balance 100.', 'Deposited 5.', 'Balance 105.']);
});

const LOOK_FIRST = {
  rules: [{ tools: 'refund', action: 'deny', uses: ['history'], when: ({ history }) => history.length === 0 }],
};

test.each([
  ['a session', () => ({ session: new MemorySession() })],
  ['the server', () => ({ conversationId: 'conv_1' })],
])('a rule sees the history that %s keeps, also on a resume', async (_, optionsOf) => {
  const { toolbox, ran, decide } = bank(LOOK_FIRST);
  const options = optionsOf();
  await run(setUp(toolbox, [[call('balance')]], { lax: true }).agent, 'Look.', options);
  const { agent, resume } = setUp(toolbox, [[refund()]], { lax: true });
  const { state } = await run(agent, 'Refund.', options);
  await decide();
  await resume(state);
  await run(agent, state, options);
  expect(ran()).toEqual(['balance', 'refund']);
});

test('an agent that runs as a tool pauses and resumes', async () => {
  const { toolbox, ran, decide } = bank();
  const { agent, resume } = setUp(toolbox, [[refund()]]);
  const model = agentsModel(API, fakeModel(API, [[call('teller', { input: 'Refund.' })]], { lax: true }).client);
  const outer = new Agent({ name: 'desk', model, tools: [agent.asTool({ toolName: 'teller', toolDescription: '' })] });
  const { state } = await run(outer, 'Go.');
  expect((await resume(state)).status).toBe('paused');
  await decide();
  expect((await resume(state)).status).toBe('continue');
  expect([(await run(outer, state)).finalOutput, ran()]).toEqual(['Done.', ['refund']]);
});

test("a model may be named by its id in the SDK's default provider", async () => {
  const { settingsFor, model, fake } = setUp(bank().toolbox, [[call('balance')]]);
  setDefaultModelProvider({ getModel: (name) => name === 'small' && model });
  await run(new Agent({ name: 'bank', ...settingsFor('small') }), 'Go.');
  expect(fake.texts()).toEqual(['Balance 100.']);
});

test('a hand-off in a turn that pauses takes place after the resume, and leaves no record', async () => {
  const { toolbox, decide, calls } = bank();
  const { agent, resume, settingsFor, model } = setUp(
    toolbox,
    [[refund(), call('transfer_to_clerk')], [call('balance')]],
    { lax: true },
  );
  agent.handoffs.push(new Agent({ name: 'clerk', ...settingsFor(model) }));
  const { state } = await run(agent, 'Go.');
  await decide();
  await resume(state);
  expect((await run(agent, state)).lastAgent.name).toBe('clerk');
  expect(await calls()).toMatchObject([{ outcome: 'pending' }, { tool: 'refund' }, { tool: 'balance' }]);
});

test('a result is whole after a sibling that was approved in the state has suspended', async () => {
  const { toolbox, complete } = bank({ rules: [{ tools: ['new_key', 'export'], action: 'ask', approver: 'caller' }] });
  const { agent, resume, fake } = setUp(toolbox, [[call('new_key'), call('export')]]);
  const { state, interruptions } = await run(agent, 'Go.');
  for (const item of interruptions) state.approve(item);
  expect((await resume(state)).status).toBe('paused');
  await complete('Ready.');
  await resume(state);
  await run(agent, state);
  expect(fake.texts()).toEqual([expect.stringContaining('4242424242'), 'Ready.']);
});
