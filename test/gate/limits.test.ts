import fc from 'fast-check';
import { createToolbox } from 'toolcrib';
import { expect, test, vi } from 'vitest';
import { DAY, latch, onEveryStore, spyTool, travel } from '../support/stores.ts';
import { ALLOW, pay, small } from './small-toolbox.ts';

const search = { name: 'search' };
const statuses = async (calls) => (await Promise.all(calls)).map(({ status }) => status).sort();

onEveryStore((setUp) => {
  test('limit-passed-by-parallel-calls', async () => {
    const { toolbox } = await setUp();
    const tool = spyTool('search', 'read');
    travel(0);
    const processes = [1, 2, 3, 4, 5].map(() =>
      toolbox({ tools: [tool], limits: [{ tools: 'search', max: 2, every: '1m' }] }),
    );
    const outcomes = await Promise.all(processes.map((each) => each.call(search)));
    expect(tool.runs).toHaveLength(2);
    const refusal = {
      limit: 'search: 2 every 1m',
      retryAfterMs: 60_000,
      text: 'The limit "search: 2 every 1m" is reached, so this call was not run. Try again in 60 seconds.',
    };
    expect(outcomes.filter(({ status }) => status === 'rate_limited')).toMatchObject([refusal, refusal, refusal]);
  });

  test('the window slides, and the wait that the model is told is right', async () => {
    const box = (await setUp()).toolbox({
      tools: [spyTool('search', 'read')],
      limits: [{ tools: '*', max: 2, every: '1m' }],
    });
    travel(0);
    await box.call(search);
    travel(40_000);
    await box.call(search);
    expect((await box.call(search)).retryAfterMs).toBe(20_000);
    travel(19_999);
    expect((await box.call(search)).status).toBe('rate_limited');
    travel(1);
    expect(await statuses([box.call(search), box.call(search)])).toEqual(['ok', 'rate_limited']);
  });

  test.each([
    ['caller', 3],
    ['all', 1],
    [(caller) => caller.tenant, 2],
  ])('per %s', async (per, allowed) => {
    const tool = spyTool('search', 'read');
    const box = (await setUp()).toolbox({ tools: [tool], limits: [{ tools: '*', max: 1, every: '1h', per }] });
    for (const id of ['a1', 'a1', 'a2', 'b1']) await box.call(search, { caller: { id, tenant: id[0] } });
    expect(tool.runs).toHaveLength(allowed);
  });

  test('refused, waiting and repeated calls use no allowance', async () => {
    const tools = [spyTool('search', 'read'), spyTool('other', 'read'), spyTool('pay', 'write')];
    const box = (await setUp()).toolbox({
      tools,
      rules: [{ name: 'no', tools: 'search', action: 'deny', when: ({ args }) => args.amount === 0 }],
      limits: [
        { tools: '*', max: 2, every: '1h' },
        { tools: 'search', max: 1, every: '1h' },
      ],
    });
    const calls = [
      [{ ...search, arguments: { amount: 0 } }],
      [{ ...search, arguments: { amount: [] } }],
      [{ name: 'pay' }],
      [search, { key: 'k' }],
      [search, { key: 'k' }],
      [search],
      [{ name: 'other' }],
    ];
    const seen = [];
    for (const call of calls) seen.push((await box.call(...call)).status);
    expect(seen).toEqual(['denied', 'invalid', 'pending', 'ok', 'ok', 'rate_limited', 'ok']);
  });

  test('rate_limited spends neither key nor approval', async () => {
    const pay = spyTool('pay', 'write');
    const box = (await setUp()).toolbox({
      tools: [pay, spyTool('search', 'read')],
      limits: [{ tools: '*', max: 1, every: '1m' }],
    });
    const { approvalId } = await box.call({ name: 'pay' }, { key: 'k' });
    await box.approvals.approve(approvalId, { by: { id: 'boss' } });
    await box.call(search);
    expect((await box.call({ name: 'pay' }, { key: 'k' })).status).toBe('rate_limited');
    travel(60_000);
    expect((await box.call({ name: 'pay' }, { key: 'k' })).status).toBe('ok');
  });

  test('a concurrency cap holds across processes, and frees its places', async () => {
    const { toolbox } = await setUp();
    const done = latch();
    const tool = spyTool('search', 'read', { run: () => done });
    const processes = [1, 2, 3, 4, 5].map(() =>
      toolbox({ tools: [tool], limits: [{ tools: '*', concurrent: 2, per: 'all' }] }),
    );
    let refused = 0;
    const calls = processes.map((each) => each.call(search).finally(() => ++refused === 3 && done.resolve('ok')));
    expect(await statuses(calls)).toEqual(['ok', 'ok', 'rate_limited', 'rate_limited', 'rate_limited']);
    expect(await statuses([processes[0].call(search), processes[1].call(search)])).toEqual(['ok', 'ok']);
  });

  test('a handler that outlives its timeout keeps its place until it ends, or its lease lapses', async () => {
    const ends = [latch(), latch()];
    const tool = spyTool('search', 'read', { timeout: 5, run: () => ends[tool.runs.length - 1] });
    const box = (await setUp()).toolbox({ tools: [tool], limits: [{ tools: '*', concurrent: 1 }] });
    travel(0);
    expect([(await box.call(search)).status, (await box.call(search)).status]).toEqual(['failed', 'rate_limited']);
    ends[0].resolve();
    await vi.waitUntil(async () => (await box.call(search)).status === 'failed', { interval: 1, timeout: 20_000 });
    travel(2000);
    expect((await box.call(search)).status).toBe('ok');
  });
});

test('no span of the window ever holds more than max starts, and the wait is never too short', async () => {
  travel(0);
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 8 }),
    fc.array(fc.nat(400), { minLength: 40 }),
    async (max, gaps) => {
      const starts = [];
      const tools = [spyTool('search', 'read', { run: () => starts.push(Date.now()) })];
      const toolbox = createToolbox({ tools, limits: [{ tools: '*', max, every: 1000 }] });
      for (const gap of gaps) {
        travel(gap % 3 ? gap % 7 : gap);
        const { retryAfterMs } = await toolbox.call(search);
        if (!retryAfterMs || gap % 2) continue;
        travel(retryAfterMs);
        expect((await toolbox.call(search)).status).toBe('ok');
      }
      expect(starts.every((start, i) => i < max || start - starts[i - max] >= 1000)).toBe(true);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test.each([
  ['1h', '1d'],
  ['1d', '1h'],
])('of two full limits, every %s and every %s, the longer wait is told', async (...spans) => {
  const { box } = small(
    {},
    { rules: [ALLOW], limits: spans.map((every) => ({ name: every, tools: 'pay', max: 1, every })) },
  );
  await box.call(pay);
  expect((await box.call(pay)).limit).toBe('1d');
});

test('starts that come close together count once each, and leave the window with the last of them', async () => {
  const { box } = small({}, { rules: [ALLOW], limits: [{ tools: 'pay', max: 6, every: '100d' }] });
  vi.setSystemTime(0);
  for (const wait of [1000, 2 * DAY, 1000, 2 * DAY, 1000, 0]) {
    expect((await box.call(pay)).status).toBe('ok');
    travel(wait);
  }
  expect((await box.call(pay)).retryAfterMs).toBe(96 * DAY - 2000);
});
