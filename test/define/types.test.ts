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

test('argument types are inferred from a literal, with no `as const`', async () => {
  const folder = project({
    'main.ts': `
      import { defineTool } from 'toolcrib';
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
