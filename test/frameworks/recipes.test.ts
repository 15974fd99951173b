import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { ChatOpenAICompletions } from '@langchain/openai';
import { Agent, OpenAIResponsesModel, run, setTracingDisabled } from '@openai/agents';
import { createAgent } from 'langchain';
import OpenAI from 'openai';
import { compileTools } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { fakeModel, forbidOtherRequests } from './fake-model.ts';
import { chat } from './recipes/ai-sdk-chat.ts';
import { ask } from './recipes/ai-sdk-strict.ts';
import { langchainTools } from './recipes/langchain.ts';
import { agentsTools } from './recipes/openai-agents.ts';
import { caller, FIND_AS_MEANT, FIND_AS_WRITTEN, reviewer, shop } from './shop.ts';

forbidOtherRequests();
setTracingDisabled(true);

const frameworks = {
  'OpenAI Agents': {
    api: 'openai-responses',
    lax: true, // it sends optional fields of the API that the fake doesn't know
    run(toolbox, client) {
      const model = new OpenAIResponsesModel(new OpenAI(client), 'gpt-5');
      return run(new Agent({ name: 'shop', model, tools: agentsTools(toolbox, { caller }) }), 'Go.');
    },
  },
  LangChain: {
    api: 'openai-chat',
    run(toolbox, client) {
      const model = new ChatOpenAICompletions({ model: 'gpt-5', apiKey: client.apiKey, configuration: client });
      return createAgent({ model, tools: langchainTools(toolbox, { caller }) }).invoke({ messages: 'Go.' });
    },
  },
};

describe.each(Object.entries(frameworks))('%s', (_, framework) => {
  async function call(toolbox, name, args) {
    const { client, sent, texts } = fakeModel(framework.api, [[['call_1', name, args]]], framework);
    await framework.run(toolbox, client);
    return { tools: sent(0).tools, told: texts()[0] };
  }

  test('sends the compiled tools, and runs the decoded call', async () => {
    const { toolbox, ran, outcomesOnRecord } = shop();
    const { tools, told } = await call(toolbox, 'orders_find', FIND_AS_WRITTEN);

    expect(tools).toEqual(compileTools(toolbox.tools(), framework.api).tools);
    expect(told).toBe('{"orders":["A-1"],"for":"user-7"}');
    expect(ran).toEqual([['orders.find', FIND_AS_MEANT]]);
    expect(await outcomesOnRecord()).toEqual(['ok']);
  });

  test('names a wrong field, and hides an unexpected error', async () => {
    const { toolbox, ran } = shop();
    expect((await call(toolbox, 'orders_find', { ...FIND_AS_WRITTEN, limit: 0 })).told).toContain('- limit:');
    expect(ran).toEqual([]);
    expect((await call(toolbox, 'orders_find', { town: 'Crash' })).told).toMatch(
      /^The tool failed with an internal error/,
    );
  });

  test('runs a write when the model repeats it after its approval, and only then', async () => {
    const { toolbox, ran } = shop();
    const refund = async () => (await call(toolbox, 'refund', { amount: 80 })).told;
    expect(await refund()).toContain('approval');
    await toolbox.approvals.approve((await toolbox.approvals.list())[0].approvalId, reviewer);

    expect([await refund(), await refund()]).toEqual(['Refunded 80.', expect.stringContaining('approval')]);
    expect(ran).toHaveLength(1);
  });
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

test('the docs show these very recipes', () => {
  const page = readFileSync('docs/frameworks.md', 'utf8');
  for (const file of readdirSync('test/frameworks/recipes')) {
    expect(page).toContain(readFileSync(`test/frameworks/recipes/${file}`, 'utf8'));
  }
});

test("the types fit the frameworks'", () => {
  const { status, stdout } = spawnSync('node_modules/.bin/tsc', ['-p', 'test/frameworks'], { encoding: 'utf8' });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});
