import { setTimeout } from 'node:timers/promises';
import { createToolbox, memoryStore, ToolError } from 'toolcrib';
import { expect, test, vi } from 'vitest';
import { ALLOW_ALL, fakeTimers, flaky, latch, onEveryStore, spyTool, story, travel } from '../support/stores.ts';

const pay = { name: 'pay', arguments: { amount: 5 } };
const caller = { id: 'ann' };
const mine = { caller, key: 'k' };
const by = { id: 'ops' };
const untilLate = (box) =>
  vi.waitUntil(async () => (await box.audit.list({ kind: 'late' })).length, { interval: 1, timeout: 10_000 });

onEveryStore((setUp) => {
  /** A write whose first run ends when `end` is resolved, in a process that can lose its store, and another process. */
  async function running(spec, options) {
    const database = await setUp();
    const [started, end] = [latch(), latch()];
    const tool = spyTool('pay', 'write', {
      run: () => (tool.runs.length > 1 ? 'Paid.' : (started.resolve() ?? end)),
      ...spec,
    });
    const store = flaky(database.open());
    const open = (more) => database.toolbox({ tools: [tool], rules: ALLOW_ALL, ...options, ...more });
    const owner = open({ store });
    travel(0);
    const first = owner.call(pay, mine);
    await started;
    return { tool, store, end, first, owner, box: open() };
  }

  test.each([undefined, 'another key'])(
    'an equal write (key: %s) waits for one whose process may have died, and then asks',
    async (key) => {
      const { tool, store, box } = await running();
      store.down = true;
      const retry = box.call(pay, { caller, key });
      expect(await Promise.race([retry, setTimeout(50, 'waiting')])).toBe('waiting');
      travel(10_000);
      expect([(await retry).rule, tool.runs.length]).toEqual(['unsettled-write', 1]);
    },
  );

  test('an equal write runs once the one in another process has ended, or at once beside one in its own', async () => {
    const { end, owner, box } = await running();
    expect((await owner.call(pay, { caller })).status).toBe('ok');
    const [next, aborted] = [box.call(pay, { caller }), box.call(pay, { caller, signal: AbortSignal.timeout(20) })];
    expect((await aborted).status).toBe('not_run');
    end.resolve('Paid.');
    expect((await next).status).toBe('ok');
  });

  test('a write that timed out is settled only once its handler has ended, and shows how that was', async () => {
    const { end, first, box } = await running({ timeout: 5 });
    await first;
    const [write] = await box.interrupted.list();
    expect(write).toMatchObject({ running: true, reason: expect.stringContaining('timed out') });
    expect((await box.interrupted.settle(write.id, { by, applied: false })).code).toBe('still_running');
    end.resolve('Paid late.');
    await untilLate(box);
    expect(await box.interrupted.list()).toMatchObject([
      { running: false, late: { status: 'ok', text: 'Paid late.' } },
    ]);
    expect(await box.interrupted.settle(write.id, { by, applied: true })).toEqual({ ok: true });
  });

  test.each([
    [false, 'Paid.', 'interrupted'],
    [false, new Error('Reset.'), 'interrupted'],
    [false, new ToolError('No funds.'), 'failed'],
    [true, new ToolError('No funds.'), 'interrupted'],
    [true, 'Paid.', 'ok'],
  ])(
    'settled as applied: %s while its process was cut off, a write that then ends with %s is %s',
    async (applied, result, status) => {
      const { store, end, first, box } = await running();
      store.down = true;
      travel(10_000);
      const [{ id }] = await box.interrupted.list();
      await box.interrupted.settle(id, { by, applied });
      store.down = false;
      end.resolve(result);
      await first;
      expect((await box.call(pay, mine)).status).toBe(status);
      expect((await box.call(pay, { caller })).status).toBe(status === 'interrupted' ? 'pending' : 'ok');
      expect((await box.interrupted.settle(id, { by, applied })).ok).toBe(status === 'interrupted');
    },
  );
});

const broken = () => spyTool('pay', 'write', { run: () => Promise.reject(new Error('Reset.')) });
const boss = { id: 'sue', role: 'boss' };

test.each([
  [{ action: 'allow' }, [caller], by],
  [
    { action: 'ask', approver: ({ by, context }) => by.role === context.role },
    [caller, by, { ...by, operator: true }],
    boss,
  ],
  [{ action: 'ask', approver: 'caller' }, [boss], caller],
])('under %o, only those who may approve a write may settle it', async (rule, refused, accepted) => {
  const box = createToolbox({ tools: [broken()], rules: [{ tools: 'pay', ...rule }], store: memoryStore() });
  const context = { role: 'boss' };
  await box.approvals.approve((await box.call(pay, { ...mine, context })).approvalId, { by: accepted, context });
  await box.call(pay, { ...mine, context });
  const [{ id }] = await box.interrupted.list();
  for (const by of refused) {
    expect(await box.gate.maySettle(id, { by, context })).toBe(false);
    expect((await box.interrupted.settle(id, { by, context, applied: true })).code).toBe('not_allowed');
  }
  expect(await box.gate.maySettle(id, { by: accepted, context })).toBe(true);
  expect(await box.interrupted.settle(id, { by: accepted, context, applied: true })).toEqual({ ok: true });
});

test('the operator can settle a write whose tool has gone', async () => {
  const store = memoryStore();
  const rules = [{ name: 'r', tools: '*', action: 'ask', approver: ({ by }) => by.role === 'boss' }];
  const [box, later] = [[broken()], []].map((tools) => createToolbox({ tools, rules, store }));
  await box.approvals.approve((await box.call(pay, mine)).approvalId, { by: boss });
  await box.call(pay, mine);
  const [{ id }] = await later.interrupted.list();
  expect((await later.interrupted.settle(id, { by: boss, applied: true })).code).toBe('not_allowed');
  expect((await later.interrupted.settle(id, { by: { ...by, operator: true }, applied: true })).ok).toBe(true);
});

test('a handler that never ends keeps its write from being settled for ten minutes, and no longer', async () => {
  fakeTimers();
  const box = createToolbox({
    tools: [spyTool('pay', 'write', { run: latch })],
    rules: ALLOW_ALL,
    store: memoryStore(),
  });
  box.call(pay, mine);
  await vi.advanceTimersByTimeAsync(30_000 + 590_000);
  expect(await box.interrupted.list()).toMatchObject([{ running: true }]);
  await vi.advanceTimersByTimeAsync(30_000);
  expect(await box.interrupted.list()).toMatchObject([{ running: false }]);
});

test.each([
  ['write', 'interrupted', 'pending'],
  ['read', 'failed', 'failed'],
])('a %s whose ToolError may have applied is %s, with its message', async (effect, status, next) => {
  const run = () => Promise.reject(new ToolError('The bank said no more.', { mayHaveApplied: true }));
  const box = createToolbox({ tools: [spyTool('pay', effect, { run })], rules: ALLOW_ALL, store: memoryStore() });
  expect(await box.call(pay)).toMatchObject({ status, text: expect.stringContaining('The bank said no more.') });
  expect((await box.call(pay)).status).toBe(next);
});

test('a read that ran while the store went down is recorded once the store is back', async () => {
  fakeTimers();
  const store = flaky(memoryStore());
  const box = createToolbox({
    tools: [spyTool('look', 'read', { run: () => Object.assign(store, { down: true }) && 1 })],
    store,
  });
  expect((await box.call({ name: 'look' })).status).toBe('failed');
  store.down = false;
  await vi.advanceTimersByTimeAsync(2000);
  expect(await story(box)).toEqual(['late ok']);
});
