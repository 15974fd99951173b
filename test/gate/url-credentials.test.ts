import { ToolError, toolContent } from 'toolcrib';
import { expect, test } from 'vitest';
import { lastRecord, pay, small } from './small-toolbox.ts';

const failing = (error) => small({ effect: 'read', run: () => error }).box;

test.each([
  ['postgres://app:hunter2@db.internal/shop', 'postgres://[secret]@db.internal/shop'],
  ['postgres://app:1hunter2/x@db', 'postgres://[secret]@db'],
  ['redis://:hunter2@cache:6379', 'redis://[secret]@cache:6379'],
  ['https://hunter2@example.com/a.git', 'https://[secret]@example.com/a.git'],
  ['mysql://app:a/b#c@hunter2@db', 'mysql://[secret]@db'],
  ['{"dsn":"amqp:\\/\\/app:hunter2@mq"}', '{"dsn":"amqp:\\/\\/[secret]@mq"}'],
  ['https://example.com/?page=2&api_key=hunter2&q=a', 'https://example.com/?page=2&api_key=[secret]&q=a'],
  ['https://example.com/f?X-Amz-Signature=hunter2 failed', 'https://example.com/f?X-Amz-Signature=[secret] failed'],
  ['jdbc:sqlserver://db;user=app;password=hunter2;a=b', 'jdbc:sqlserver://db;user=app;password=[secret];a=b'],
])('the credentials of %s reach neither the model nor the record', async (url, shown) => {
  const box = failing(new ToolError(`Lost ${url}`, { cause: new Error(url) }));
  expect((await box.call(pay)).text).toBe(`Lost ${shown}`);
  const record = await lastRecord(box);
  expect(record.error).toContain(`Caused by: Error: ${shown}`);
  expect(JSON.stringify(record)).not.toContain('hunter2');
});

test.each([
  'https://example.com:8443/users/ann@example.com',
  'https://example.com:8/users/ann@example.com',
  'https://example.com/?monkey=1&keyboard=2&signatures=3',
  'http://[::1]:80/@ann?next_token=7',
  'See https://example.com or write to ann@example.com',
])('%s stays as it is', async (text) => {
  expect((await failing(new ToolError(text)).call(pay)).text).toBe(text);
});

test('a secret argument that is such a URL stays off the record whole', async () => {
  const run = ({ secret }) => new ToolError(`Lost ${secret}`, { cause: new Error(secret) });
  const { box } = small({ effect: 'read', inputSchema: { secret: 'string' }, run });
  await box.call({ name: 'pay', arguments: { secret: 'https://example.com/hunter2?key=1' } });
  expect(JSON.stringify(await lastRecord(box))).not.toContain('hunter2');
});

test('a signed link in a result that is no failure reaches the model whole', async () => {
  const link = 'https://example.com/f?sig=abc';
  expect((await failing(toolContent([{ type: 'text', text: link }])).call(pay)).text).toBe(link);
});
