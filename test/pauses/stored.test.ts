import {
  createToolbox,
  deleteStoredConversation,
  getStoredConversation,
  LoopError,
  memoryStore,
  runLoop,
} from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { collect, DAY, fakeTimers, flaky, latch, onEveryStore, spyTool, travel } from '../support/stores.ts';

const ann = { id: 'ann', tenant: 'acme' };
const SUE = { by: { id: 'sue' } };
const hashKey = 'a key that is kept elsewhere';
const rules = [{ name: 'mail', tools: 'mail', action: 'allow' }];
const CHAT = { caller: ann, conversationId: 'chat-7' };

/** Refunds, then mails, then answers. */
function clerk({ results: [last] }) {
  if (!last) return { calls: [{ name: 'refund', arguments: { amount: 80 } }] };
  return last.text === 'Refunded.' ? { calls: [{ name: 'mail' }] } : 'All done.';
}

function shop(open, { onMail = () => 'Mailed.' } = {}) {
  const tools = [spyTool('refund', 'write', { run: () => 'Refunded.' }), spyTool('mail', 'write', { run: onMail })];
  const start = (options) => open({ tools, rules, hashKey, ...options });
  return { start, runs: () => tools.map(({ runs }) => runs.length) };
}
const run = (toolbox, options, script = clerk) =>
  runLoop({ toolbox, model: scriptedModel(script), ...CHAT, stored: true, ...options });

async function approved(toolbox) {
  const { pending } = await run(toolbox, { prompt: 'Refund me. My PIN is 86753.' });
  await toolbox.approvals.approve(pending[0].approvalId, SUE);
}

onEveryStore((setUp) => {
  test('resumed by several processes at once, it goes on once, and all get the answer', async () => {
    const { start, runs } = shop((await setUp()).toolbox);
    await approved(start());
    const results = await Promise.all([1, 2, 3].map(() => run(start())));
    expect(results).toMatchObject(Array(3).fill({ status: 'done', text: 'All done.' }));
    expect([runs(), results.map(({ steps }) => steps).sort()]).toEqual([
      [1, 1],
      [0, 0, 2],
    ]);
  });

  test('prompts that come at once are answered one after the other', async () => {
    const { start } = shop((await setUp()).toolbox);
    await Promise.all(['a', 'b', 'c'].map((prompt) => run(start(), { prompt }, (request) => `Re: ${request.prompt}`)));
    const { messages } = await getStoredConversation({ toolbox: start(), ...CHAT });
    const exchanges = [0, 2, 4].map((i) => `${messages[i].content} ${messages[i + 1].content[0].text}`);
    expect(exchanges.sort()).toEqual(['a Re: a', 'b Re: b', 'c Re: c']);
  });

  test('it is encrypted, and opens only for its caller, with its key, while it lives', async () => {
    const { toolbox, open } = await setUp();
    const { start } = shop(toolbox);
    const box = start({ conversationTtl: '2d' });
    await approved(box);
    const store = open();
    onTestFinished(() => store.close());
    expect(JSON.stringify(await collect(store.scan()))).not.toMatch(/My PIN|Refund me/);

    for (const caller of [{ id: 'bob', tenant: 'acme' }, { id: 'ann', tenant: 'globex' }, { id: 'ann' }]) {
      await expect(run(box, { caller })).rejects.toThrow('no stored conversation "chat-7"');
      expect((await run(box, { caller, prompt: 'Hello.' }, ['Hello.'])).conversation.messages).toHaveLength(2);
    }
    await expect(run(start({ hashKey: 'another key, by mistake' }), { prompt: 'Hi.' })).rejects.toThrow(
      "can't be opened",
    );
    expect((await getStoredConversation({ toolbox: box, ...CHAT })).messages[0].content).toContain('86753');
    travel(3 * DAY);
    await expect(run(box)).rejects.toThrow('or it has expired');
  });

  test('after a crash another process goes on from the checkpoint, and the first can do no more', async () => {
    const { toolbox, open } = await setUp();
    const { start, runs } = shop(toolbox);
    await approved(start());
    const [stalled, wake] = [latch(), latch()];
    const slow = (request) => (stalled.resolve() ?? wake).then(() => clerk(request));
    const store = flaky(open());
    const first = run(start({ store }), {}, slow).catch((error) => error);
    await stalled;
    store.down = true;
    travel(11_000);
    expect(await run(start())).toMatchObject({ status: 'done', text: 'All done.' });
    store.down = false;
    wake.resolve();
    expect((await first).message).toContain('taken over');
    expect([runs(), (await run(start())).text]).toEqual([[1, 1], 'All done.']);
  });

  test('a follower resumes it once it is decided', async () => {
    const { start, runs } = shop((await setUp()).toolbox);
    await approved(start());
    const toolbox = start();
    const resume = ({ conversationId, caller: id, tenant }) => run(toolbox, { conversationId, caller: { id, tenant } });
    await toolbox.follow('resume', resume, { untilIdle: true, filter: { kind: 'decision' } });
    expect(runs()).toEqual([1, 1]);
  });
});

const inMemory = (store = memoryStore()) => shop((options) => createToolbox({ store, ...options }));

test('a write that was checkpointed and never started runs after a crash, unless its key may be forgotten', async () => {
  for (const [days, status] of [
    [1, 'ok'],
    [40, 'interrupted'],
  ]) {
    const store = memoryStore();
    const { start } = inMemory(store);
    const dying = flaky(store);
    const onCheckpoint = () => Object.assign(dying, { down: true });
    await run(start({ store: dying, conversationTtl: '90d' }), { prompt: 'Mail.', onCheckpoint }, [
      { calls: [{ name: 'mail' }] },
    ]).catch(() => {});
    travel(days * DAY);
    expect((await run(start(), {}, ['Done.'])).outcomes).toMatchObject([{ status }]);
  }
});

test('a run that fails keeps the prompt and lets the next one in at once', async () => {
  const toolbox = inMemory().start();
  await expect(run(toolbox, { prompt: 'Hello.' }, [])).rejects.toThrow(LoopError);
  expect((await run(toolbox, {}, ({ prompt }) => `Re: ${prompt}`)).text).toBe('Re: Hello.');
});

test('a resume that waited gets the first one’s stop, and one that is aborted while it waits changes nothing', async () => {
  const toolbox = inMemory().start();
  const [asked, wake] = [latch(), latch()];
  const first = run(toolbox, { prompt: 'Write.' }, () =>
    (asked.resolve() ?? wake).then(() => ({ text: 'Half', stop: 'cut_off' })),
  );
  await asked;
  const second = run(toolbox, {}, []);
  expect((await run(toolbox, { prompt: 'Stop.', signal: AbortSignal.abort() }, [])).status).toBe('aborted');
  wake.resolve();
  expect([await first, await second]).toMatchObject(Array(2).fill({ status: 'cut_off', text: 'Half' }));
  expect((await run(toolbox, {}, ({ prompt }) => prompt)).text).toBe('Continue.');
});

test('it is saved before the last event, so a page that reloads then sees the answer', async () => {
  const toolbox = inMemory().start();
  let loading = null;
  const onEvent = ({ type }) => {
    if (type === 'end') loading = getStoredConversation({ toolbox, ...CHAT });
  };
  await run(toolbox, { prompt: 'Hello.', onEvent }, ['Hi.']);
  expect((await loading).messages).toHaveLength(2);
});

test.each([
  ['deleted', (toolbox) => deleteStoredConversation({ toolbox, ...CHAT })],
  ['erased', (toolbox) => toolbox.audit.erase({ containing: 'ann@example.com' }, SUE)],
])('one that is %s during a run does not come back, and starts no write', async (_, remove) => {
  const { start, runs } = inMemory();
  const toolbox = start();
  const script = () => remove(toolbox).then(() => ({ calls: [{ name: 'mail' }] }));
  await expect(run(toolbox, { prompt: 'I am ann@example.com.' }, script)).rejects.toThrow('or deleted');
  expect([await getStoredConversation({ toolbox, ...CHAT }), runs()]).toEqual([undefined, [0, 0]]);
});

test.each([
  [{ hashKey: undefined }, {}, '`hashKey`'],
  [{ store: undefined }, {}, 'names its `store`'],
  [{}, { conversationId: undefined }, 'name the conversation'],
  [{}, { conversation: {} }, 'pass no `conversation`'],
  [{}, { stored: 'yes' }, 'true or false'],
  [{}, { whileWaiting: 'wait' }, "'cancel' or 'keep'"],
])('%j with %j is refused', async (boxOptions, options, message) => {
  const error = await run(inMemory().start(boxOptions), { prompt: 'Hi.', ...options }).catch((thrown) => thrown);
  expect([error.name, error.message]).toEqual(['TypeError', expect.stringContaining(message)]);
});

test('a resume that was aborted does not make a write that crashed look younger than its key', async () => {
  const store = memoryStore();
  const dying = flaky(store);
  const { start, runs } = shop((options) => createToolbox({ store, ...options }), {
    onMail: () => Object.assign(dying, { down: true }) && 'Mailed.',
  });
  const saving = {
    ...store,
    transact: (ids, change) => (/conversation:/.test(ids) ? dying : store).transact(ids, change),
  };
  await run(start({ store: saving }), { prompt: 'Mail.' }, [{ calls: [{ name: 'mail' }] }, 'Done.']).catch(() => {});
  travel(20 * DAY);
  expect((await run(start(), { signal: AbortSignal.abort() })).status).toBe('aborted');
  travel(20 * DAY);
  expect([(await run(start(), {}, ['Done.'])).outcomes[0].status, runs()]).toEqual(['interrupted', [0, 1]]);
});

test.each([
  [
    'a rule now denies it',
    (start) => start({ rules: [{ name: 'no', tools: 'refund', action: 'deny', when: () => true }] }),
  ],
  [
    'its tool is disabled',
    (start) =>
      start()
        .disable('refund', SUE)
        .then(() => start()),
  ],
])('a call that ends because %s leaves no approval in the inbox', async (_, change) => {
  const { start } = inMemory(memoryStore());
  const { pending } = await run(start(), { prompt: 'Refund me.' });
  expect((await run(await change(start), {}, ['Sorry.'])).status).toBe('done');
  expect(await start().approvals.get(pending[0].approvalId)).toMatchObject({ status: 'cancelled' });
});

test.each([undefined, '', 7])('the conversation %j can be neither read nor deleted', async (conversationId) => {
  for (const use of [getStoredConversation, deleteStoredConversation]) {
    await expect(async () => use({ toolbox: inMemory().start(), conversationId })).rejects.toThrow('`conversationId`');
  }
});

test('a deletion tells whether there was one', async () => {
  const toolbox = inMemory().start();
  await run(toolbox, { prompt: 'Hello.' }, ['Hi.']);
  const remove = () => deleteStoredConversation({ toolbox, ...CHAT });
  expect([await remove(), await remove()]).toEqual([true, false]);
});

test('one in a newer format is refused, and is not left locked', async () => {
  const store = memoryStore();
  const toolbox = inMemory(store).start();
  await run(toolbox, { prompt: 'Hello.' }, ['Hi.']);
  const [id, row] = (await collect(store.scan())).find(([each]) => each.startsWith('conversation:'));
  const save = (value) => store.transact([id], (transaction) => transaction.set(id, { ...row, value }));
  await save(row.value.replace('"version":1', '"version":2'));
  await expect(run(toolbox)).rejects.toThrow('has format 2, and this toolcrib reads 1');
  await save(row.value);
  fakeTimers();
  expect((await run(toolbox)).text).toBe('Hi.');
});

test('a slow run keeps its conversation for as long as it takes, and holds up no other', async () => {
  fakeTimers();
  const toolbox = inMemory().start();
  const [asked, answer] = [latch(), latch()];
  const first = run(toolbox, { prompt: 'a' }, () => asked.resolve() ?? answer);
  await asked;
  expect((await run(toolbox, { conversationId: 'chat-8', prompt: 'Hello.' }, ['Hi.'])).text).toBe('Hi.');
  const second = run(toolbox, { prompt: 'b' }, ['B.']);
  await vi.advanceTimersByTimeAsync(25_000);
  answer.resolve('A.');
  expect((await first).text).toBe('A.');
  await vi.advanceTimersByTimeAsync(200);
  expect([(await second).conversation.messages.length, vi.getTimerCount()]).toEqual([4, 0]);
});

test('a resume that waited for a run that died goes on, and does not repeat the stop before it', async () => {
  fakeTimers();
  const store = memoryStore();
  const { start } = inMemory(store);
  await run(start(), { prompt: 'Write.' }, [{ text: 'Half', stop: 'cut_off' }]);
  await vi.advanceTimersByTimeAsync(1000);
  const [dying, asked] = [flaky(store), latch()];
  const transact = (ids, change) => (ids.length > 1 ? (asked.resolve() ?? latch()) : dying.transact(ids, change));
  run(start({ store: { ...store, transact } }), {}, ['Never.']);
  await asked;
  dying.down = true;
  const resumed = run(start(), {}, ['The rest.']);
  await vi.advanceTimersByTimeAsync(11_000);
  expect((await resumed).text).toBe('The rest.');
});
