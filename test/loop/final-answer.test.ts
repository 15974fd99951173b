import { askModel, createToolbox, defineTool, runLoop } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { APIS, fakeApi } from '../support/fake-api.ts';
import { call, saved, shop, statusesOf } from '../support/fake-shop.ts';

describe('output', () => {
  const output = z.object({
    late: z.boolean(),
    due: z.iso
      .date()
      .refine((day) => day > '2020', 'Too early')
      .transform((day) => new Date(day)),
    note: z.string().optional(),
  });
  const answer = (args) => ({ name: 'final_answer', args });
  const good = { late: true, due: '2027-01-05' };
  const expected = { late: true, due: new Date('2027-01-05') };
  const run = (fake, options = {}) =>
    runLoop({ model: fake.model(), toolbox: shop().toolbox, prompt: 'Is A late?', output, ...options });

  test.each(APIS)('%s: is decoded, validated and parsed, with no forced choice', async (api) => {
    const fake = fakeApi(api, [
      { calls: [call('get_order', 'A')] },
      { calls: [answer({ ...good, note: null })] },
      { calls: [answer(good)] },
    ]);
    const result = await run(fake);
    expect([result.status, result.output, statusesOf(result)]).toStrictEqual(['done', expected, ['ok']]);
    expect(fake.requests[0].text).not.toMatch(/"(any|ANY|required)"[,}]/);
    const conversation = saved(result.conversation);
    expect((await run(fake, { conversation, prompt: undefined })).output).toEqual(expected);
    expect((await run(fake, { conversation, prompt: 'And B?' })).steps).toBe(1);
  });

  test('that is wrong, or given beside other calls, goes back to the model', async () => {
    const turns = [
      [answer({ ...good, late: 3 })],
      [answer({ ...good, due: '2001-01-01' })],
      [call('get_order', 'A'), answer(good)],
      [answer(good)],
    ];
    const fake = fakeApi(
      'anthropic',
      turns.map((calls) => ({ calls })),
    );
    expect((await run(fake)).output).toEqual(expected);
    expect(fake.texts()).toMatchInlineSnapshot(`
      [
        "The arguments are not valid, so nothing ran. Correct them and call again:
      - late: got the number 3, expected a boolean",
        "Correct these and call final_answer again:
      - due: Too early",
        "get_order A ok",
        "Not accepted. Read the other results first, then call final_answer alone.",
      ]
    `);
  });

  test('is asked for after prose, and taken as JSON text too', async () => {
    expect((await run(fakeApi('anthropic', ['It is late.', JSON.stringify(good)]))).output).toEqual(expected);
    expect(await run(fakeApi('anthropic', ['No.', 'No.', 'No.']))).toMatchObject({
      status: 'max_steps',
      reason: 'The model gave no valid final_answer, 3 times in a row.',
    });
  });

  test('is not taken from a turn that was cut off', async () => {
    const result = await run(fakeApi('anthropic', [{ calls: [answer(good)], stop: 'cut_off' }]));
    expect([result.status, result.output]).toEqual(['cut_off', undefined]);
  });

  test('is fixed for a conversation', async () => {
    const { conversation } = await run(fakeApi('anthropic', ['Hi.']), { output: undefined });
    await expect(run(fakeApi('anthropic', []), { conversation })).rejects.toThrow(
      'keeps the output schema that it began with',
    );
  });

  test.each(APIS)('%s: may be a list, with references', async (api) => {
    const item = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };
    const output = { type: 'array', items: { $ref: '#/$defs/item' }, $defs: { item } };
    const fake = fakeApi(api, [
      { calls: [answer({ answer: [{ id: 1 }] })] },
      { calls: [answer({ answer: [{ id: 'A' }] })] },
    ]);
    expect(await run(fake, { output })).toMatchObject({ output: [{ id: 'A' }], steps: 2 });
    expect(fake.requests[0].text).not.toContain('"$id"');
  });

  test.each([
    [z.array(z.string()), '["A"]', ['A']],
    [z.string().transform((text) => text.length), 'Late.', 5],
    [z.enum(['yes', 'no']), '{"answer":"no"}', 'no'],
    [z.object({ id: z.string() }).nullable(), '{"answer":null}', null],
    [{ type: 'integer' }, '7', 7],
  ])('that is no object is taken from text too, and again on resume: %#', async (output, text, value) => {
    const fake = fakeApi('openai-chat', [text]);
    const { conversation, output: first } = await run(fake, { output });
    const resumed = await run(fake, { output, conversation: saved(conversation), prompt: undefined });
    expect([first, resumed.output]).toEqual([value, value]);
  });
});

test.each(APIS)('askModel on %s gives the decoded calls and runs nothing', async (api) => {
  const tools = [
    {
      name: 'orders.get',
      description: 'An order.',
      inputSchema: { type: 'object', properties: { orderId: { type: 'string' } } },
    },
  ];
  const name = ['gemini', 'ollama'].includes(api) ? undefined : 'orders_get';
  const wireName = (body) => name ?? /orders.get/.exec(JSON.stringify(body))[0];
  const fake = fakeApi(api, [
    (body) => ({ calls: [call(wireName(body), 'A'), call(wireName(body), 7), call('nope', 'A')] }),
  ]);
  expect(await askModel({ model: fake.model(), tools, prompt: 'Where is A?' })).toMatchObject({
    stop: 'complete',
    calls: [
      { tool: 'orders.get', decoded: { ok: true, args: { orderId: 'A' } } },
      { tool: 'orders.get', decoded: { ok: false } },
      { tool: undefined, decoded: { ok: false } },
    ],
  });
});

describe('the scripted model', () => {
  const inputSchema = {
    type: 'object',
    properties: { counts: { type: 'object', additionalProperties: { type: 'integer' } } },
    required: ['counts'],
  };
  const toolbox = createToolbox({
    tools: [
      defineTool({
        name: 'stock.sum',
        description: 'Adds.',
        effect: 'read',
        inputSchema,
        run: ({ counts }) => counts.a + counts.b,
      }),
    ],
  });

  test("writes calls in the author's terms, right or wrong, and sees the results", async () => {
    const calls = [{ counts: { a: 1, b: 2 } }, { counts: 3 }, '{"counts":'].map((args) => ({
      name: 'stock.sum',
      arguments: args,
    }));
    const model = scriptedModel([{ calls }, ({ results, prompt }) => `${prompt} ${results[0].text}`]);
    const result = await runLoop({ model, toolbox, prompt: 'Sum:' });
    expect([result.text, ...statusesOf(result)]).toEqual(['Sum: 3', 'ok', 'invalid', 'invalid']);
    expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3]);
    expect(model.requests[1].results.map(({ isError }) => isError)).toEqual([false, true, true]);
  });

  test('plays a function, and a stop', async () => {
    expect((await runLoop({ model: scriptedModel(() => ({ stop: 'refused' })), toolbox, prompt: 'Go.' })).status).toBe(
      'refused',
    );
  });

  test('says when its script is over', async () => {
    await expect(runLoop({ model: scriptedModel([]), toolbox, prompt: 'Go.' })).rejects.toThrow(
      'The script has no turn 1.',
    );
  });
});
