import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import toolbox from '../../examples/accounts-payable/connector/toolcrib.config.ts';
import { execute, project, ROOT, toolcrib } from '../support/cli.ts';

const EXAMPLE = 'examples/accounts-payable';
afterAll(() => toolbox.close());

test('the same loop gives the same run on the connector', async () => {
  const run = (main) => execute(join(ROOT, 'node_modules/.bin/jiti'), [join(EXAMPLE, main)]);
  const [local, connected] = await Promise.all([run('main.ts'), run('connector/main.ts')]);
  expect(connected).toEqual(local);
  expect(connected).toMatchObject({ code: 0, stdout: expect.stringContaining('There is no invoice INV-8330') });
});

test('the connector itself decides which invoices a caller may see', async () => {
  const lookUp = (id) =>
    toolbox.call(
      { name: 'get_purchase_order', arguments: { po_number: null, invoice_number: 'INV-8857' } },
      { caller: { id } },
    );
  expect(JSON.parse((await lookUp('clerk-31')).text)).toMatchObject({ po_number: 'PO-4519', matches: true });
  for (const id of ['clerk-12', 'stranger']) {
    expect(await lookUp(id)).toMatchObject({ status: 'failed', text: expect.stringContaining('There is no invoice') });
  }
});

test("the definitions file agrees with the connector's own list, and diff would say if it didn't", async () => {
  const file = join(EXAMPLE, 'tools/ap-tools.json');
  const source = `mcp:node --import jiti/register ${EXAMPLE}/connector/server.ts`;
  expect(await toolcrib(ROOT, ['diff', file, source])).toMatchObject({ code: 0, stderr: '' });

  const drifted = project({ 'tools.json': readFileSync(join(ROOT, file), 'utf8').replace('unpaid', 'paid') });
  expect(await toolcrib(ROOT, ['diff', join(drifted, 'tools.json'), source])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('list_open_invoices'),
  });
});
