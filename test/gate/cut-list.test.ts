import fc from 'fast-check';
import { createToolbox, toolContent } from 'toolcrib';
import { expect, test } from 'vitest';
import { spyTool } from '../support/stores.ts';
import { pay, small } from './small-toolbox.ts';

const rows = Array.from({ length: 50 }, (_, id) => ({ id, note: 'é "quoted"' }));

async function told(value, maxResultLength = 200, spec = {}) {
  const toolbox = createToolbox({ tools: [spyTool('look', 'read', { run: () => value, ...spec })], maxResultLength });
  const outcome = await toolbox.call({ name: 'look' });
  return { ...outcome, lines: outcome.text.split('\n'), recorded: (await toolbox.audit.list())[0].result };
}

test.each([
  ['a list', rows, rows.slice(0, 6), 'first 6 of 50 items.'],
  [
    'a list in a field',
    { page: { rows, next: 'p2' }, total: 50 },
    { page: { rows: rows.slice(0, 5), next: 'p2' }, total: 50 },
    'first 5 of 50 items in page.rows.',
  ],
  [
    'a list as JSON text',
    toolContent([{ type: 'text', text: JSON.stringify(rows, null, 2) }]),
    rows.slice(0, 6),
    'first 6 of 50 items.',
  ],
])('%s is cut at a whole item, and the record keeps what the model read', async (_, value, kept, note) => {
  const { lines, text, recorded, result } = await told(value);
  expect([JSON.parse(lines[0]), lines[1]]).toEqual([kept, expect.stringContaining(note)]);
  expect(recorded).toBe(text);
  expect(result).toBe(value);
});

test.each([
  ['whose first item is too long', ['x'.repeat(300), 'y']],
  ['beside a longer text', { rows: [1, 2], text: 'x'.repeat(300) }],
  ['in text with integers that parsing would round', `[${Array(20).fill('12345678901234567891')}]`],
])('a list %s is cut by characters', async (_, value) => {
  expect((await told(value)).text).toMatch(/first 200 of \d+ characters/);
});

test('as many items are kept as fit', async () => {
  const property = fc.asyncProperty(
    fc.array(fc.jsonValue({ maxDepth: 2 }), { maxLength: 30 }),
    fc.integer({ min: 1, max: 300 }),
    async (list, max) => {
      const fitting = list.filter((_, i) => JSON.stringify(list.slice(0, i + 1)).length <= max);
      fc.pre(fitting.length > 0);
      const { lines } = await told(list, max);
      expect(lines[0]).toBe(JSON.stringify(fitting));
      expect(lines).toHaveLength(fitting.length < list.length ? 2 : 1);
    },
  );
  await fc.assert(property, { seed: 18, numRuns: 200 });
});

test('secrets stay off the record of a list that was cut', async () => {
  const { text, recorded } = await told(rows.map(({ id }) => ({ id, password: 'hunter2' })));
  expect([text.includes('hunter2'), recorded.includes('hunter2'), recorded.includes('of 50 items')]).toEqual([
    true,
    false,
    true,
  ]);
});

test('so does a field that only the schema marks as secret, also a boolean', async () => {
  const items = { type: 'object', properties: { insured: { type: 'boolean', writeOnly: true } } };
  const spec = { outputSchema: { type: 'array', items } };
  const { text, recorded } = await told(Array(50).fill({ insured: true }), 200, spec);
  expect(text).toMatch(/^\[\{"insured":true\}.*\n.*of 50 items/);
  expect(recorded).toBe(text.replaceAll('true', '"[secret]"'));
});

test('what `present` hides from the model is not on the record', async () => {
  const { text, recorded } = await told({ card: '4242424242424242' }, 200, { present: ({ card }) => card.slice(-4) });
  expect([text, recorded]).toEqual(['4242', '4242']);
});

const cutTo = (maxResultLength, result) =>
  small({ effect: 'read', run: () => result }, { maxResultLength }).box.call(pay);

test.each([
  [
    '[12345678901234567890, 2, 3, 4, 5]',
    25,
    '[12345678901234567890, 2,…\n[Cut: these are the first 25 of 34 characters.',
  ],
  ['["12345678901234567890", 2, 3]', 26, '["12345678901234567890",2]\n[Cut: these are the first 2 of 3 items.'],
  [{ a: {} }, 5, '{"a":…\n[Cut: these are the first 5 of 8 characters.'],
  [{ a: [1, 2, 3], b: [4, 5, 6] }, 23, '{"a":[1,2],"b":[4,5,6]}\n[Cut: these are the first 2 of 3 items in a.'],
  [[['abcd', 'efgh', 'ijkl']], 10, '[["abcd","…\n[Cut: these are the first 10 of 24 characters.'],
  ['[1, 2]', 6, '[1, 2]'],
])('%j in %i characters is %j', async (result, length, text) => {
  const outcome = await cutTo(length, result);
  expect(outcome.text.replace(' To see the rest, ask for less at a time.]', '')).toBe(text);
});

test('text blocks whose list is cut are one text', async () => {
  const { content, text } = await cutTo(12, toolContent([{ type: 'text', text: 'Rows:' }], [1, 2, 3, 4, 5]));
  expect([content, text]).toEqual([[{ type: 'text', text }], expect.stringContaining('Rows:\n[1,2]\n')]);
});
