import { createToolbox, defineTool, memoryStore } from 'toolcrib';
import { openapiTools } from 'toolcrib/openapi';
import { describe, expect, test } from 'vitest';
import { project, toolcrib } from '../support/cli.ts';
import { BASE, documentWith } from './api.ts';

const at = (method, path) => documentWith({ summary: 'Put the drafts away.' }, { method, path });
const BEFORE = at('post', '/drafts');

describe.each([
  ['DELETE /drafts', at('delete', '/drafts')],
  ['POST /orders', at('post', '/orders')],
])('an operation that moved to %s', (after, moved) => {
  test.each([
    ['as it is', (tool) => tool],
    ['in a tool that is made from it', (tool) => defineTool({ ...tool, timeout: '1m' })],
  ])('does not run on an earlier approval, %s', async (_, wrap) => {
    const store = memoryStore();
    const sent = [];
    const fetch = (url) => Response.json(sent.push(url));
    const start = async (document) =>
      createToolbox({ store, tools: (await openapiTools(document, { baseURL: BASE, fetch })).map(wrap) });
    const call = (toolbox) => toolbox.call({ name: 'op', arguments: {} }, { key: 'k' });

    const first = await start(BEFORE);
    const { approvalId } = await call(first);
    await first.approvals.approve(approvalId, { by: { id: 'reviewer' } });
    await call(await start(moved));
    expect(sent).toEqual([]);
  });

  test('is reported by diff', async () => {
    const cwd = project({ 'a.json': JSON.stringify(BEFORE), 'b.json': JSON.stringify(moved) });
    const { stdout, code } = await toolcrib(cwd, ['diff', 'a.json', 'b.json', '--json']);
    expect(code).toBe(1);
    expect(JSON.parse(stdout).changes).toMatchObject([{ tool: 'op', kind: 'power', before: 'POST /drafts', after }]);
  });
});
