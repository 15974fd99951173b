import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { execute, project, ROOT, toolcrib } from '../support/cli.ts';
import { serve } from './api.ts';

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

describe('init --openapi', () => {
  test('writes a config that compiles, runs reads with the credential, and asks before writes', async () => {
    const server = await serve((_, response) => response.end('{"status":"shipped"}'));
    const cwd = project({ 'my api/#1.yaml': SHOP });
    const init = await toolcrib(cwd, ['init', '--openapi', 'my api/#1.yaml']);
    expect(init.stdout).toContain('Requests will go to https://eu.shop.example/v1, which the document names.');

    symlinkSync(join(ROOT, 'node_modules/@types'), join(cwd, 'node_modules/@types'), 'junction');
    const flags = '--noEmit --strict --skipLibCheck --module nodenext --types node toolcrib.config.ts'.split(' ');
    expect(await execute(join(ROOT, 'node_modules/.bin/tsc'), flags, { cwd })).toMatchObject({ stdout: '', code: 0 });

    const env = { API_BASE_URL: server.url, API_TOKEN: 'open-sesame' };
    const call = async (name) =>
      JSON.parse((await toolcrib(cwd, ['call', name, '{"id":"7"}', '--json'], { env })).stdout);
    expect(await call('getOrder')).toMatchObject({ status: 'ok' });
    expect(await call('delete_orders_by_id')).toMatchObject({ status: 'pending', rule: 'deletions' });
    expect(server.seen.map(({ url, headers }) => [url, headers['x-key']])).toEqual([['/orders/7', 'open-sesame']]);
  });

  test("keeps the document's text out of the code, and defers a large API", async () => {
    const text = "');process.exit(7);//\n\u2028`";
    const paths = Object.fromEntries(
      Array.from({ length: 50 }, (_, i) => [`/${i}${text}`, { post: { operationId: i ? undefined : 'null' } }]),
    );
    const components = { securitySchemes: { key: { type: 'apiKey', in: 'query', name: text } } };
    const cwd = project({
      'api.json': { openapi: '3.0.0', servers: [{ url: `http://127.0.0.1:9/${text}` }], paths, components },
    });
    await run(cwd, 'init', '--openapi', 'api.json', '--config', 'tools.mjs');
    const { code, tools } = await run(cwd, 'manifest', 'tools.mjs');
    expect([code, tools.length, tools.some(({ name }) => name === 'search_tools')]).toEqual([0, 51, true]);
  });

  test('writes nothing if the document is faulty, and never replaces a policy', async () => {
    const cwd = project({ 'api.yaml': SHOP, 'other.yaml': 'a: b', 'app/policy.yaml': 'mine' });
    expect((await run(cwd, 'init', '--openapi', 'other.yaml')).error).toContain('not an API description');
    expect((await run(cwd, 'init', '--openapi', 'api.yaml', '--config', 'app/c.ts')).error).toContain('already exists');
    expect(readdirSync(cwd)).toEqual(['api.yaml', 'app', 'node_modules', 'other.yaml', 'package.json']);
    expect(readFileSync(join(cwd, 'app/policy.yaml'), 'utf8')).toBe('mine');
  });
});
