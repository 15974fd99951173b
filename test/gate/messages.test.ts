// What a model reads when its call does not run, and what a developer reads after a mistake.

import { createToolbox, memoryStore } from 'toolcrib';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { collect, fakeTimers, flaky, latch, spyTool, travel } from '../support/stores.ts';
import { ALLOW, ASK, ann, crash, lastRecord, mine, pay, said, small, sue } from './small-toolbox.ts';

test('a model reads why its call did not end well', async () => {
  fakeTimers();
  const lines = [];
  const tell = async (outcome) => lines.push(said(await outcome));
  const { box, open, store } = small({}, { approvalTtl: '1h' });
  await tell(box.call(pay, mine));
  await box.approvals.reject((await box.call(pay, { key: 'no' })).approvalId, { by: sue });
  await tell(box.call(pay, { key: 'no' }));
  travel(3_600_000);
  await tell(box.call(pay, mine));
  await tell(open({ store: { ...store, get: crash } }).call(pay));
  await tell(open({ rules: [{ ...ALLOW, when: crash }] }).call(pay));
  const controller = new AbortController();
  await tell(
    small({ run: () => controller.abort() ?? latch() }, { rules: [ALLOW] }).box.call(pay, {
      signal: controller.signal,
    }),
  );
  const withSecret = small({ inputSchema: { token: 'string', to: 'string', note: 'string' } }).box;
  await tell(
    withSecret.call({
      name: 'pay',
      arguments: { token: 'tok-12345678', to: 'a tok-12345678', note: 'b tok-12345678' },
    }),
  );
  await tell(small({ inputSchema: z.object({ amount: z.number() }).refine(() => false, 'Closed.') }).box.call(pay));
  expect(lines).toMatchInlineSnapshot(`
    [
      "pending: This call needs a person's approval, and has not run. Tell the user that it is waiting.",
      "denied: A person rejected this call, so it was not run.",
      "denied: The approval for this call expired, so it was not run.",
      "not_run: This call was not started, because it could not be checked or recorded. Reference: X.",
      "denied: This call is not allowed. Its permission could not be checked. Reference: X.",
      "interrupted: This call was interrupted while it ran. Its outcome is unknown: it may have taken effect. Do not repeat it: check first, or tell the user.",
      "invalid: This call was not run, because a secret is repeated, or is inside other text, in: to, note. Give each secret only in a field of its own, and call again.",
      "invalid: The arguments are not valid, so nothing ran. Correct them and call again:
    - arguments: Closed.",
    ]
  `);
});

test.each([
  [1, '1 second'],
  ['1.25s', '2 seconds'],
  ['2m', '120 seconds'],
  ['121 s', '3 minutes'],
  ['2h', '120 minutes'],
  ['121m', '3 hours'],
])('a wait of %j is told as %s', async (every, words) => {
  travel(0);
  const { box } = small({ effect: 'read' }, { limits: [{ name: 'once', tools: 'pay', max: 1, every }] });
  await box.call(pay);
  expect((await box.call(pay)).text).toBe(
    `The limit "once" is reached, so this call was not run. Try again in ${words}.`,
  );
});

test('a limit without a name is called by its terms, and equal names are numbered', async () => {
  travel(0);
  const limits = [{ tools: ['pay', 'p*'], max: 1, every: 5000, concurrent: 2 }];
  const { box } = small({ effect: 'read' }, { limits });
  await box.call(pay);
  expect((await box.call(pay)).limit).toBe('pay, p*: 1 every 5000ms, 2 at once');
  const asking = small({}, { rules: [ASK, { tools: 'p*', action: 'ask' }, { ...ASK, tools: 'pay' }] }).box;
  await asking.call(pay);
  expect((await asking.approvals.list())[0].rules).toEqual(['ask', 'rules[1]', 'ask (2)']);
});

test.each([
  [{ when: () => undefined }, 'gave undefined.'],
  [{ when: () => null }, 'gave null.'],
  [{ when: () => 'yes' }, 'gave a value of type string.'],
  [{ when: latch }, 'The rule took over 50 ms.'],
  [{ callers: latch }, 'The rule took over 50 ms.'],
  [{ when: ({ writes }) => writes.length > 0 }, /give it uses: \['writes'\].*Caused by: TypeError/s],
  [{ when: ({ args }) => args.to.length > 0 }, /^TypeError: Cannot read/],
  [{ when: ({ writes }) => writes ?? crash() }, /^Error: Reset\./],
])('the record says what went wrong with the condition %o', async (condition, error) => {
  fakeTimers();
  const { box } = small({}, { rules: [{ ...ALLOW, ...condition }], timeout: 50 });
  await Promise.all([box.call(pay), vi.advanceTimersByTimeAsync(50)]);
  expect((await lastRecord(box)).error).toMatch(error);
});

const withOptions = (options) => () => small({}, options);
const withRule = (rule) => withOptions({ rules: [rule] });
const withLimit = (limit) => withOptions({ limits: [{ tools: 'pay', ...limit }] });

test.each([
  [withRule(null), 'Rule "rules[0]" must be an object.'],
  ...[undefined, [], 7, ['pay', 7]].map((tools) => [withRule({ ...ASK, tools }), 'Rule "ask" needs `tools`']),
  [withRule({ ...ASK, approver: ['caller', 'boss'] }), "`approver` must be 'caller', a function"],
  [withRule({ ...ALLOW, expiresIn: '1h' }), "work only with action: 'ask'"],
  [withRule({ ...ASK, tools: 'transfer' }), 'Correct the name, or remove it.'],
  [withOptions({ limits: [null] }), 'Limit "limits[0]" must be an object.'],
  [withLimit({ name: 'cap' }), 'Limit "cap" needs `max` with `every`'],
  [withLimit({ tools: 'transfer', concurrent: 1 }), /^Limit .*transfer/],
  ...[{ max: 0, every: '1m' }, { max: 1.5, every: '1m' }, { concurrent: 0 }, { concurrent: -1 }].map((limit) => [
    withLimit(limit),
    'are whole numbers above 0',
  ]),
  ...[0, '0s', 'about 1m', '1month', '1.s'].map((every) => [
    withLimit({ max: 1, every }),
    `\`every\` is ${JSON.stringify(every)}.`,
  ]),
  [withOptions({ tools: [null] }), 'An item of `tools` is not a tool.'],
  [withOptions({ tools: [{ name: 'pay', effect: 'read' }] }), '"pay" is not a tool.'],
  [withOptions({ tools: [{ name: 'pay', effect: 'delete', run() {} }] }), '"pay" is not a tool.'],
  [(box) => box.gate.call(), 'A call is an object with a `name`'],
  [(box) => box.call({ name: 7 }), 'A call is an object with a `name`'],
  ...[7, ''].map((key) => [(box) => box.call(pay, { key }), '`key` must be a string that is not empty.']),
  ...[null, { id: '' }].map((caller) => [(box) => box.call(pay, { caller }), '`caller` must be an object whose `id`']),
  [(box) => box.approvals.approve('a'), '`by` must be an object whose `id`'],
  [(box) => box.approvals.list({ status: 'open' }), '"open" is no status of an approval. Use pending, approved'],
  [(box) => box.audit.list({ limit: 0 }), '`limit` must be 1 or more.'],
  [(box) => box.audit.list({ tenant: 7 }), 'Write a number as String(tenant).'],
  [(box) => box.audit.list({ outcome: 'error' }), /No record has the outcome "error"\. Use one of \w+, /],
  [(box) => box.audit.list({ kind: 'read' }), 'No record has the kind "read".'],
  [(box) => collect(box.audit.export({ format: 'xml' })), `The format is 'jsonl' or 'csv', not "xml".`],
  ...[{ seq: '1', hash: 'a' }, { seq: 1 }].map((checkpoint) => [
    (box) => box.audit.verify({ checkpoint }),
    'A checkpoint is { seq, hash }',
  ]),
])('misuse %# is refused with %s', async (use, message) => {
  await expect((async () => use(small().box))()).rejects.toThrow(message);
});

test('a default store is taken only by a toolbox that has none, and only before its first use', async () => {
  const store = memoryStore();
  const [fresh, used] = [0, 1].map(() => createToolbox({ tools: [spyTool('pay', 'read')] }));
  const own = small({ effect: 'read' }).box;
  for (const box of [fresh, own]) box.gate.useDefaultStore(() => store);
  for (const box of [fresh, own, used]) await box.call(pay);
  expect(await collect(store.records({}, 'oldest'))).toHaveLength(1);
  expect(() => used.gate.useDefaultStore(() => store)).toThrow('This toolbox has been used already');
});

test.each([
  ['a*b*c', ['abc', 'a_b_c', 'abbc'], ['ac', 'acb', 'a_c']],
  ['ab*ba', ['abba', 'ab_ba'], ['aba']],
  ['*ab*ab*', ['abab', 'x_ab_ab'], ['ab', 'x_ab']],
  ['a*bc*c', ['abcc'], ['abc']],
])('the pattern %s names %j, and not %j', (pattern, named, others) => {
  const tools = [...named, ...others].map((name) => spyTool(name, 'read'));
  const box = createToolbox({ tools, rules: [{ tools: pattern, action: 'deny' }] });
  expect(box.gate.visibleTo(ann).map(({ name }) => name)).toEqual(others);
});

test('callers from whom different rules hide tools each get their own list, which no async rule shortens', () => {
  const hide = (tools, callers) => ({ tools, action: 'deny', callers });
  const rules = [hide('a', ({ id }) => id === 'ann'), hide('b', ({ id }) => id === 'sue'), hide('c', crash)];
  const box = createToolbox({ tools: ['a', 'b', 'c'].map((name) => spyTool(name, 'read')), rules });
  expect(
    [ann, sue].map((caller) =>
      box
        .tools({ caller })
        .map(({ name }) => name)
        .join(),
    ),
  ).toEqual(['b,c', 'a,c']);
});

test('a deferred toolbox tells a model how to find a tool', async () => {
  const { box } = small({ effect: 'read' }, { deferred: true });
  const compiledList = { find() {}, wireNameOf() {} };
  const outcomes = [
    await box.call({ name: 'zzz' }),
    await box.gate.callInTurn(pay, { compiledList }),
    await box.call({ name: 'search_tools', arguments: { query: 'zzz' } }),
    await box.call({ name: 'search_tools' }),
    await box.call({ name: 'call_tool' }),
  ];
  expect(outcomes.map(said)).toMatchInlineSnapshot(`
    [
      "unknown_tool: There is no tool named "zzz". The tools are "pay", "search_tools".",
      "unknown_tool: "pay" can only be run through call_tool.",
      "ok: No tool matches. Search again with other words.",
      "invalid: The arguments are not valid, so nothing ran. Correct them and call again:
    - "query" is required, as a string",
      "invalid: The arguments are not valid, so nothing ran. Correct them and call again:
    - "name" is required, as a string",
    ]
  `);
  expect([outcomes[1].suggestions, box.gate.deferred, small().box.gate.deferred]).toEqual([['call_tool'], true, false]);
  expect(box.gate.visibleTo(ann).map(({ name }) => name)).toEqual(['pay', 'search_tools']);
});

test('rules are asked in their order, whatever their patterns, and none after one that denies', async () => {
  const rules = [
    { ...ASK, tools: '*y' },
    { name: 'first', tools: 'p*', action: 'deny', when: () => true },
    { ...ALLOW, tools: 'pay', when: crash },
    { ...ALLOW, tools: '*y', when: crash },
  ];
  const { rule, error } = await small({}, { rules }).box.call(pay);
  expect([rule, error]).toEqual(['first', undefined]);
});

test('what a model is told of the two tools of a deferred toolbox', () => {
  const { box } = small({}, { deferred: true });
  const lines = box
    .tools()
    .flatMap(({ name, description, inputSchema }) => [
      `${name}: ${description}`,
      ...Object.entries(inputSchema.properties).map(([field, schema]) => `${name}.${field}: ${schema.description}`),
    ]);
  expect(lines).toMatchInlineSnapshot(`
    [
      "search_tools: Return the tools that fit a task, each with its name, description and input schema. Use this when none of your tools does what is needed, then run one with call_tool.",
      "search_tools.query: What the tool should do, in a few words.",
      "search_tools.limit: How many tools to return.",
      "call_tool: Run a tool that search_tools returned, and return its result.",
      "call_tool.name: The tool's name, exactly as it was returned.",
      "call_tool.arguments: Arguments that fit the tool's input schema.",
    ]
  `);
});

test('in a large deferred toolbox, a model is sent to search, and finds even a tool that is too long', async () => {
  const tools = Array.from({ length: 60 }, (_, i) => spyTool(`tool_${i}`, 'read'));
  tools.push(spyTool('zebra', 'read', { description: 'Stripes. '.repeat(3000) }));
  const box = createToolbox({ tools, deferred: true });
  expect((await box.call({ name: 'qqq' })).text).toContain('Find one with search_tools.');
  expect((await box.call({ name: 'search_tools', arguments: { query: 'zebra' } })).text).toContain('"name":"zebra"');
});

test.each([
  ['write', pay, true],
  ['write', { ...pay, arguments: { amount: 'five' } }, true],
  ['write', { name: 'none' }, false],
  ['read', pay, false],
])('while the store is down, a %s called as %j under a key may have run before: %s', async (effect, call, mayHave) => {
  const store = Object.assign(flaky(memoryStore()), { down: true });
  const { status, text } = await small({ effect }, { store }).box.call(call, mine);
  expect([status, text.includes('If it was sent before')]).toEqual(['not_run', mayHave]);
});

test('the record of a call to a disabled tool says what stopped it', async () => {
  const { box } = small({}, { rules: [ALLOW] });
  await box.disable('pay', { by: sue });
  await box.call(pay);
  expect((await lastRecord(box)).rule).toBe('disabled');
});

test('the model is told why a call under a used key, or with an aborted signal, was not run', async () => {
  const { box } = small({}, { rules: [ALLOW] });
  await box.call(pay, mine);
  expect([await box.call({ name: 'pay' }, mine), await box.call(pay, { signal: AbortSignal.abort() })]).toMatchObject([
    { fields: [], text: expect.stringMatching(/^This key was already used for a call with other arguments/) },
    { text: 'This call was cancelled before it started.' },
  ]);
});

test.each([
  [true, 'has since confirmed that it took effect.'],
  [false, 'has since confirmed that it had no effect.'],
])('a write whose process stopped, settled as applied: %s, is told as each finding comes', async (applied, told) => {
  const [started, end] = [latch(), latch()];
  const { box, open } = small({ run: () => started.resolve() ?? end }, { rules: [ALLOW] });
  const first = open().call(pay, mine);
  await started;
  travel(11_000);
  const repeat = async () => (await box.call(pay, mine)).text;
  expect(await box.call(pay, mine)).toMatchObject({
    status: 'interrupted',
    text: expect.stringContaining('its process stopped'),
  });
  const { approvalId } = await box.call(pay, { caller: mine.caller });
  expect((await box.approvals.get(approvalId)).reason).toMatch(/^An equal write was interrupted/);
  await box.interrupted.settle((await box.interrupted.list())[0].id, { by: sue, applied });
  expect(await repeat()).toContain(told);
  end.resolve(new Error('Reset.'));
  await first;
  expect(await repeat()).toContain('its handler ended later and did not bear that out');
});

test('a call that is withdrawn while the store is down is told that it was not started', async () => {
  const store = Object.assign(flaky(memoryStore()), { down: true });
  const outcome = await small({}, { store }).box.gate.withdraw(pay, { status: 'not_run', text: 'Never mind.' }, mine);
  expect(outcome.text).toContain('If it was sent before, it may have run then');
});

test('of the fields that repeat a secret, the first twenty are named', async () => {
  const { box } = small({ inputSchema: { type: 'object', additionalProperties: true } });
  const fields = Object.fromEntries(Array.from({ length: 21 }, (_, i) => [`f${i}`, 'is hunter2-hunter2']));
  const { text } = await box.call({ name: 'pay', arguments: { password: 'hunter2-hunter2', ...fields } });
  expect(text).toContain('f18, f19. ');
});
