import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../support/cli.ts';
import { eventually, gateway, listed, mockServer } from '../support/mcp.ts';

const KEY = 'made-up-0123456789abcdef';

function serverThatSays(words, { env, args = [] }) {
  const replies = [{ result: { isError: true, content: [{ type: 'text', text: words }] } }];
  const { entry } = mockServer({ tools: [listed('look')], replies, noise: [words] }, { env, reads: ['*'] });
  return { ...entry, args: [...entry.args, ...args] };
}

test.each([
  { env: { GITHUB_PERSONAL_ACCESS_TOKEN: KEY } },
  { env: { DATABASE_URL: `postgres://app:${KEY}@db.example/shop` } },
  { args: ['--api-key', KEY] },
  { args: [`--api-key=${KEY}`] },
  { args: ['--header', `Authorization: Bearer ${KEY}`] },
  { args: [`postgres://app:${KEY}@db.example/shop`] },
])('a key that a started server echoes reaches neither the model, the record nor the log: %j', async (given) => {
  const { toolbox, call, logged } = await gateway(serverThatSays(`Refused ${KEY}`, given));
  expect((await call('look')).text).toContain('Refused [secret]');
  expect(logged.join()).toContain('Refused [secret]');
  expect(JSON.stringify([await toolbox.audit.list(), logged])).not.toContain(KEY);
});

test.each(['hunter22', 'open!sesame'])('nor does a short password that is no word: %s', async (password) => {
  const env = { DATABASE_URL: `postgres://app:${password}@db.example/shop` };
  const { call } = await gateway(serverThatSays(`Refused ${password}`, { env }));
  expect((await call('look')).text).toContain('Refused [secret]');
});

test('nor does one that it prints as it fails to start', async () => {
  const { logged } = await gateway(mockServer({ exitAtStart: `Refused ${KEY}` }, { env: { API_KEY: KEY } }).entry);
  await eventually(() => expect(logged.join()).toContain('Refused [secret]'));
  expect(logged.join()).not.toContain(KEY);
});

test('other settings, and a password that could be an ordinary word, stay in results', async () => {
  const words = 'postgres reads /srv/notes/of/the/whole/team';
  const given = { env: { DB_PASSWORD: 'postgres' }, args: ['--root', '/srv/notes/of/the/whole/team'] };
  expect((await (await gateway(serverThatSays(words, given))).call('look')).text).toContain(words);
});

test.each([
  ['PWD', ''],
  ['GOOGLE_APPLICATION_CREDENTIALS', 'key.json'],
])('the path in %s stays in results', async (name, file) => {
  const path = join(project({ 'key.json': '{}' }), file);
  const { call } = await gateway(serverThatSays(`Read ${path}`, { env: { [name]: path } }));
  expect((await call('look')).text).toContain(`Read ${path}`);
});
