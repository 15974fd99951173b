import { existsSync, readFileSync } from 'node:fs';
import { createToolbox, ToolError, toolContent } from 'toolcrib';
import { memoryStore } from 'toolcrib/store';
import { expect, test } from 'vitest';
import { ALLOW_ALL, collect, onEveryStore, spyTool } from '../support/stores.ts';
import { watched } from '../support/watched-store.ts';
import { lastRecord, pay, small } from './small-toolbox.ts';

const SECRET = 'hunter2 "&é';
const inputSchema = {
  type: 'object',
  properties: {
    user: { type: 'string' },
    phrase: { type: 'string', writeOnly: true, minLength: 9 },
    hosts: { type: 'array', items: { type: 'object', properties: { door: { type: 'string', format: 'password' } } } },
    iban: { type: 'string' },
    apiKey: { type: 'string' },
    count: { type: 'number' },
  },
};
const login = (spec) => spyTool('login', 'write', { inputSchema, secrets: ['iban'], ...spec });
const reviewer = { id: 'reviewer' };

async function traces(call, spec, options = {}) {
  const store = watched(memoryStore());
  const events = [];
  const listen = (event) => events.push(event);
  const toolbox = createToolbox({ tools: [login(spec)], rules: ALLOW_ALL, store, ...options });
  const outcome = await toolbox.call({ name: 'login', ...call }, { key: 'k', onVerdict: listen, onProgress: listen });
  return { outcome, record: (await toolbox.audit.list())[0], all: JSON.stringify([store.written, events]) };
}

test.each([
  ['writeOnly', { phrase: SECRET }],
  ['format: password, in a list', { hosts: [{ door: SECRET }] }],
  ['listed on the tool', { iban: SECRET }],
  ['well known', { apiKey: SECRET }],
])('a secret that is %s reaches the handler, and nothing else', async (_, args) => {
  const { outcome, all } = await traces({ arguments: args }, { run: (given) => given });
  expect(outcome.result).toEqual(args);
  expect(all).toContain('[secret]');
  expect(all).not.toContain('hunter2');
});

test.each([
  [
    'an error',
    ({ phrase }) => Promise.reject(new Error('no', { cause: new Error(`GET /?p=${encodeURIComponent(phrase)}`) })),
  ],
  ['a ToolError', ({ phrase }) => Promise.reject(new ToolError(`${phrase} is wrong`))],
  ['JSON in a result', (args) => ({ sent: JSON.stringify(args) })],
  ['a key of a result', ({ phrase }) => ({ [phrase]: 1 })],
  [
    'a block',
    ({ phrase }) =>
      toolContent([
        { type: 'text', text: phrase },
        { type: 'resource_link', name: 'n', uri: phrase },
      ]),
  ],
  ['progress', ({ phrase }, { progress }) => progress({ progress: 1, message: phrase })],
  ['the place where a result is cut', ({ phrase }) => `${'x'.repeat(49_993)}${phrase}`],
])('an echo in %s is not kept', async (_, run) => {
  expect((await traces({ arguments: { phrase: SECRET } }, { run })).all).not.toContain('hunter2');
});

test.each([
  ['as encodeURIComponent writes it', "hunter2%20!*'()~"],
  ['as URLSearchParams writes it', 'hunter2+%21*%27%28%29%7E'],
  ['as an OpenAPI tool sends it', 'hunter2%20%21%2A%27%28%29~'],
  ["as Python's and Go's forms have it", 'hunter2+%21%2A%27%28%29~'],
])('a secret that is echoed %s is not kept', async (_, echo) => {
  const { record } = await traces({ arguments: { phrase: "hunter2 !*'()~" } }, { run: () => `p=${echo}` });
  expect(record.result).toBe('p=[secret]');
});

test('secret fields of a result are not kept, also when present shapes it', async () => {
  const spec = {
    run: () => ({ access_token: SECRET, nextPageToken: 'p2' }),
    present: (result) => `Use ${result.access_token}`,
  };
  const { outcome, record, all } = await traces({}, spec);
  expect(outcome.text).toBe(`Use ${SECRET}`);
  expect(record.result).toBe('Use [secret]');
  expect(all).not.toContain('hunter2');
});

test.each([
  ['did not parse', { arguments: '{"phrase":"hunter2' }, { argsLength: 18 }],
  ['are not an object', { arguments: '["hunter2"]' }, { argsLength: 11 }],
  ['name no tool', { name: 'logn', arguments: { phrase: 'hunter2' } }, { argsLength: 20 }],
  ['have a stray key', { arguments: { phrse: 'hunter2', count: [] } }, { args: { phrse: '[not kept]', count: [] } }],
  [
    'have very many stray keys',
    { arguments: Object.fromEntries(Array.from({ length: 80 }, (_, i) => [`k${i}`, 'hunter2'])) },
    { outcome: 'invalid' },
  ],
  [
    'have a secret that is not valid',
    { arguments: { phrase: 'hunter2' } },
    { args: { phrase: '[secret]' }, fields: ['phrase'] },
  ],
])('of arguments that %s, little is kept', async (_, call, kept) => {
  const { record, all } = await traces(call);
  expect(record).toMatchObject(kept);
  expect(all).not.toContain('hunter2');
});

test.each([
  ['an argument', { user: '{"Password" : "hunter2 \\" hunter2"}' }, () => ''],
  ['an argument that is cut off and not valid', { hosts: '[{"apiKey":"hunter2' }, () => ''],
  ['a result', {}, () => JSON.stringify({ access_token: SECRET }, null, 2)],
  ['a block', {}, () => toolContent([{ type: 'text', text: '{"iban":"hunter2"}' }])],
  ['an error', {}, () => Promise.reject(new Error('401 for {"new_pin":"hunter2"}'))],
  ['the echo of a key file', { phrase: '{"secret":"x","id":"hunter2"}' }, ({ phrase }) => phrase],
])('a secret field of JSON text in %s is not kept', async (_, args, run) => {
  const { all } = await traces({ arguments: args }, { run });
  expect(all).toContain('[secret]');
  expect(all).not.toContain('hunter2');
});

test('JSON text keeps its other fields, and cannot hide another argument', async () => {
  const inputSchema = { to: 'string', memo: 'string' };
  const args = { to: 'GB29', memo: '{"token":"GB29","pin":1234,"n":1}' };
  const { record } = await traces({ arguments: args }, { inputSchema, secrets: [] });
  expect(record.args).toEqual({ to: 'GB29', memo: '{"token":"[secret]","pin":"[secret]","n":1}' });
});

test.each([
  ['is repeated in another field', { apiKey: SECRET, user: `me:${SECRET}` }, 'me:[secret]'],
  ['is a field of JSON inside other text', { user: `sh '{"token":"$(hunter2)"}'` }, `sh '{"token":"[secret]"}'`],
])('a secret that %s stops a write, and is masked in a read', async (_, args, user) => {
  const write = await traces({ arguments: args });
  expect(write.outcome).toMatchObject({ status: 'invalid', fields: ['user'] });
  const read = await traces({ arguments: args }, { effect: 'read' });
  expect([read.outcome.status, read.record.args.user]).toEqual(['ok', user]);
  expect(write.all + read.all).not.toContain('hunter2');
});

test.each([
  [{ iban: '123', user: '123 Main Street' }],
  [{ iban: '1234', user: 'GB29NWBK601612345' }],
  [{ iban: 'count', count: 5 }],
])('a short secret or a name in %j hides nothing else, and stops nothing', async (args) => {
  const { outcome, record } = await traces({ arguments: args });
  expect([outcome.status, record.args]).toEqual(['ok', { ...args, iban: '[secret]' }]);
});

test('writeOnly: false says that a text holds no secret, whatever it looks like', async () => {
  const spec = {
    inputSchema: { type: 'object', properties: { code: { type: 'string', writeOnly: false } } },
    secrets: [],
  };
  const args = { code: 'const example = {"password": "change me"};' };
  expect((await traces({ arguments: args }, spec)).record).toMatchObject({ outcome: 'ok', args });
});

test('keys of a result that are both secrets keep their values apart', async () => {
  const { record } = await traces(
    { arguments: { phrase: SECRET, iban: 'GB29' } },
    { run: () => ({ [SECRET]: 1, GB29: 2 }) },
  );
  expect(Object.values(JSON.parse(record.result))).toEqual([1, 2]);
});

test('a keyed read whose result held a secret is made again, so that a repeat gets it whole', async () => {
  const look = spyTool('look', 'read', { run: () => ({ token: SECRET }) });
  const toolbox = createToolbox({ tools: [look] });
  for (const _ of [1, 2])
    expect((await toolbox.call({ name: 'look' }, { key: 'k' })).result).toEqual({ token: SECRET });
});

test.each([
  ['reverses', (users) => users.toReversed(), undefined],
  ['drops the first of', (users) => users.slice(1), undefined],
  ['renames one of', ([ann, bob]) => [{ ...ann, user: 'bob' }, bob], undefined],
  ['adds to', (users) => [...users, { user: 'eve' }], ['ann pw-of-ann', 'bob pw-of-bob', 'eve undefined']],
])('an edit that %s the items of a list moves no secret', async (_, change, expected) => {
  const tool = spyTool('add', 'write', { inputSchema: { users: { type: 'array' } } });
  const toolbox = createToolbox({ tools: [tool], store: memoryStore() });
  const call = () =>
    toolbox.call({
      name: 'add',
      arguments: { users: ['ann', 'bob'].map((user) => ({ user, password: `pw-of-${user}` })) },
    });
  const { approvalId, args } = await call();
  await toolbox.approvals.approve(approvalId, { by: reviewer, args: { users: change(args.users) } });
  await call();
  expect(tool.runs[0]?.users.map(({ user, password }) => `${user} ${password}`)).toEqual(expected);
});

test('a command cannot hide a part of itself behind the name of a secret', async () => {
  const user = `echo '"token":"'; rm -r data; echo '"'`;
  expect((await traces({ arguments: { user } })).record.args).toEqual({ user });
});

test.each(['Bearer hunter2', ' hunter2\n'])('the secret %j is known when it is echoed bare', async (apiKey) => {
  const { record } = await traces({ arguments: { apiKey } }, { run: () => 'hunter2 has expired.' });
  expect(record.result).toBe('[secret] has expired.');
});

test('a short secret is masked where it stands alone, and never hides a number from an approver', async () => {
  const { record } = await traces({ arguments: { iban: '12', count: 12 } }, { run: () => 'Code 12 failed at 1234.' });
  expect(record).toMatchObject({ args: { iban: '[secret]', count: 12 }, result: 'Code [secret] failed at 1234.' });
});

test('writeOnly: false says that a well-known name holds no secret', async () => {
  const spec = { inputSchema: { type: 'object', properties: { token: { type: 'string', writeOnly: false } } } };
  expect((await traces({ arguments: { token: 'ETH' } }, spec)).record.args).toEqual({ token: 'ETH' });
});

test('the hash of a secret depends on the store, or on hashKey', async () => {
  const digest = async (options) =>
    /twins:(\w+)/.exec((await traces({ arguments: { phrase: SECRET } }, {}, options)).all)[1];
  const hashKey = 'sixteen letters or more';
  expect(await digest()).not.toBe(await digest());
  expect(await digest({ hashKey })).toBe(await digest({ hashKey }));
});

onEveryStore((setUp) => {
  test('an approval holds no secret: its owner brings it again, and an edit cannot touch it', async () => {
    const { toolbox, path } = await setUp();
    const tool = login();
    const [owner, { approvals }] = [toolbox({ tools: [tool] }), toolbox({ tools: [tool] })];
    const call = (phrase) =>
      owner.call(
        { name: 'login', arguments: { user: 'ann', phrase } },
        { key: 'k', caller: { id: 'u', token: 'hunter2' } },
      );
    const { approvalId, args } = await call(SECRET);
    expect(args).toEqual({ user: 'ann', phrase: '[secret]' });
    for (const edit of [
      { phrase: 'my own phrase' },
      { apiKey: 'mine' },
      { user: '[secret]' },
      { hosts: [{ door: '[secret]' }] },
    ]) {
      expect((await approvals.approve(approvalId, { by: reviewer, args: edit })).message).toContain(
        "an edit can't touch",
      );
    }
    expect((await approvals.approve(approvalId, { by: reviewer, args: { user: 'bob' } })).ok).toBe(true);
    expect((await call('another phrase')).status).toBe('invalid');
    expect((await call(SECRET)).status).toBe('ok');
    expect(tool.runs).toEqual([{ user: 'bob', phrase: SECRET }]);

    const files = [path, `${path}-wal`]
      .filter((file) => path && existsSync(file))
      .map((file) => readFileSync(file, 'latin1'));
    expect(
      JSON.stringify([files, await approvals.list({ status: 'all' }), await collect(owner.audit.records())]),
    ).not.toContain('hunter2');
  });
});

test.each([
  ['`present` gives', { present: () => ({ token: 'made-key', note: 'Use made-key.' }) }],
  [
    '`present` repeats',
    { run: () => toolContent([{ type: 'text', text: '{"token":"made-key"}' }]), present: () => 'Use made-key.' },
  ],
])('a secret that %s is taken out of the text beside it', async (_, spec) => {
  const { box } = small({ effect: 'read', ...spec });
  await box.call(pay);
  expect((await lastRecord(box)).result).toContain('Use [secret].');
});
