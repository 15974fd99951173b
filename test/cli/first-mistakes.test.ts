import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { defineTool } from 'toolcrib';
import { loadPolicy } from 'toolcrib/policy';
import { expect, test } from 'vitest';
import { project, toolcrib } from '../support/cli.ts';

const shop = (store, rules = '[]') =>
  project({
    'sub/notes.txt': '',
    'toolcrib.config.mjs': `
      import { createToolbox, defineTool } from 'toolcrib';
      import { sqliteStore } from 'toolcrib/store';
      const pay = defineTool({ name: 'pay', description: 'Pay.', effect: 'write', inputSchema: {}, run: () => 'paid' });
      export default createToolbox({ tools: [pay], store: sqliteStore(${store}), rules: ${rules} });`,
  });

test('a command in another folder does not begin a second database under a relative path', async () => {
  const folder = shop("'shop.db'");
  const below = join(folder, 'sub');
  expect((await toolcrib(folder, ['call', 'pay'])).stdout).toContain('approval');
  const { stderr, code } = await toolcrib(below, ['approvals']);
  expect([stderr, code]).toEqual([expect.stringContaining("sqliteStore(new URL('shop.db', import.meta.url))"), 2]);
  expect(existsSync(join(below, 'shop.db'))).toBe(false);
  expect((await toolcrib(below, ['manifest'])).code).toBe(0);
});

test('the advice names the same file, also if that is in a folder of its own', async () => {
  const { stderr } = await toolcrib(join(shop("'data/shop.db'"), 'sub'), ['approvals']);
  expect(stderr).toContain("sqliteStore(new URL('data/shop.db', import.meta.url))");
});

test('a database that is in the working folder already is still used from there', async () => {
  const [folder, other] = [shop("'shop.db'"), shop("'shop.db'")];
  await toolcrib(folder, ['call', 'pay']);
  const { stdout } = await toolcrib(folder, ['approvals', '--config', join(other, 'toolcrib.config.mjs')]);
  expect(stdout).toContain('pay({})');
});

test('a store that is named by a URL is the same from every folder', async () => {
  const folder = shop("new URL('shop.db', import.meta.url)");
  await toolcrib(folder, ['call', 'pay']);
  expect((await toolcrib(join(folder, 'sub'), ['approvals'])).stdout).toContain('pay({})');
});

test('a refusal names the flag that helps', async () => {
  const asks = shop("'shop.db'", "[{ tools: 'pay', action: 'ask', approver: ({ by }) => by.role === 'supervisor' }]");
  const { approvalId } = JSON.parse((await toolcrib(asks, ['call', 'pay', '--json'])).stdout);
  expect((await toolcrib(asks, ['approvals', 'approve', approvalId])).stderr).toContain('pass --as');
  const once = shop("'shop.db'", "[{ tools: 'pay', action: 'allow', uses: ['writes'], when: () => true }]");
  expect((await toolcrib(once, ['call', 'pay'])).stderr).toContain('--conversation');
});

test.each(["!history.exists(h, h.tool == 'a')", '!args.urgent', '! args.urgent', '!(args.urgent)'])(
  'a policy does not lose the negation of an unquoted %s',
  (when) => {
    const folder = project({ 'p.yaml': `version: 1\nrules:\n  - tools: pay\n    action: deny\n    when: ${when}\n` });
    expect(() => loadPolicy(join(folder, 'p.yaml'))).toThrow('in quotes');
  },
);

test.each([
  ['string[]', '"type": "array"'],
  ['string?', '"required": false'],
  [{ type: { 2: 'DOCUMENT' } }, 'Use one of'],
])('the type %j is answered with the way to write it', (type, advice) => {
  const spec = { name: 'a', description: 'A.', effect: 'read', inputSchema: { a: type }, run() {} };
  expect(() => defineTool(spec)).toThrow(advice);
});
