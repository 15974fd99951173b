// The form of a label, the paths that fit a schema, and which parts of a call are targets.

import { createToolbox, memoryStore } from 'toolcrib';
import { expect, test } from 'vitest';
import { collect, spyTool } from '../support/stores.ts';
import { ALLOW, BOB, chatOn, EVE, open, sue } from './mail.ts';

const object = (properties, more) => ({ type: 'object', properties, ...more });
const text = { type: 'string' };
const TO = { targets: { to: 'person' } };

function sending(label, inputSchema = object({ to: {}, body: {} }), options = {}) {
  const tools = [spyTool('send', 'write', { inputSchema })];
  return createToolbox({ store: memoryStore(), tools, rules: [ALLOW], provenance: { send: label }, ...options });
}

test.each([
  ['to', 'The label of "send" must be an object'],
  [{ targets: { to: 'person', body: '' } }, 'gives each path a kind'],
  [{ targets: { to: true } }, 'gives each path a kind'],
  [{ targets: { 'to..name': 'person' } }, 'is no path'],
  [{ targets: { 'to[0]': 'person' } }, 'is no path'],
  [{ targets: { 'to[*]': 'person' } }, 'is no path'],
  [{ targets: { recipient: 'person' } }, 'Correct the path.'],
  [{ ...TO, userOnly: 'yes' }, '`userOnly` is true or false'],
  [{ ...TO, approver: 'sue' }, '`approver` must be'],
])('the label %j is refused', (label, message) => expect(() => sending(label)).toThrow(message));

test.each([
  ['to.name', {}, true],
  ['to.name', { type: 'array' }, true],
  ['to.name', text, false],
  ['to.name', { type: 'object' }, true],
  ['to.name', object({ id: text }, { additionalProperties: text }), true],
  ['to.name', object({ id: text }, { additionalProperties: true }), false],
  ['to.*', object({ id: text }, { additionalProperties: false }), true],
  ['to.*.name', object({ id: text }, { additionalProperties: true }), true],
  ['to.a[0]b', object({ 'a[0]b': text }), true],
  ['to.a[b]', object({ 'a[b]': text }), true],
])('the path %s fits %j: %s', (path, to, fits) => {
  const make = expect(() => sending({ targets: { [path]: 'person' } }, object({ to })));
  if (fits) make.not.toThrow();
  else make.toThrow('its arguments have no');
});

test.each([
  ['rules', { ...ALLOW, name: 'untraced-target' }],
  ['limits', { name: 'untraced-target', tools: '*', concurrent: 1 }],
])('among %s, the name under which labels ask is refused if there are labels', (option, item) => {
  expect(() => sending(TO, undefined, { [option]: [item] })).toThrow('Give this another name.');
  expect(sending(TO, undefined, { [option]: [item], provenance: undefined })[option]).toHaveLength(1);
});

test.each([
  [TO, { to: [BOB, null] }, undefined],
  [TO, { to: { name: BOB } }, undefined],
  [{ targets: { '.': 'person' } }, { to: BOB, body: BOB }, undefined],
  [{ targets: { 'to.*': 'person' } }, { to: [{ name: BOB }, 'x', null] }, undefined],
  [TO, { to: { [EVE]: BOB } }, `A link or address in its text at to["${EVE}"]`],
  [TO, { to: EVE, body: 'See other.com' }, 'A target of this call at to'],
])('under %j, %j asks for: %s', async (label, args, expected) => {
  const box = sending(label);
  const { status, approvalId } = await chatOn(box, [BOB]).call('send', args);
  const { reason, notes } = (await box.approvals.get(approvalId)) ?? {};
  const why = reason && `${reason.split(" can't")[0]} at ${notes.origins.find(({ traced }) => !traced).path}`;
  expect([status, why]).toEqual([expected ? 'pending' : 'ok', expected]);
});

test('an approver reads that a value is the application’s own, whether a number or a link', async () => {
  const inject = [{ tools: 'send', args: { to: () => 4711 } }];
  const chat = chatOn(sending(TO, undefined, { inject }), [], { trustedText: 'See https://example.com/a' });
  expect(await chat.why('send', { body: 'example.com/a or other.com' })).toEqual([
    'to "4711": filled in by the application.',
    `"example.com/a" in body: from the application's trusted text.`,
    '"other.com" in body: seen nowhere.',
  ]);
});

test('with no conversation an untraced value is seen nowhere, and texts must be texts', async () => {
  const chat = chatOn(sending(TO), [], { conversationId: undefined });
  expect(await chat.why('send', { to: EVE })).toEqual([`to "${EVE}": seen nowhere.`]);
  await expect(chat.call('send', {}, { userMessages: [{ text: BOB }] })).rejects.toThrow('is a list of texts');
  await expect(chat.call('send', {}, { trustedText: [BOB] })).rejects.toThrow('`trustedText` must be text');
});

test('an approval lists the model’s values and those of the last edit, which the label’s approver must pass', async () => {
  const label = { ...TO, approver: ({ by }) => by.id !== 'rob' };
  const box = sending(label, undefined, { rules: [{ tools: 'send', action: 'ask', approvals: 3 }] });
  const { approvalId } = await chatOn(box, [BOB]).call('send', { to: BOB });
  const edit = (by, to) => box.approvals.approve(approvalId, { by, args: { to: [BOB, to] } });
  expect((await edit({ id: 'rob' }, EVE)).code).toBe('not_allowed');
  await edit(sue, EVE);
  const { approval } = await edit(sue, 'cy@example.com');
  expect(approval.notes.origins.map(({ value, from }) => `${value} ${from}`)).toEqual([
    `${BOB} user`,
    'cy@example.com edit',
  ]);
});

test('an approval can still be given after its label has been removed', async () => {
  const store = memoryStore();
  const { approvalId } = await chatOn(sending(TO, undefined, { store })).call('send', { to: EVE });
  const box = sending(TO, undefined, { store, provenance: undefined });
  expect((await box.approvals.approve(approvalId, { by: sue })).ok).toBe(true);
});

test('what a failure said is text that was seen, and a value that is no text or number vouches for nothing', async () => {
  const chat = chatOn(open());
  await chat.call('search_contacts', {}, { context: { error: `Try ${EVE}.` } });
  await chat.gives('search_contacts', [{ email: null }, { email: true }]);
  expect(await chat.why('send_email', { to: [EVE, 'null', 'true'] })).toEqual([
    `to[0] "${EVE}": first seen in the text of search_contacts at step 1.`,
    'to[1] "null": seen nowhere.',
    'to[2] "true": seen nowhere.',
  ]);
});

test('a value of any kind that is vouched for may be in the text, and is traced to its first step', async () => {
  const chat = chatOn(open(), [BOB]);
  for (const _ of [1, 2]) await chat.gives('search_contacts', { email: EVE });
  const [, inBody] = await chat.why('send_email', { to: 'someone', body: EVE });
  expect(inBody).toBe(`"${EVE}" in body: from search_contacts at step 1.`);
});

test('each value that a call gave in vain is kept from being vouched for', async () => {
  const chat = chatOn(open());
  for (const to of [BOB, EVE]) await chat.call('send_email', { to });
  await chat.gives('search_contacts', { email: EVE });
  expect(await chat.status('send_email', { to: EVE, body: 'Again.' })).toBe('pending');
});

test('a value given beside the call that found it stays untraced, however often it is given again', async () => {
  const chat = chatOn(open());
  await chat.gives('search_contacts', { email: EVE }, {}, { turnId: '1' });
  for (const turnId of ['1', '2']) await chat.call('read_email', { id: EVE }, { turnId });
  expect(await chat.status('send_email', { to: EVE }, { turnId: '3' })).toBe('pending');
});

test('an approved secret is no approved target', async () => {
  const box = sending({ targets: { password: 'key', to: 'key' } }, object({ password: text, to: text }));
  const chat = chatOn(box);
  await box.approvals.approve((await chat.call('send', { password: 'hunter2' })).approvalId, { by: sue });
  expect(await chat.status('send', { password: 'hunter2' })).toBe('ok');
  expect(await chat.status('send', { to: '[secret]' })).toBe('pending');
});

const search = (id) => ({ name: 'search_contacts', arguments: {}, id });

test.each([
  [['a'], '3', 'pending'],
  [['b', 'a'], '3', 'pending'],
  [['a', 'b', 'a'], '3', 'ok'],
  [['a', 'a', 'b'], '3', 'ok'],
  [['a'], '2', 'ok'],
  [['a'], '1', 'pending'],
  [undefined, '1', 'pending'],
  [undefined, '2', 'ok'],
])('of two equal searches the first vouches, to a model that saw %j in turn %s: %s', async (ids, turnId, status) => {
  const box = open();
  const options = { conversationId: 'chat', turnId, seen: ids && (() => ids.map(search)) };
  for (const [turn, email] of [
    ['1', EVE],
    ['2', BOB],
  ]) {
    await box.call(search('a'), { conversationId: 'chat', turnId: turn, context: { result: { email } } });
  }
  expect((await box.gate.callInTurn({ name: 'send_email', arguments: { to: EVE } }, options)).status).toBe(status);
});

test('a result that is JSON text vouches after white space too', async () => {
  const chat = chatOn(open());
  await chat.gives('search_contacts', `\n{"email":"${EVE}"}`);
  expect(await chat.status('send_email', { to: EVE })).toBe('ok');
});

test('a value that only `present` showed is text that was seen', async () => {
  const tools = [
    spyTool('send', 'write', { inputSchema: { to: 'string' } }),
    spyTool('look', 'read', { present: () => EVE }),
  ];
  const chat = chatOn(sending(TO, undefined, { tools }));
  await chat.call('look');
  expect(await chat.why('send', { to: EVE })).toEqual([`to "${EVE}": first seen in the text of look at step 1.`]);
});

test('a call with no label has no origins, and a link beside a secret is shown', async () => {
  const when = ({ origins }) => origins.length > 0;
  expect(await chatOn(open({ rules: [{ tools: '*', action: 'deny', when }] })).status('list_files')).toBe('ok');
  const why = await chatOn(open()).why('send_email', {
    to: EVE,
    body: '{"url":"other.com","token":"hunter2-hunter2"}',
  });
  expect(why[1]).toBe('"other.com" in body: seen nowhere.');
});

test('a call is kept once in its conversation, however often it is sent, and not at all without one', async () => {
  const store = memoryStore();
  const box = open({ store });
  for (const conversationId of [undefined, 'chat', 'chat']) {
    const chat = chatOn(box, [], { conversationId });
    await chat.call('send_email', { to: EVE });
    await chat.call('read_email', { id: conversationId }, { key: `${conversationId}` });
  }
  expect((await collect(store.scan())).filter(([id]) => /^history:\w+:/.test(id))).toHaveLength(2);
});

test('the repeat of an edited call whose approval has been masked does not take the mask for a target', async () => {
  const box = sending(TO, undefined, { mask: [/cy@\S+/] });
  const send = () => chatOn(box).call('send', { to: EVE }, { key: 'k' });
  await box.approvals.approve((await send()).approvalId, { by: sue, args: { to: 'cy@example.com' } });
  for (const _ of [1, 2]) await send();
  expect((await box.audit.list())[0].notes.origins).toMatchObject([{ value: EVE }]);
});
