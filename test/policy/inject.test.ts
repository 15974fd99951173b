import { createToolbox, defineTool, memoryStore, runLoop } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { collect, spyTool } from '../support/stores.ts';

const caller = { id: 'ann', account: 'AC-1' };
const INJECT = [{ name: 'own-account', tools: '*', args: { account: (call) => call.caller.account } }];
const properties = { account: { type: 'string', pattern: '^AC' }, amount: { type: 'number' } };
const SCHEMA = { type: 'object', properties, required: ['account', 'amount'] };
const pay = (args = {}) => ({ name: 'pay', arguments: { amount: 5, ...args } });

function bank({ inputSchema = SCHEMA, rules = [{ tools: 'pay', action: 'allow' }], ...options } = {}) {
  const tool = spyTool('pay', 'write', { inputSchema });
  const tools = [tool, spyTool('rates', 'read')];
  return { box: createToolbox({ store: memoryStore(), tools, rules, inject: INJECT, ...options }), runs: tool.runs };
}

test.each([
  ['a plain schema', SCHEMA],
  ['an open one', { ...SCHEMA, additionalProperties: true }],
  ['allOf', { type: 'object', allOf: [{ properties: { account: properties.account } }, SCHEMA] }],
  ['a union', { type: 'object', anyOf: [SCHEMA, { properties: { account: {}, all: {} }, required: ['all'] }] }],
  ['oneOf', { type: 'object', oneOf: [SCHEMA, { properties: { all: {} }, required: ['all'] }] }],
  ['Zod', z.object({ account: z.string(), amount: z.number() })],
])('with %s, the model is not sent the field, and the handler and the record have it', async (_, inputSchema) => {
  const { box, runs } = bank({ inputSchema });
  const model = scriptedModel([{ calls: [pay()] }, 'Done.']);
  await runLoop({ model, toolbox: box, caller, prompt: 'Pay.' });
  expect(JSON.stringify(model.requests.at(-1))).not.toMatch(/account|AC-1/);
  expect(runs).toEqual([{ account: 'AC-1', amount: 5 }]);
  expect((await box.audit.list())[0].args).toEqual(runs[0]);
  for (const account of ['AC-1', 'AC-2']) {
    expect(await box.call(pay({ account }), { caller })).toMatchObject({ status: 'invalid', fields: ['account'] });
  }
});

test('a schema that is a reference loses the field too', async () => {
  const { box, runs } = bank({ inputSchema: { $ref: '#/$defs/pay', $defs: { pay: SCHEMA } } });
  await box.call(pay(), { caller });
  expect([runs[0].account, box.tools()[0].inputSchema.required]).toEqual(['AC-1', ['amount']]);
});

test.each([undefined, null, '', 'wrong'])('the value %j denies, but only where it is needed', async (account) => {
  const { box, runs } = bank();
  const options = { caller: { id: 'ann', account } };
  expect(await box.call(pay(), options)).toMatchObject({ status: 'denied', rule: 'own-account' });
  expect([(await box.call({ name: 'rates' }, options)).status, runs]).toEqual(['ok', []]);
});

test('rules see the value, and keys and approvals bind it', async () => {
  const { box } = bank({ rules: [{ tools: 'pay', action: 'deny', when: ({ args }) => args.account === 'AC-9' }] });
  const from = (account, key?) => box.call(pay(), { caller: { id: 'ann', account }, key });
  expect((await from('AC-9')).status).toBe('denied');
  await box.approvals.approve((await from('AC-1')).approvalId, { by: { id: 'sue' } });
  expect([(await from('AC-2')).status, (await from('AC-1')).status]).toEqual(['pending', 'ok']);
  await from('AC-3', 'k');
  expect((await from('AC-4', 'k')).status).toBe('invalid');
});

test('an edit may not supply it, keeps it, and does not show it to the model', async () => {
  const { box, runs } = bank({ rules: [] });
  const { approvalId } = await box.call(pay(), { caller });
  const edit = (args) => box.approvals.approve(approvalId, { by: { id: 'sue' }, args });
  expect((await edit({ account: 'AC-2', amount: 4 })).code).toBe('invalid');
  expect((await edit({ amount: 4 })).approval).toMatchObject({ status: 'approved', injected: ['account'] });
  expect((await box.call(pay(), { caller })).text).not.toContain('AC-1');
  expect(runs).toEqual([{ account: 'AC-1', amount: 4 }]);
});

test('an injected secret reaches the handler, also after an edit, and is stored nowhere', async () => {
  const inputSchema = { type: 'object', properties: { pin: { type: 'string', writeOnly: true }, amount: {} } };
  const inject = [{ tools: 'pay', args: { pin: async ({ context }) => context.pin } }];
  const { box, runs } = bank({ inputSchema, inject, rules: [] });
  const call = () => box.call(pay(), { context: { pin: 'zebra-4411' } });
  await box.approvals.approve((await call()).approvalId, { by: { id: 'sue' }, args: { amount: 4 } });
  await call();
  expect(runs).toEqual([{ amount: 4, pin: 'zebra-4411' }]);
  const stored = [await collect(box.audit.records()), await box.approvals.list({ status: 'all' })];
  expect(JSON.stringify(stored)).not.toContain('zebra');
});

test('search in a deferred toolbox, and examples, leave it out', async () => {
  const examples = [{ account: 'AC-7', amount: 1 }];
  const tool = defineTool({
    name: 'pay',
    description: 'Pay.',
    effect: 'read',
    inputSchema: SCHEMA,
    examples,
    run: (args) => args,
  });
  const box = createToolbox({ tools: [tool], inject: INJECT, deferred: true });
  expect((await box.call({ name: 'search_tools', arguments: { query: 'pay' } })).text).toMatch(
    /^(?!.*account).*amount/,
  );
  expect((await box.call({ name: 'call_tool', arguments: pay() }, { caller })).result.account).toBe('AC-1');
});

test('a misspelt field, or one that is injected twice, is an error at start-up', () => {
  expect(() => bank({ inject: [{ tools: '*', args: { acount: () => 1 } }] })).toThrow('none of its tools has');
  expect(() => bank({ inject: [...INJECT, ...INJECT] })).toThrow('injected twice');
});

const LOOSE = { type: 'object', properties: { account: {}, accounts: { type: 'number' } } };
const LISTED = { type: 'object', properties: { account: { type: 'array', items: { type: 'string' } } } };

test.each([
  [LOOSE, undefined, 'no value to inject as "account"'],
  [LOOSE, null, 'no value to inject as "account"'],
  [LOOSE, '', 'no value to inject as "account"'],
  [LISTED, [7], 'An injected value does not fit the schema'],
  [SCHEMA, 'XY-1', 'An injected value does not fit the schema'],
])('with %j, to inject %j denies the call, and the developer is told why', async (inputSchema, account, why) => {
  const call = { name: 'pay', arguments: inputSchema === SCHEMA ? { amount: 5 } : {} };
  const { status, error } = await bank({ inputSchema }).box.call(call, { caller: { id: 'ann', account } });
  expect([status, error.message]).toEqual(['denied', expect.stringContaining(why)]);
});

test.each([
  ['AC-1', 'invalid'],
  ['XY-1', 'denied'],
])('arguments that are too many once %j is injected are %s', async (account, status) => {
  const { box } = bank({ inputSchema: { ...SCHEMA, maxProperties: 1 } });
  expect((await box.call(pay(), { caller: { id: 'ann', account } })).status).toBe(status);
});

test.each([
  { $ref: '#/$defs/pay', required: ['note'], $defs: { pay: SCHEMA } },
  { $ref: '#/$defs/pay', required: [], allOf: [true, { required: ['note'] }], $defs: { pay: SCHEMA } },
  JSON.parse('{"if":{"required":["amount"]},"then":{"required":["account","note"]}}'),
  { $ref: '#/$defs/pay', required: ['amount'], $defs: { pay: { ...SCHEMA, required: ['account', 'note'] } } },
  { if: { required: ['all'] }, else: { required: ['account', 'note'] } },
])('%j loses the field, and asks of the model all else that it did', async (schema) => {
  const whole = { ...(!schema.$ref && SCHEMA), ...schema, properties: { ...properties, note: {} } };
  const { box } = bank({ inputSchema: whole });
  expect(await box.call(pay({ note: 'x', amount: 'five' }), { caller })).toMatchObject({ fields: ['amount'] });
  expect((await box.call(pay({ note: 'x' }), { caller })).status).toBe('ok');
  const asOffered = bank({ inputSchema: box.tools()[0].inputSchema, inject: [] }).box;
  expect(await asOffered.call(pay())).toMatchObject({ status: 'invalid', fields: ['note'] });
});

test('the model is told what to leave out, and examples keep the rest', async () => {
  const tool = spyTool('pay', 'read', {
    inputSchema: { ...SCHEMA, additionalProperties: true },
    examples: [{ account: 'AC-1', amount: 5 }],
  });
  const box = createToolbox({ tools: [tool], inject: INJECT });
  expect(box.tools()[0].examples).toEqual([{ amount: 5 }]);
  expect((await box.call(pay({ account: 'AC-1' }), { caller })).text).toMatch(/^Leave out account, which is filled in/);
});

test.each([
  [{ inputSchema: { ...SCHEMA, dependentRequired: { account: ['amount'] } } }, "can't be taken out of the schema"],
  [{ inject: [{ ...INJECT[0], tools: 'rates' }] }, 'which none of its tools has'],
  [{ inject: [{ ...INJECT[0], tools: 'pai' }] }, 'Injection "own-account" names "pai"'],
])('%j is refused at start-up', (options, message) => expect(() => bank(options)).toThrow(message));

test('it is enough that one of its tools has the field, or that a source may yet offer one', () => {
  const source = Object.assign([], { setAside: [], subscribe: () => () => {}, mayOffer: () => true });
  expect(bank({ inject: [{ ...INJECT[0], tools: ['rates', 'pay'] }] }).box.inject).toHaveLength(1);
  expect(createToolbox({ tools: [source], inject: INJECT }).inject).toHaveLength(1);
});

test('a tool that has none of the fields is the very same one, and one that has keeps all the rest', () => {
  const tools = [spyTool('rates', 'read'), spyTool('pay', 'read', { inputSchema: { ...SCHEMA, allOf: [true] } })];
  const [rates, paying] = createToolbox({ tools, inject: INJECT }).tools();
  expect(rates).toBe(tools[0]);
  const rest = { type: 'object', properties: { amount: properties.amount }, required: ['amount'], allOf: [true] };
  expect(paying.inputSchema).toStrictEqual(rest);
});

test('nothing is injected into a call that is invalid already', async () => {
  const { status } = await bank().box.call(pay({ amount: 'five' }), { caller: { id: 'ann' } });
  expect(status).toBe('invalid');
});

test('an injection may name a tool that is set aside, and one that names none is a TypeError', () => {
  const source = Object.assign([], { setAside: [{ name: 'pay' }], subscribe: () => () => {}, mayOffer: () => false });
  expect(createToolbox({ tools: [source], inject: INJECT }).inject).toHaveLength(1);
  expect(() => createToolbox({ tools: [], inject: INJECT })).toThrow(TypeError);
});
