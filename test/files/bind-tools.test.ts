import { join } from 'node:path';
import { bindTools, createToolbox, parseTools } from 'toolcrib';
import { expect, test } from 'vitest';
import { execute, project, ROOT } from '../support/cli.ts';

const run = () => 'done';
const definitions = (fields = {}) => parseTools({ get_order: { parameters: { orderId: 'string' }, ...fields } });

test('a bound handler runs only on arguments that fit its definition', async () => {
  const tools = bindTools(definitions(), { get_order: { effect: 'read', run: ({ orderId }) => `Order ${orderId}` } });
  const call = (orderId) => createToolbox({ tools }).call({ name: 'get_order', arguments: { orderId } });
  expect(await call('A-1')).toMatchObject({ status: 'ok', text: 'Order A-1' });
  expect(await call(1042)).toMatchObject({ status: 'invalid' });
});

test('the effect comes from either side, and the two must agree', () => {
  expect(bindTools(definitions({ effect: 'write' }), { get_order: { run } })[0].effect).toBe('write');
  expect(() => bindTools(definitions({ effect: 'write' }), { get_order: { effect: 'read', run } })).toThrow(
    'get_order is a write by its definition and a read by its handler.',
  );
});

test('readOnlyHint never makes a read', () => {
  const hinted = definitions({ annotations: { readOnlyHint: true } });
  expect(() => bindTools(hinted, { get_order: { run } })).toThrow(/effect/);
  expect(bindTools(hinted, { get_order: { effect: 'write', run } })[0].effect).toBe('write');
});

test('every mismatch is listed at once', () => {
  const listed = parseTools([{ name: 'get_order' }, { name: 'constructor' }, { name: 'ping' }, { name: 'ping' }]);
  const handler = { effect: 'read', run };
  expect(() =>
    bindTools(listed, { get_ordr: handler, ping: handler, refund: handler }),
  ).toThrowErrorMatchingInlineSnapshot(`
    [Error: The definitions and the handlers don't match:
    - ping is defined twice. Rename or remove one.
    - get_order has no handler. Add one, or remove the definition.
    - constructor has no handler. Add one, or remove the definition.
    - get_ordr has no definition. Did you mean get_order?
    - refund has no definition. Add one, or remove the handler.
    See node_modules/toolcrib/docs/tools.md]
  `);
});

test('secrets on a handler are refused, not ignored', () => {
  expect(() => bindTools(definitions(), { get_order: { effect: 'read', secrets: ['orderId'], run } })).toThrow(
    'get_order has secrets on its handler. Move it to the definition.',
  );
});

test('a broken schema fails at start-up', () => {
  const broken = definitions({ parameters: { type: 'object', properties: { id: { $ref: '#/nowhere' } } } });
  expect(() => bindTools(broken, { get_order: { effect: 'read', run } })).toThrow(/get_order.*nowhere/s);
});

test('arguments are typed where the user gives types', async () => {
  const folder = project({
    'main.ts': `
      import { bindTools, createToolbox } from 'toolcrib';

      const tools = bindTools([], {
        refund: { effect: 'write', run: (args: { amount: number }) => args.amount },
        untyped: { effect: 'read', run: ({ anything }, { caller }) => anything + caller.id },
      });
      createToolbox({
        tools,
        rules: [
          { name: 'a', tools: 'refund', action: 'allow', when: ({ args }) => args.amount < 50 },
          // @ts-expect-error
          { name: 'b', tools: 'refund', action: 'allow', when: ({ args }) => args.amont < 50 },
        ],
      });

      type Args = { get_order: { orderId: string } };
      bindTools<Args>([], { get_order: { run: ({ orderId }) => orderId.trim() } });
      // @ts-expect-error
      bindTools<Args>([], { get_order: { run: ({ orderId }) => orderId.toFixed() } });
      // @ts-expect-error
      bindTools<Args>([], {});
    `,
  });
  const args = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'main.ts'];
  const checked = await execute(join(ROOT, 'node_modules/.bin/tsc'), args, { cwd: folder });
  expect(checked).toMatchObject({ stdout: '', code: 0 });
});
