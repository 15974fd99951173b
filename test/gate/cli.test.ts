import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project, toolcrib } from '../support/cli.ts';
import { DatabaseSync } from '../support/stores.ts';

const config = `
import { appendFileSync } from 'node:fs';
import { createToolbox, defineTool } from 'toolcrib';
import { sqliteStore } from 'toolcrib/store';

const refund = defineTool({
  name: 'refund',
  description: 'Refund an order.',
  effect: 'write',
  inputSchema: { amount: 'number', note: 'string' },
  run({ amount }) {
    appendFileSync('ledger', amount + '\\n');
    if (amount === 13) throw new Error('The connection broke.');
  },
});
export default createToolbox({
  tools: [refund],
  rules: [
    { name: 'small', tools: 'refund', action: 'allow', when: ({ args }) => args.amount < 20 },
    { name: 'two', tools: 'refund', action: 'ask', when: ({ args }) => args.note === 'two', approvals: 2 },
    { name: 'large', tools: 'refund', action: 'ask', when: ({ args }) => args.amount > 500, approver: ({ by }) => by.role === 'supervisor' },
  ],
  store: sqliteStore('crib.db'),
});`;

function cli() {
  const folder = project({ 'toolcrib.config.mjs': config });
  const run = (...args) => toolcrib(folder, args);
  const json = async (...args) => JSON.parse((await run(...args, '--json')).stdout);
  const refund = (amount, note = '') => json('call', 'refund', JSON.stringify({ amount, note }));
  return { folder, run, json, refund };
}

const steady = (text) =>
  text.replace(/\d{4}-[\d-]+T[\d:.]+Z/g, '2027-01-01T00:00:00.000Z').replace(/[\da-f]{32}-[\da-f]{8}/g, 'ID');

test('the operator approves, with an edit, a call that another process made', async () => {
  const { folder, run, refund } = cli();
  const { approvalId } = await refund(80, '\u001b[2J\u202e');
  expect(steady((await run('approvals')).stdout)).toMatchInlineSnapshot(`
    "id      ID
    call    refund({"amount":80,"note":"\\u001b[2J\\u202e"})
    caller  cli
    rule    writes-ask
    status  pending until 2027-01-01T00:00:00.000Z
    "
  `);
  expect((await run('approvals', 'approve', approvalId, '--args', '{"amount":60,"note":""}')).code).toBe(0);
  expect((await refund(80, '\u001b[2J\u202e')).status).toBe('ok');
  expect(readFileSync(join(folder, 'ledger'), 'utf8')).toBe('60\n');
  expect(await run('approvals', 'reject', approvalId)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('already approved by operator:tester'),
  });
  expect(steady((await run('audit')).stdout)).toMatchInlineSnapshot(`
    "SEQ  TIME                      CALLER  OUTCOME                      RULE        CALL
    1    2027-01-01T00:00:00.000Z  cli     pending                      writes-ask  refund({"amount":80,"note":"\\u001b[2J\\u202e"})
    2    2027-01-01T00:00:00.000Z  cli     approved by operator:tester  writes-ask  refund({"amount":60,"note":""})
    3    2027-01-01T00:00:00.000Z  cli     started                      writes-ask  refund({"amount":60,"note":""})
    4    2027-01-01T00:00:00.000Z  cli     ok                           writes-ask  refund({"amount":60,"note":""})
    5    2027-01-01T00:00:00.000Z  cli     refused by operator:tester   writes-ask  refund(…)
    "
  `);
});

test('a vote for an edit names the revision that the list shows', async () => {
  const { run, refund } = cli();
  const { approvalId } = await refund(30, 'two');
  await run('approvals', 'approve', approvalId, '--as', 'bob', '--args', '{"amount":400,"note":"two"}');
  expect((await run('approvals', 'approve', approvalId)).code).toBe(1);
  expect((await run('approvals')).stdout).toMatch(/^revision +1$/m);
  expect((await run('approvals', 'approve', approvalId, '--revision', '1')).stdout).toContain('Approved.');
});

test("a rule's approver binds the operator too", async () => {
  const { run, json, refund } = cli();
  const { approvalId } = await refund(600);
  expect(await run('approvals', 'approve', approvalId)).toMatchObject({ code: 1 });
  expect(await json('approvals', 'approve', approvalId, '--as', '{"id":"sue","role":"supervisor"}')).toMatchObject({
    ok: true,
  });
});

test('an interrupted write is listed and settled', async () => {
  const { run, json, refund } = cli();
  await refund(13);
  const [{ id }] = await json('approvals', 'interrupted');
  expect((await run('approvals', 'settle', id)).code).toBe(2);
  expect((await run('approvals', 'settle', id, '--not-applied')).stdout).toBe('Settled.\n');
  expect(await json('audit', '--kind', 'decision')).toMatchObject([{ outcome: 'not_applied' }]);
});

test('audit exports, and verifies against a saved checkpoint', async () => {
  const { folder, run, refund } = cli();
  await refund(1);
  expect((await run('audit', 'export', '--format', 'csv', '--outcome', 'ok')).stdout.split('\r\n')).toHaveLength(3);
  expect(await run('audit', 'verify', '--save', 'head.json')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('sound: 2 records'),
  });
  const database = new DatabaseSync(join(folder, 'crib.db'));
  database.exec(
    'DELETE FROM toolcrib_audit WHERE seq = 2; UPDATE toolcrib_head SET seq = 1, hash = (SELECT hash FROM toolcrib_audit)',
  );
  database.close();
  expect(await run('audit', 'verify', '--checkpoint', 'head.json')).toMatchObject({
    code: 1,
    stdout: 'The chain is broken. The tail was cut: the chain ends at 1, not at 2.\n',
  });
});
