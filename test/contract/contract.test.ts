// What holds at every door. The frameworks and the MCP client are the real ones, and the model's API is a fake that
// refuses what the real one refuses.

import { memoryStore } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { forbidOtherRequests } from '../frameworks/fake-model.ts';
import { collect, DAY, travel } from '../support/stores.ts';
import { bank, call, PNG } from './bank.ts';
import { DOORS } from './doors.ts';

forbidOtherRequests();

const balance = () => call('balance');
const deposit = (amount = 5) => call('deposit', { amount });
const refund = (amount = 80) => call('refund', { amount });
const saying = (text) => expect.stringContaining(text);
const outcomes = async (calls) => (await calls()).map(({ outcome }) => outcome);

describe.each(Object.entries(DOORS))('%s', (name, { request, api }) => {
  // An MCP client sends single calls with no key, and reads the model's response itself.
  const withTurns = test.skipIf(name === 'MCP');
  // Anthropic's API gives arguments as an object, so they are never text that is no JSON.
  const withText = test.skipIf(name === 'MCP' || api === 'anthropic');

  describe('calls', () => {
    test('a handler gets the caller and the context', async () => {
      const { told } = await request(bank().toolbox, [[call('whoami')]], { context: { region: 'north' } });
      expect(told).toEqual(['ann in north']);
    });

    test('the model reads an error that is meant for it, and no other', async () => {
      const turn = [1990, 2020].map((year) => call('statement', { year }));
      const { told, saved } = await request(bank().toolbox, [turn]);
      expect(told).toEqual([saying('No statement is that old.'), saying('internal error')]);
      expect(JSON.stringify([told, saved])).not.toContain('hunter2');
    });

    test('wrong arguments, an unknown tool and a hidden one are on the record', async () => {
      const { toolbox, ran, calls } = bank();
      const { told } = await request(toolbox, [[deposit('all')], [call('withdraw')], [call('close_account')]]);
      expect(told).toEqual([saying('amount'), saying('withdraw'), expect.not.stringContaining('no-closing')]);
      expect(ran()).toEqual([]);
      expect(await calls()).toMatchObject([
        { tool: 'deposit', outcome: 'invalid' },
        { tool: 'withdraw', outcome: 'unknown_tool' },
        { tool: 'close_account', outcome: 'denied', rule: 'no-closing' },
      ]);
    });

    withText.each([
      '{"amount": 5, "x',
      '[5]',
      '{"amount":9007199254740993}',
      '{"amount":1,"amount":500}',
      '{"__proto__":{}}',
    ])('the arguments %s are refused on the record, and the turn goes on', async (text) => {
      const { toolbox, ran, calls } = bank();
      const { told } = await request(toolbox, [[call('deposit', text), balance()]]);
      expect(told).toEqual([expect.stringMatching(/nothing ran/i), 'Balance 100.']);
      expect([ran(), await outcomes(calls)]).toEqual([['balance'], ['invalid', 'ok']]);
    });

    withText('arguments that the gate can repair wait for approval and then run', async () => {
      const { toolbox, decide } = bank();
      const { saved } = await request(toolbox, [[call('refund', "{'amount': 80}"), call('balance', '')]]);
      await decide();
      expect((await request(toolbox, [], { saved })).told).toEqual(['Refunded 80.', 'Balance 180.']);
    });

    withTurns('an image reaches the model as an image', async () => {
      const { fake } = await request(bank().toolbox, [[call('cheque'), balance()]]);
      const asImage = new RegExp(`"(url|image_url|data)":"(data:image/png;base64,)?${PNG}"`);
      expect(fake.requests.at(-1).text).toMatch(asImage);
    });

    withTurns('no call of a response that was cut off runs', async () => {
      const { toolbox, ran, calls } = bank();
      const requesting = request(toolbox, [[deposit(), refund()]], { stop: 'cut_off' });
      // This SDK throws on an incomplete response, before anyone sees its calls.
      if (name === 'OpenAI Agents') await expect(requesting).rejects.toThrow('incomplete');
      else expect([(await requesting).paused, await outcomes(calls)]).toEqual([false, ['not_run', 'not_run']]);
      expect([ran(), await toolbox.approvals.list()]).toEqual([[], []]);
    });

    test.skipIf(name === 'MCP' || api !== 'openai-chat').each(['model_length', 'error', 'MALFORMED_FUNCTION_CALL'])(
      'nor does one of a response that a compatible server ended with %s',
      async (stop) => {
        const { toolbox, ran } = bank();
        await request(toolbox, [[deposit()]], { stop });
        expect(ran()).toEqual([]);
      },
    );

    withTurns('every call knows its conversation and its turn, also after a pause', async () => {
      const { toolbox, calls, decide } = bank();
      const { saved } = await request(toolbox, [[balance(), balance()], [balance()], [deposit(), refund()]]);
      await decide();
      await request(toolbox, [], { saved });
      const records = (await calls()).filter(({ outcome }) => outcome === 'ok');
      const turnIds = records.map(({ turnId }) => turnId);
      expect(turnIds.map((id) => id && turnIds.indexOf(id))).toEqual([0, 0, 2, 3, 3]);
      expect(new Set(records.map(({ conversationId }) => conversationId))).toEqual(new Set(['chat-1']));
    });
  });

  describe('order', () => {
    test('a read after a write sees it', async () => {
      const { told } = await request(bank().toolbox, [[balance(), deposit(), balance()]]);
      expect(told).toEqual(['Balance 100.', 'Deposited 5.', 'Balance 105.']);
    });

    withTurns('only reads that are next to each other run together', async () => {
      const { toolbox, log } = bank();
      await request(toolbox, [[balance(), call('cheque'), deposit(1), deposit(2), balance()]]);
      expect(log.join(' ')).toBe(
        '+balance +cheque -balance -cheque +deposit -deposit +deposit -deposit +balance -balance',
      );
    });

    test('no call overtakes one that waits', async () => {
      const { toolbox, ran, decide } = bank();
      const { saved, paused } = await request(toolbox, [[refund(), deposit(), balance()]]);
      expect([paused, ran()]).toEqual([true, []]);
      await decide();
      expect((await request(toolbox, [], { saved })).told).toEqual(['Refunded 80.', 'Deposited 5.', 'Balance 185.']);
    });

    withTurns('two calls ask at once, and the second does not run first', async () => {
      const { toolbox, ran, decide } = bank();
      const first = await request(toolbox, [[refund(1), refund(2)]]);
      const waiting = await toolbox.approvals.list();
      expect(waiting).toHaveLength(2);
      await toolbox.approvals.approve(waiting.find(({ args }) => args.amount === 2).approvalId, { by: { id: 'sue' } });
      const { saved, paused, pending } = await request(toolbox, [], { saved: first.saved });
      expect([paused, pending, ran()]).toMatchObject([true, [{ args: { amount: 1 } }], []]);
      await decide();
      expect((await request(toolbox, [], { saved })).told).toEqual(['Refunded 1.', 'Refunded 2.']);
    });

    // The Responses API makes the ids itself.
    test.skipIf(name === 'MCP' || api !== 'openai-chat')('two calls that share an id both run', async () => {
      const turn = [1, 2].map((amount) => ['call_0', 'deposit', { amount }]);
      expect((await request(bank().toolbox, [turn])).told).toEqual(['Deposited 1.', 'Deposited 2.']);
    });
  });

  describe('approval', () => {
    test('a conversation stays paused until someone decides, and the model is not asked meanwhile', async () => {
      const { toolbox, ran } = bank();
      const { saved } = await request(toolbox, [[refund()]]);
      const { paused, pending, fake } = await request(toolbox, [], { saved });
      expect([paused, ran(), fake.requests]).toEqual([true, [], []]);
      expect(pending).toMatchObject((await toolbox.approvals.list()).map(({ approvalId }) => ({ approvalId })));
    });

    test.each([
      ['approve', {}, 'Refunded 80.', ['refund']],
      ['approve', { args: { amount: 60 } }, 'Refunded 60.', ['refund']],
      ['reject', { reason: 'Too much.' }, 'Their reason: Too much.', []],
    ])('the model hears what the reviewer did: %s %j', async (verb, decision, heard, runs) => {
      const { toolbox, ran, decide } = bank();
      const { saved } = await request(toolbox, [[refund()]]);
      await decide(verb, decision);
      expect([(await request(toolbox, [], { saved })).told, ran()]).toEqual([[saying(heard)], runs]);
    });

    test('the model hears of an approved call that its handler did not run, and the approval holds', async () => {
      const { toolbox, decide } = bank();
      const { saved } = await request(toolbox, [[call('transfer')]]);
      await decide();
      expect((await request(toolbox, [], { saved })).told).toEqual([saying('Log in first.')]);
      expect(await toolbox.approvals.list({ status: 'all' })).toMatchObject([{ status: 'approved' }]);
    });

    withTurns('the model hears of an approval that expired', async () => {
      const { toolbox, ran } = bank();
      const { saved } = await request(toolbox, [[refund()]]);
      travel(8 * DAY);
      expect([(await request(toolbox, [], { saved })).told, ran()]).toEqual([[saying('expired')], []]);
    });

    withTurns(
      'writes run once however often the pause is resumed, and give their results whatever the rules say now',
      async () => {
        let frozen = false;
        const { toolbox, ran, decide } = bank({ rules: [{ tools: '*', action: 'deny', when: () => frozen }] });
        const { saved } = await request(toolbox, [[refund(), deposit()]]);
        await decide();
        const resume = async () => (await request(toolbox, [], { saved })).told;
        const together = await Promise.all([resume(), resume()]);
        frozen = true;
        expect([...together, await resume()]).toEqual(Array(3).fill(['Refunded 80.', 'Deposited 5.']));
        expect(ran()).toEqual(['refund', 'deposit']);
      },
    );

    test("a sibling's result reaches the model whole after a pause", async () => {
      const { toolbox, decide } = bank();
      const first = await request(toolbox, [[call('new_key'), refund(), call('new_key')]]);
      const { saved } = await request(toolbox, [], { saved: first.saved });
      await decide();
      const { told } = await request(toolbox, [], { saved });
      expect(told).toEqual([saying('sk-live-4242424242'), 'Refunded 80.', saying('sk-live-4242424242')]);
    });

    withTurns("another tenant's caller with the same id gets nothing of a pause", async () => {
      const { toolbox, ran, decide } = bank();
      const { saved } = await request(toolbox, [[refund()]], { caller: { id: 'ann', tenant: 'acme' } });
      await decide();
      const other = request(toolbox, [], { saved, caller: { id: 'ann', tenant: 'globex' } });
      expect(await other.then(({ paused }) => paused, Boolean)).toBe(true);
      expect(ran()).toEqual([]);
    });

    // With `answer`, the conversation is the user's own.
    test.skipIf(name === 'MCP' || name === 'answer').each(['pending', 'approved'])(
      'when the user writes again, an approval that is %s is cancelled',
      async (status) => {
        const { toolbox, ran, decide } = bank();
        const first = await request(toolbox, [[call('new_key'), refund(), deposit()]]);
        if (status === 'approved') await decide();
        const { paused, told } = await request(toolbox, [[balance()]], { saved: first.saved, prompt: 'Never mind.' });
        expect([paused, told.at(-1)]).toEqual([false, 'Balance 100.']);
        expect(told[0]).toContain('sk-live-4242424242');
        expect(await toolbox.approvals.list({ status: 'all' })).toMatchObject([{ status: 'cancelled' }]);
        // A tab that still shows the pause may resume it.
        await request(toolbox, [], { saved: first.saved });
        expect(ran()).not.toContain('refund');
        expect(ran()).not.toContain('deposit');
      },
    );
  });

  describe('suspension', () => {
    test.each(['export', 'ask_user'])('%s pauses, holds up the write after it, and gives its result', async (tool) => {
      const { toolbox, ran, complete } = bank();
      const first = await request(toolbox, [[call(tool), deposit()]]);
      const { saved, paused, pending } = await request(toolbox, [], { saved: first.saved });
      expect([first.paused, paused, pending, ran()]).toEqual([true, true, [], [tool]]);
      await complete('Ready.');
      expect((await request(toolbox, [], { saved })).told).toEqual(['Ready.', 'Deposited 5.']);
      expect(ran()).toEqual([tool, 'deposit']);
    });

    test('so does a read in a turn that has no write', async () => {
      const { toolbox, ran, complete } = bank();
      const { saved } = await request(toolbox, [[call('ask_user')]]);
      await complete('Blue.');
      expect([(await request(toolbox, [], { saved })).told, ran()]).toEqual([['Blue.'], ['ask_user']]);
    });

    test('a call that suspends after its approval pauses a second time', async () => {
      const { toolbox, ran, decide, complete } = bank({ rules: [{ tools: 'export', action: 'ask' }] });
      const first = await request(toolbox, [[call('export')]]);
      await decide();
      const { saved, paused, fake } = await request(toolbox, [], { saved: first.saved });
      expect([paused, fake.requests]).toEqual([true, []]);
      await complete('Ready.');
      expect([(await request(toolbox, [], { saved })).told, ran()]).toEqual([['Ready.'], ['export']]);
    });

    test("a sibling's result outlasts that second pause whole, and stays out of the store", async () => {
      const store = memoryStore();
      const { toolbox, decide, complete } = bank({ store });
      let { saved } = await request(toolbox, [[refund(), call('new_key'), call('export')]]);
      await decide();
      for (const _ of [1, 2]) ({ saved } = await request(toolbox, [], { saved }));
      await complete('Ready.');
      const { told } = await request(toolbox, [], { saved });
      expect(told).toEqual(['Refunded 80.', saying('sk-live-4242424242'), 'Ready.']);
      expect(JSON.stringify(await collect(store.scan()))).not.toContain('4242424242');
    });

    test.skipIf(name === 'MCP' || name === 'answer')(
      'when the user writes again, a question is withdrawn',
      async () => {
        const { toolbox, complete } = bank();
        const { saved } = await request(toolbox, [[call('new_key'), call('ask_user')]]);
        const { paused, told } = await request(toolbox, [], { saved, prompt: 'Never mind.' });
        expect([paused, told[0]]).toEqual([false, saying('sk-live-4242424242')]);
        expect((await complete('Blue.')).ok).toBe(false);
      },
    );
  });

  // With `answer`, the conversation is the user's own.
  test.skipIf(name === 'MCP' || name === 'answer')(
    'a write that was held behind a suspended call does not run once the user has written again',
    async () => {
      const { toolbox, ran, complete } = bank();
      const { saved } = await request(toolbox, [[call('export'), deposit()]]);
      await request(toolbox, [], { saved, prompt: 'Never mind.' });
      await complete('Ready.');
      await request(toolbox, [], { saved });
      expect(ran()).toEqual(['export']);
    },
  );

  describe('history', () => {
    const lookFirst = {
      tools: ['deposit', 'refund'],
      action: 'deny',
      uses: ['history'],
      when: ({ history }) => !history.some(({ tool }) => tool === 'balance'),
    };

    withTurns('a rule sees what the model had been given: no sibling, and no other branch', async () => {
      const { toolbox } = bank({ rules: [lookFirst] });
      const { told } = await request(toolbox, [[balance(), deposit(1)], [deposit(2)]]);
      expect(told).toEqual(['Balance 100.', saying('not allowed'), 'Deposited 2.']);
      expect((await request(toolbox, [[deposit(3)]])).told).toEqual([saying('not allowed')]);
    });

    test('it still does after a pause', async () => {
      const { toolbox, decide } = bank({ rules: [lookFirst] });
      const { saved } = await request(toolbox, [[balance()], [refund()]]);
      await decide();
      expect((await request(toolbox, [], { saved })).told).toEqual(['Balance 100.', 'Refunded 80.']);
    });

    test('a rule sees the writes of siblings', async () => {
      const once = { tools: 'deposit', action: 'deny', uses: ['writes'], when: ({ writes }) => writes.length > 0 };
      const { told } = await request(bank({ rules: [once] }).toolbox, [[deposit(1), deposit(2)]]);
      expect(told).toEqual(['Deposited 1.', saying('not allowed')]);
    });
  });
});
