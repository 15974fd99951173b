import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project, toolcrib } from '../support/cli.ts';

const POLICY = `version: 1
rules:
  - { name: small, tools: refund, action: allow, when: args.amount <= 50 }
  - { name: look-first, tools: refund, action: deny, when: "!history.exists(c, c.tool == 'get_order' && c.result.paid)" }
  - { name: huge, tools: refund, action: ask, when: args.amount > 5000, approvals: 2 }
  - { name: nights, tools: refund, action: ask, when: "isNight(now.getHours())" }
limits:
  - { name: daily, tools: refund, sum: args.amount, max: 90, every: 1d }
`;
const CONFIG = `import { appendFileSync } from 'node:fs';
import { createToolbox, defineTool } from 'toolcrib';
import { loadPolicy } from 'toolcrib/policy';
const run = () => appendFileSync('ran', 'x') ?? { paid: true };
const tool = (name, effect, inputSchema) => defineTool({ name, description: 'A tool.', effect, inputSchema, run });
export default createToolbox({
  tools: [tool('get_order', 'read', {}), tool('refund', 'write', { amount: 'number' })],
  policy: loadPolicy('policy.yaml', { functions: { isNight: (hour) => Boolean(process.env.NIGHTS) && hour < 6 } }),
});`;
const CASES = `version: 1
now: 2027-03-01T12:00:00Z
cases:
  - { name: cold, tool: refund, args: { amount: 5 }, expect: deny, rule: look-first }
  - name: budget
    steps:
      - { tool: get_order, result: { paid: true } }
      - { tool: refund, args: { amount: 50 }, error: Declined. }
      - { tool: refund, args: { amount: 50 } }
      - { tool: refund, args: { amount: 50 }, expect: limit }
      - { tool: refund, args: { amount: 5 }, after: 13h, approvers: [sue], expect: allow, rule: nights }
      - { tool: refund, args: { amount: many }, expect: invalid }
  - name: unpaid
    steps:
      - { tool: get_order, result: { paid: false } }
      - { tool: refund, args: { amount: 5 }, expect: allow }
`;
const shop = (more = {}) =>
  project({ 'policy.yaml': POLICY, 'toolcrib.config.js': CONFIG, 'cases.yaml': CASES, ...more });

test('policy test says which case failed where, and what no case reached, and runs nothing', async () => {
  const folder = shop();
  const { stdout, code } = await toolcrib(folder, ['policy', 'test', 'cases.yaml'], { env: { NIGHTS: '1' } });
  expect(stdout).toMatchInlineSnapshot(`
    "ok   cold
    ok   budget
    FAIL unpaid
         cases.yaml:16:9: refund: expected allow, got deny by "look-first".
         This call is not allowed. Do not try it again.

    3 cases: 2 passed, 1 failed.
    No case reached these rules: "huge".
    "
  `);
  expect([code, existsSync(join(folder, 'ran')), existsSync(join(folder, '.toolcrib'))]).toEqual([1, false, false]);
});

test('a rule that asked, and was approved, is not named as the limit that then refused', async () => {
  const cases = `version: 1
cases:
  - name: large
    steps:
      - { tool: get_order, result: { paid: true } }
      - { tool: refund, args: { amount: 6000 }, approvers: [sue, tom], expect: limit, rule: huge }`;
  const { stdout } = await toolcrib(shop({ 'cases.yaml': cases }), ['policy', 'test', 'cases.yaml']);
  expect(stdout).toContain('expected limit by "huge", got limit by "daily".');
  expect(stdout).not.toMatch(/No case reached.*"huge"/);
});

test.each([
  ['tool: refund, args: { amount: 5 }, expect: deny', 'tool: refnud, expect: deny', '4:19: There is no tool "refnud"'],
  ['expect: deny, ', '', '4:5: Say what to `expect`'],
  ['expect: deny', 'expect: denied', '4:54: expect: got "denied"'],
  ['cases:', 'callers: { ann: { id: a } }\ncases:', '"sue" is not among `callers`'],
])('a case with %s as %s is an error that says where', async (from, to, message) => {
  const { stderr, code } = await toolcrib(shop({ 'cases.yaml': CASES.replace(from, to) }), [
    'policy',
    'test',
    'cases.yaml',
  ]);
  expect([stderr, code]).toEqual([expect.stringContaining(message), 2]);
});

test('policy replay shows what would change, and neither runs nor writes', async () => {
  const folder = shop({ 'new.yaml': POLICY.replace('max: 90', 'max: 30') });
  const run = (...args) => toolcrib(folder, args);
  await run('call', 'get_order', '--conversation', 'c');
  for (const amount of [20, 25]) await run('call', 'refund', JSON.stringify({ amount }), '--conversation', 'c');
  const before = await run('audit', 'export');
  const { stdout, code } = await run('policy', 'replay', 'new.yaml', '--since', '7d');
  expect(stdout.replace(/20\S+Z/, 'TIME')).toMatchInlineSnapshot(`
    "1 call: allow (small) -> limit (daily)
      4  TIME  cli  refund({"amount":25})

    3 calls judged: 1 would change.
    "
  `);
  expect(JSON.parse((await run('policy', 'replay', 'policy.yaml', '--json')).stdout)).toMatchObject({
    judged: 3,
    changed: 0,
  });
  expect([code, readFileSync(join(folder, 'ran'), 'utf8'), await run('audit', 'export')]).toEqual([0, 'xxx', before]);
});

test('lint points at the line of a rule', async () => {
  const { stdout } = await toolcrib(shop({ 'policy.yaml': POLICY.replace('> 5000', '> 5000 && args.amount < 9') }), [
    'lint',
  ]);
  expect(stdout).toContain('warning rule-never-matches policy.yaml:5:5');
});
