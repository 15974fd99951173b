// A turn that paused, and comes back from the app's own copy after the store has forgotten its keys.

import { memoryStore } from 'toolcrib';
import { describe, expect, test, vi } from 'vitest';
import { forbidOtherRequests } from '../frameworks/fake-model.ts';
import { responseOf } from '../support/fake-api.ts';
import { collect, DAY, flaky, onEveryStore, travel } from '../support/stores.ts';
import { bank, call } from './bank.ts';
import { ADAPTERS, DOORS } from './doors.ts';

forbidOtherRequests();

const deposit = () => call('deposit', { amount: 5 });
const refund = () => call('refund', { amount: 80 });
const UNKNOWN = expect.stringContaining('may have taken effect');
const { loop, answer } = DOORS;

onEveryStore((setUp) => {
  describe.each(Object.entries({ loop, answer, ...ADAPTERS }))('%s', (_, { request }) => {
    const open = async () => bank({ store: (await setUp()).store() });

    test('a write that ran on a resume does not run again, however late the next one is', async () => {
      const { toolbox, ran, decide } = await open();
      const { saved } = await request(toolbox, [[refund(), deposit(), call('balance')]]);
      await decide();
      await request(toolbox, [], { saved });
      for (const days of [31, 3000]) {
        travel(days * DAY);
        expect((await request(toolbox, [], { saved })).told).toEqual([UNKNOWN, UNKNOWN, 'Balance 185.']);
      }
      expect(ran().filter((tool) => tool !== 'balance')).toEqual(['refund', 'deposit']);
      expect(await toolbox.approvals.list()).toEqual([]);
    });

    test('nor does one that ran before the pause', async () => {
      const { toolbox, ran, complete } = await open();
      const { saved } = await request(toolbox, [[deposit(), call('export'), refund()]]);
      await complete('Ready.').catch(() => {});
      const before = ran();
      travel(70 * DAY);
      const { told, paused } = await request(toolbox, [], { saved });
      expect([paused, told.at(-1), ran()]).toEqual([false, UNKNOWN, before]);
    });

    test('nor does one that was suspended', async () => {
      const { toolbox, ran, complete } = await open();
      const { saved } = await request(toolbox, [[deposit(), call('export')]]);
      await complete('Ready.');
      travel(40 * DAY);
      expect([(await request(toolbox, [], { saved })).told.at(-1), ran()]).toEqual([UNKNOWN, ['deposit', 'export']]);
    });
  });
});

describe.each(Object.entries({ answer, ...ADAPTERS }))('%s', (name, { request }) => {
  test('a write whose key is still known gives its outcome, and a new turn runs', async () => {
    const { toolbox, decide } = bank();
    const { saved } = await request(toolbox, [[refund()]]);
    travel(6 * DAY);
    await decide();
    await request(toolbox, [], { saved });
    travel(25 * DAY);
    expect((await request(toolbox, [[deposit()]], { saved })).told).toEqual(['Refunded 80.', 'Deposited 5.']);
  });

  test('a later pause does not make an earlier turn look young', async () => {
    const { toolbox, ran, decide } = bank();
    const { saved } = await request(toolbox, [[refund()]]);
    await decide();
    await request(toolbox, [], { saved });
    travel(20 * DAY);
    await request(toolbox, [[call('refund', { amount: 1 })]], { conversationId: 'another' });
    travel(11 * DAY);
    expect([(await request(toolbox, [], { saved })).told, ran()]).toEqual([[UNKNOWN], ['refund']]);
  });

  test('what outlasts the keys names nobody', async () => {
    const store = memoryStore();
    const options = { caller: { id: 'ann-archer', tenant: 'archers' }, conversationId: 'archer@example.com' };
    await request(bank({ store }).toolbox, [[refund(), deposit()]], options);
    travel(31 * DAY);
    expect(JSON.stringify(await collect(store.scan()))).not.toContain('archer');
  });

  // At the other doors, the call is not in the messages that come with the new one.
  test.runIf(/AI SDK$|LangChain/.test(name))('a late message is not answered with "it was not run"', async () => {
    const { toolbox, decide } = bank();
    const { saved } = await request(toolbox, [[refund()]]);
    await decide();
    await request(toolbox, [], { saved });
    travel(70 * DAY);
    expect((await request(toolbox, [], { saved, prompt: 'Well?' })).told).toEqual([UNKNOWN]);
  });
});

test('`answer` looks for no old pause on a store that has had none', async () => {
  const [store, read] = [memoryStore(), []];
  const { toolbox } = bank({ store: { ...store, get: (id) => read.push(id) && store.get(id) } });
  travel(0);
  for (let i = 0; i < 3; i++) await answer.request(toolbox, [[deposit()]]);
  expect(read.filter((id) => id.includes('pause'))).toEqual(['first-pause']);
});

test('`answer` runs no write of a turn whose age it could not read', async () => {
  const store = flaky(memoryStore());
  const { toolbox, ran, complete } = bank({ store });
  const { saved } = await answer.request(toolbox, [[call('export')]]);
  await complete('Ready.');
  travel(40 * DAY);
  vi.spyOn(store, 'get').mockImplementationOnce(() => Promise.reject(new Error('The connection broke.')));
  const { told } = await answer.request(toolbox, [], { saved });
  expect([told, ran()]).toEqual([[expect.stringContaining('may have run')], ['export']]);
});

test('`answer` loses no secret of a result if the pause could not be noted', async () => {
  const store = memoryStore();
  let failures = 1;
  const transact = (ids, change) =>
    ids.includes('first-pause') && failures-- > 0 ? Promise.reject(new Error('Down.')) : store.transact(ids, change);
  const { toolbox, ran, complete } = bank({ store: { ...store, transact } });
  const content = ['new_key', 'export'].map((name) => ({ type: 'tool_use', id: name, name, input: {} }));
  const response = { id: 'msg_1', type: 'message', role: 'assistant', stop_reason: 'tool_use', content };
  const send = () => toolbox.for('anthropic').answer(response);
  await expect(send()).rejects.toThrow('Down.');
  expect((await send()).status).toBe('paused');
  await complete('Ready.');
  expect([(await send()).outcomes[0].text, ran()]).toEqual([expect.stringContaining('sk-live'), ['new_key', 'export']]);
});

test('`answer` keeps the approval of a turn whose age it could not read', async () => {
  const store = flaky(memoryStore());
  const { toolbox, decide } = bank({ store });
  const { saved } = await answer.request(toolbox, [[refund()]]);
  await decide();
  travel(DAY);
  vi.spyOn(store, 'get').mockImplementationOnce(() => Promise.reject(new Error('The connection broke.')));
  expect((await answer.request(toolbox, [], { saved })).told).toEqual([expect.stringContaining('may have run')]);
  expect((await answer.request(toolbox, [], { saved })).told).toEqual(['Refunded 80.']);
});

test('a turn is as old as its first write, though it paused only when it was sent again', async () => {
  const store = memoryStore();
  const allowing = bank({ store });
  const response = responseOf('anthropic', {
    calls: [
      { name: 'deposit', args: { amount: 5 } },
      { name: 'new_key', args: {} },
    ],
  });
  const send = ({ toolbox }) => toolbox.for('anthropic', { conversationId: 'chat' }).answer(response, { key: 'turn' });
  await allowing.toolbox.disable('new_key', { by: { id: 'sue' } });
  await send(allowing);
  await allowing.toolbox.enable('new_key', { by: { id: 'sue' } });
  travel(20 * DAY);
  const asking = bank({ store, rules: [{ tools: 'new_key', action: 'ask' }] });
  expect((await send(asking)).status).toBe('paused');
  travel(11 * DAY);
  expect((await send(asking)).outcomes[0]).toMatchObject({ status: 'interrupted', text: UNKNOWN });
  expect(asking.ran()).toEqual([]);
});
