import { expect, test } from 'vitest';
import { z } from 'zod';
import { ALLOW, ann, lastRecord, mine, pay, small } from './small-toolbox.ts';

const ANY = { type: 'object', additionalProperties: true };

/** The record of a read with these arguments that gives `result`. */
async function recordOf(args, result, spec, caller) {
  const { box } = small({ effect: 'read', inputSchema: ANY, run: () => result, ...spec });
  await box.call({ name: 'pay', arguments: args }, { caller });
  return lastRecord(box);
}

const IDS = '9f482ace-a482-4e7a, ch_3Mt482wB, 01HX482KQ7, 0xab482f';
const LONG = 'abcdefghijklmnopqrstuvwxyz0123456789';

test.each([
  ['a "b"\nc', 'Got a \\"b\\"\\nc.', 'Got [secret].'],
  ['a "b"\nc', 'Got a \\\\\\"b\\\\\\"\\\\nc.', 'Got [secret].'],
  ['open sesame!', 'pw=open+sesame%21&x=1', 'pw=[secret]&x=1'],
  ['open\ud800sesame', 'pw=open%EF%BF%BDsesame', 'pw=[secret]'],
  ['Bearer   abc12345', 'Got abc12345.', 'Got [secret].'],
  ['abcd', 'abcdabcd, xabcdx', '[secret][secret], x[secret]x'],
  ['abc', 'abc, xabcx, 1abc2', '[secret], xabcx, 1abc2'],
  ['482', IDS, IDS],
  ['482', 'ab482, 482x9, 482-x9, 482code, cvc482', 'ab482, 482x9, [secret]-x9, [secret]code, cvc[secret]'],
  ['482', '482x9 is an id', '482x9 is an id'],
  ['482', '482-9', '[secret]-9'],
  ['abc', 'xabc, abcx', 'xabc, abcx'],
  ['123', 'cvv123, 123x, 41235', 'cvv[secret], [secret]x, 41235'],
  [LONG, `${LONG.slice(0, 32)}, ${LONG.slice(0, 31)}`, `[secret], ${LONG.slice(0, 31)}`],
  [98765432, 'Got 98765432.', 'Got [secret].'],
])('the secret %j is found in %j', async (password, result, recorded) => {
  expect((await recordOf({ password }, result)).result).toBe(recorded);
});

test.each([
  ['{"token":{"a":["x"],"b":"}"},"id":1}', '{"token":"[secret]","id":1}'],
  ['{"token":["x","[",{"token":"y"}],"id":1}', '{"token":"[secret]","id":1}'],
  ['{"token":"a\\"b\\\\","id":1}', '{"token":"[secret]","id":1}'],
  ['{"token":null,"password":true,"id":"a"}', '{"token":null,"password":true,"id":"a"}'],
  ['{"token":"cut off', '{"token":"[secret]"'],
  ['{"token":"abc123"} abc123', '{"token":"[secret]"} [secret]'],
  ['{"token":"short"} short', '{"token":"[secret]"} short'],
  ['{"pin":"1234","cvv":987} 1234 987', '{"pin":"[secret]","cvv":"[secret]"} [secret] [secret]'],
  ['{"token":"2fa"} 2fa', '{"token":"[secret]"} 2fa'],
  ['{"token":0} 0', '{"token":"[secret]"} 0'],
  ['{"pin":123456} 123456', '{"pin":"[secret]"} [secret]'],
  ['{"token":{"access":"abc123"}} access abc123', '{"token":"[secret]"} access [secret]'],
  ['{"token":"abc\\u0031\\u00323"} abc123', '{"token":"[secret]"} [secret]'],
  ['{"token":"abc\\q123"} abc\\q123', '{"token":"[secret]"} [secret]'],
  [
    `${JSON.stringify(JSON.stringify({ token: 'a"b"/c\\', id: 1 }))} a"b"/c\\`,
    `${JSON.stringify('{"token":"[secret]","id":1}')} [secret]`,
  ],
])('the text %s is recorded as %s', async (result, recorded) => {
  expect((await recordOf({}, `Got ${result}`)).result).toBe(`Got ${recorded}`);
});

test.each([
  [
    { pin: '1234', a: 'is 1234', b: 'x12345', c: null, d: 'pin1234' },
    { pin: '[secret]', a: 'is [secret]', b: 'x12345', c: null, d: 'pin[secret]' },
  ],
  [
    { pin: '4821', order: '9f4821ce-0b1d', payee: 'NL91ABNA4821' },
    { pin: '[secret]', order: '9f4821ce-0b1d', payee: 'NL91ABNA4821' },
  ],
  [
    { pin: '12345678', a: 'x12345678x' },
    { pin: '[secret]', a: 'x[secret]x' },
  ],
  [
    { body: '{"token":"abc123"}', a: 'is abc123' },
    { body: '{"token":"[secret]"}', a: 'is [secret]' },
  ],
])('the arguments %j are recorded as %j', async (args, recorded) => {
  expect((await recordOf(args)).args).toEqual(recorded);
});

test("a caller's secret is taken out of arguments that have none of their own", async () => {
  expect((await recordOf({ a: 'is abc12345' }, 1, {}, { ...ann, token: 'abc12345' })).args).toEqual({
    a: 'is [secret]',
  });
});

test('a listed secret is known by the end of its path, also in a result', async () => {
  const inputSchema = {
    type: 'object',
    properties: { card: { type: 'object', properties: { code: { type: 'string' } } } },
  };
  expect((await recordOf({}, { code: 'abc' }, { inputSchema, secrets: ['card.code'] })).result).toBe(
    '{"code":"[secret]"}',
  );
});

test('a result that is a secret as a whole is not recorded, however short', async () => {
  const outputSchema = { type: 'array', items: { type: 'boolean' }, writeOnly: true };
  expect((await recordOf({}, [true], { outputSchema })).result).toBe('[secret]');
});

test.each([
  [{ body: '{"user":"ann","token":"abc12345"}' }, 'pending'],
  [{ body: { user: 'ann', token: 'abc12345' } }, 'pending'],
  [{ body: '{"user":"is abc12345","token":"abc12345"}' }, 'invalid'],
  [{ body: { user: 'is abc12345', token: 'abc12345' } }, 'invalid'],
  [{ body: '{"to":"is abc12345"}', token: 'abc12345' }, 'invalid'],
  [{ body: { user: 'ann', command: 'send {"token":"abc; rm x"} now' } }, 'invalid'],
  [{ body: { 'key abc12345': 1 }, token: 'abc12345' }, 'invalid'],
])('a write of %j is %s, since an approver must see all but secret fields', async (args, status) => {
  expect((await small({ inputSchema: ANY }).box.call({ name: 'pay', arguments: args })).status).toBe(status);
});

test('two short secrets in JSON text are not the same call', async () => {
  const { box } = small({ inputSchema: ANY }, { rules: [ALLOW] });
  const send = async (pin) => (await box.call({ name: 'pay', arguments: { body: `{"pin":"${pin}"}` } }, mine)).status;
  expect([await send(1), await send(1), await send(2)]).toEqual(['ok', 'ok', 'invalid']);
});

test("of what a schema's parse gives, only what may come of a secret is taken out", async () => {
  const upper = z.string().transform((text) => text.toUpperCase());
  const inputSchema = z
    .object({
      user: upper,
      login: z.object({ site: upper, token: upper }),
      region: z.string().default('north'),
      note: z.string(),
    })
    .transform(({ note, ...rest }) => ({ ...rest, moved: note, header: `Key ${rest.login.token.length}` }));
  const args = { user: 'annie', login: { site: 'shop', token: 'abc12345' }, note: 'hello' };
  const { result } = await recordOf(args, 'ANNIE SHOP ABC12345 north hello Key 8', { inputSchema });
  expect(result).toBe('ANNIE SHOP [secret] north hello [secret]');
});

test('a secret is taken out of the numbers and keys of a result, whose other values stay', async () => {
  const result = { n: 1234, m: 12345, yes: true, no: null, '[secret]': 1, 'k 1234': 2, 'k [secret]': 3 };
  const recorded = { n: '[secret]', m: 12345, yes: true, no: null, '[secret]': 1, 'k [secret] 5': 2, 'k [secret]': 3 };
  expect(JSON.parse((await recordOf({ pin: '1234' }, result)).result)).toEqual(recorded);
});

test('a field that the output schema marks as secret is not recorded, though it is no text', async () => {
  const outputSchema = { type: 'object', properties: { ill: { type: 'boolean', writeOnly: true } } };
  expect((await recordOf({}, { ill: true }, { outputSchema })).result).toBe('{"ill":"[secret]"}');
});

test("a caller's secret is taken out of their other fields, but their tenant stays whole", async () => {
  const caller = { ...ann, token: 'acme', header: 'Bearer acme', tenant: 'acme' };
  expect((await recordOf({}, 1, {}, caller)).callerDetails).toEqual({
    ...caller,
    token: '[secret]',
    header: 'Bearer [secret]',
  });
});

test('a list whose items have a secret field keeps their other fields', async () => {
  const items = { type: 'object', properties: { code: { type: 'string', writeOnly: true } } };
  const { result } = await recordOf({}, [{ id: 1, code: 'abc' }], { outputSchema: { type: 'array', items } });
  expect(result).toBe('[{"id":1,"code":"[secret]"}]');
});

test.each(['approve', 'reject'])('JSON that is pasted into a note to %s loses its secrets', async (verb) => {
  const { box } = small();
  const { approvalId } = await box.call({ name: 'pay', arguments: {} }, mine);
  const { approval } = await box.approvals[verb](approvalId, { by: { id: 'sue' }, note: 'She sent {"pin":"4821"}.' });
  const kept = 'She sent {"pin":"[secret]"}.';
  expect([approval.decision.note, (await lastRecord(box)).note]).toEqual([kept, kept]);
});

test.each([
  ['ab/cd-ef', String.raw`ab\/cd-ef`, '[secret]'],
  ['abcd\ud83d', 'abcd%EF%BF%BD', '[secret]'],
  ['my token four', 'my four', 'my four'],
  ['ab/cd-ef', 'abcd-ef', 'abcd-ef'],
])('with the secret %j, the result %j is recorded as %j', async (password, result, recorded) => {
  const { box } = small({ effect: 'read', inputSchema: { password: 'string' }, run: () => result });
  await box.call({ name: 'pay', arguments: { password } });
  expect((await lastRecord(box)).result).toBe(recorded);
});

test('a caller that is an instance of a class is stored as its JSON', async () => {
  const { box } = small();
  const caller = Object.assign(Object.create({ toJSON: () => ({ role: 'clerk' }) }), { id: 'ann', hash: 'private' });
  await box.call(pay, { caller });
  expect((await lastRecord(box)).callerDetails).toEqual({ id: 'ann', role: 'clerk' });
});

test.each([JSON.stringify(JSON.stringify('{"token"\n:\n"hunter2"}')), String.raw`{\"token\"\t:\"hunter2\"}`])(
  'white space around a colon does not hide the secret in %s',
  async (text) => {
    const { box } = small({ effect: 'read', run: () => text });
    await box.call(pay);
    expect((await lastRecord(box)).result).toMatch(/^(?!.*hunter2).*\[secret\]/);
  },
);

test('a key that ends in a word is no name, and loses the secret in it', async () => {
  const { box } = small({ effect: 'read', inputSchema: { type: 'object', additionalProperties: true } });
  await box.call({ name: 'pay', arguments: { password: 'hunter2-hunter2', 'hunter2-hunter2-old': 1 } });
  expect(JSON.stringify(await lastRecord(box))).not.toContain('hunter2');
});

test('a secret of a result stays out of the error that says why the result does not fit', async () => {
  const outputSchema = z.object({ token: z.string().refine(() => false, { error: ({ input }) => `Not ${input}.` }) });
  const { box } = small({ effect: 'read', outputSchema, run: () => ({ token: 'made-key' }) });
  await box.call(pay);
  expect((await lastRecord(box)).error).toContain('Not [secret].');
});

test('a secret stays out of the path of a repair', async () => {
  const inputSchema = { type: 'object', properties: { password: {} }, additionalProperties: { type: 'number' } };
  const { box } = small({ effect: 'read', inputSchema });
  await box.call({ name: 'pay', arguments: { password: 'hunter2hunter2', hunter2hunter2: '1' } });
  expect((await lastRecord(box)).repairs).toMatchObject([{ path: '[secret]' }]);
});
