import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { execute, project, ROOT } from '../support/cli.ts';

/** A schema, and the type that its handler must get. */
const PROBES = [
  [
    `{ type: 'object', properties: { a: { type: 'string' }, b: { type: 'integer' } }, required: ['a'] }`,
    '{ a: string; b?: number }',
  ],
  [`{ orderId: 'string', copies: 'integer' }`, '{ orderId: string; copies: number }'],
  [`{ type: 'string', id: 'string' }`, '{ type: string; id: string }'],
  [`z.object({ a: z.string().transform(Number), b: z.boolean().default(true) })`, '{ a: number; b: boolean }'],
  ...[
    [`{ type: ['string', 'null'] }`, 'string | null'],
    [`{ type: 'string', nullable: true }`, 'string | null'],
    [`{ type: 'string', enum: ['up', 'down'] }`, `'up' | 'down'`],
    [`{ const: 5 }`, '5'],
    [`{ type: ['array', 'null'], items: { type: 'number' } }`, 'number[] | null'],
    [`{ type: 'array', prefixItems: [{ type: 'string' }, { type: 'boolean' }] }`, '[string, boolean]'],
    [`{ type: 'object', additionalProperties: { type: 'number' } }`, '{ [key: string]: number }'],
    [`{ type: 'object' }`, 'Record<string, unknown>'],
    [
      `{ oneOf: [{ type: 'string' }, { type: 'object', properties: { n: { type: 'number' } } }] }`,
      'string | { n?: number }',
    ],
    [
      `{ allOf: [{ properties: { x: { type: 'number' } } }, { properties: { y: { type: 'string' } } }] }`,
      '{ x?: number } & { y?: string }',
    ],
    [`{ $ref: '#/$defs/Id' }`, 'string'],
    ['{}', 'unknown'],
  ].map(([schema, type]) => [
    `{ type: 'object', properties: { a: ${schema} }, required: ['a'], $defs: { Id: { type: 'string' } } }`,
    `{ a: ${type} }`,
  ]),
];

test('argument types are inferred from a literal, with no `as const`, and results are checked', async () => {
  const folder = project({
    'main.ts': `
      import { defineTool, parseTools, toolContent } from 'toolcrib';
      import * as mini from 'zod/mini';
      import { z } from 'zod';
      type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
      const base = { name: 'tool', description: '', effect: 'read' } as const;
      ${PROBES.map(([schema, type]) => `defineTool({ ...base, inputSchema: ${schema}, run(args) { true satisfies Same<typeof args, ${type}>; } });`).join('\n')}
      defineTool({
        ...base,
        inputSchema: { type: 'object', properties: { label: { type: 'string' }, below: { type: 'array', items: { $ref: '#' } } } },
        run: (args): string | undefined => args.below?.[0]?.below?.[0]?.label,
      });
      defineTool({ ...base, inputSchema: JSON.parse('{}'), run: (args) => args.anything });
      const text = { type: 'string' } as const;
      const order = { ...base, inputSchema: {}, outputSchema: { type: 'object', properties: { id: text, tags: { type: 'array', items: text }, more: { type: 'object' } }, required: ['id'] } } as const;
      interface More { a: number }
      defineTool({ ...order, run: async () => ({ id: 'A', tags: ['x'] as const, more: {} as More, extra: 1 }), present: ({ extra }) => extra.toFixed() });
      defineTool({ ...order, run: () => ({ id: new Date() }) });
      defineTool({ ...order, run: () => toolContent([{ type: 'text', text: 'A' }], { id: 'A' }) });
      defineTool({ ...order, run() { throw new Error(); } });
      // @ts-expect-error: the id is text
      defineTool({ ...order, run: () => ({ id: 7 }) });
      // @ts-expect-error: the id is missing
      defineTool({ ...order, run: async () => ({}) });
      // @ts-expect-error: nothing is returned
      defineTool({ ...order, run() {} });
      defineTool({ ...base, inputSchema: { a: 'string' }, outputSchema: { type: 'string', enum: ['up', 'down'] }, run: ({ a }) => (a ? 'up' : 'down') });
      // @ts-expect-error: a result is text
      defineTool({ ...base, inputSchema: { a: 'string' }, outputSchema: { type: 'string' }, run: ({ a }) => a.length });
      defineTool({ ...base, inputSchema: {}, outputSchema: JSON.parse('{}'), run: () => 1 });
      defineTool({ ...parseTools([])[0]!, effect: 'read', run: () => 1 });
      defineTool({ ...defineTool({ ...base, inputSchema: {}, run: () => 1 }), name: 'copy' });
      const outputSchema = z.object({ at: z.date(), size: z.string().transform(Number), state: z.enum(['on', 'off']).default('on') });
      defineTool({ ...base, inputSchema: {}, outputSchema, run: () => ({ at: new Date(), size: '1', state: 'off' }), present: ({ size }) => size.toFixed() });
      defineTool({ ...base, inputSchema: { a: 'string' }, outputSchema: z.object({ ok: z.literal(true), rows: z.array(z.object({ state: z.enum(['on']), at: z.tuple([z.number()]) })) }), run: async ({ a }) => ({ ok: true, rows: [{ state: 'on', at: [a.length] }] }) });
      defineTool({ ...base, inputSchema: {}, run: () => ({ rows: [2, 1] }), present: ({ rows }) => rows.sort() });
      defineTool({ ...base, inputSchema: {}, run: async (): Promise<unknown> => 1 });
      defineTool({ ...base, inputSchema: {}, async run() {} });
      export const wrap = <R>(run: () => Promise<R>) => defineTool({ ...base, inputSchema: {}, run });
      // @ts-expect-error: no such state
      defineTool({ ...base, inputSchema: {}, outputSchema, run: () => ({ at: new Date(), size: '1', state: 'dim' }) });
      // @ts-expect-error: the size is parsed from text
      defineTool({ ...base, inputSchema: {}, outputSchema, run: () => ({ at: new Date(), size: 1 }) });
      defineTool({ ...base, inputSchema: mini.toJSONSchema(mini.object({ a: mini.date() })), run: ({ a }) => a.getTime() });
      // @ts-expect-error: an effect is required
      defineTool({ name: 'tool', description: '', inputSchema: {}, run() {} });
    `,
  });
  symlinkSync(join(ROOT, 'node_modules/zod'), join(folder, 'node_modules/zod'), 'junction');
  const args = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'main.ts'];
  expect(await execute(join(ROOT, 'node_modules/.bin/tsc'), args, { cwd: folder })).toMatchObject({
    stdout: '',
    code: 0,
  });
});
