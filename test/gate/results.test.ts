import { createToolbox, memoryStore, toolContent } from 'toolcrib';
import { expect, test } from 'vitest';
import { ALLOW_ALL, spyTool } from '../support/stores.ts';

const outcomeOf = (result, { effect = 'read', ...spec } = {}, options = {}) =>
  createToolbox({
    store: memoryStore(),
    tools: [spyTool('t', effect, { run: () => result, ...spec })],
    rules: ALLOW_ALL,
    ...options,
  }).call({
    name: 't',
  });

const cycle = { name: 'a' };
cycle.self = cycle;
const shared = { n: 1 };
const image = { type: 'image', data: 'aGk=', mimeType: 'image/png' };
const outputSchema = { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] };

test.each([
  ['text', 'As "it" is.\n', 'As "it" is.\n'],
  ['nothing', undefined, 'Done. The tool returned nothing.'],
  ['falsy values', [null, 0, false, undefined], '[null,0,false,null]'],
  ['dates', { at: new Date(0), gone: undefined }, '{"at":"1970-01-01T00:00:00.000Z"}'],
  ['big integers', [5n, 2n ** 63n], '[5,"9223372036854775808"]'],
  ['numbers that JSON lacks', [Number.NaN, 1 / 0], '["NaN","Infinity"]'],
  ['maps and sets', [new Map([['a', new Set([1])]]), new Map([[1, 2]])], '[{"a":[1]},[[1,2]]]'],
  ['a cycle', cycle, '{"name":"a","self":"[circular]"}'],
  ['a shared object', [shared, shared], '[{"n":1},{"n":1}]'],
  ['typed arrays and boxed values', [new Float32Array([1, 2]), Object('a'), Object(1)], '[[1,2],"a",1]'],
  ['bytes', { file: Buffer.from('abc') }, '{"file":"[3 bytes]"}'],
  ['errors and code', { reason: new Error('db-9 is down'), run: () => 1 }, '{"reason":"[error]"}'],
  ['a key named __proto__', JSON.parse('{"__proto__":1}'), '{"__proto__":1}'],
])('the model reads %s', async (_, result, text) => {
  expect(await outcomeOf(result)).toMatchObject({ status: 'ok', text });
});

test('a result that is not data is a clear error, and a write says that it took effect', async () => {
  const outcome = await outcomeOf({ rows: [Promise.resolve(1)] }, { effect: 'write' });
  expect(outcome.error.message).toMatchInlineSnapshot(`"The Promise at rows[0] is not data. Await or read it first."`);
  expect(outcome.text).toMatch(/^The tool ran and took effect, so do not repeat the call/);
});

test('a handler that returns a function has failed', async () => {
  expect(await outcomeOf(() => 1)).toMatchObject({
    status: 'failed',
    error: { message: expect.stringContaining('is a function') },
  });
});

test('many rows that share an object are cut like any long result', async () => {
  expect((await outcomeOf(Array(100_000).fill(shared))).text).toMatch(/\[Cut: .* of 100000 items/);
});

test.each([
  ['its blocks', [image], { content: [image] }],
  ['a long integer', [{ type: 'text', text: '{"id": 1234567890123456789}' }], { id: Number('1234567890123456789') }],
  ['a wrapped list', [{ type: 'text', text: '[1, 2]' }], { result: [1, 2] }],
])('data that repeats %s is not said twice', async (_, blocks, data) => {
  expect(await outcomeOf(toolContent(blocks, data))).toMatchObject({ content: blocks, data });
});

test('nothing is null as data', async () => {
  expect((await outcomeOf(undefined, { outputSchema: { type: ['object', 'null'] } })).data).toBeNull();
});

test('a long result is cut, and the model is told', async () => {
  const outcome = await outcomeOf('x'.repeat(20_000_000));
  expect(outcome.text.slice(49_995)).toMatchInlineSnapshot(`
    "xxxxx…
    [Cut: these are the first 50000 of 20000000 characters. To see the rest, ask for less at a time.]"
  `);
  expect(outcome.result).toHaveLength(20_000_000);
  expect((await outcomeOf('ab😀c', {}, { maxResultLength: 3 })).text).toMatch(/^ab…\n/);
});

test('present shapes what the model reads, and the outcome keeps the whole', async () => {
  const outcome = await outcomeOf({ total: 5, rows: [1] }, { outputSchema, present: ({ total }) => `${total} in all` });
  expect(outcome).toMatchObject({ text: '5 in all', result: { total: 5, rows: [1] }, data: { total: 5, rows: [1] } });
});

test('a result that breaks outputSchema fails, and the field is named', async () => {
  const outcome = await outcomeOf({ total: 'five' }, { outputSchema });
  expect(outcome.status).toBe('failed');
  expect(outcome.text).toMatchInlineSnapshot(`
    "The tool ran, but its result can't be used. It does not fit its schema:
    - total: got a string, expected a number"
  `);
});

test('content blocks come through, with a text for where they cannot', async () => {
  const blocks = [{ type: 'text', text: 'A chart.' }, image];
  expect(await outcomeOf(toolContent(blocks))).toMatchObject({ content: blocks, text: 'A chart.\n[image: image/png]' });
});

test('media past the cap is left out', async () => {
  const { content, text } = await outcomeOf(toolContent([{ ...image, data: 'A'.repeat(6_000_000) }, image]));
  expect(text).toBe('[image: image/png] was left out: too large.\n[image: image/png]');
  expect(content).toEqual([{ type: 'text', text: '[image: image/png] was left out: too large.' }, image]);
});

test('structured data is read once, whether or not a block repeats it', async () => {
  const data = { total: 5 };
  expect(await outcomeOf(toolContent([], data), { outputSchema })).toMatchObject({ text: '{"total":5}', data });
  expect((await outcomeOf(toolContent([{ type: 'text', text: '{ "total": 5 }' }], data))).text).toBe('{ "total": 5 }');
});

test('a repeat of a key gets the blocks and the data again', async () => {
  const toolbox = createToolbox({
    store: memoryStore(),
    tools: [spyTool('t', 'write', { run: () => toolContent([image], { total: 5 }) })],
    rules: ALLOW_ALL,
  });
  const first = await toolbox.call({ name: 't' }, { key: 'k' });
  expect(await toolbox.call({ name: 't' }, { key: 'k' })).toEqual(first);
});
