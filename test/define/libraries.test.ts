import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import { compileTools, createToolbox, runLoop } from 'toolcrib';
import { memoryStore } from 'toolcrib/store';
import { scriptedModel } from 'toolcrib/testing';
import * as v from 'valibot';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { call, define, fingerprintOf } from './support.ts';

/** An object with the one field `a`, in each library. */
const inZod = (a) => z.object({ a });
const inMini = (a) => mini.toJSONSchema(mini.object({ a }), { unrepresentable: 'any' });
const inValibot = (a) => toStandardJsonSchema(v.object({ a }));
const inArkType = (a) => type({ a });

const MOMENT = '2026-03-04T10:00:00Z';
const ZURICH = 'https://example.org/wiki/Zürich?a[]=1&b=x|y';

afterEach(() => vi.useRealTimers());

test('a schema of zod/mini says how to wrap it, and then keeps its checks, defaults and transforms', async () => {
  const schema = mini.object({
    sku: mini.pipe(
      mini.string().check(mini.refine((sku) => sku !== 'no', 'is reserved')),
      mini.transform((sku) => sku.toUpperCase()),
    ),
    count: mini._default(mini.number(), 1),
  });
  expect(() => define({ inputSchema: schema })).toThrow("z.toJSONSchema(schema, { unrepresentable: 'any' })");
  const tool = define({ inputSchema: mini.toJSONSchema(schema, { unrepresentable: 'any' }) });
  expect((await call(tool, { sku: 'b-7' })).result).toEqual({ sku: 'B-7', count: 1 });
  expect((await call(tool, { sku: 'no' })).text).toContain('sku: is reserved');
});

describe('a date', () => {
  test.each([
    ['z.coerce.date()', inZod(z.coerce.date())],
    ['z.date()', inZod(z.date())],
    ['a described z.date()', inZod(z.date().min(new Date(0)).describe('When').optional())],
    ['z.preprocess', inZod(z.preprocess((text) => new Date(text.trim()), z.date()))],
    ['z.date() of zod/mini', inMini(mini.date())],
    ['z.coerce.date() of zod/mini', inMini(mini.coerce.date())],
    ['v.date()', inValibot(v.optional(v.pipe(v.date(), v.minValue(new Date(0)))))],
    ["ArkType's Date", inArkType('Date')],
    ["ArkType's bounded Date", inArkType("Date > d'2000-01-01'")],
    ["ArkType's string.date.parse", inArkType('string.date.parse')],
  ])('as %s is offered as text, and reaches the handler as a Date', async (_, inputSchema) => {
    const tool = define({ inputSchema });
    const { description, ...offered } = tool.inputSchema.properties.a;
    expect(offered).toEqual({ type: 'string', format: 'date-time' });
    expect((await call(tool, { a: MOMENT })).result).toEqual({ a: new Date(MOMENT) });
    expect((await call(tool, { a: 'soon' })).status).toBe('invalid');
    expect((await call(tool, { a: null })).result?.a).toBeUndefined();
  });

  test('is found in lists, records, recursion and the branch that fits, and nowhere else', async () => {
    const stop = z.object({
      at: z.date().nullable(),
      get next() {
        return stop.optional();
      },
    });
    const event = z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('note'), at: z.string() }),
      z.object({ kind: z.literal('alarm'), at: z.date() }),
    ]);
    const inputSchema = z.object({ stop, events: z.array(event), byName: z.record(z.string(), z.date()) });
    const argsWith = (at) => ({
      stop: { at: null, next: { at } },
      events: [
        { kind: 'note', at: MOMENT },
        { kind: 'alarm', at },
      ],
      byName: { ann: at },
    });
    expect((await call(define({ inputSchema }), argsWith(MOMENT))).result).toEqual(argsWith(new Date(MOMENT)));
  });

  test('that the library would not read by itself must be exact, and still keeps its bounds', async () => {
    const tool = define({ inputSchema: inZod(z.date().max(new Date(MOMENT))) });
    expect((await call(tool, { a: 'March 4' })).text).toContain('expected format date-time');
    expect((await call(tool, { a: '2030-01-01T00:00:00Z' })).status).toBe('invalid');
  });

  test('can be a final answer', async () => {
    const model = scriptedModel([{ calls: [{ name: 'final_answer', arguments: { answer: [MOMENT] } }] }]);
    const toolbox = createToolbox({ tools: [] });
    const { output } = await runLoop({ model, toolbox, prompt: 'When?', output: z.array(z.date()) });
    expect(output).toEqual([new Date(MOMENT)]);
  });
});

describe('a format', () => {
  describe.each([
    ['z.url()', inZod(z.url()), ZURICH],
    ['z.string().url()', inZod(z.string().url().describe('A page').nullish()), ZURICH],
    ['z.url() of zod/mini', inMini(mini.url()), ZURICH],
    ['z.email() with a pattern of its own', inZod(z.email({ pattern: z.regexes.unicodeEmail })), 'zoë@zürich.ch'],
    ['z.coerce.date()', inZod(z.coerce.date()), '2026-03-04'],
    ['v.url()', inValibot(v.pipe(v.string(), v.url())), ZURICH],
    ['v.isoTime()', inValibot(v.pipe(v.string(), v.isoTime())), '09:30'],
    ['v.isoDateTime()', inValibot(v.pipe(v.string(), v.isoDateTime())), '2026-03-04T09:30'],
    ["ArkType's string.url", inArkType('string.url'), ZURICH],
    ["ArkType's string.date", inArkType('string.date'), '2026-03-04'],
  ])('that %s checks', (_, inputSchema, a) => {
    const tool = define({ inputSchema, examples: [{ a }] });

    test("has the library's verdict at the gate", async () => {
      expect((await call(tool, { a })).status).toBe('ok');
      expect((await call(tool, { a: 'no such thing' })).status).toBe('invalid');
    });

    test('and in the compiler', () => {
      const { encode, decode } = compileTools([tool], 'openai-chat');
      expect(decode(encode(tool.name, { a })).args).toEqual({ a });
      expect(decode({ name: tool.name, arguments: { a: 'no such thing' } }).ok).toBe(false);
    });
  });

  const email = v.pipe(v.string(), v.email());
  test.each([
    ['z.catch of a URL', inZod(z.url().catch('https://example.org').optional()), 'nowhere'],
    ['z.catch of a list', inZod(z.array(z.url()).catch([])), ['nowhere']],
    ['z.catch of a date', inZod(z.coerce.date().catch(new Date(0))), 'soon'],
    ['v.fallback', inValibot(v.fallback(email, 'ann@example.org')), 'nobody'],
    ['v.fallback in a list', inValibot(v.array(v.fallback(email, 'ann@example.org'))), ['nobody']],
    ['v.fallback in a union', inValibot(v.union([v.number(), v.fallback(email, 'ann@example.org')])), 'nobody'],
    ['v.fallback of a list', inValibot(v.fallback(v.array(email), [])), ['nobody']],
  ])('under %s, which would replace a wrong value in silence, is checked here', async (_, inputSchema, a) => {
    expect((await call(define({ inputSchema }), { a })).status).toBe('invalid');
  });

  test('still tells the branches of a union apart', async () => {
    expect((await call(define({ inputSchema: inZod(z.xor([z.url(), z.ipv4()])) }), { a: '10.0.0.1' })).status).toBe(
      'ok',
    );
    const { result } = await call(define({ inputSchema: inZod(z.union([z.url(), z.date()])) }), { a: MOMENT });
    expect(result).toEqual({ a: new Date(MOMENT) });
  });

  test.each([
    ['Zod', inZod(z.string().startsWith('n').meta({ format: 'email' }))],
    ['Zod, over a format that it checks', inZod(z.url().optional().meta({ format: 'email' }))],
    ['Valibot', inValibot(v.pipe(v.string(), v.metadata({ format: 'email' })))],
    ['ArkType', inArkType(type('string').configure({ format: 'email' }))],
    [
      'ArkType, beside one that it checks',
      type({ a: type('string').configure({ format: 'uri' }), 'b?': 'string.url' }),
    ],
    ['the JSON Schema of a Zod tool, without its parse', define({ inputSchema: inZod(z.url()) }).inputSchema],
  ])('that is only declared in %s is checked here', async (_, inputSchema) => {
    expect((await call(define({ inputSchema }), { a: 'no:such thing' })).text).toContain('expected format');
  });
});

describe('a default', () => {
  const LIBRARIES = [
    ['Zod', (value) => inZod(z.any().default(value))],
    ['Zod, described and optional', (value) => inZod(z.any().default(value).describe('Any').optional())],
    ['Zod, as prefault', (value) => inZod(z.any().prefault(value))],
    ['Zod, as catch', (value) => inZod(z.any().catch(value))],
    ['Zod, deep inside', (value) => z.object({ default: z.array(z.object({ enum: z.any().default(value) })) })],
    ['zod/mini', (value) => inMini(mini._default(mini.any(), value))],
    ['Valibot', (value) => inValibot(v.optional(v.any(), value))],
    ['ArkType', (value) => inArkType(['unknown', '=', value])],
  ];
  let count = 0;
  const COMPUTED = [
    () => crypto.randomUUID(),
    () => Date.now(),
    () => Math.floor(Date.now() / 1000),
    () => new Date().toISOString().slice(0, 10),
    () => ({ at: new Date().toISOString() }),
    () => new Date(Date.now() + 864e5).toISOString().slice(0, 10),
    () => new Date().getFullYear(),
    () => new Date().toLocaleDateString('en', { weekday: 'long' }),
    () => ++count,
  ];

  test.each(LIBRARIES)('that %s computes is no part of the fingerprint, and a constant is', async (_, schemaWith) => {
    const startAt = (now, value) => {
      vi.useFakeTimers({ now, toFake: ['Date'] });
      return fingerprintOf(define({ inputSchema: schemaWith(value) }));
    };
    for (const value of COMPUTED) expect(await startAt(17e11, value)).toBe(await startAt(18e11, value));
    expect(await startAt(17e11, 10)).not.toBe(await startAt(17e11, 1000));
  });

  test.each(LIBRARIES)('that %s picks at random, or reads from a clock that it holds, is left out', (_, schemaWith) => {
    const clock = Date;
    const pick = () => (crypto.getRandomValues(new Uint8Array(1))[0] < 128 ? 'east' : 'west');
    for (const value of [Date.now, ...Array(20).fill(pick)]) {
      expect(JSON.stringify(define({ inputSchema: schemaWith(value) }).inputSchema)).not.toMatch(/"default":[^{]/);
    }
    expect(Date).toBe(clock);
  });

  test.each(LIBRARIES)('that is a fixed date in %s keeps its fingerprint on that day', async (_, schemaWith) => {
    const startAt = (now) => {
      vi.useFakeTimers({ now: new Date(now), toFake: ['Date'] });
      return fingerprintOf(define({ inputSchema: schemaWith('2030-01-01') }));
    };
    expect(await startAt('2030-01-01T00:00:10Z')).toBe(await startAt('2029-06-01'));
  });

  test('that is a moment in the future is not shown to the model', () => {
    const inputSchema = inZod(z.string().default(() => new Date(Date.now() + 7e9).toISOString()));
    expect(define({ inputSchema }).inputSchema.properties.a).toEqual({ type: 'string' });
  });

  test('that is computed lets an approval outlive a restart, and is computed for the call', async () => {
    const store = memoryStore();
    const start = () => {
      const inputSchema = inZod(z.string().default(() => crypto.randomUUID()));
      return createToolbox({ tools: [define({ effect: 'write', inputSchema })], store });
    };
    const order = [
      { name: 'get_order', arguments: {} },
      { caller: { id: 'ann' }, key: 'once' },
    ];
    const { approvalId } = await start().call(...order);
    const restarted = start();
    await restarted.approvals.approve(approvalId, { by: { id: 'bo' } });
    expect((await restarted.call(...order)).result).toEqual({ a: expect.stringMatching(/^[\da-f-]{36}$/) });
  });
});

test.each([
  [
    'da14c0067a8883f037d55f79cd32fa6b',
    z.object({
      page: z.url(),
      to: z.email().optional(),
      limit: z.int().default(10),
      tags: z.array(z.string()).default(() => []),
      since: z.iso.date().default('2020-01-01'),
    }),
  ],
  [
    '99e702b7dd8367ba384da60379236a18',
    toStandardJsonSchema(v.object({ page: v.pipe(v.string(), v.url()), limit: v.optional(v.number(), 10) })),
  ],
  ['c3574a3e35408f73b2b8da95830e5f6d', type({ page: 'string.url', limit: 'number = 10' })],
])('the fingerprint %s that 0.1.0 stored still matches', async (fingerprint, schema) => {
  expect(await fingerprintOf(define({ inputSchema: schema, outputSchema: schema }))).toBe(fingerprint);
});

describe('a tool whose JSON Schema is corrected', () => {
  const time = v.optional(v.pipe(v.string(), v.isoTime()));
  const trimmed = v.pipe(
    v.string(),
    v.transform((text) => text.trim()),
  );
  const date = type({ 'a?': 'Date' });
  /** The same tools with the JSON Schema that 0.1.0 made of them. */
  const written = (a, more) => ({ type: 'object', properties: { a }, ...more });
  const INPUTS = [
    [{ inputSchema: inValibot(time) }, { inputSchema: written({ type: 'string', format: 'time' }, { required: [] }) }],
    [{ inputSchema: date }, { inputSchema: written({}) }],
  ];

  test.each([
    ...INPUTS,
    [{ outputSchema: inValibot(trimmed) }, { outputSchema: written({ type: 'string' }, { required: ['a'] }) }],
  ])('keeps the fingerprint that 0.1.0 stored (%#)', async (now, before) => {
    expect(await fingerprintOf(define(now))).toBe(await fingerprintOf(define(before)));
  });

  test.each(INPUTS)('is sent as it was in a conversation that 0.1.0 paused (%#)', (now, before) => {
    const sent = (fields) =>
      compileTools([define(fields)], 'openai-chat', { plan: [{ name: 'get_order', strict: true }] });
    expect(sent(now).tools).toEqual(sent(before).tools);
  });
});
