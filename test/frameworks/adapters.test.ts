// What the three adapters promise beyond the contract of all doors.
import { compileTools, memoryStore } from 'toolcrib';
import * as aiSdk from 'toolcrib/ai-sdk';
import { gateMiddleware } from 'toolcrib/langchain';
import * as agents from 'toolcrib/openai-agents';
import { describe, expect, test } from 'vitest';
import { bank, call } from '../contract/bank.ts';
import { ADAPTERS } from '../contract/doors.ts';
import { flaky } from '../support/stores.ts';
import { forbidOtherRequests } from './fake-model.ts';
import { FIND_AS_MEANT, shop } from './shop.ts';

forbidOtherRequests();

describe.each(Object.entries(ADAPTERS))('%s', (name, { request, api }) => {
  test('the API gets the compiled tools, and the handler the decoded call', async () => {
    const { toolbox, ran } = shop();
    const compiled = compileTools(toolbox.tools(), api);
    const written = compiled.encode('orders.find', FIND_AS_MEANT);
    const { fake } = await request(toolbox, [[call(written.name, written.arguments)]]);
    expect(fake.sent(0).tools).toMatchObject(compiled.tools);
    expect(ran).toEqual([['orders.find', FIND_AS_MEANT]]);
  });

  test('`onOutcome` hears each outcome once, with its error', async () => {
    const outcomes = [];
    const turn = [call('statement', { year: 2020 }), call('refund', { amount: 80 }), call('balance')];
    await request(bank().toolbox, [turn], { onOutcome: (outcome) => outcomes.push(outcome) });
    expect(outcomes).toMatchObject([{ error: { message: 'postgres://app:hunter2@db' } }, { status: 'pending' }]);
  });

  test('in a deferred toolbox, a write pauses under its own name', async () => {
    const { toolbox, decide } = bank({ deferred: true });
    const written = compileTools(toolbox.tools(), api).encode('call_tool', {
      name: 'refund',
      arguments: { amount: 80 },
    });
    const { saved } = await request(toolbox, [[call(written.name, written.arguments)]]);
    expect((await request(toolbox, [], { saved })).pending).toMatchObject([{ tool: 'refund' }]);
    await decide();
    expect((await request(toolbox, [], { saved })).told).toEqual(['Refunded 80.']);
  });

  test('a resume fails while the store is down, and the model is told nothing', async () => {
    const store = flaky(memoryStore());
    const { toolbox, decide } = bank({ store });
    const { saved } = await request(toolbox, [[call('refund', { amount: 80 })]]);
    await decide();
    store.down = true;
    await expect(request(toolbox, [], { saved })).rejects.toThrow();
    store.down = false;
    expect((await request(toolbox, [], { saved })).told).toEqual(['Refunded 80.']);
  });

  test('a call does not run if its tool is hidden during the pause', async () => {
    let hidden = false;
    const { toolbox, ran, decide } = bank({ rules: [{ tools: 'refund', action: 'deny', callers: () => hidden }] });
    const { saved } = await request(toolbox, [[call('refund', { amount: 80 })]]);
    await decide();
    hidden = true;
    const resuming = request(toolbox, [], { saved });
    // This SDK does not load a state whose tool is missing.
    if (name.startsWith('OpenAI')) await expect(resuming).rejects.toThrow('Tool refund not found');
    else {
      expect((await resuming).told).toEqual([expect.stringContaining('no longer available')]);
      expect(await toolbox.approvals.list({ status: 'all' })).toMatchObject([{ status: 'cancelled' }]);
    }
    expect(ran()).toEqual([]);
  });
});

test.each([aiSdk.gatedTools, agents.gatedTools, gateMiddleware])(
  '%# refuses an option that it does not know',
  async (open) => {
    const { toolbox } = bank();
    expect(() => open(toolbox, 'openai-chat', { conversationId: 'a', user: {} })).toThrow('user');
    expect(() => open(toolbox, 'openai-chat', {})).toThrow('needs a `conversationId`');
    const { resume } = open(toolbox, 'openai-chat', { conversationId: 'a' });
    if (resume) await expect(resume([], { abortSignal: undefined })).rejects.toThrow('abortSignal');
  },
);
