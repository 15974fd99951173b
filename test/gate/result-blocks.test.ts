// Results at their edges: blocks of each kind, the caps, masks, and what is kept for a repeat.

import { cardNumbers, memoryStore, ToolError, toolContent } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { ALLOW, crash, lastRecord, mine, pay, said, shortOfRoom, small } from './small-toolbox.ts';

const text = (words) => ({ type: 'text', text: words });
const image = (length = 4) => ({ type: 'image', data: 'A'.repeat(length), mimeType: 'image/png' });
const file = (fields) => ({ type: 'resource', resource: { uri: 'file:///a', ...fields } });
const link = (fields) => ({ type: 'resource_link', uri: 'file:///a', name: 'a', ...fields });
const MEGABYTE = 2 ** 20;

/** Makes a write that gives `value`, and repeats its key. */
async function outcomesOf(value, spec, options) {
  const { box } = small({ run: () => value, ...spec }, { rules: [ALLOW], ...options });
  const first = await box.call(pay, mine);
  return { first, record: await lastRecord(box), repeat: await box.call(pay, mine) };
}

test.each([
  [{ type: 'audio', data: 'AAAA', mimeType: 'audio/wav' }, '[audio: audio/wav]'],
  [file({ text: 'Hello.' }), 'Hello.'],
  [file({ blob: 'AAAA' }), '[file: file:///a]'],
  [link(), '[link: a, file:///a]'],
  [link({ description: 'The first.' }), '[link: a, file:///a] The first.'],
])('where only text is possible, %j reads %j', async (block, told) => {
  expect((await outcomesOf(toolContent([block]))).first).toMatchObject({ text: told, content: [block] });
});

test('a block of an unknown type is a clear error', async () => {
  const { first } = await outcomesOf(toolContent([{ type: 'video' }]));
  expect([first.status, first.error.message]).toEqual(['failed', 'toolContent does not know blocks of type "video".']);
});

test('blocks share one cap on text, and the model is told what is missing', async () => {
  const blocks = [image(), text('a'.repeat(82)), text('b'), text('c')];
  const contentUnder = async (maxResultLength) =>
    (await outcomesOf(toolContent(blocks), {}, { maxResultLength })).first.content;
  expect(await contentUnder(100)).toEqual([...blocks.slice(0, 2), text('[Cut: 2 more blocks.]')]);
  expect(await contentUnder(90)).toEqual([
    image(),
    text(expect.stringContaining('first 72 of 82 characters')),
    text('[Cut: 2 more blocks.]'),
  ]);
});

test('media share one cap, and a file counts as media', async () => {
  const blocks = [file({ blob: 'A'.repeat(5 * MEGABYTE + 1) }), ...Array(4).fill(image(5 * MEGABYTE)), image()];
  const { content } = await small({ effect: 'read', run: () => toolContent(blocks) }).box.call(pay);
  expect(content.map((block) => block.text ?? block.type)).toEqual([
    '[file: file:///a] was left out: too large.',
    ...Array(4).fill('image'),
    '[image: image/png] was left out: too large.',
  ]);
});

test.each([
  ['a list', ['x'.repeat(200), 'y'.repeat(200)]],
  ['an object', { a: 'x'.repeat(200), b: { c: [null, 1], d: {} }, e: [] }],
  ['an object in a list', [{ a: 'x'.repeat(200), b: 1 }]],
])('%s that is cut as text keeps its beginning, and says how long it was', async (_, value) => {
  const whole = JSON.stringify(value);
  const { first } = await outcomesOf(value, {}, { maxResultLength: 100 });
  expect(first.text).toBe(
    `${whole.slice(0, 100)}…\n[Cut: these are the first 100 of ${whole.length} characters. To see the rest, ask for less at a time.]`,
  );
});

test('a text of just the longest length is not cut', async () => {
  expect((await outcomesOf('x'.repeat(100), {}, { maxResultLength: 100 })).first.text).toBe('x'.repeat(100));
});

test('a repeat gets what the model read of a very long result, but not the result', async () => {
  const { first, repeat } = await outcomesOf({ pages: ['x'.repeat(1_100_000), 'y'] }, {}, { maxResultLength: 100 });
  expect([repeat.status, repeat.text, repeat.result]).toEqual(['ok', first.text, undefined]);
});

test.each([
  ['x'.repeat(2000), 'ok: This call ran earlier, and succeeded. Its result is no longer kept.'],
  [new ToolError('x'.repeat(2000)), 'failed: This call ran earlier, and failed. Its result is no longer kept.'],
  ['Short.', 'ok: Short.'],
  [new ToolError('x'.repeat(2000), { mayHaveApplied: true }), 'interrupted: xxx'],
])('if a full store gives up a long result, its key still does not run again (%#)', async (value, told) => {
  const { box, tool } = small({ run: () => value }, { rules: [ALLOW], store: shortOfRoom(memoryStore()) });
  await box.call(pay, mine);
  expect(said(await box.call(pay, mine))).toContain(told);
  expect(tool.runs).toHaveLength(1);
});

describe("a library's output schema", () => {
  const outputSchema = z.object({
    id: z.number().refine((id) => id > 0, 'Row 7 is broken.'),
    kind: z.string().default('card'),
  });

  test('gives its defaults and strips other keys, also beside blocks', async () => {
    const data = { id: 1, kind: 'card' };
    expect((await outcomesOf({ id: 1, cost: 2 }, { outputSchema })).first.data).toEqual(data);
    const { first } = await outcomesOf(toolContent([image()], { id: 1, cost: 2 }), { outputSchema });
    expect([first.data, first.content]).toEqual([data, [image(), text(JSON.stringify(data))]]);
  });

  test('gives its own messages to the developer, and not to the model', async () => {
    const { first } = await outcomesOf({ id: 0, kind: 7 }, { outputSchema });
    expect([said(first), first.error.message, first.result, first.data]).toMatchInlineSnapshot(`
      [
        "failed: The tool ran and took effect, so do not repeat the call. But its result can't be used. It does not fit its schema:
      - id: fails a check
      - kind: got an integer, expected a string",
        "The result fails its outputSchema:
      - id: Row 7 is broken.
      - kind: Invalid input: expected string, received number
      Return the form that the schema takes, before its transforms.",
        undefined,
        undefined,
      ]
    `);
  });

  test('leaves a failure as it is', async () => {
    expect(said((await outcomesOf(new ToolError('No funds.'), { outputSchema })).first)).toBe('failed: No funds.');
  });
});

describe('a mask', () => {
  test('covers the texts of blocks and their data, but not their types or their media', async () => {
    const blocks = (word) => [image(), text(word), file({ text: word }), file({ blob: 'AAAA' })];
    const value = toolContent(blocks('AAAA'), { note: 'AAAA', paid: true, by: null });
    const { first, repeat } = await outcomesOf(value, {}, { mask: [/^(AAAA|image|image\/png|true|null)$/] });
    const masked = { blocks: blocks('[masked]'), data: { note: '[masked]', paid: true, by: null } };
    expect([{ ...first.result }, repeat.result]).toEqual([masked, masked]);
  });

  test('covers a result of which only one block matches', async () => {
    const { first } = await outcomesOf(toolContent([text('a'), text('777')]), {}, { mask: [/777/] });
    expect(first.result.blocks).toEqual([text('a'), text('[masked]')]);
  });

  test('covers both what present gives and what it was given', async () => {
    const { first } = await outcomesOf({ id: '777' }, { present: ({ id }) => `Order ${id}` }, { mask: [/777/] });
    expect([first.text, first.result]).toEqual(['Order [masked]', { id: '[masked]' }]);
  });

  test('that gives no text says so', async () => {
    const { first } = await outcomesOf('a', {}, { mask: [async (words) => words] });
    expect(first.error.message).toBe("A `mask` function gave object. It must return the text, and can't be async.");
  });
});

test.each([
  ['4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1', '[masked]'],
  ['41 11 11 11-11 11 11 11', '41 11 11 11-11 11 11 11'],
  ['7 41 11 11 11 11 11 11 11', '7 41 11 11 11 11 11 11 11'],
  ['41 11 11 11 11 11 11 11 7', '41 11 11 11 11 11 11 11 7'],
  ['41111111 11111111 7', '41111111 11111111 7'],
  ['3782 822463 10005 7', '[masked] 7'],
  ['4222 2222 2222 2-7', '[masked]-7'],
  ['1000000000000008', '1000000000000008'],
  ['41-11-11-11-11-11-11-11 paid', '[masked] paid'],
  ['411111111117 7', '411111111117 7'],
  ['41111111111111111115', '41111111111111111115'],
])('cardNumbers goes by how %j is grouped', (given, masked) => expect(cardNumbers(given)).toBe(masked));

test('a field that the output schema marks as secret is hidden in the data, and wherever present repeats it', async () => {
  const outputSchema = { type: 'object', properties: { code: { type: 'string', writeOnly: true } } };
  const present = ({ code }) => ({ code: 'public', note: `Use ${code}.` });
  const { record, repeat } = await outcomesOf({ code: 'abc-12345678' }, { outputSchema, present });
  expect([record.result, repeat.data]).toEqual(['{"code":"public","note":"Use [secret]."}', { code: '[secret]' }]);
});

test('a secret field that only present gives is not kept', async () => {
  const { record } = await outcomesOf(1, { present: () => ({ token: 'tok-12345678', note: 'Use tok-12345678.' }) });
  expect(record.result).toBe('{"token":"[secret]","note":"Use [secret]."}');
});

test.each([
  [toolContent([]), {}, 'ok: Done. The tool returned nothing.'],
  [new ToolError(), {}, 'failed: The tool refused this call.'],
  [new ToolError('No funds.'), { present: () => 'Paid.' }, 'failed: No funds.'],
  [
    'Paid.',
    { present: crash },
    "failed: The tool ran and took effect, so do not repeat the call. But its result can't be used. Reference: X.",
  ],
])('the model reads a plain sentence where there is no result (%#)', async (value, spec, told) => {
  const { first, repeat } = await outcomesOf(value, spec);
  expect([said(first), said(repeat), 'data' in first]).toEqual([told, told, false]);
});

test('a ToolError reaches the developer, and is no unexpected error on the record', async () => {
  const error = new ToolError('No funds.');
  const { first, record } = await outcomesOf(error);
  expect([first.error === error, error.name, record.reference]).toEqual([true, 'ToolError', undefined]);
});

describe('a list that is cut', () => {
  const rows = Array.from({ length: 30 }, (_, i) => i % 10);
  const cut = async (value, maxResultLength) => (await outcomesOf(value, {}, { maxResultLength })).first;

  test('shares its room with the blocks before it, which stay', async () => {
    const { content, text: told } = await cut(toolContent([image(), text('Rows:')], rows), 32);
    const list = '[0,1,2]\n[Cut: these are the first 3 of 30 items. To see the rest, ask for less at a time.]';
    expect([content, told]).toEqual([[image(), text('Rows:'), text(list)], `[image: image/png]\nRows:\n${list}`]);
  });

  test.each([
    ['in the largest field, wherever that stands', { a: [1], rows }, 'items in rows'],
    ['four levels down', { a: { b: { c: { rows } } } }, 'items in a.b.c.rows'],
    ['no deeper', { a: { b: { c: { d: { rows } } } } }, 'characters'],
    ['in JSON text', JSON.stringify(rows), 'of 30 items'],
    ['not in text with an integer that would be rounded', `[1, 12345678901234567890, ${rows}]`, 'characters'],
  ])('is looked for %s', async (_, value, note) => {
    expect((await cut(value, 50)).text).toContain(note);
  });
});

describe('a value that JSON has no form for', () => {
  const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
  const doubled = (depth, half = depth > 0 && doubled(depth - 1)) => [half, half];
  const many = Array.from({ length: 1000 }, () => []);
  const named = (fields) => Object.assign(Object.create({ [Symbol.toStringTag]: 'Row' }), fields);

  test.each([
    [{ pattern: /a+/g }, { pattern: '/a+/g' }],
    [
      new Map([
        ['a', 1],
        [2, 3],
      ]),
      [
        ['a', 1],
        [2, 3],
      ],
    ],
    [{ toJSON: 'soon' }, { toJSON: 'soon' }],
    [named({ id: 1 }), { id: 1 }],
    [[Object.create(null)], [{}]],
    [[new Int32Array(2 ** 18 + 1)], ['[1048580 bytes]']],
    [nested(200), nested(200)],
  ])('is given one (%#)', async (value, json) => {
    expect(JSON.parse((await outcomesOf(value)).first.text)).toEqual(json);
  });

  test.each([
    [named(), 'The Row is not data. Await or read it first.'],
    [nested(201), 'The value is nested over 200 levels deep.'],
    [doubled(24), 'The value holds the same objects too many times over. Return only the fields that are needed.'],
  ])('is refused (%#)', async (value, message) => {
    expect((await outcomesOf(value)).first.error.message).toBe(message);
  });

  test('has its cycles cut where they close, also in a large result', async () => {
    const [a, b] = [{}, {}];
    Object.assign(a, { b });
    Object.assign(b, { a });
    const { first } = await outcomesOf([many, a, b]);
    expect(JSON.parse(first.text).slice(1)).toEqual([{ b: { a: '[circular]' } }, { a: { b: '[circular]' } }]);
  });
});

test.each([
  [null, 'null'],
  [toolContent([text('a'), text('b')]), 'a\nb'],
  [toolContent([text('Paid.')], 'Paid.'), 'Paid.'],
])('a result that is all text is one block (%#)', async (value, told) => {
  expect((await outcomesOf(value)).first).toMatchObject({ status: 'ok', content: [text(told)] });
});
