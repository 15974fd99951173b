import { createToolbox } from 'toolcrib';
import { memoryStore } from 'toolcrib/store';
import { expect, test } from 'vitest';
import { hashOf } from '../support/records.ts';
import { ALLOW_ALL, collect, DAY, onEveryStore, spyTool, travel } from '../support/stores.ts';

const look = { name: 'look' };

onEveryStore((setUp) => {
  test('audit-misses-refusals', async () => {
    const reads = ['look', 'secret', 'scarce'].map((name) => spyTool(name, 'read'));
    const box = (await setUp()).toolbox({
      tools: [
        ...reads,
        spyTool('broken', 'read', { run: () => Promise.reject(new Error('no')) }),
        spyTool('pay', 'write'),
      ],
      rules: [{ name: 'no', tools: 'secret', action: 'deny' }],
      limits: [{ tools: 'scarce', max: 1, every: '30d' }],
    });
    const caller = { id: 'u7' };
    await box.call({ name: 'scarce' }, { caller });
    await box.call({ name: 'pay' }, { caller, key: 'pay' });
    travel(8 * DAY);
    const calls = [
      look,
      { name: 'broken' },
      { ...look, arguments: '{' },
      { name: 'nope' },
      { name: 'secret' },
      { name: 'scarce' },
      { name: 'pay' },
    ];
    for (const [i, call] of calls.entries())
      await box.call({ ...call, id: `c${i}` }, { caller, key: i === 6 ? 'pay' : undefined });
    const records = await collect(box.audit.records({ since: Date.now() }));
    expect(records.map(({ callId, tool, caller, outcome }) => `${callId} ${tool} ${caller} ${outcome}`)).toEqual([
      'c0 look u7 ok',
      'c1 broken u7 failed',
      'c2 look u7 invalid',
      'c3 nope u7 unknown_tool',
      'c4 secret u7 denied',
      'c5 scarce u7 rate_limited',
      'c6 pay u7 expired',
    ]);
  });

  test('processes that write at once make one chain, which is read in pages', async () => {
    const { toolbox } = await setUp();
    const processes = [1, 2, 3].map(() => toolbox({ tools: [spyTool('look', 'read')] }));
    await Promise.all(Array.from({ length: 600 }, (_, i) => processes[i % 3].call(look)));
    const { audit } = processes[0];
    expect(await audit.verify()).toMatchObject({ ok: true, records: 600, dropped: 0, checkpoint: { seq: 600 } });
    const seqs = Array.from({ length: 600 }, (_, i) => i + 1);
    expect((await collect(audit.records())).map(({ seq }) => seq)).toEqual(seqs);
    expect((await audit.list({ limit: 400, before: 501 })).map(({ seq }) => seq)).toEqual(
      seqs.slice(100, 500).reverse(),
    );
    expect(await audit.list()).toHaveLength(100);
  });

  test('filters and statistics', async () => {
    const inputSchema = { type: 'object', properties: { stops: { type: 'array', items: { type: 'string' } } } };
    const box = (await setUp()).toolbox({
      tools: [spyTool('look', 'read'), spyTool('route', 'write', { inputSchema })],
      rules: ALLOW_ALL,
    });
    travel(Date.parse('2030-01-01T10:30:00Z') - Date.now());
    await box.call(look, { caller: { id: 'a' }, conversationId: 'chat' });
    await box.call({ name: 'route', arguments: { stops: [1, 2] } }, { caller: { id: 'b' } });
    travel(3_600_000);
    await box.call({ name: 'route', arguments: { stops: ['x', 2], via: 1 } }, { caller: { id: 'a' } });
    await box.call({ name: 'route' }, { caller: { id: 'b' } });

    const hour = '2030-01-01T11:00:00.000Z';
    const expected = [
      [{ caller: 'a' }, [3, 1]],
      [{ tool: 'route', outcome: 'invalid' }, [3, 2]],
      [{ conversationId: 'chat' }, [1]],
      [{ kind: 'intent' }, [4]],
      [{ kind: 'call', since: hour }, [5, 3]],
      [{ until: new Date(hour) }, [2, 1]],
      [{ since: '2031-01-01' }, []],
      [{ caller: "a' OR '1'='1" }, []],
    ];
    for (const [filter, seqs] of expected) expect((await box.audit.list(filter)).map(({ seq }) => seq)).toEqual(seqs);
    await expect(box.audit.list({ since: 'yesterday' })).rejects.toThrow('is not a time');
    await expect(box.audit.list({ callerId: 'a' })).rejects.toThrow('Did you mean "caller"?');

    expect(await box.audit.stats()).toMatchObject({
      timeline: ['10', '11'].flatMap((h) =>
        ['invalid', 'ok'].map((outcome) => ({ time: `2030-01-01T${h}:00:00.000Z`, outcome, calls: 1 })),
      ),
      tools: [
        { tool: 'route', calls: 3, wrong: 2 },
        { tool: 'look', calls: 1, wrong: 0 },
      ],
      fields: [
        { tool: 'route', field: 'stops[]', wrong: 2 },
        { tool: 'route', field: 'via', wrong: 1 },
      ],
    });
    expect((await box.audit.stats({ by: 'day', tool: 'look' })).timeline).toEqual([
      { time: '2030-01-01T00:00:00.000Z', outcome: 'ok', calls: 1 },
    ]);
    expect((await box.audit.stats({ by: 'minute', since: hour })).tools).toEqual([
      { tool: 'route', calls: 2, wrong: 1 },
    ]);
  });

  test.each(['nul\0', 'half \ud83d', '?$1\'"\\', 'ü'.repeat(5000)])(
    'awkward text is kept exactly (%#)',
    async (text) => {
      const box = (await setUp()).toolbox({
        tools: [spyTool('echo', 'write', { inputSchema: { text: 'string' }, run: (args) => args.text })],
        rules: ALLOW_ALL,
        limits: [{ tools: '*', max: 9, every: '1m' }],
      });
      const options = { caller: { id: text }, key: text, conversationId: text };
      await box.call({ name: text }, options);
      for (const _ of [1, 2]) expect((await box.call({ name: 'echo', arguments: { text } }, options)).text).toBe(text);
      expect(await box.audit.list({ caller: text, conversationId: text, kind: 'intent' })).toMatchObject([
        { args: { text } },
      ]);
      expect(await box.audit.verify()).toMatchObject({ ok: true, records: 4 });
      expect((await box.audit.stats()).tools).toHaveLength(2);
    },
  );

  test('an export can be checked with no toolcrib', async () => {
    const box = (await setUp()).toolbox({ tools: [spyTool('look', 'read')] });
    for (const amount of [1, 2]) await box.call({ ...look, arguments: { amount } });
    const lines = await collect(box.audit.export());
    expect(lines).toHaveLength(2);
    for (const record of lines.map((line) => JSON.parse(line))) expect(hashOf(record)).toBe(record.hash);
  });
});

test.each([
  ['=1+1', `"'=1+1"`],
  ['+1', `"'+1"`],
  ['-1', `"'-1"`],
  ['@SUM(A1)', `"'@SUM(A1)"`],
  ['\t=1', `"'\t=1"`],
  ['007', `"'007"`],
  ['a,"b"\nc', '"a,""b""\nc"'],
])('the CSV cell for %j stays text', async (id, cell) => {
  const toolbox = createToolbox({ store: memoryStore(), tools: [spyTool('look', 'read')] });
  await toolbox.call(look, { caller: { id } });
  const [heading, row] = await collect(toolbox.audit.export({ format: 'csv' }));
  expect(heading).toMatch(/^seq,time,kind,outcome,caller,tool,.*,hash\r\n$/);
  expect(row).toContain(`,"ok",${cell},"look",`);
});

test('the memory ring counts what it dropped, and its chain goes on from what was read', async () => {
  const toolbox = createToolbox({ tools: [spyTool('look', 'read')], store: memoryStore({ maxRecords: 3 }) });
  const callAndVerify = async (count, options) => {
    for (let i = 0; i < count; i++) await toolbox.call(look);
    return toolbox.audit.verify(options);
  };
  const { checkpoint } = await callAndVerify(2);
  expect(await callAndVerify(2, { checkpoint })).toMatchObject({ ok: true, records: 3, dropped: 1 });
  expect(await callAndVerify(10)).toMatchObject({ ok: true, records: 3, dropped: 11 });
  expect((await toolbox.audit.list()).map(({ seq }) => seq)).toEqual([14, 13, 12]);
  expect((await toolbox.audit.verify({ checkpoint })).ok).toBe(false);
});

test('a full memory store refuses new writes, and evicts nothing live', async () => {
  const pay = spyTool('pay', 'write');
  const toolbox = createToolbox({
    tools: [pay, spyTool('look', 'read')],
    rules: ALLOW_ALL,
    store: memoryStore({ maxRows: 2 }),
  });
  const statusOf = async (key, name = 'pay') => (await toolbox.call({ name }, { key })).status;
  expect([
    await statusOf('a'),
    await statusOf('b'),
    await statusOf('c'),
    await statusOf('a'),
    await statusOf('d', 'look'),
  ]).toEqual(['ok', 'ok', 'not_run', 'ok', 'ok']);
  expect(pay.runs).toHaveLength(2);
  travel(31 * DAY);
  expect(await statusOf('c')).toBe('ok');
});

test('the record can be read for one tenant, after a `seq`', async () => {
  const toolbox = createToolbox({ tools: [spyTool('look', 'read')] });
  for (const tenant of ['acme', 'acme', 'globex']) await toolbox.call(look, { caller: { id: 'ann', tenant } });
  expect(await toolbox.audit.list({ tenant: 'acme', after: 1 })).toMatchObject([{ seq: 2 }]);
});
