import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  convertToModelMessages,
  customProvider,
  generateText,
  isStepCount,
  readUIMessageStream,
  streamText,
  tool,
  toUIMessageStream,
} from 'ai';
import { compileTools } from 'toolcrib';
import { gatedTools } from 'toolcrib/ai-sdk';
import { sqliteStore } from 'toolcrib/store';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { bank, call } from '../contract/bank.ts';
import { fakeModel, forbidOtherRequests } from './fake-model.ts';
import { caller, FIND_AS_MEANT, FIND_AS_WRITTEN, reviewer, shop } from './shop.ts';

forbidOtherRequests();

const PROMPT = [{ role: 'user', content: 'Go.' }];
const ALLOW = { rules: [{ tools: 'refund', action: 'allow' }] };
const refund = (amount = 80, id = 'call_1') => [[id, 'refund', { amount }]];

/** One request of an app: the tools are made anew, and the history has been through JSON. */
async function request(toolbox, turns, { history = PROMPT, api = 'openai-chat', settings, lax, ...options } = {}) {
  const { settingsFor, resume } = gatedTools(toolbox, api, { caller, conversationId: 'chat-1', ...options });
  const { status, messages, pending } = await resume(JSON.parse(JSON.stringify(history)));
  if (status === 'paused') return { status, pending };
  const { model, sent, requests, texts } = fakeModel(api, turns, { lax });
  const result = await generateText({
    ...settingsFor(model),
    messages,
    stopWhen: isStepCount(9),
    ...settings,
  });
  return {
    status,
    result,
    requests,
    sent,
    told: texts(),
    history: [...messages, ...result.responseMessages],
  };
}

function answered(history, approved, id = 'call_1') {
  const isRequest = ({ type, toolCallId }) => type === 'tool-approval-request' && toolCallId === id;
  const { approvalId } = history.at(-1).content.find(isRequest);
  return [...history, { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved }] }];
}

describe('calls', () => {
  test.each(['anthropic', 'openai-responses', 'openai-chat'])(
    '%s gets the compiled tools, and the handler the decoded call',
    async (api) => {
      const { toolbox, ran } = shop();
      const compiled = compileTools(toolbox.tools(), api);
      const call = compiled.encode('orders.find', FIND_AS_MEANT);
      const { sent } = await request(toolbox, [[['call_1', call.name, call.arguments]]], { api });

      expect(sent(0).tools).toMatchObject(compiled.tools);
      expect(ran).toEqual([['orders.find', FIND_AS_MEANT]]);
    },
  );

  test('the model gets back what it wrote, and the handler has the caller and the context', async () => {
    const turns = [[['call_1', 'orders_find', FIND_AS_WRITTEN]]];
    const { sent, told } = await request(shop().toolbox, turns, { context: { region: 'north' } });

    expect(JSON.parse(sent(1).messages[1].tool_calls[0].function.arguments)).toEqual(FIND_AS_WRITTEN);
    expect(told).toEqual(['{"orders":["A-1"],"for":"user-7","region":"north"}']);
  });

  test('an unexpected error reaches the developer, and neither the model nor the SDK', async () => {
    const outcomes = [];
    const calls = ['Crash', 'Atlantis'].map((town) => [town, 'orders_find', { town }]);
    const { sent, result } = await request(shop().toolbox, [calls], {
      api: 'anthropic',
      onOutcome: (outcome) => outcomes.push(outcome),
    });

    expect(sent(1).messages.at(-1).content).toMatchObject([
      { is_error: true, content: expect.stringContaining('internal error') },
      { is_error: true, content: 'We do not deliver to Atlantis.' },
    ]);
    expect(JSON.stringify([sent(1), result.steps])).not.toContain('hunter2');
    expect(outcomes.map(({ error }) => error.message)).toContain('postgres://app:hunter2@db');
  });

  test('an image reaches the model as an image', async () => {
    const { sent } = await request(shop().toolbox, [[['call_1', 'photo', {}]]], { api: 'anthropic' });
    expect(sent(1).messages.at(-1).content[0].content).toContainEqual({
      type: 'image',
      source: { type: 'base64', media_type: 'image/png', data: 'iVBORw0KGgo=' },
    });
  });

  test('a tool that is hidden from the caller is not offered', () => {
    const { toolbox } = shop({ rules: [{ tools: 'refund', action: 'deny', callers: ({ id }) => id === caller.id }] });
    const { tools } = gatedTools(toolbox, 'anthropic', { caller, conversationId: 'chat-1' });
    expect(Object.keys(tools)).toEqual(['orders_find', 'photo']);
  });

  test('a call to a tool that is not active in the step is on the record, and does not run', async () => {
    const { toolbox, ran, outcomesOnRecord } = shop(ALLOW);
    await request(toolbox, [refund()], { settings: { activeTools: ['photo'] } });
    expect([ran, await outcomesOnRecord()]).toEqual([[], ['not_run']]);
  });

  test("the app's own tools run beside the gated ones, and leave no record", async () => {
    const { toolbox, outcomesOnRecord } = shop(ALLOW);
    const { model, texts } = fakeModel('openai-chat', [[['call_0', 'clock', {}], ...refund()]]);
    const settings = gatedTools(toolbox, 'openai-chat', { conversationId: 'chat-1' }).settingsFor(model);
    const tools = { ...settings.tools, clock: tool({ inputSchema: z.object({}), execute: () => 'Noon.' }) };
    await generateText({ ...settings, tools, prompt: 'Go.', stopWhen: isStepCount(9) });
    expect([texts(), await outcomesOnRecord()]).toEqual([
      ['Noon.', 'Refunded 80.'],
      ['started', 'ok'],
    ]);
  });

  test("a model may be named by its id in the SDK's default provider", async () => {
    const { model, texts } = fakeModel('openai-chat', [refund()]);
    vi.stubGlobal('AI_SDK_DEFAULT_PROVIDER', customProvider({ languageModels: { small: model } }));
    const { settingsFor } = gatedTools(shop(ALLOW).toolbox, 'openai-chat', { conversationId: 'chat-1' });
    await generateText({ ...settingsFor('small'), prompt: 'Go.', stopWhen: isStepCount(9) });
    expect(texts()).toEqual(['Refunded 80.']);
  });
});

describe('keys', () => {
  test('a repeated request runs its write once, and the record has no trace of the check for approval', async () => {
    const { toolbox, ran, outcomesOnRecord } = shop(ALLOW);
    await request(toolbox, [refund()]);
    expect(await outcomesOnRecord()).toEqual(['started', 'ok']);

    expect((await request(toolbox, [refund()])).told).toEqual(['Refunded 80.']);
    expect(ran).toHaveLength(1);
  });

  test('a call id that a server repeats names a new call in each step, request and conversation', async () => {
    const { toolbox, ran } = shop(ALLOW);
    const { history } = await request(toolbox, [refund(), refund()], { lax: true });
    await request(toolbox, [refund()], { history: [...history, ...PROMPT], lax: true });
    await request(toolbox, [refund()], { conversationId: 'chat-2' });
    expect(ran).toHaveLength(4);
  });

  const pruned = (turns) =>
    Array.from({ length: turns }, () => [...PROMPT, { role: 'assistant', content: 'Done.' }]).flat();

  test('a repeated call id names a new call in a history that keeps no results', async () => {
    const { toolbox, ran } = shop(ALLOW);
    for (const turns of [0, 1, 1, 2]) await request(toolbox, [refund()], { history: [...pruned(turns), ...PROMPT] });
    expect(ran).toHaveLength(3);
  });

  test('so it does for a call that needs approval, though the history is cut again before the resume', async () => {
    const { toolbox, ran } = shop();
    for (const runs of [1, 2, 3]) {
      const ask = () => request(toolbox, [refund()], { history: [...pruned(1), ...PROMPT] });
      await ask();
      const { history } = await ask();
      const waiting = await toolbox.approvals.list();
      expect(waiting).toHaveLength(1);
      await toolbox.approvals.approve(waiting[0].approvalId, reviewer);
      for (const from of [2, 0]) await request(toolbox, [], { history: history.slice(from) });
      expect(ran).toHaveLength(runs);
    }
  });

  test('a conversation must have an id', () => {
    expect(() => gatedTools(shop().toolbox, 'anthropic', { caller })).toThrowErrorMatchingInlineSnapshot(
      `
      [TypeError: gatedTools needs a \`conversationId\`, to keep a write from running twice. Pass the chat's id, or crypto.randomUUID() for a new conversation.
      See node_modules/toolcrib/docs/frameworks.md]
    `,
    );
  });
});

describe('approval', () => {
  test('a write pauses, and runs once in another process however often it is resumed', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'toolcrib-'));
    const [first, second] = [0, 1].map(() => shop({ store: sqliteStore(join(folder, 'crib.db')) }));
    onTestFinished(async () => {
      await Promise.all([first.toolbox.close(), second.toolbox.close()]);
      rmSync(folder, { recursive: true });
    });
    const { history, requests } = await request(first.toolbox, [[['call_0', 'photo', {}], ...refund()]]);
    expect(requests).toHaveLength(1);

    const { status, pending } = await request(second.toolbox, [], { history });
    expect({ status, pending }).toMatchObject({
      status: 'paused',
      pending: [{ tool: 'refund', args: { amount: 80 } }],
    });
    await second.toolbox.approvals.approve(pending[0].approvalId, reviewer);
    const resumed = await Promise.all([0, 1].map(() => request(second.toolbox, [], { history })));

    expect(resumed.map(({ told }) => told.at(-1))).toEqual(['Refunded 80.', 'Refunded 80.']);
    expect([first.ran, second.ran]).toEqual([[['photo', {}]], [['refund', { amount: 80 }]]]);
  });

  test('an approval is not spent on a later call with the same id', async () => {
    const { toolbox, ran } = shop();
    let { history } = await request(toolbox, [refund()]);
    for (const runs of [1, 2]) {
      const [{ approvalId }] = await toolbox.approvals.list();
      await toolbox.approvals.approve(approvalId, reviewer);
      ({ history } = await request(toolbox, [refund()], { history, lax: true }));
      expect(ran).toHaveLength(runs);
    }
  });

  test('a resume runs its call though the results of earlier calls with its id have been pruned', async () => {
    const { toolbox, ran } = shop();
    let history = PROMPT;
    for (const _ of [1, 2]) {
      ({ history } = await request(toolbox, [refund()], { history, lax: true }));
      await toolbox.approvals.approve((await toolbox.approvals.list())[0].approvalId, reviewer);
      const resumed = await request(toolbox, [], { history: [...PROMPT, history.at(-1)] });
      history = [...resumed.history, ...PROMPT];
    }
    expect(ran).toHaveLength(2);
  });

  test("the client's own yes approves nothing by default, with or without resume", async () => {
    const { toolbox, ran } = shop();
    const history = answered((await request(toolbox, [refund()])).history, true);
    expect((await request(toolbox, [], { history })).status).toBe('paused');

    const { settingsFor } = gatedTools(toolbox, 'openai-chat', { caller, conversationId: 'chat-1' });
    const running = generateText({ ...settingsFor(fakeModel('openai-chat', []).model), messages: history });
    await expect(running).rejects.toThrow('pass the messages through `resume`');
    expect([ran, await toolbox.approvals.list()]).toMatchObject([[], [{ tool: 'refund' }]]);
  });

  test('a held call that a client has changed does not run before the SDK has checked its signature', async () => {
    const { toolbox, ran } = shop();
    const settings = { experimental_toolApprovalSecret: 'a secret of the app' };
    const { history } = await request(toolbox, [[...refund(), ['call_2', 'orders_find', FIND_AS_WRITTEN]]], {
      settings,
    });
    await toolbox.approvals.approve((await toolbox.approvals.list())[0].approvalId, reviewer);
    const changed = answered(history, true, 'call_2');
    changed[1].content.find(({ toolName }) => toolName === 'orders_find').input.town = 'York';

    await expect(request(toolbox, [], { history: changed, settings })).rejects.toThrow('signature');
    expect(ran.map(([name]) => name)).toEqual(['refund']);
  });

  test("a client's no after the call has run does not hide its result", async () => {
    const { toolbox } = shop();
    const { history } = await request(toolbox, [refund()]);
    await toolbox.approvals.approve((await toolbox.approvals.list())[0].approvalId, reviewer);
    await request(toolbox, [], { history });
    expect((await request(toolbox, [], { history: answered(history, false) })).told).toEqual(['Refunded 80.']);
  });

  test('arguments that changed in the history after the approval do not run', async () => {
    const { toolbox, ran } = shop();
    const { history } = await request(toolbox, [refund()]);
    await toolbox.approvals.approve((await toolbox.approvals.list())[0].approvalId, reviewer);
    history[1].content[0].input = { amount: 8000 };

    expect((await request(toolbox, [], { history })).told).toEqual([expect.stringContaining('other arguments')]);
    expect(ran).toEqual([]);
  });

  test("a request from the app's own toolApproval is left for the app to answer", async () => {
    const { toolbox } = shop(ALLOW);
    const { history } = await request(toolbox, [refund()], { settings: { toolApproval: { refund: 'user-approval' } } });
    const { resume } = gatedTools(toolbox, 'openai-chat', { caller, conversationId: 'chat-1' });
    expect((await resume(history)).messages).toEqual(history);
  });

  test.each([
    [true, 'used', 1],
    [false, 'cancelled', 0],
  ])('in a chat where a rule lets the caller approve, approved: %s leaves it %s', async (approved, status, runs) => {
    const rules = [{ tools: 'refund', action: 'ask', approver: 'caller' }];
    const { toolbox, ran } = shop({ rules });
    const { tools, settingsFor } = gatedTools(toolbox, 'openai-chat', { caller, conversationId: 'chat-1' });
    const { model } = fakeModel('openai-chat', [refund()]);
    let message = {};
    const stream = toUIMessageStream({ stream: streamText({ ...settingsFor(model), messages: PROMPT }).stream });
    for await (message of readUIMessageStream({ stream }));

    const part = message.parts.find(({ state }) => state === 'approval-requested');
    Object.assign(part, { state: 'approval-responded', approval: { ...part.approval, approved } });
    await request(toolbox, [], { history: [...PROMPT, ...(await convertToModelMessages([message], { tools }))] });

    expect(await toolbox.approvals.list({ status: 'all' })).toMatchObject([{ status }]);
    expect(ran).toHaveLength(runs);
  });
});

test('in a deferred toolbox, a write that was found pauses under its own name and runs once', async () => {
  const { toolbox, ran } = shop({ deferred: true });
  const { history, told } = await request(toolbox, [
    [['call_1', 'search_tools', { query: 'refund', limit: null }]],
    [['call_2', 'call_tool', { name: 'refund', arguments: '{"amount":80}' }]],
  ]);
  expect(JSON.parse(told[0])[0].name).toBe('refund');
  const { pending } = await request(toolbox, [], { history });
  expect([pending, ran]).toMatchObject([[{ tool: 'refund', args: { amount: 80 } }], []]);

  await toolbox.approvals.approve(pending[0].approvalId, { by: { id: 'reviewer-1' } });
  for (const _ of [1, 2]) expect((await request(toolbox, [], { history })).told.at(-1)).toBe('Refunded 80.');
  expect(ran).toEqual([['refund', { amount: 80 }]]);
});

describe('a program written for 0.1.0, which passes `model` and `tools`', () => {
  function settings(toolbox, turns) {
    const { tools } = gatedTools(toolbox, 'openai-chat', { caller, conversationId: 'chat-1' });
    return { model: fakeModel('openai-chat', turns).model, tools, messages: PROMPT, stopWhen: isStepCount(9) };
  }

  test('runs the calls that need not wait, in order and once', async () => {
    const { toolbox, log } = bank();
    const turn = [call('balance'), call('deposit', { amount: 5 }), call('balance')];
    const { toolResults } = await generateText(settings(toolbox, [turn]));
    await generateText(settings(toolbox, [turn]));
    expect(toolResults.map(({ output }) => output.text)).toEqual(['Balance 100.', 'Deposited 5.', 'Balance 105.']);
    expect(log.filter((entry) => entry === '+deposit')).toHaveLength(1);
  });

  test('fails with the upgrade step at a call that must wait', async () => {
    const { toolbox, ran } = shop();
    const step = 'pass `...settingsFor(model)` in place of `model` and `tools`';
    await expect(generateText(settings(toolbox, [refund()]))).rejects.toThrow(step);
    const stream = streamText({ ...settings(toolbox, [refund()]), onError() {} }).stream;
    await expect(stream.pipeTo(new WritableStream())).rejects.toThrow(step);
    expect(ran).toEqual([]);
  });

  test('may have left a conversation paused, which resumes', async () => {
    const { toolbox, ran } = shop();
    const asked = { caller, conversationId: 'chat-1', key: 'chat-1:["call_1",0]:0' };
    const { approvalId } = await toolbox.call({ name: 'refund', arguments: { amount: 80 } }, asked);
    const content = [
      { type: 'tool-call', toolCallId: 'call_1', toolName: 'refund', input: { amount: 80 } },
      { type: 'tool-approval-request', approvalId: 'aitxt-1', toolCallId: 'call_1' },
    ];
    const history = [...PROMPT, { role: 'assistant', content }];
    expect((await request(toolbox, [], { history })).pending).toMatchObject([{ approvalId }]);
    await toolbox.approvals.approve(approvalId, reviewer);
    for (const _ of [1, 2]) expect((await request(toolbox, [], { history })).told).toEqual(['Refunded 80.']);
    expect(ran).toHaveLength(1);
  });
});
