// Texts, arguments, schemas and errors that are rare, and look much like something else.
import { cardNumbers, createToolbox, memoryStore, runLoop } from 'toolcrib';
import { parsePolicy } from 'toolcrib/policy';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { connect, documentWith } from '../openapi/api.ts';
import { chatOn, open } from '../provenance/mail.ts';
import { spyTool } from '../support/stores.ts';
import { ALLOW, lastRecord, pay, small, sue } from './small-toolbox.ts';

async function recordedResult(args, result, inputSchema = { type: 'object', additionalProperties: true }) {
  const { box } = small({ effect: 'read', inputSchema, run: () => result });
  await box.call({ name: 'pay', arguments: args });
  return (await lastRecord(box)).result;
}

function sourceOf(...tools) {
  const listeners = [];
  return Object.assign(tools, {
    setAside: [],
    mayOffer: () => false,
    subscribe: (listener) => listeners.push(listener) && (() => {}),
    change(...next) {
      tools.splice(0, tools.length, ...next);
      for (const listener of listeners) listener();
    },
  });
}

test.each([
  ['ECONNREFUSED', 'failed'],
  ['CERT_HAS_EXPIRED', 'failed'],
  ['UNABLE_TO_VERIFY_LEAF_SIGNATURE', 'failed'],
  ['ERR_TLS_CERT_ALTNAME_INVALID', 'failed'],
  ['UPSTREAM_ECONNREFUSED', 'interrupted'],
  ['ECONNREFUSED_ON_RETRY', 'interrupted'],
  ['UPSTREAM_CERT_HAS_EXPIRED', 'interrupted'],
  ['UPSTREAM_UNABLE_TO_VERIFY_LEAF_SIGNATURE', 'interrupted'],
  ['UPSTREAM_ERR_TLS_CERT_ALTNAME_INVALID', 'interrupted'],
])('a write whose fetch fails with the code %s is %s', async (code, status) => {
  const respond = () => Promise.reject(new TypeError('fetch failed', { cause: { code } }));
  const { call } = await connect(documentWith({}), { respond });
  expect((await call()).status).toBe(status);
});

test.each(['', '"{}"'])('a call that ran with the arguments %j is in the history of the next', async (args) => {
  const lookFirst = { tools: 'pay', action: 'deny', uses: ['history'], when: ({ history }) => history.length === 0 };
  const tools = [spyTool('look', 'read'), spyTool('pay', 'write')];
  const { answer } = createToolbox({ tools, store: memoryStore(), rules: [ALLOW, lookFirst] }).for('openai-chat');
  const send = (name, text, history) => {
    const message = {
      role: 'assistant',
      tool_calls: [{ id: name, type: 'function', function: { name, arguments: text } }],
    };
    return answer({ choices: [{ message, finish_reason: 'tool_calls' }] }, { conversationId: 'c', key: name, history });
  };
  const looked = await send('look', args, []);
  const paid = await send('pay', '{"amount":5}', looked.messages);
  expect([...looked.outcomes, ...paid.outcomes].map(({ status }) => status)).toEqual(['ok', 'ok']);
});

test('the value of a secret field is a secret, though a colon follows it as if it were a key', async () => {
  expect(await recordedResult({}, 'Bad "token":"abc123": abc123 has expired.')).toBe(
    'Bad "token":"[secret]": [secret] has expired.',
  );
});

test('a secret with a space and half a surrogate pair is found in a URL', async () => {
  expect(await recordedResult({ password: 'open \ud800sesame' }, '/in/open%20%EF%BF%BDsesame')).toBe('/in/[secret]');
});

test('the parts that a schema splits an argument into are secret only if that argument is', async () => {
  const list = z.string().transform((text) => text.split(','));
  const args = { tags: 'urgent,overdue', password: 'sesame,barley' };
  expect(await recordedResult(args, 'overdue barley', z.object({ tags: list, password: list }))).toBe(
    'overdue [secret]',
  );
});

test('what a user wrote on the two sides of an address is not one word', async () => {
  const chat = chatOn(open(), ['See old:bob@example.com/notes']);
  expect(await chat.status('delete_file', { file: 'old:/notes' })).toBe('pending');
});

test('nineteen single digits are a card number only if no more follow', () => {
  const digits = [...'4000000000000000006'].join(' ');
  expect(cardNumbers(digits)).not.toMatch(/\d/);
  expect(cardNumbers(`${digits} 7`)).toBe(`${digits} 7`);
});

test('a tool that comes later need not have a field that a rule only tests for', () => {
  const source = sourceOf();
  const policy = parsePolicy({ version: 1, rules: [{ tools: 'pay*', action: 'deny', when: 'has(args.amount)' }] });
  const box = createToolbox({ tools: [spyTool('pay', 'read'), source], policy });
  source.change(spyTool('pay_all', 'read', { inputSchema: { note: 'string' } }));
  expect([box.setAside, box.tools().map(({ name }) => name)]).toEqual([[], ['pay', 'pay_all']]);
});

test('a model is not pointed to a tool that left, or came, after it was sent its list', async () => {
  const source = sourceOf(spyTool('old', 'read'));
  const swap = spyTool('swap', 'write', { run: () => source.change(spyTool('fresh', 'read')) });
  const call = (name) => ({ name, arguments: {} });
  const model = scriptedModel([{ calls: [call('swap'), call('old'), call('unheard_of')] }, 'Done.']);
  const toolbox = createToolbox({ tools: [swap, source], store: memoryStore(), rules: [ALLOW] });
  const { outcomes } = await runLoop({ model, toolbox, prompt: 'Go.' });
  expect(outcomes.map(({ suggestions }) => suggestions)).toEqual([undefined, [], ['swap']]);
});

test('the record of disabling a tool has an empty key', async () => {
  const { box } = small();
  await box.disable('pay', { by: sue });
  expect(await lastRecord(box)).toMatchObject({ outcome: 'disabled', key: '' });
});

test("a limit's counter from 0.1.0 adds nothing to the counts of an erasure", async () => {
  const { box, store } = small();
  const id = 'limit:["daily","ann"]';
  const row = { value: '{"starts":[]}', expiresAt: Date.now() + 86_400_000 };
  await store.transact([id], (transaction) => transaction.set(id, row));
  const erase = (each) => each.audit.erase({ caller: 'ann' }, { by: sue });
  expect(await erase(box)).toEqual(await erase(small().box));
  expect(await store.get(id)).toBeUndefined();
});

test('injection leaves a reference to an anchor as it is', () => {
  const rest = { type: 'object', allOf: [{ $ref: '#some' }], $defs: { some: { $anchor: 'some', minProperties: 1 } } };
  const inputSchema = { ...rest, properties: { account: { type: 'string' }, amount: { type: 'number' } } };
  const { box } = small({ inputSchema }, { inject: [{ tools: 'pay', args: { account: () => 'AC-1' } }] });
  expect(box.tools()[0].inputSchema).toEqual({ ...rest, properties: { amount: { type: 'number' } } });
});

test("a result must fit its schema also after a library's parse has filled in a default", async () => {
  const outputSchema = z.object({ count: z.number().min(1).default(0) });
  const { box } = small({ effect: 'read', outputSchema, run: () => ({}) });
  expect(await box.call(pay)).toMatchObject({ status: 'failed', text: expect.stringContaining('does not fit') });
});

test('blocks from another copy of the package are read as blocks', async () => {
  const blocks = [{ type: 'text', text: 'Paid.' }];
  const { box } = small({ effect: 'read', run: () => ({ blocks, [Symbol.for('toolcrib.content')]: true }) });
  expect((await box.call(pay)).text).toBe('Paid.');
});
