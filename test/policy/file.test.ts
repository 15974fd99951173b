import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import Ajv from 'ajv';
import { createToolbox, memoryStore } from 'toolcrib';
import { readDataFile } from 'toolcrib/files';
import { loadPolicy, parsePolicy } from 'toolcrib/policy';
import { expect, test } from 'vitest';
import { project } from '../support/cli.ts';
import { spyTool } from '../support/stores.ts';
import { chat, getOrder, refund, shopTools } from './shop.ts';

const POLICY = `version: 1
inject:
  - { tools: '*', args: { note: "'by ' + caller.id" } }
rules:
  - { name: small, tools: refund, action: allow, when: args.amount <= 50 }
  - name: look-first
    tools: refund
    action: deny
    when: "!history.exists(c, c.tool == 'get_order' && c.result.id == args.order)"
    reason: Call get_order for this order first.
  - { name: large, tools: refund, action: ask, when: args.amount > 5000, approver: "by.role == 'supervisor'", approvals: 2 }
  - { name: guests, tools: refund, action: deny, callers: "caller.id == 'guest'" }
limits:
  - { name: daily, tools: refund, sum: args.amount, max: 60, every: 1d, per: args.order, else: ask }
`;

const fileWith = (text, name = 'policy.yaml') => join(project({ [name]: text }), name);
const open = (policy, more?) => createToolbox({ store: memoryStore(), tools: shopTools(), policy, ...more });

test.each([
  ['YAML', () => loadPolicy(fileWith(POLICY))],
  ['YAML as Windows saves it', () => loadPolicy(fileWith(`\uFEFF${POLICY.replaceAll('\n', '\r\n')}`))],
  ['JSON', () => loadPolicy(fileWith(JSON.stringify(readDataFile(fileWith(POLICY)).value), 'policy.json'))],
  ['a value', () => parsePolicy(readDataFile(fileWith(POLICY)).value)],
])('a policy in %s works beside rules in code', async (_, load) => {
  const box = open(load(), {
    rules: [{ name: 'not-13', tools: 'refund', action: 'deny', when: ({ args }) => args.amount === 13 }],
  });
  const verdict = async (call) => {
    const { status, rule } = await box.call(call, chat);
    return rule ?? status;
  };
  const verdicts = [];
  for (const call of [refund(40), getOrder(), refund(13), refund(40), refund(30), refund(9000)])
    verdicts.push(await verdict(call));
  expect(verdicts).toEqual(['look-first', 'ok', 'not-13', 'ok', 'daily', 'large']);
  const { approvalId, args } = (await box.approvals.list()).find(({ rule }) => rule === 'large');
  for (const id of ['sue', 'sam']) await box.approvals.approve(approvalId, { by: { id, role: 'supervisor' } });
  expect([args.note, await verdict(refund(9000))]).toEqual(['by ann', 'ok']);
  expect(box.tools({ caller: { id: 'guest' } }).map(({ name }) => name)).toEqual(['get_order']);
});

test.each([
  ['when: args.amount <= 50', 'when: args.amuont <= 50', '5:61: For the tool "refund": args has no field "amuont"'],
  ['== args.order)', '== args.ordr)', '9:76: For the tool "refund": args has no field "ordr"'],
  [
    /when: "!history.*/,
    'when: >-\n      args.amount > 1 &&\n      args.order > 1',
    '11:7: For the tool "refund": args.order is text',
  ],
  [
    'sum: args.amount',
    'sum: args.order',
    '14:45: For the tool "refund": args.order is text, where a number is needed.',
  ],
  ['"\'by \' + caller.id"', '5', '3:33: For the tool "refund": 5 is a number, where text is needed.'],
  ["caller.id == 'guest'", 'args.amount > 1', '12:60: This expression has no `args`'],
  ['    action: deny', '    actoin: deny', '8:5: actoin: unknown field; did you mean "action"?'],
  ['action: allow', 'action: alow', '5:35: action: got "alow", expected one of "allow", "ask", "deny".'],
  ['action: ask', 'action: allow', '11:5: Rule "large": `approver`, `approvals` and `expiresIn` work only'],
  ['small, tools: refund', 'small, tools: refunds', '5:5: Rule "small" names "refunds", which matches no tool.'],
  ['note:', 'nots:', '3:5: Injection "inject[0]" fills "nots"'],
  ['every: 1d', 'every: daily', '14:62: every: got "daily"'],
  ['limits:', 'limit:', '13:1: limit: unknown field; did you mean "limits"?'],
  ['version: 1', 'version: 2', '1:1: It has format version 2, which is newer'],
  ['version: 1\n', '', '1:1: "version" is required'],
  [/when: "!history.*/, 'when:', '9:5: when: got null'],
  [/when: "(!history.*)"/, 'when: $1', 'policy.yaml:9:'],
  [/.*/s, '', '1:1: got null, expected an object.'],
])('%s as %s is an error that says where', (from, to, message) => {
  expect(() => open(loadPolicy(fileWith(POLICY.replace(from, to))))).toThrow(message);
});

test('a value has a path in place of a line, and misuse says what to do', () => {
  const rules = [{ tools: 'refund', action: 'deny', when: 'args.x' }];
  expect(() => open(parsePolicy({ version: 1, rules }))).toThrow('The policy, at rules[0].when: ');
  expect(() => open({ version: 1, rules })).toThrow('must come from loadPolicy or parsePolicy');
  expect(() => parsePolicy(POLICY)).toThrow('For a file, use loadPolicy.');
  expect(() => parsePolicy({ version: 1 }, { functions: { size: () => 1 } })).toThrow('Give yours another name');
});

test('a tool that comes later, and that the policy does not fit, is set aside', async () => {
  let [tools, changed] = [shopTools(), () => {}];
  const source = {
    [Symbol.iterator]: () => tools.values(),
    setAside: [],
    mayOffer: () => false,
    subscribe(listener) {
      changed = listener;
      return () => {};
    },
    close: async () => {},
  };
  const box = open(loadPolicy(fileWith(POLICY)), { tools: source });
  tools = [tools[0], spyTool('refund', 'write', { inputSchema: { order: 'string', amount: 'string' } })];
  changed();
  expect(box.setAside).toEqual([{ name: 'refund', reason: expect.stringContaining('args.amount is text') }]);
  expect(box.tools()).toHaveLength(1);
  tools = shopTools();
  changed();
  expect([box.setAside, Object.keys(box.tools()[1].inputSchema.properties)]).toEqual([[], ['order', 'amount']]);
});

test('the published schema accepts the policy and finds a misspelling, in another validator', () => {
  const schema = JSON.parse(
    readFileSync(createRequire(import.meta.url).resolve('toolcrib/policy.schema.json'), 'utf8'),
  );
  const accepts = (text) => new Ajv({ allowUnionTypes: true }).validate(schema, readDataFile(fileWith(text)).value);
  expect([accepts(POLICY), accepts(POLICY.replace('approvals', 'aprovals'))]).toEqual([true, false]);
});
