import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { createToolbox, memoryStore, webhook } from 'toolcrib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { collect, DAY, fakeTimers, flaky, latch, onEveryStore, spyTool, story, travel } from '../support/stores.ts';

const tools = [spyTool('look', 'read'), spyTool('pay', 'write')];
const SUE = { by: { id: 'sue' } };
const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });
const look = async (toolbox, times = 1) => {
  for (let i = 0; i < times; i++) await toolbox.call({ name: 'look', arguments: { amount: i } });
};
const pay = (toolbox, options) => toolbox.call({ name: 'pay', arguments: { amount: 5 } }, options);

async function drain(toolbox, name, options = {}) {
  const records = [];
  await toolbox.follow(name, (record) => records.push(record), { untilIdle: true, ...options });
  return records;
}
const seqsOf = (records) => records.map(({ seq }) => seq);

function start(toolbox, name, handler, options = {}) {
  const controller = new AbortController();
  const ended = toolbox.follow(name, handler, { signal: controller.signal, ...options });
  return () => controller.abort() ?? ended;
}

onEveryStore((setUp) => {
  test('a name gets each record once, in order, and goes on in another process', async () => {
    const { toolbox } = await setUp();
    const [a, b] = [toolbox({ tools }), toolbox({ tools })];
    await look(a, 3);
    expect(await drain(a, 'log')).toEqual(await collect(a.audit.records()));
    await look(a, 2);
    expect(await b.followers.list()).toEqual([
      { name: 'log', seq: 3, lag: 2, behindSince: expect.any(String), failures: 0, active: false },
    ]);
    expect(seqsOf(await drain(b, 'log', { after: 0 }))).toEqual([4, 5]);
    expect(await drain(a, 'log')).toEqual([]);
    expect(seqsOf(await drain(a, 'new', { after: 4 }))).toEqual([5]);
  });

  test('a new name is refused a start past the last record', async () => {
    const toolbox = (await setUp()).toolbox({ tools });
    await look(toolbox, 2);
    await expect(drain(toolbox, 'log', { after: 3 })).rejects.toThrow('the last record is 2');
    await expect(toolbox.follow('log', () => {}, { after: 3 })).rejects.toThrow(RangeError);
    expect(await toolbox.followers.list()).toEqual([]);
    expect(await drain(toolbox, 'log', { after: 2 })).toEqual([]);
    expect(await drain(toolbox, 'log', { after: 3 })).toEqual([]);
  });

  test('it hears of a decision in another process, and its cursor passes what the filter leaves out', async () => {
    const { toolbox } = await setUp();
    const [a, b] = [toolbox({ tools }), toolbox({ tools })];
    const heard = latch();
    const stop = start(a, 'slack', heard.resolve, { filter: { kind: 'decision' } });
    const caller = { id: 'ann', tenant: 'acme', role: 'clerk' };
    const { approvalId } = await pay(b, { caller, conversationId: 'chat-7' });
    await b.approvals.approve(approvalId, SUE);
    expect(await heard).toMatchObject({ outcome: 'approved', conversationId: 'chat-7', callerDetails: caller });
    await look(b, 2);
    await until(async () => expect(await b.followers.list()).toMatchObject([{ seq: 4, lag: 0, active: true }]));
    await stop();
  });

  test('a handler that throws gets the record again, and nothing after it until then', async () => {
    const box = (await setUp()).toolbox({ tools });
    await look(box, 3);
    const [seen, errors, lags] = [[], [], []];
    async function handler({ seq }) {
      seen.push(seq);
      if (seq === 2) lags.push(...(await box.followers.list()));
      if (seq === 2 && errors.length < 2) throw new Error('Slack is down.');
    }
    await box.follow('slack', handler, { untilIdle: true, onError: (error) => errors.push(error.message) });
    expect([seen, errors]).toEqual([[1, 2, 2, 2, 3], Array(2).fill('Slack is down.')]);
    expect(lags.at(-1)).toMatchObject({ seq: 1, lag: 2, failures: 2 });
    expect(await box.followers.list()).toMatchObject([{ seq: 3, failures: 0 }]);
  });

  test('one follower of a name is active, and another takes over where it stopped', async () => {
    const { toolbox } = await setUp();
    const [a, b] = [toolbox({ tools }), toolbox({ tools })];
    const seen = [];
    const stopA = start(a, 'one', ({ seq }) => seen.push(`a${seq}`));
    await look(a);
    await until(() => expect(seen).toEqual(['a1']));
    const stopB = start(b, 'one', ({ seq }) => seen.push(`b${seq}`));
    await look(b);
    expect(await drain(b, 'one')).toEqual([]);
    await expect(b.followers.remove('one')).rejects.toThrow('is running');
    await stopA();
    await look(b);
    await until(() => expect(seen).toEqual(['a1', 'a2', 'b3']));
    await stopB();
    expect([await b.followers.remove('one'), await b.followers.list()]).toEqual([true, []]);
  });

  test('a follower that stalls past its lease delivers no more once another has taken over', async () => {
    const { toolbox } = await setUp();
    const [a, b] = [toolbox({ tools }), toolbox({ tools })];
    await look(a, 3);
    const [stalled, release, lost] = [latch(), latch(), latch()];
    const seen = [];
    const stop = start(a, 'one', ({ seq }) => seen.push(seq) && (stalled.resolve() ?? release), {
      onError: lost.resolve,
    });
    await stalled;
    travel(60_000);
    expect(seqsOf(await drain(b, 'one'))).toEqual([1, 2, 3]);
    release.resolve();
    expect((await lost).message).toContain('taken over');
    await stop();
    expect([seen, (await b.followers.list())[0].seq]).toEqual([[1], 3]);
  });

  test('what is erased while it catches up stays erased', async () => {
    const { toolbox, open } = await setUp();
    const store = open();
    const box = toolbox({ tools, store });
    await look(box, 3);
    const args = [];
    async function handler(record) {
      args.push(record.args);
      if (record.seq === 1) await store.erase({ filter: {}, fieldsOf: () => ['args'], entry: { caller: 'dpo' } });
    }
    await box.follow('log', handler, { untilIdle: true, filter: { kind: 'call' } });
    expect(args).toEqual([{ amount: 0 }, undefined, undefined]);
  });

  test('an approval that expires gets one record, decided or not', async () => {
    const { toolbox } = await setUp();
    const [a, b] = [toolbox({ tools }), toolbox({ tools })];
    await pay(a, { key: 'undecided', conversationId: 'chat-7' });
    await a.approvals.approve((await pay(a, { key: 'unused' })).approvalId, SUE);
    await a.approvals.reject((await pay(a, { key: 'rejected' })).approvalId, SUE);
    travel(8 * DAY);
    const filter = { outcome: 'expired' };
    const [first, second] = await Promise.all([drain(a, 'a', { filter }), drain(b, 'b', { filter })]);
    expect(first.map(({ key }) => key).sort()).toEqual(['undecided', 'unused']);
    expect(first.find(({ key }) => key === 'undecided')).toMatchObject({ kind: 'decision', conversationId: 'chat-7' });
    expect(second).toEqual(first);
    expect(await a.approvals.list({ status: 'expired' })).toHaveLength(2);
    expect(await pay(a, { key: 'unused' })).toMatchObject({ status: 'denied', cause: 'expired' });
    expect((await a.approvals.approve(first[0].approvalId, SUE)).code).toBe('expired');
  });
});

test('a follower that is running records the expiry of an approval that was asked for later', async () => {
  const toolbox = createToolbox({ tools, store: memoryStore(), approvalTtl: '20ms' });
  const heard = latch();
  const following = toolbox.follow('slack', heard.resolve, { filter: { outcome: 'expired' } });
  await until(async () => expect(await toolbox.followers.list()).toHaveLength(1));
  await pay(toolbox);
  await heard;
  expect(await story(toolbox)).toEqual(['call pending', 'decision expired']);
  await toolbox.close();
  await following;
});

test('it outlasts a store that is down, which fails a cron job', async () => {
  const store = flaky(memoryStore());
  const toolbox = createToolbox({ tools, store });
  await look(toolbox);
  store.down = true;
  await expect(drain(toolbox, 'cron')).rejects.toThrow('The store is down.');
  const heard = latch();
  const stop = start(toolbox, 'log', heard.resolve, { onError: () => Object.assign(store, { down: false }) });
  expect((await heard).seq).toBe(1);
  await stop();
});

test.each([
  [['', () => {}], 'takes a name'],
  [['log'], 'takes a name'],
  [[7, () => {}], 'takes a name'],
  [['x'.repeat(201), () => {}], 'takes a name'],
  [['log', () => {}, { after: -1 }], '`after` must be'],
  [['log', () => {}, { untilidle: true }], 'untilIdle'],
  [['log', () => {}, { filter: { kind: 'approval' } }], 'No record has the kind'],
  [['log', () => {}, { filter: { after: 3 } }], 'unknown field'],
  [['log', () => {}, { after: '3' }], '`after` must be'],
])('follow%j is refused', async (args, message) => {
  await expect(createToolbox({ tools, store: memoryStore() }).follow(...args)).rejects.toThrow(message);
});

describe('webhook', () => {
  const secretOf = (word) => `whsec_${btoa(word.repeat(8))}`;

  /** Answers with these statuses in turn, and then with 204. 0 is no answer. */
  async function receiver(...statuses) {
    const posts = [];
    const server = createServer(async (request, response) => {
      posts.push({ path: request.url, headers: request.headers, body: await text(request) });
      const status = statuses.shift() ?? 204;
      if (status) response.writeHead(status, { location: '/elsewhere' }).end();
    });
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => server.close().closeAllConnections());
    return { posts, url: `http://127.0.0.1:${server.address().port}/hook` };
  }

  test('the reference library accepts it under each secret, and a failure is sent again with the same id', async () => {
    const toolbox = createToolbox({ tools, store: memoryStore() });
    await pay(toolbox, { caller: { id: 'zoë' } });
    const { posts, url } = await receiver(500, 307);
    const errors = [];
    const secret = [secretOf('old!'), secretOf('new!')];
    await toolbox.follow('hook', webhook({ url, secret }), { untilIdle: true, onError: (e) => errors.push(e.message) });

    expect(errors).toEqual(["The webhook's receiver answered 500.", "The webhook's receiver answered 307."]);
    expect(posts.map(({ path, headers }) => [path, headers['webhook-id']])).toEqual(
      Array(3).fill(['/hook', posts[0].headers['webhook-id']]),
    );
    const { body, headers } = posts[2];
    const [record] = await toolbox.audit.list();
    for (const each of secret) {
      expect(new Webhook(each).verify(body, headers)).toEqual({
        type: 'call.pending',
        timestamp: record.time,
        data: record,
      });
    }
    expect(() => new Webhook(secretOf('else')).verify(body, headers)).toThrow();
  });

  test('a receiver that does not answer is given up on', async () => {
    const post = webhook({ url: (await receiver(0)).url, secret: secretOf('key!'), timeout: 20 });
    await expect(post({ seq: 1, hash: 'a' }, { signal: new AbortController().signal })).rejects.toThrow(
      'took over 20 ms',
    );
  });

  test('it posts JSON through the given fetch, under a secret of 24 bytes as a file holds it, until it is stopped', async () => {
    fakeTimers();
    const stopping = new AbortController();
    const fetch = vi.fn(async (_, { signal }) => stopping.abort(new Error('Stopped.')) ?? signal.throwIfAborted());
    const post = webhook({ url: 'http://127.0.0.1/', secret: ` ${secretOf('key')}\n`, fetch });
    await expect(post({ seq: 1, hash: 'a'.repeat(64) }, { signal: stopping.signal })).rejects.toThrow('Stopped.');
    const headers = { 'content-type': 'application/json', 'webhook-id': `msg_1_${'a'.repeat(24)}` };
    expect([fetch.mock.calls[0][1], vi.getTimerCount()]).toMatchObject([{ headers }, 0]);
  });

  test.each([25, 26])('a secret of %i bytes is taken with or without its padding', (length) => {
    for (const fill of ['\x00', '\xd3']) {
      const secret = btoa(fill.repeat(length));
      for (const each of [secret, secret.replaceAll('=', '')])
        expect(webhook({ url: 'http://127.0.0.1/', secret: each })).toBeTypeOf('function');
    }
  });

  test.each([undefined, '/hook', 'http://', 'blob:http://127.0.0.1/'])('the address %j is refused', (url) => {
    expect(() => webhook({ url, secret: secretOf('key!') })).toThrow('must start with https://');
  });

  test.each([undefined, [], 'short', 'not base64, though long enough to be a secret'])(
    'the secret %j is refused',
    (secret) => {
      expect(() => webhook({ url: 'http://127.0.0.1/', secret })).toThrow('random bytes in base64');
    },
  );
});

test('a follower does not read every waiting call again for each that expires', async () => {
  const store = memoryStore();
  const list = vi.fn((name) => store.list(name));
  const toolbox = createToolbox({ tools, store: { ...store, list } });
  for (const key of ['first', 'second', 'third']) {
    await pay(toolbox, { key });
    travel(DAY);
  }
  const heard = [];
  travel(4.5 * DAY);
  const following = toolbox.follow('slack', ({ key }) => heard.push(key), { filter: { outcome: 'expired' } });
  await until(() => expect(heard).toEqual(['first']));
  list.mockClear();
  travel(DAY);
  await until(() => expect(heard).toEqual(['first', 'second']));
  expect(list).not.toHaveBeenCalled();
  await toolbox.close();
  await following;
});

describe('as time passes', () => {
  const wait = (milliseconds) => vi.advanceTimersByTimeAsync(milliseconds);

  /** A toolbox with some records, under fake timers. `open` makes another process. */
  async function withRecords(count, options) {
    fakeTimers();
    const store = memoryStore();
    const open = (more) => createToolbox({ tools, store, ...options, ...more });
    const box = open();
    await look(box, count);
    return { box, store, open };
  }
  const cursorOf = async (box) => (await box.followers.list())[0].seq;

  test('followers are listed by name, may be filtered by time, and none starts on a closed toolbox', async () => {
    const { box } = await withRecords(1);
    const names = ['b', 'x'.repeat(200), 'a', 'c'];
    const filter = { since: Date.now() + 1, until: Date.now() + DAY };
    for (const name of names) expect(await drain(box, name, { filter })).toEqual([]);
    expect(await box.followers.list()).toMatchObject(names.sort().map((name) => ({ name, seq: 1 })));
    expect(await box.followers.remove('d')).toBe(false);
    await box.close();
    await expect(drain(box, 'a')).rejects.toThrow('This toolbox is closed.');
  });

  test('the cursor is saved after each batch, and every second within one', async () => {
    const { box } = await withRecords(3);
    const slow = latch();
    const stop = start(box, 'log', ({ seq }) => seq === 3 && slow);
    await wait(1000);
    expect(await cursorOf(box)).toBe(2);
    slow.resolve();
    await wait(0);
    expect(await cursorOf(box)).toBe(3);
    await stop();
  });

  test('a handler that fails as it is stopped has not failed, and gets the record again', async () => {
    const { box } = await withRecords(2);
    const onError = vi.fn();
    const handler = ({ seq }, { signal }) =>
      seq === 2 && new Promise((_, reject) => signal.addEventListener('abort', reject));
    const stop = start(box, 'log', handler, { onError });
    await wait(0);
    await stop();
    expect([onError.mock.calls, await box.followers.list()]).toMatchObject([[], [{ seq: 1, failures: 0 }]]);
  });

  test('a record that is pruned before it is tried again is passed over', async () => {
    const { box } = await withRecords(1);
    const handler = vi.fn().mockRejectedValueOnce(new Error('Slack is down.'));
    const following = box.follow('log', handler, { untilIdle: true, onError() {} });
    await wait(0);
    await box.audit.prune({ before: Date.now() + 1 }, { ...SUE, force: true });
    await Promise.all([following, wait(100)]);
    expect(handler.mock.calls).toMatchObject([
      [{ kind: 'call' }, {}],
      [{ kind: 'prune' }, {}],
    ]);
  });

  test('one that stands by neither delivers, fails nor ends', async () => {
    const { box, open } = await withRecords(1);
    const stop = start(box, 'log', () => {});
    await wait(0);
    const [heard, other] = [vi.fn(), open()];
    const standing = other.follow('log', heard, { onError: heard }).then(heard);
    await wait(2000);
    expect([heard.mock.calls, await box.followers.list()]).toMatchObject([[], [{ active: true }]]);
    await Promise.all([stop(), other.close(), standing]);
  });

  test('a call that is asked for after the follower has started gets its expiry on time', async () => {
    const { box } = await withRecords(0, { approvalTtl: '10s' });
    const heard = [];
    const stop = start(box, 'log', ({ kind }) => heard.push(kind), { filter: { outcome: 'expired' } });
    await wait(1000);
    await pay(box);
    await wait(10_000);
    expect(heard).toEqual(['decision']);
    await stop();
  });

  test('a store that stays down is tried ever more slowly, and by default that is logged', async () => {
    const { store, open } = await withRecords(0);
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => logged.mockRestore());
    const stop = start(open({ store: Object.assign(flaky(store), { down: true }) }), 'log', () => {});
    // The waits are 0.5, 0.5, 0.5, 0.8, 1.6, 3.2 and 6.4 seconds.
    await wait(10_000);
    await stop();
    expect(logged.mock.calls).toEqual(Array(7).fill(['The follower "log" failed:', new Error('The store is down.')]));
  });

  test('a cron job stands by until the one that leads has done its work', async () => {
    const { box, open } = await withRecords(2);
    const slow = latch();
    const stop = start(box, 'log', () => slow);
    await wait(0);
    const done = vi.fn();
    drain(open(), 'log').then(done);
    await wait(15_000);
    expect(done).not.toHaveBeenCalled();
    slow.resolve();
    await wait(500);
    expect(done).toHaveBeenCalledWith([]);
    await stop();
  });

  test('a follower that is stuck holds up none of another name', async () => {
    const { box } = await withRecords(1);
    const [stuck, heard] = [latch(), vi.fn()];
    const stops = [start(box, 'slack', () => stuck), start(box, 'log', heard)];
    await wait(0);
    expect(heard).toHaveBeenCalledOnce();
    stuck.resolve();
    await Promise.all(stops.map((stop) => stop()));
  });

  test('closing waits for the record under way', async () => {
    const { box } = await withRecords(1);
    const [slow, closed] = [latch(), vi.fn()];
    box.follow('log', () => slow);
    await wait(0);
    const closing = box.close().then(closed);
    await wait(1000);
    expect(closed).not.toHaveBeenCalled();
    slow.resolve();
    await closing;
  });

  test('a cron job fails if the store does once it has begun', async () => {
    const { store, open } = await withRecords(1);
    const link = flaky(store);
    const handler = () => Object.assign(link, { down: true });
    await expect(open({ store: link }).follow('log', handler, { untilIdle: true })).rejects.toThrow(
      'The store is down.',
    );
  });

  test('a cron job that loses its place says so, and ends without an error', async () => {
    const { box, open } = await withRecords(2);
    const onError = vi.fn();
    const handler = () => travel(11_000) ?? drain(open(), 'log');
    await Promise.all([box.follow('log', handler, { untilIdle: true, onError }), wait(1000)]);
    const message = expect.stringMatching(/^The follower "log" was taken over/);
    expect(onError.mock.calls).toMatchObject([[{ name: 'LockLostError', message }]]);
  });

  test('expiries are recorded in their order, each when it is due, however many there are', async () => {
    const rules = [{ tools: 'pay', action: 'ask', when: ({ caller }) => caller.id === 'bob', expiresIn: '10s' }];
    const { box } = await withRecords(0, { rules, approvalTtl: '1m' });
    const keys = Array.from({ length: 105 }, (_, i) => `k${i}`);
    for (const key of keys) await pay(box, { key }).then(() => travel(1));
    await pay(box, { key: 'soon', caller: { id: 'bob' } });
    const heard = [];
    const stop = start(box, 'log', ({ key }) => heard.push(key), { filter: { outcome: 'expired' } });
    await wait(10_000);
    expect(heard).toEqual(['soon']);
    await box.approvals.reject((await box.approvals.list())[0].approvalId, SUE);
    await wait(50_000);
    expect(heard).toEqual(['soon', ...keys.slice(1)]);
    await stop();
  });

  test('a call that is approved and then suspended expires with its suspension, not its approval', async () => {
    const job = spyTool('pay', 'write', { run: ({ amount }, { suspend }) => suspend({ expiresIn: amount * 1000 }) });
    const { box } = await withRecords(0, { tools: [job], approvalTtl: '10s' });
    const send = (amount) => box.call({ name: 'pay', arguments: { amount } });
    for (const amount of [20, 30]) await box.approvals.approve((await send(amount)).approvalId, SUE);
    const heard = [];
    const stop = start(box, 'log', ({ kind, args }) => heard.push([kind, args.amount]), {
      filter: { outcome: 'expired' },
    });
    await wait(0);
    for (const amount of [20, 30]) await send(amount);
    await wait(19_000);
    expect(heard).toEqual([]);
    await wait(1000);
    expect(heard).toEqual([['completion', 20]]);
    await stop();
  });
});

test.each([undefined, { tool: 'pay' }])(
  'a follower with the filter %j hears of the records that a full store dropped',
  async (filter) => {
    const toolbox = createToolbox({ tools, store: memoryStore({ maxRecords: 5 }) });
    const errors = [];
    const options = { filter, onError: (error) => errors.push(error.message) };
    await look(toolbox, 7);
    await drain(toolbox, 'log', options);
    await look(toolbox, 5);
    await drain(toolbox, 'log', options);
    expect(errors).toEqual([]);
    await look(toolbox, 8);
    expect(seqsOf(await drain(toolbox, 'log', options))).toEqual(filter ? [] : [16, 17, 18, 19, 20]);
    expect(errors).toEqual([expect.stringContaining('missed records 13 to 15')]);
  },
);

test('a follower hears of a single dropped record', async () => {
  const toolbox = createToolbox({ tools, store: memoryStore({ maxRecords: 5 }) });
  const errors = [];
  const options = { onError: (error) => errors.push(error.message) };
  await look(toolbox, 2);
  await drain(toolbox, 'log', options);
  await look(toolbox, 6);
  expect(seqsOf(await drain(toolbox, 'log', options))).toEqual([4, 5, 6, 7, 8]);
  expect(errors).toEqual([expect.stringMatching(/missed records 3 to 3\. A full memory store/)]);
});

test('a follower with a filter is not told that it missed a record which the store still has', async () => {
  const toolbox = createToolbox({ tools, store: memoryStore({ maxRecords: 2 }) });
  const errors = [];
  const options = { filter: { tool: 'pay' }, onError: (error) => errors.push(error.message) };
  await look(toolbox);
  await drain(toolbox, 'log', options);
  await look(toolbox, 4);
  await drain(toolbox, 'log', options);
  expect(errors).toEqual([expect.stringContaining('missed records 2 to 3.')]);
});
