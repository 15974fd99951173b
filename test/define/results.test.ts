import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import { createToolbox, memoryStore, toolContent } from 'toolcrib';
import * as v from 'valibot';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { call, define } from './support.ts';

const at = new Date('2026-03-04T10:00:00Z');
const page = 'https://example.org/Zürich';
const row = { at, page, size: '12', owner: 'ann', internal: 'not for the model' };
const parsed = { at, page, size: 12, owner: 'ann', unit: 'kg' };
const isOwner = (name) => name !== 'nobody';

describe.each([
  [
    'Zod',
    z.object({
      at: z.date(),
      page: z.url(),
      size: z.string().transform(Number),
      owner: z.string().refine(async (name) => isOwner(name)),
      unit: z.string().default('kg'),
    }),
  ],
  [
    'zod/mini',
    mini.toJSONSchema(
      mini.object({
        at: mini.date(),
        page: mini.url(),
        size: mini.pipe(mini.string(), mini.transform(Number)),
        owner: mini.string().check(mini.refine(isOwner)),
        unit: mini._default(mini.string(), 'kg'),
      }),
      { unrepresentable: 'any' },
    ),
  ],
  [
    'Valibot',
    toStandardJsonSchema(
      v.object({
        at: v.date(),
        page: v.pipe(v.string(), v.url()),
        size: v.pipe(v.string(), v.transform(Number)),
        owner: v.pipe(v.string(), v.check(isOwner)),
        unit: v.optional(v.string(), 'kg'),
      }),
    ),
  ],
  [
    'ArkType',
    type({
      '+': 'delete',
      at: 'Date',
      page: 'string.url',
      size: 'string.numeric.parse',
      owner: type('string').narrow(isOwner),
      unit: "string = 'kg'",
    }),
  ],
])('an output schema of %s', (_, outputSchema) => {
  const returning = (result, fields) => define({ outputSchema, run: () => result, ...fields });

  test('gives its own parse of the result to the model, the caller and the record', async () => {
    const toolbox = createToolbox({ tools: [returning(row)], store: memoryStore() });
    const outcome = await toolbox.call({ name: 'get_order' });
    const [record] = await toolbox.audit.list();
    expect(outcome.result).toEqual(parsed);
    for (const json of [outcome.data, JSON.parse(outcome.text), JSON.parse(record.result)]) {
      expect(json).toEqual({ ...parsed, at: at.toISOString() });
    }
  });

  test('parses before present, and parses the data of toolContent', async () => {
    expect((await call(returning(row, { present: ({ size }) => size + 1 }))).text).toBe('13');
    const { text, data } = await call(returning(toolContent([{ type: 'text', text: 'Found.' }], row)));
    expect(data.size).toBe(12);
    expect(text).toMatch(/^Found\./);
    expect(text).not.toContain('internal');
  });

  test('fails a result that it refuses, and tells only the developer what was in it', async () => {
    const tool = returning({ ...row, owner: 'nobody' }, { effect: 'write' });
    const outcome = await call(tool, {}, { store: memoryStore(), rules: [{ tools: '*', action: 'allow' }] });
    expect(outcome.status).toBe('failed');
    expect(outcome.text).toMatch(/took effect.*\n- owner: fails a check$/);
    expect(outcome.error.message).toContain('- owner: ');
    expect((await call(returning({ ...row, page: 5 }))).text).toContain('page: got an integer, expected a string');
  });

  test('stays with a tool that is spread from this one, until the schema is replaced', async () => {
    expect((await call(define({ ...returning(row) }))).result).toEqual(parsed);
    expect((await call(define({ ...returning(row), outputSchema: { type: 'object' } }))).result).toEqual(row);
  });
});

test('a result may be anything whose JSON form passes', async () => {
  const outputSchema = z.object({ at: z.iso.datetime(), tags: z.array(z.string()) });
  const { data } = await call(define({ outputSchema, run: () => ({ at, tags: new Set(['new']) }) }));
  expect(data).toEqual({ at: at.toISOString(), tags: ['new'] });
});

test('a transform may leave a key out', async () => {
  const outputSchema = z.object({ note: z.null().transform(() => undefined) });
  expect((await call(define({ outputSchema, run: () => ({ note: null }) }))).text).toBe('{}');
});

test("a parse that throws or hangs makes the result unusable, and its error isn't told", async () => {
  const checking = (check) => define({ outputSchema: z.string().refine(check), run: () => 'done' });
  const threw = await call(checking(() => JSON.parse('{hunter2')));
  expect([threw.status, /hunter2|JSON/.test(threw.text)]).toEqual(['failed', false]);
  const hung = await call(
    checking(() => new Promise(() => {})),
    {},
    { timeout: 20 },
  );
  expect(hung.status).toBe('failed');
});
