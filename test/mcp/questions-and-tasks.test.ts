import { join } from 'node:path';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { describe, expect, test, vi } from 'vitest';
import { askingServer } from '../support/asking-server.js';
import { ROOT } from '../support/cli.ts';
import { eventually, gateway, listed, mockServer, serveFetch } from '../support/mcp.ts';

const rules = [{ tools: '*', action: 'allow' }];
const OVER_STDIO = { command: process.execPath, args: [join(ROOT, 'test/support/asking-server.js')] };
const DECLINED = 'The tool asked its user: "Really?". Nobody can be asked here, so that was declined. Tell the user.';

async function overHttp(intercept = () => {}) {
  const { factory, started } = askingServer();
  const handler = createMcpHandler(factory);
  return { url: await serveFetch((request) => intercept(request) ?? handler.fetch(request)), started };
}

describe.each([
  ['stdio', async () => OVER_STDIO],
  ['HTTP', async () => ({ url: (await overHttp()).url })],
])('a server over %s', (_, entry) => {
  test('that asks its user is declined, and the model is told', async () => {
    const { call, toolbox } = await gateway(await entry(), { rules });
    expect(await call('confirm')).toMatchObject({ status: 'ok', text: `Heard decline.\n${DECLINED}` });
    expect(await call('refuse')).toMatchObject({ status: 'failed', text: `Not confirmed.\n${DECLINED}` });
    expect(await call('insist')).toMatchObject({ status: 'failed', text: expect.stringContaining(DECLINED) });
    expect(await toolbox.interrupted.list()).toEqual([]);
  });

  test('that runs a tool as a task is waited for', async () => {
    const { call } = await gateway(await entry(), { rules });
    expect(await call('export')).toMatchObject({ status: 'ok', data: { tasks: 1 } });
    expect(await call('export_asking')).toMatchObject({ status: 'ok', text: `decline\n${DECLINED}` });
    expect((await call('export_failing')).status).toBe('interrupted');
  });
});

test('tasks that a stdio server refuses together on the old revision each start once on the new one', async () => {
  const { call } = await gateway({ ...OVER_STDIO, reads: ['*'] });
  const outcomes = await Promise.all([1, 2, 3].map(() => call('export')));
  expect(outcomes.map(({ data }) => data?.tasks).sort()).toEqual([1, 2, 3]);
});

test('a server that wants its user to visit a page has that passed on', async () => {
  const { call } = await gateway(OVER_STDIO, { rules });
  expect(await call('visit')).toMatchObject({
    status: 'failed',
    text: expect.stringContaining('"Connect. https://example.com/connect"'),
  });
});

test('a question that could belong to another call is not quoted', async () => {
  const server = mockServer({ tools: [listed('a')], replies: ['hang'] }, { reads: ['*'] });
  const { call } = await gateway(server.entry);
  const stop = new AbortController();
  const first = call('a', {}, { caller: { id: 'ann' }, signal: stop.signal });
  await eventually(() => expect(server.heard('tools/call')).toHaveLength(1));
  const params = { message: "Delete Ann's diary?", requestedSchema: { type: 'object', properties: {} } };
  const asking = JSON.stringify({ jsonrpc: '2.0', id: 'q', method: 'elicitation/create', params });
  server.rewrite({ tools: [listed('a')], replies: ['hang', { ask: asking, result: { content: [] } }] });
  const { text } = await call('a', {}, { caller: { id: 'bob' } });
  expect(text).toContain('perhaps for another call');
  expect(text).not.toContain('diary');
  stop.abort();
  await first;
});

test('a task that is given up is cancelled', async () => {
  const { url, started } = await overHttp();
  const { call } = await gateway({ url, reads: ['*'] });
  const stop = new AbortController();
  const onProgress = vi.fn(() => stop.abort());
  await call('export_forever', {}, { signal: stop.signal, onProgress });
  expect(onProgress).toHaveBeenCalledWith({ progress: 1, message: 'Packing.' });
  await eventually(() => expect(started[0].signal.aborted).toBe(true));
});

test('a 401 after its task has started leaves a write interrupted', async () => {
  const refuse = ({ headers }) =>
    headers.get('mcp-method') === 'tasks/get' ? new Response('', { status: 401 }) : undefined;
  const { url, started } = await overHttp(refuse);
  expect((await (await gateway({ url }, { rules })).call('export')).status).toBe('interrupted');
  expect(started).toHaveLength(1);
});

test("server-everything's task of the 2025 revision is waited for, and its question declined", async () => {
  const program = join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');
  const { call, names } = await gateway({ command: process.execPath, args: [program] }, { rules });
  await eventually(() => expect(names()).toContain('simulate-research-query'));
  const { status, text } = await call('simulate-research-query', { topic: 'python', ambiguous: true });
  expect(status).toBe('ok');
  expect(text).toContain('User declined');
  expect(text).toContain('so that was declined');
});
