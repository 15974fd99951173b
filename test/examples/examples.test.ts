import { join } from 'node:path';
import { memoryStore } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import payables from '../../examples/accounts-payable/toolcrib.config.ts';
import { toolboxOn } from '../../examples/fraud-review/toolcrib.config.ts';
import shop from '../../examples/shop/toolcrib.config.ts';
import { chatServer } from '../cli/chat-server.ts';
import { execute, ROOT, toolcrib } from '../support/cli.ts';

const start = (name, flags = []) =>
  execute(join(ROOT, 'node_modules/.bin/jiti'), [`examples/${name}/main.ts`, ...flags]);

describe('accounts payable', () => {
  test('is npm start', async () => {
    const { stdout, code } = await execute('npm', ['start', '--silent', '--no-update-notifier']);
    expect(code).toBe(0);
    expect(stdout).toMatchInlineSnapshot(`
      "The model is scripted; the compiler, the gate and the audit are real. For a real model, add --model API:ID.

      > Does invoice INV-8330 match its purchase order?

      TOOL | tool_call | get_purchase_order({"po_number":null,"invoice_number":"INV-8330"})
      TOOL | tool_result | get_purchase_order -> failed: There is no invoice INV-8330. Call list_open_invoices to see the open ones.
      TOOL | tool_call | list_open_invoices({})
      TOOL | tool_result | list_open_invoices -> ok: [{"invoice_number":"INV-8830","po_number":"PO-4471","vendor":"Harbor Office Supply","amount":"$12,450.00"},{"invoice_number":"INV-8841","po_number":"PO-4502","vendor":"Northlight Cleaning","amount":"$2,640.50"}]
      TOOL | tool_call | get_purchase_order({"po_number":null,"invoice_number":"INV-8830"})
      TOOL | tool_result | get_purchase_order -> ok: {"po_number":"PO-4471","invoices":["INV-8830"],"ordered":"$11,800.00","invoiced":"$12,450.00","difference":"$650.00","matches":false}

      There is no INV-8330. If you meant INV-8830, it doesn't match: it bills $12,450.00, and PO-4471 is for $11,800.00.

      Audit (the chain verifies):
        1  clerk-12  get_purchase_order  failed
        2  clerk-12  list_open_invoices  ok
        3  clerk-12  get_purchase_order  ok
      "
    `);
  });

  const lookUp = (po_number, invoice_number, department = 'facilities') =>
    payables.call(
      { name: 'get_purchase_order', arguments: { po_number, invoice_number } },
      { caller: { id: 'clerk', department } },
    );

  test("another department's invoice reads as one that doesn't exist", async () => {
    expect(await lookUp(null, 'INV-8857', 'legal')).toMatchObject({ result: { po_number: 'PO-4519', matches: true } });
    expect((await lookUp(null, 'INV-8857')).text).toBe((await lookUp(null, 'INV-8330')).text.replace('8330', '8857'));
    expect((await lookUp('PO-4519', null)).text).toContain('There is no order');
  });

  test('takes either number, but not none, and not two that disagree', async () => {
    expect(await lookUp('PO-4471', null)).toMatchObject({ result: { difference: '$650.00', matches: false } });
    expect((await lookUp(null, null)).text).toContain('Give po_number or invoice_number');
    expect((await lookUp('PO-4502', 'INV-8830')).text).toContain('bills PO-4471, not PO-4502');
  });
});

describe('fraud review', () => {
  const fraud = toolboxOn(memoryStore());

  test('pauses for two supervisors before it freezes the account', async () => {
    const { stdout, code } = await start('fraud-review');
    expect(code).toBe(0);
    expect(stdout).toContain('ENRICHMENT | tool_call | get_customer_profile({"customer_id":"CUST-1001"})\n');
    expect(stdout).toMatch(/freeze_account -> pending.*The run is paused.*freeze_account -> ok.*account is frozen/s);
  });

  const call = (name, args) => fraud.call({ name, arguments: args }, { caller: { id: 'analyst-8' } });

  test.each([
    ['get_customer_profile', {}],
    ['get_transaction_history', {}],
    ['check_device_fingerprint', { device_id: 'DEV-204' }],
    ['freeze_account', { reason: 'None.' }],
  ])("%s is denied for another analyst's customer", async (name, args) => {
    expect(await call(name, { customer_id: 'CUST-1001', ...args })).toMatchObject({
      status: 'denied',
      rule: 'own-customers',
    });
  });

  test('a fellow analyst may not approve a freeze', async () => {
    const { approvalId } = await call('freeze_account', { customer_id: 'CUST-2002', reason: 'A test.' });
    expect(await fraud.approvals.approve(approvalId, { by: { id: 'analyst-3' } })).toMatchObject({
      code: 'not_allowed',
    });
  });

  test('its cases pass and reach every rule, and lint finds no fault', async () => {
    const run = (...args) => toolcrib(join(ROOT, 'examples/fraud-review'), args);
    expect(await run('policy', 'test', 'policy.cases.yaml')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/ 0 failed\.\n$/),
    });
    expect((await run('lint', '--fail-on', 'warning')).code).toBe(0);
  });

  test('one of six searches at once is over the limit', async () => {
    const searches = Array.from({ length: 6 }, () => call('search_similar_cases', { signals: ['new_device'] }));
    const statuses = (await Promise.all(searches)).map(({ status }) => status);
    expect(statuses.sort()).toEqual([...Array(5).fill('ok'), 'rate_limited']);
  });
});

describe('shop', () => {
  test('refuses a limit out of range, and then answers', async () => {
    const { stdout, code } = await start('shop');
    expect(code).toBe(0);
    expect(stdout).toMatch(/search_contacts -> invalid: [^\n]*limit.*search_contacts -> ok: [^\n]*Ines Duarte/s);
  });

  test.each([
    [{ query: 'tejo' }, ['Bruno Reis', 'Ines Duarte']],
    [{ query: '', sort_by: 'last_contact', limit: 2 }, ['Bruno Reis', 'Kari Moen']],
    [{ query: '', tags: ['vip'] }, ['Kari Moen']],
  ])('search_contacts(%j)', async (args, names) => {
    const { result } = await shop.call({ name: 'search_contacts', arguments: args });
    expect(result.map(({ name }) => name)).toEqual(names);
  });
});

describe.each([
  ['accounts-payable', 'list_open_invoices', {}],
  ['fraud-review', 'get_customer_profile', { customer_id: 'CUST-1001' }],
  ['shop', 'get_weather', { city: 'Oslo' }],
])('%s', (name, tool, args) => {
  test('takes --model and --base-url', async () => {
    const { flags } = await chatServer([{ [tool]: args }, 'From the server.']);
    const { stdout, code } = await start(name, flags);
    expect([stdout, code]).toEqual([expect.stringMatching(`${tool} -> ok.*\n\nFrom the server.`), 0]);
    expect(stdout).not.toContain('scripted');
  });

  test('has a config that the CLI reads', async () => {
    const { stdout } = await toolcrib(join(ROOT, 'examples', name), ['compile', '--for', 'openai-responses']);
    expect(stdout).toContain(`${tool}: strict`);
  });
});

test('a wrong flag gets one line', async () => {
  expect(await start('shop', ['--model', 'haiku'])).toMatchObject({
    stderr: expect.stringMatching(/^error: Add --model API:ID[^\n]*\n$/),
    code: 2,
  });
});

test('the examples type-check', async () => {
  const checked = await execute(join(ROOT, 'node_modules/.bin/tsc'), ['-p', 'examples']);
  expect(checked).toMatchObject({ stdout: '', code: 0 });
});
