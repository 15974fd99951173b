import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import { compileTools, createToolbox, defineTool } from 'toolcrib';
import * as v from 'valibot';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { judgeTools } from '../support/dialect-judge.ts';
import { withoutHelp } from '../support/help.ts';
import { call, define } from './support.ts';

test('a bad definition fails at once, naming the tool, the place and the fix', () => {
  const withProperty = (id) => ({ inputSchema: { type: 'object', properties: { id } } });
  const messages = [
    withProperty({ type: 'strng' }),
    withProperty({ $ref: '#/$defs/Id' }),
    withProperty({ type: 'string', pattern: '[a-' }),
    withProperty({ type: 'string', minLength: 'many' }),
    { inputSchema: { id: 'text' } },
    { inputSchema: { type: 'string' } },
    { inputSchema: undefined },
    { outputSchema: { type: 'thing' } },
    { effect: undefined },
    { run: undefined },
    { name: '' },
    { secret: ['pin'] },
    { inputSchema: { id: 'string' }, examples: [{ id: 7 }] },
    { inputSchema: v.object({ id: v.string() }) },
    { inputSchema: z.object({ id: z.bigint() }) },
  ].map((fields) => {
    try {
      return define(fields);
    } catch (error) {
      return withoutHelp(error.message);
    }
  });
  expect(messages).toMatchInlineSnapshot(`
    [
      "Tool "get_order", at /properties/id/type: Unknown type "strng". Did you mean "string"?",
      "Tool "get_order", at /properties/id/$ref: "#/$defs/Id" points at nothing. Add its target, or correct the reference.",
      "Tool "get_order", at /properties/id/pattern: Invalid regular expression: /[a-/: Unterminated character class. Write the pattern in JavaScript's syntax.",
      "Tool "get_order", at /properties/id/minLength: "minLength" must be a number.",
      "Tool "get_order", at /properties/id/type: Unknown type "text". Use one of: string, number, integer, boolean, array, object, null.",
      "Tool "get_order", at /type: Arguments are always an object. Use "type": "object", and make this a property of it.",
      "Tool "get_order": It has no inputSchema. For no arguments, give {}; read other layouts with parseTools.",
      "Tool "get_order", at /type: In outputSchema: Unknown type "thing". Did you mean "string"?",
      "Tool "get_order": It needs an effect. Add effect: 'read' if it changes nothing, and otherwise effect: 'write'.",
      "Tool "get_order": It has no handler. Add run(args) { ... }.",
      "Tool "": It has no name. Give it one, such as "get_order".",
      "Tool "get_order" has the unknown field "secret". Did you mean "secrets"?",
      "Tool "get_order": Example 1 doesn't fit the schema. Correct one or the other:
    - id: got the number 7, expected a string",
      "Tool "get_order": In inputSchema: This valibot schema can't emit JSON Schema. Wrap it in toStandardJsonSchema() from @valibot/to-json-schema.",
      "Tool "get_order": In inputSchema: Use types that JSON has. zod says: BigInt cannot be represented in JSON Schema",
    ]
  `);
  expect(() => createToolbox({ tools: [define(), define()] })).toThrow('get_order');
});

test.each([
  [{ orderId: 'string', copies: 'integer' }, ['orderId', 'copies']],
  [{ type: 'string', title: 'string' }, ['type', 'title']],
  [{ description: 'string' }, ['description']],
  [{ id: { type: 'string', description: 'An id.' } }, ['id']],
  [{ type: 'object' }, undefined],
  [{ description: 'Takes nothing.' }, undefined],
])('%j requires %j', (inputSchema, required) => {
  expect(define({ inputSchema }).inputSchema.required).toEqual(required);
});

test('nothing of the handler is sent', () => {
  const tool = define({ stage: 'MARKER', secrets: ['MARKER'], run: () => 'MARKER', present: () => 'MARKER' });
  expect(compileTools([tool], 'anthropic').tools).toEqual([
    {
      name: 'get_order',
      description: 'Return one order.',
      strict: true,
      input_schema: { type: 'object', properties: {}, additionalProperties: false },
    },
  ]);
});

describe.each([
  [
    'Zod',
    z.object({
      id: z
        .string()
        .refine((id) => id !== 'no', 'is reserved')
        .transform((id) => id.toUpperCase()),
      limit: z.int().max(50).default(10),
      to: z.email().optional(),
    }),
  ],
  [
    'Valibot',
    toStandardJsonSchema(
      v.object({
        id: v.pipe(
          v.string(),
          v.check((id) => id !== 'no', 'is reserved'),
          v.toUpperCase(),
        ),
        limit: v.optional(v.pipe(v.number(), v.integer(), v.maxValue(50)), 10),
        to: v.optional(v.pipe(v.string(), v.email())),
      }),
    ),
  ],
  [
    'ArkType',
    type({
      id: type('string')
        .narrow((id, context) => id !== 'no' || context.reject({ message: 'is reserved' }))
        .pipe((id) => id.toUpperCase()),
      limit: 'number.integer <= 50 = 10',
      'to?': 'string.email',
    }),
  ],
])('a schema of %s', (_, inputSchema) => {
  const tool = define({ inputSchema });

  test.each(['anthropic', 'openai-responses'])('is strict on %s', (api) => {
    const { tools, entries } = compileTools([tool], api);
    expect([entries[0].strict, judgeTools(api, tools)]).toEqual([true, []]);
  });

  test('parses before the rules, which see what the handler does', async () => {
    const when = vi.fn(() => false);
    const outcome = await call(tool, { id: 'a-1' }, { rules: [{ tools: '*', action: 'deny', when }] });
    expect(outcome.result).toEqual({ id: 'A-1', limit: 10 });
    expect(when.mock.calls[0][0].args).toEqual(outcome.result);
  });

  test('is still enforced by a tool that is made from this one', async () => {
    expect((await call(defineTool({ ...tool, name: 'copy' }), { id: 'no' })).status).toBe('invalid');
  });

  test.each([
    [{ id: 1042 }, 'id: got the number 1042'],
    [{ id: 'a', limit: 51 }, 'at most 50'],
    [{ id: 'a', limt: 5 }, 'did you mean "limit"'],
    [{ id: 'no' }, 'is reserved'],
  ])('refuses %j', async (args, reason) => {
    expect(await call(tool, args)).toMatchObject({ status: 'invalid', text: expect.stringContaining(reason) });
  });
});

test.each([
  ['Zod', z.object({ code: z.string().regex(/^[a-z]+$/i) })],
  ['Valibot', toStandardJsonSchema(v.object({ code: v.pipe(v.string(), v.regex(/^[a-z]+$/i)) }))],
  ['ArkType', type({ code: /^[a-z]+$/i })],
])('a pattern of %s keeps the flags that JSON Schema has no word for', async (_, inputSchema) => {
  const tool = define({ inputSchema });
  expect((await call(tool, { code: 'ABC' })).status).toBe('ok');
  expect((await call(tool, { code: '123' })).status).toBe('invalid');
});

describe("a library's schema where JSON Schema is expected", () => {
  const define = (inputSchema) => () =>
    defineTool({ name: 'pay', description: '', effect: 'read', inputSchema, run() {} });

  test.each([
    ['Zod', z.object({ amount: z.number().max(50) })],
    ['Valibot', v.pipe(v.number(), v.maxValue(50))],
    ['ArkType', type('number<=50')],
  ])('is refused, as the checks of %s would be lost', (_, part) => {
    const message = /at \/properties\/a: This is a library's schema.*z\.object/;
    expect(define({ a: part })).toThrow(message);
    expect(define({ type: 'object', properties: { a: part } })).toThrow(message);
    expect(compileTools([{ name: 'pay', inputSchema: part }], 'anthropic').notes).toMatchObject([
      { code: 'set-aside', message: expect.stringContaining('defineTool') },
    ]);
  });

  test('but the JSON Schema that Zod emits is taken', () => {
    const inputSchema = z.toJSONSchema(z.object({ a: z.string() }));
    expect(compileTools([{ name: 'pay', inputSchema }], 'anthropic').entries[0].schema.required).toEqual(['a']);
  });
});

const needing = (value, more) => ({ type: 'object', properties: { value }, required: ['value'], ...more });

test.each([
  ['a required field that is forbidden', needing(false)],
  ['an empty enum', needing({ enum: [] })],
  ['an enum of the wrong type', needing({ type: 'string', enum: [1] })],
  ['an enum out of bounds', needing({ enum: ['long'], maxLength: 2 })],
  ['a union with no possible branch', needing({ anyOf: [false, { type: 'string', const: 1 }] })],
  ['a union at odds with its type', needing({ type: 'string', oneOf: [{ type: 'integer' }] })],
  ['a fault deep inside', needing(needing(needing({ not: {} })))],
  ['a required key that it does not allow', needing(true, { required: ['other'], additionalProperties: false })],
  ['a pattern that forbids a required key', needing(true, { patternProperties: { '^v': false } })],
])('a schema that no value fits is refused when the tool is defined: %s', (_, inputSchema) => {
  expect(() => defineTool({ name: 'broken', effect: 'read', inputSchema, run() {} })).toThrow('No value can satisfy');
});
