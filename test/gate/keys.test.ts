import { createToolbox, ToolError } from 'toolcrib';
import { memoryStore } from 'toolcrib/store';
import { expect, test, vi } from 'vitest';
import { ALLOW_ALL, DAY, fakeTimers, flaky, latch, onEveryStore, spyTool, story, travel } from '../support/stores.ts';

const booking = { name: 'book', arguments: { amount: 2 } };
const key = { key: 'k' };
const by = { id: 'ops' };

onEveryStore((setUp) => {
  async function booker(spec) {
    const database = await setUp();
    const book = spyTool('book', 'write', spec);
    const open = (more) => database.toolbox({ tools: [book], rules: ALLOW_ALL, ...more });
    return { book, open, box: open(), store: database.open };
  }

  test('retry-repeats-side-effect: a double delivery runs once, and a new call gets a new key', async () => {
    const { book, open, box } = await booker({ run: async () => ({ table: book.runs.length }) });
    const outcomes = await Promise.all([box, box, open(), open()].map((each) => each.call(booking, key)));
    for (const outcome of outcomes) expect(outcome).toEqual(outcomes[0]);
    expect(outcomes[0]).toMatchObject({ status: 'ok', key: 'k', result: { table: 1 } });
    await box.call(booking, { key: 'k2' });
    await box.call(booking, { key: 'k', caller: { id: 'other' } });
    await box.call(booking);
    expect(new Set(book.keys).size).toBe(4);
    expect((await box.audit.list()).filter(({ replayed }) => replayed)).toHaveLength(3);
  });

  test('retry-repeats-side-effect: a timeout is unknown, and stays so until someone settles it', async () => {
    const end = latch();
    const { book, box } = await booker({ timeout: 5, run: () => (book.runs.length === 1 ? end : 'done') });
    const first = await box.call(booking, key);
    expect(first).toMatchObject({ status: 'interrupted', text: expect.stringContaining('outcome is unknown') });
    end.resolve('table 4');
    await vi.waitUntil(async () => (await box.audit.list({ kind: 'late' })).length, { interval: 1, timeout: 20_000 });
    travel(400 * DAY);
    expect(await box.call(booking, key)).toEqual(first);
    expect(await box.call(booking, { key: 'k2' })).toMatchObject({ status: 'pending', rule: 'unsettled-write' });
    expect((await box.call({ name: 'book', arguments: { amount: 3 } })).status).toBe('ok');

    const [write] = await box.interrupted.list();
    expect(write).toMatchObject({ tool: 'book', key: 'k', args: { amount: 2 }, handlerKey: book.keys[0] });
    expect(await box.interrupted.settle(write.id, { by, applied: true })).toEqual({ ok: true });
    expect((await box.interrupted.settle(write.id, { by, applied: false })).code).toBe('already_decided');
    expect((await box.call(booking, key)).status).toBe('ok');
    // It was asked while in doubt, and the write did take effect.
    expect((await box.call(booking, { key: 'k2' })).status).toBe('pending');
    expect(book.runs).toHaveLength(2);
    expect((await box.call(booking, { key: 'k3' })).status).toBe('ok');
    expect(await box.audit.list({ kind: 'late' })).toMatchObject([{ outcome: 'ok', result: 'table 4' }]);
  });

  test('the same key with other arguments, or another tool, is an error; key order is no difference', async () => {
    const { book, open } = await booker({ inputSchema: { a: 'number', b: 'number' } });
    const box = open({ tools: [book, spyTool('other', 'write', { inputSchema: { a: 'number', b: 'number' } })] });
    const statusOf = async (name, text) => (await box.call({ name, arguments: text }, key)).status;
    expect(await statusOf('book', '{"a":1,"b":2}')).toBe('ok');
    expect(await statusOf('book', '{"b":2.0,"a":1}')).toBe('ok');
    expect(await statusOf('book', '{"a":1,"b":3}')).toBe('invalid');
    expect(await statusOf('other', '{"a":1,"b":2}')).toBe('invalid');
    expect(book.runs).toHaveLength(1);
  });

  test('a ToolError settles a key as failed; any other error leaves it unknown', async () => {
    const { book, box } = await booker({
      run: ({ amount }) => Promise.reject(amount ? new ToolError('Full.') : new Error('Reset.')),
    });
    for (const _ of [1, 2]) {
      expect(await box.call(booking, key)).toMatchObject({ status: 'failed', text: 'Full.' });
      expect((await box.call({ name: 'book' }, { key: 'k2' })).status).toBe('interrupted');
    }
    expect(book.runs).toHaveLength(2);
    expect((await box.call(booking)).status).toBe('failed');
    expect((await box.call({ name: 'book' })).status).toBe('pending');
  });

  test('a replay passes the deny rules again, and a refusal settles no key', async () => {
    const { box, open } = await booker({ run: () => 'table 4' });
    const strict = open({ rules: [{ name: 'no', tools: '*', action: 'deny', reason: 'Closed.' }] });
    expect((await strict.call(booking, key)).text).toBe('This call is not allowed. Closed.');
    expect((await box.call(booking, key)).status).toBe('ok');
    expect((await strict.call(booking, key)).text).toBe(
      'This call is not allowed. Closed. An earlier call with this key did start, and may have taken effect.',
    );
    expect((await open({ rules: [] }).call(booking, key)).text).toBe('table 4');
  });

  test('the intent is durable before the handler starts', async () => {
    const { box, open } = await booker({ run: () => story(open()) });
    expect((await box.call(booking)).result).toEqual(['intent started']);
  });

  test('after a crash, a write is interrupted once its lease has lapsed', async () => {
    const started = latch();
    const { book, box, open, store } = await booker({ run: () => started.resolve() ?? latch() });
    const doomed = flaky(store());
    open({ store: doomed }).call(booking, key);
    await started;
    doomed.down = true;
    expect(await box.interrupted.list()).toEqual([]);
    const duplicate = box.call(booking, key);
    travel(10_000);
    expect((await duplicate).status).toBe('interrupted');
    expect((await box.call(booking)).rule).toBe('unsettled-write');
    await box.interrupted.settle((await box.interrupted.list())[0].id, {
      by,
      applied: false,
      reason: 'Not in the diary.',
    });
    expect([(await box.call(booking, key)).status, book.runs.length]).toEqual(['failed', 1]);
    expect(await box.audit.list({ kind: 'decision' })).toMatchObject([
      { outcome: 'not_applied', approver: 'ops', reason: 'Not in the diary.' },
    ]);
  });

  test('an abort returns at once, but the write goes on and its end is recorded', async () => {
    const [started, end, stop] = [latch(), latch(), new AbortController()];
    const { box, open } = await booker({ run: (_, call) => started.resolve(call) ?? end });
    const first = box.call(booking, { ...key, signal: stop.signal });
    const { signal } = await started;
    stop.abort();
    expect([(await first).status, signal.aborted]).toEqual(['interrupted', false]);
    expect((await box.call(booking, { key: 'k2' })).rule).toBe('unsettled-write');
    const closed = box.close();
    end.resolve('table 4');
    await closed;
    const next = open();
    expect((await next.call(booking, key)).text).toBe('table 4');
    expect(await story(next)).toEqual(['intent started', 'call interrupted', 'call pending', 'late ok', 'call ok']);
    expect((await next.call(booking, { key: 'k3' })).status).toBe('ok');
  });

  test('an interrupted write that was edited puts both its versions in doubt', async () => {
    const { open } = await booker({ run: () => Promise.reject(new Error('Reset.')) });
    const asking = open({ rules: [] });
    const edited = { name: 'book', arguments: { amount: 1 } };
    await asking.approvals.approve((await asking.call(booking, key)).approvalId, { by, args: edited.arguments });
    expect((await asking.call(booking, key)).status).toBe('interrupted');
    for (const call of [booking, edited]) expect((await open().call(call)).rule).toBe('unsettled-write');
    await asking.interrupted.settle((await asking.interrupted.list())[0].id, { by, applied: false });
    expect((await open().call(edited, { key: 'k2' })).status).toBe('interrupted');
  });

  test('a keyed read is not repeated either, and a key is forgotten after 30 days', async () => {
    const look = spyTool('look', 'read');
    const box = (await setUp()).toolbox({ tools: [look] });
    for (const days of [0, 29, 2]) {
      travel(days * DAY);
      await box.call({ name: 'look' }, key);
    }
    expect(look.runs).toHaveLength(2);
  });

  test('if the store is down, nothing runs', async () => {
    const { book, open, store } = await booker();
    const [look, broken] = [spyTool('look', 'read'), flaky(store())];
    const box = open({ tools: [book, look], store: broken });
    broken.down = true;
    for (const call of [booking, { name: 'look' }]) {
      expect(await box.call(call)).toMatchObject({ status: 'not_run', error: { message: 'The store is down.' } });
    }
    expect((await box.call(booking, key)).text).toContain('If it was sent before, it may have run then');
    expect((await box.call(booking)).text).not.toContain('sent before');
    expect([...book.runs, ...look.runs]).toEqual([]);
  });

  test('a commit whose answer was lost is not recorded twice', async () => {
    const { open, store } = await booker({ run: () => Object.assign(broken, { loseAnswers: 1 }) && 'table 4' });
    const broken = flaky(store());
    const box = open({ store: broken });
    expect((await box.call(booking, key)).text).toBe('table 4');
    expect(await story(box)).toEqual(['intent started', 'call ok']);
  });
});

test('no result is handed out before its record is durable, and a write is recorded once the store is back', async () => {
  fakeTimers();
  const store = flaky(memoryStore());
  const run = () => Object.assign(store, { down: true }) && 'table 4';
  const box = createToolbox({
    tools: [spyTool('book', 'write', { run }), spyTool('look', 'read', { run })],
    rules: ALLOW_ALL,
    store,
  });
  const read = await box.call({ name: 'look' });
  store.down = false;
  const write = box.call(booking, key);
  await vi.advanceTimersByTimeAsync(3000);
  expect([read.status, (await write).status]).toEqual(['failed', 'interrupted']);
  expect(JSON.stringify([read, await write])).not.toContain('table 4');
  store.down = false;
  await vi.advanceTimersByTimeAsync(2000);
  expect((await box.call(booking, key)).text).toBe('table 4');
});

test('a long write keeps its lease, so a duplicate in another process waits for it', async () => {
  fakeTimers();
  const end = latch();
  const options = {
    tools: [spyTool('book', 'write', { timeout: '1h', run: () => end })],
    rules: ALLOW_ALL,
    store: memoryStore(),
  };
  const outcomes = Promise.all([createToolbox(options).call(booking, key), createToolbox(options).call(booking, key)]);
  await vi.advanceTimersByTimeAsync(60_000);
  end.resolve('table 4');
  await vi.advanceTimersByTimeAsync(250);
  expect((await outcomes).map(({ text }) => text)).toEqual(['table 4', 'table 4']);
});
