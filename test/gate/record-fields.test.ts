// The fields of records, and the verdicts that a listener hears.

import { ToolError } from 'toolcrib';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { collect, fakeTimers } from '../support/stores.ts';
import { ALLOW, ASK, ann, approved, crash, lastRecord, mine, pay, small, sue } from './small-toolbox.ts';

const pick = (record, ...fields) =>
  Object.fromEntries(fields.filter((field) => record[field] !== undefined).map((field) => [field, record[field]]));

test('a record has the fields of its outcome, and no others', async () => {
  const { box } = small({}, { rules: [ALLOW] });
  await box.call({ ...pay, id: 'c1' }, { ...mine, turnId: 't1' });
  await box.call(pay, { ...mine, caller: { ...ann, role: 'clerk' } });
  await box.call({ name: 'pay', arguments: { amount: 'all' } });
  await box.call({ name: 'other' });
  const always = ['seq', 'time', 'kind', 'outcome', 'caller', 'tool', 'key', 'prev', 'hash', 'salts'];
  const fieldsOf = (record) =>
    Object.keys(record)
      .filter((field) => !always.includes(field))
      .sort()
      .join(' ');
  const records = await collect(box.audit.records());
  expect(records.map((record) => `${record.kind} ${record.outcome}: ${fieldsOf(record)}`)).toMatchInlineSnapshot(`
    [
      "intent started: args callId effect fingerprint rule turnId",
      "call ok: args callId durationMs effect fingerprint result rule turnId",
      "call ok: args callerDetails effect fingerprint replayed rule",
      "call invalid: args effect fields fingerprint reason",
      "call unknown_tool: argsLength reason",
    ]
  `);
  expect(records[0].fingerprint).toMatch(/[\da-f]{12}/);
});

test('a record says how long the handler took', async () => {
  fakeTimers();
  await vi.advanceTimersByTimeAsync(500);
  const { box } = small({ effect: 'read', run: () => vi.advanceTimersByTime(1234) && 'done' });
  await box.call(pay);
  expect((await lastRecord(box)).durationMs).toBe(1234);
});

test("a decision is recorded with the call's arguments and its caller's details", async () => {
  const { box } = small();
  const caller = { ...ann, role: 'clerk' };
  await approved(box, { caller });
  expect(await lastRecord(box)).toMatchObject({ kind: 'decision', callerDetails: caller, args: pay.arguments });
});

test('a record names at most 20 wrong fields and 20 repairs', async () => {
  const names = Array.from({ length: 25 }, (_, i) => `f${i}`);
  const each = (value) => Object.fromEntries(names.map((name) => [name, value]));
  const { box } = small({ effect: 'read', inputSchema: z.object(each(z.number().refine((n) => n > 0, 'Too low.'))) });
  const { text, fields } = await box.call({ name: 'pay', arguments: each('0') });
  const record = await lastRecord(box);
  expect([fields, text.match(/Too low/g).length]).toEqual([names, 20]);
  expect([record.fields, record.repairs.map(({ path }) => path)]).toEqual([names.slice(0, 20), names.slice(0, 20)]);
  expect(record.reason).toContain('- f0: refused by the schema');
});

const chain = (depth) =>
  Object.assign(new Error(`Level ${depth}.`, depth > 1 ? { cause: chain(depth - 1) } : {}), { stack: undefined });

test.each([
  ['an error', chain(1), 'Error: Level 1.'],
  [
    'an error with many causes',
    chain(7),
    [7, 6, 5, 4, 3].map((depth) => `Error: Level ${depth}.`).join('\nCaused by: '),
  ],
  [
    'an error whose cause is data',
    Object.assign(chain(1), { cause: { code: 7 } }),
    'Error: Level 1.\nCaused by: {"code":7}',
  ],
  [
    'a ToolError with a cause',
    Object.assign(new ToolError('No.', { cause: 'Why.' }), { stack: '' }),
    'ToolError: No.\nCaused by: "Why."',
  ],
  ['an error from another realm', { stack: 'Error: Far.' }, 'Error: Far.'],
  ['null', null, 'null'],
  ['undefined', undefined, 'null'],
  ['what is not data', new WeakMap(), 'A value that is not data.'],
])('the record describes %s that a handler throws', async (_, thrown, error) => {
  const { box } = small({ effect: 'read', run: () => Promise.reject(thrown) });
  expect((await box.call(pay)).status).toBe('failed');
  expect((await lastRecord(box)).error).toBe(error);
});

test('a refusal of a key that has run says so, also on the record', async () => {
  const { box } = small({}, { rules: [ALLOW] });
  await box.call(pay, mine);
  const outcome = await box.call({ name: 'pay', arguments: { amount: 'all' } }, mine);
  const note = /amount.* An earlier call with this key did start, and may have taken effect\.$/s;
  expect(outcome.text).toMatch(note);
  expect((await lastRecord(box)).reason).toMatch(note);
});

test('a list is newest first and holds its limit, and a CSV cell is bare only for a number or a truth value', async () => {
  const { box } = small({ effect: 'read' });
  for (const id of ['a1', '1a', '12']) await box.call({ ...pay, id }, mine);
  expect((await box.audit.list({ limit: 2 })).map(({ callId }) => callId)).toEqual(['12', '1a']);
  const [columns, ...rows] = (await collect(box.audit.export({ format: 'csv' }))).map((line) => line.split(','));
  const cells = rows.map((row) => ['seq', 'callId', 'replayed'].map((name) => row[columns.indexOf(name)]).join(' '));
  expect(cells).toEqual(['1 "a1" ', '2 "1a" true', `3 "'12" true`]);
  await expect(box.audit.stats({ tenant: 'acme', until: new Date() })).resolves.toBeDefined();
});

test('a listener hears how far each call came', async () => {
  const rules = [
    ASK,
    { name: 'large', tools: 'pay', action: 'deny', when: ({ args }) => args.amount > 50 },
    { tools: 'pay', action: 'deny', callers: ({ id }) => id === 'sue' },
  ];
  const { box, open } = small({}, { rules, limits: [{ name: 'once', tools: 'pay', max: 1, every: '1h' }] });
  const lines = [];
  async function send(toolbox, call, options) {
    const verdicts = [];
    const outcome = await toolbox.call(call, { ...options, onVerdict: (verdict) => verdicts.push(verdict) });
    const details = (verdict) =>
      Object.values(pick(verdict, 'action', 'status', 'approver', 'limit', 'fields', 'replayed'));
    lines.push(
      verdicts
        .map((verdict) => [`${verdict.passed ? '+' : '-'}${verdict.step}`, ...details(verdict)].join(':'))
        .join(' '),
    );
    return outcome;
  }
  const amount = (value) => ({ name: 'pay', arguments: { amount: value } });
  for (const call of [{ name: 'other' }, amount('all'), amount(60)]) await send(box, call, mine);
  await send(box, pay, { caller: sue });
  await box.approvals.approve((await send(box, pay, mine)).approvalId, { by: sue });
  await send(box, pay, mine);
  await send(box, pay, mine);
  await send(open({ rules: [ALLOW] }), pay, { caller: ann });
  await send(small({ effect: 'read', run: crash }).box, pay);
  expect(lines).toMatchInlineSnapshot(`
    [
      "-look_up -record:unknown_tool",
      "+look_up -validate:amount -record:invalid",
      "+look_up +validate -rules:deny -record:denied",
      "+look_up +validate -rules:deny -record:denied",
      "+look_up +validate +rules:ask -approval:pending -record:pending",
      "+look_up +validate +rules:ask +approval:approved:sue +limits +run +record:ok",
      "+look_up +validate +rules:ask +approval:used:sue +run:true +record:ok",
      "+look_up +validate +rules:allow -limits:once -record:rate_limited",
      "+look_up +validate +rules:allow -run -record:failed",
    ]
  `);
});

test("what a schema's transform makes of a secret stays out of the record and of progress, also after an edit", async () => {
  const inputSchema = z.object({ amount: z.number(), token: z.string().transform((token) => btoa(token)) });
  const run = ({ amount, token }, { progress }) =>
    progress({ progress: 1, message: `Sent ${token}.` }) ?? `${amount} with ${token}`;
  const { box } = small({ inputSchema, run });
  const call = { name: 'pay', arguments: { amount: 5, token: 'tok-12345678' } };
  await approved(box, mine, { args: { amount: 6 } }, call);
  const updates = [];
  expect((await box.call(call, { ...mine, onProgress: (update) => updates.push(update) })).text).toContain(
    btoa('tok-12345678'),
  );
  expect((await lastRecord(box)).result).toContain('6 with [secret]');
  expect(updates).toEqual([{ progress: 1, message: 'Sent [secret].' }]);
});

test('a listener learns no more than the model of a tool that a rule hides', async () => {
  const { box } = small({}, { rules: [{ tools: 'pay', action: 'deny' }] });
  const steps = [];
  const compiledList = { find() {}, wireNameOf() {} };
  await box.gate.callInTurn(pay, { compiledList, onVerdict: ({ step, passed }) => steps.push(`${step} ${passed}`) });
  expect(steps).toEqual(['look_up false', 'record false']);
});
