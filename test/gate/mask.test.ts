import fc from 'fast-check';
import { cardNumbers, createToolbox, runLoop, ToolError, toolContent } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test } from 'vitest';
import { ALLOW_ALL, collect, DAY, onEveryStore, spyTool, travel } from '../support/stores.ts';
import { approved, mine, pay, small } from './small-toolbox.ts';

const CARD = '4242424242424242';
const inputSchema = { type: 'object', properties: { card: { type: 'string', pattern: '^\\d+$' } } };
const bob = { id: 'bob' };

const reading = (run, options, spec) =>
  createToolbox({ tools: [spyTool('look', 'read', { run, ...spec })], mask: [cardNumbers], ...options });
const throwing = (error) => () => Promise.reject(error);

test.each([
  ['4111 1111 1111 1111', '[masked]'],
  ['№１ ４２４２\u3000４２４２\u3000４２４２\u3000４２４２。', '№１ [masked]。'],
  ['４２４２－４２４２－4242－4242', '[masked]'],
  ['٤٢٤٢٤٢٤٢٤٢٤٢٤٢٤٢ ४२४२४२४२४२४२४२४२', '[masked] [masked]'],
  ['card:5555-5555-5555-4444.', 'card:[masked].'],
  ['3782 822463 10005 and 30569309025904', '[masked] and [masked]'],
  ['4222222222222 6205500000000000004', '[masked] [masked]'],
  ['4242\u00a04242\u00a04242\u00a04242', '[masked]'],
  [`order 12 ${CARD} 12 28`, 'order 12 [masked] 12 28'],
  ['4000 0566 5566 5556 12/28', '[masked] 12/28'],
  ['42 42 42 42 42 42 42 42', '[masked]'],
  ['?card=4242+4242+4242+4242&a=1', '?card=[masked]&a=1'],
  ['?card=4242%204242%204242%204242', '?card=[masked]'],
  [`?q=${encodeURIComponent(JSON.stringify({ card: CARD }))}`, '?q=%7B%22card%22%3A%22[masked]%22%7D'],
  [`?q=card%20${CARD}`, '?q=card%20[masked]'],
  [`100%${CARD}`, '100%[masked]'],
  ...[
    '4242424242424241',
    `${CARD}00000`,
    '1798898536738',
    '４２４２４２４２４２４２４２４１',
    `0.${CARD}`,
    '42424242-4242-4242-a242-424242424242',
    '2027-01-02 2027-01-08',
  ].map((text) => [text, text]),
])('cardNumbers makes %j into %j', (text, masked) => expect(cardNumbers(text)).toBe(masked));

test.each(['', '0.', '%20'])('cardNumbers reads past 20 million digits after %j', (start) => {
  const digits = start + '7'.repeat(20_000_000);
  expect(cardNumbers(`${digits} ${CARD}`).slice(digits.length)).toBe(' [masked]');
});

test('no part of a card number survives, whatever numbers stand beside it', () => {
  const beside = fc.array(fc.nat(99_999), { maxLength: 4 }).map((numbers) => numbers.join(' '));
  const property = fc.property(beside, beside, fc.constantFrom('', ' ', '-'), (before, after, separator) => {
    const card = ['4000', '0566', '5566', '5556'].join(separator);
    const [start, end] = cardNumbers(`${before} ${card} ${after}`).split(/\[masked\].*\[masked\]|\[masked\]/);
    return `${before} `.startsWith(start) && ` ${after}`.endsWith(end);
  });
  fc.assert(property, { seed: 18, numRuns: 2000 });
});

test.each([
  ['text', () => `Card ${CARD}.`, 'Card [masked].'],
  ['data', () => ({ [CARD]: [Number(CARD), 7] }), '{"[masked]":["[masked]",7]}'],
  ['blocks', () => toolContent([{ type: 'text', text: CARD }], { of: `a ${CARD}` }), '[masked]\n{"of":"a [masked]"}'],
  ['a resource', () => toolContent([{ type: 'resource', resource: { uri: `x:${CARD}`, text: CARD } }]), '[masked]'],
  ['a ToolError', throwing(new ToolError(`${CARD} declined`, { cause: CARD })), '[masked] declined'],
  ['an error', throwing(new Error(`${'x'.repeat(7985)}${CARD}`)), 'internal error'],
  ['progress', (_, { progress }) => progress({ progress: 1, message: CARD }), 'Done'],
])('a mask covers %s, for the model, the record, events and repeats', async (_, run, told) => {
  const toolbox = reading(run);
  const heard = [];
  const options = { key: 'k', onVerdict: (each) => heard.push(each), onProgress: (each) => heard.push(each) };
  const { error, ...outcome } = await toolbox.call({ name: 'look' }, options);
  expect(outcome.text).toContain(told);
  const everything = [outcome, await toolbox.call({ name: 'look' }, options), heard, await toolbox.audit.list()];
  expect(JSON.stringify(everything)).not.toContain('42424242');
});

test('a pattern needs no g flag, masks run in order, and a result with no match is the very same one', async () => {
  const mask = [/\d{3}/, (text) => text.replaceAll('[masked]', '***'), /q*/g];
  expect((await reading(() => '123 456', { mask }).call({ name: 'look' })).text).toBe('*** ***');
  const value = { at: new Date(0) };
  expect((await reading(() => value).call({ name: 'look' })).result).toBe(value);
  for (const wrong of [cardNumbers, ['text']])
    expect(() => reading(() => 1, { mask: wrong })).toThrow('`mask` is a list');
});

test.each([
  () => {},
  async (text) => text,
  (text) => {
    throw new Error(text);
  },
])('a mask that fails lets nothing through (%#)', async (broken) => {
  const toolbox = reading(() => CARD, { mask: [broken] }, { inputSchema });
  const { status, text } = await toolbox.call({ name: 'look', arguments: { card: CARD } });
  expect(status).toBe('failed');
  expect(JSON.stringify([text, await toolbox.audit.list()])).not.toContain(CARD);
});

test('a secret of which a mask takes a part stays off the record', async () => {
  const toolbox = reading(({ token }) => `Used ${token}`, {}, { inputSchema: { token: 'string' } });
  await toolbox.call({ name: 'look', arguments: { token: `live-${CARD}-tail` } });
  expect((await toolbox.audit.list())[0].result).toBe('Used [secret]');
});

test('calls that are refused are masked on the record', async () => {
  const toolbox = reading(() => 1, {}, { inputSchema });
  for (const call of [{ name: CARD }, { name: 'look', arguments: { card: `x ${CARD}`, [CARD]: 1 } }]) {
    await toolbox.call(call, { caller: { id: 'ann', card: CARD } });
  }
  expect(JSON.stringify(await toolbox.audit.list())).not.toContain(CARD);
});

test("the loop's events and the model get the masked result", async () => {
  const toolbox = reading(({ card }) => ({ card }), {}, { inputSchema });
  const model = scriptedModel([{ calls: [{ name: 'look', arguments: { card: CARD } }] }, 'Done.']);
  const events = [];
  await runLoop({ model, toolbox, prompt: 'Look.', onEvent: (event) => events.push(event) });
  expect(events.find(({ type }) => type === 'result').text).toBe('{"card":"[masked]"}');
  expect(JSON.stringify(events)).not.toContain(CARD);
});

test('the arguments of a streamed call are not shown before they can be masked', async () => {
  const toolbox = reading(() => 'Fine.', {}, { inputSchema });
  const model = scriptedModel([{ calls: [{ name: 'look', arguments: { card: CARD } }] }, 'Done.']);
  const events = [];
  await runLoop({ model, toolbox, prompt: 'Look.', stream: true, onEvent: (event) => events.push(event) });
  expect(events.filter(({ type }) => type.startsWith('call'))).toMatchObject([
    { type: 'call_start' },
    { type: 'call', args: { card: '[masked]' } },
  ]);
});

onEveryStore((setUp) => {
  async function withPayments(options) {
    const database = await setUp();
    const pay = spyTool('pay', 'write', { inputSchema, run: ({ card }) => `Charged ${card}.` });
    const store = database.store();
    const box = database.toolbox({ tools: [pay], mask: [cardNumbers], store, ...options });
    const call = (key, card = CARD) => box.call({ name: 'pay', arguments: { card } }, { key });
    const stored = async () => JSON.stringify([await collect(store.scan()), await box.audit.list()]);
    return { pay, box, call, stored };
  }

  test('the handler gets the arguments whole, and a key still tells two cards apart', async () => {
    const { pay, call, stored } = await withPayments({ rules: ALLOW_ALL });
    expect([(await call('k')).text, (await call('k')).text]).toEqual(['Charged [masked].', 'Charged [masked].']);
    expect((await call('k', '4111111111111111')).status).toBe('invalid');
    expect(pay.runs).toEqual([{ card: CARD }]);
    expect(await stored()).not.toContain(CARD);
  });

  test('the approver sees the arguments whole, an edit runs whole, and both are masked afterwards', async () => {
    const { pay, box, call, stored } = await withPayments();
    const { approvalId } = await call('k');
    expect((await box.approvals.get(approvalId)).args).toEqual({ card: CARD });
    expect(JSON.stringify(await box.audit.list())).not.toContain(CARD);
    await box.approvals.approve(approvalId, { by: bob, args: { card: '4111111111111111' } });
    const first = await call('k');
    expect([first.status, (await call('k')).text]).toEqual(['ok', first.text]);
    expect(pay.runs).toEqual([{ card: '4111111111111111' }]);
    expect(first.text + (await stored())).not.toMatch(/42424242|41111111/);
  });

  test('a rejection masks the arguments, and still reaches a call with no key', async () => {
    const { box, call, stored } = await withPayments();
    await box.approvals.reject((await call()).approvalId, { by: bob, reason: `${CARD} is stolen` });
    expect(await call()).toMatchObject({ status: 'denied', text: expect.stringContaining('[masked] is stolen') });
    expect(await stored()).not.toContain(CARD);
  });

  test('an approval that has expired is shown masked', async () => {
    const { box, call } = await withPayments();
    await call();
    travel(8 * DAY);
    expect(await box.approvals.list({ status: 'expired' })).toMatchObject([{ args: { card: '[masked]' } }]);
  });
});

test('the note of a vote is masked once its approval has ended', async () => {
  const { box } = small({}, { mask: [cardNumbers] });
  const approvalId = await approved(box, mine, { note: `Checked ${CARD}.` });
  await box.call(pay, mine);
  expect((await box.approvals.get(approvalId)).votes).toMatchObject([{ by: { id: 'sue' }, note: 'Checked [masked].' }]);
});

test('card numbers that overlap become one mask', () => {
  expect(cardNumbers('a 4242 4242 4242 4242 4242 b')).toBe('a [masked] b');
});

test('data that a text block repeats in another form is masked, though the block has no match', async () => {
  const block = { type: 'text', text: `{"of":"${CARD.replaceAll('4', '\\u0034')}"}` };
  const { result } = await reading(() => toolContent([block], { of: CARD })).call({ name: 'look' });
  expect(result.data).toEqual({ of: '[masked]' });
});

test('the text of a failure is masked once, also for a repeat, and the name of a tool is not masked', async () => {
  const mask = [/look/, (text) => text.replace('No.', 'No. No.')];
  const toolbox = reading(throwing(new ToolError('No.')), { mask });
  for (const _ of [1, 2]) await toolbox.call({ name: 'look' }, { key: 'k' });
  expect(await toolbox.audit.list()).toMatchObject(Array(2).fill({ tool: 'look', reason: 'No. No.' }));
});

test('a card number in pairs is masked if one separator parts them all, however long that is', () => {
  expect(cardNumbers(Array(8).fill('42').join(' - '))).toBe('[masked]');
});
