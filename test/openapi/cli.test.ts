import { expect, test } from 'vitest';
import { project, toolcrib } from '../support/cli.ts';

const SHOP = `openapi: 3.1.0
servers: [{ url: 'https://{region}.shop.example/v1', variables: { region: { default: eu } } }]
paths:
  /orders/{id}:
    parameters:
      - { in: path, name: id, schema: { type: string } }
    get:
      operationId: getOrder
      summary: Return one order. Use this when the user asks where an order is.
    put:
      operationId: updateOrder
      summary: Change an order and return it. Use this when the user wants other goods.
      requestBody:
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Order' }
    delete: {}
components:
  securitySchemes:
    key: { type: apiKey, in: header, name: X-Key }
  schemas:
    Order:
      type: object
      properties:
        count: { type: integer, maximum: 9, default: 10, description: How many. }
`;
const run = async (cwd, ...args) => {
  const { stdout, code } = await toolcrib(cwd, [...args, '--json']);
  return { code, ...JSON.parse(stdout) };
};

test('a document is a source for compile and manifest, and what is unusable is named', async () => {
  const broken = SHOP.replace('delete: {}', "delete: { requestBody: { $ref: '#/nowhere' } }");
  const cwd = project({ 'api.yaml': broken });
  const { code, tools, notes } = await run(cwd, 'compile', 'api.yaml', '--for', 'anthropic');
  expect([code, tools.map(({ name }) => name)]).toEqual([1, ['getOrder', 'updateOrder']]);
  expect(notes).toContainEqual(expect.objectContaining({ tool: 'delete_orders_by_id', code: 'set-aside' }));
  const manifest = await run(cwd, 'manifest', 'api.yaml');
  expect(manifest.tools.map(({ name, effect }) => `${name} ${effect}`)).toEqual(['getOrder read', 'updateOrder write']);
});

test('lint points at the lines of the document', async () => {
  const { findings } = await run(project({ 'api.yaml': SHOP }), 'lint', 'api.yaml', '--no-hints');
  expect(findings.map(({ tool, rule, line }) => `${tool} ${rule} ${line}`)).toEqual(
    expect.arrayContaining(['getOrder undescribed-parameter 6', 'updateOrder bad-default 25']),
  );
});

test('diff finds a breaking change in a shared schema', async () => {
  const cwd = project({ 'old.yaml': SHOP, 'new.yaml': SHOP.replace('maximum: 9', 'maximum: 5') });
  expect(await run(cwd, 'diff', 'old.yaml', 'new.yaml')).toMatchObject({
    code: 1,
    changes: [{ tool: 'updateOrder', kind: 'breaking', path: 'body.count' }],
  });
});
