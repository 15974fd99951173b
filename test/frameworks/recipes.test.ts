import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { MemorySaver } from '@langchain/langgraph';
import { expect, test } from 'vitest';
import { agentsModel, langchainModel } from '../contract/doors.ts';
import { fakeModel, forbidOtherRequests } from './fake-model.ts';
import { chat } from './recipes/ai-sdk-chat.ts';
import { ask } from './recipes/ai-sdk-strict.ts';
import * as langchain from './recipes/langchain.ts';
import * as agents from './recipes/openai-agents.ts';
import { caller, reviewer, shop } from './shop.ts';

forbidOtherRequests();

const REFUND = [[['call_1', 'refund', { amount: 80 }]]];

test('the OpenAI Agents recipe pauses, and goes on after the approval', async () => {
  const { toolbox, ran } = shop();
  const model = agentsModel('openai-responses', fakeModel('openai-responses', REFUND).client);
  const chat = (input) => agents.chat(toolbox, model, caller, { id: 'chat-1', ...input });
  const { saved } = await chat({ text: 'Go.' });
  const { pending } = await chat({ saved });
  await toolbox.approvals.approve(pending[0].approvalId, reviewer);
  expect([await chat({ saved }), ran.length]).toEqual([{ answer: 'Done.' }, 1]);
});

test('the LangChain recipe pauses, and goes on after the approval', async () => {
  const { toolbox, ran } = shop();
  const model = langchainModel('openai-chat', fakeModel('openai-chat', REFUND).client);
  const checkpointer = new MemorySaver();
  const chat = (text?) => langchain.chat(toolbox, { model, checkpointer }, caller, { id: 'chat-1', text });
  const { pending } = await chat('Go.');
  expect(await chat()).toEqual({ pending });
  await toolbox.approvals.approve(pending[0].approvalId, reviewer);
  expect([await chat(), ran.length]).toEqual([{ answer: 'Done.' }, 1]);
});

test('the chat route pauses, and goes on after the approval', async () => {
  const { toolbox, ran } = shop();
  const { model } = fakeModel('openai-chat', [[['call_1', 'refund', { amount: 80 }]]]);
  const messages = [{ id: 'm1', role: 'user', parts: [{ type: 'text', text: 'Go.' }] }];
  const post = () => chat(toolbox, model, caller, { id: 'chat-1', messages });

  const [, id] = /"tool-approval-request","approvalId":"([^"]+)"/.exec(await (await post()).text());
  const part = { type: 'tool-refund', toolCallId: 'call_1', input: { amount: 80 }, state: 'approval-requested' };
  messages.push({ id: 'm2', role: 'assistant', parts: [{ ...part, approval: { id } }] });
  const { pending } = await (await post()).json();
  await toolbox.approvals.approve(pending[0].approvalId, reviewer);

  expect(await (await post()).text()).toContain('Refunded 80.');
  expect(ran).toHaveLength(1);
});

test.each([
  ['gift', 'tool-result'],
  ['hold', 'tool-approval-request'],
])('with strictTools, the label %s ends in a %s', async (key, type) => {
  const { model } = fakeModel('openai-responses', [
    [['call_1', 'label', { orderId: 'A-1', labels: [{ key, value: 'yes' }], note: null }]],
  ]);
  const { content } = await ask(model, 'Go.');
  expect(content.at(-1).type).toBe(type);
});

test('the docs show these very chat recipes', () => {
  const page = readFileSync('docs/frameworks.md', 'utf8');
  for (const file of ['ai-sdk-chat.ts', 'openai-agents.ts', 'langchain.ts']) {
    expect(page).toContain(readFileSync(`test/frameworks/recipes/${file}`, 'utf8'));
  }
});

test("the types fit the frameworks'", () => {
  const { status, stdout } = spawnSync('node_modules/.bin/tsc', ['-p', 'test/frameworks'], { encoding: 'utf8' });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});
