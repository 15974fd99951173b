import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { execute, project, ROOT } from '../support/cli.ts';

test("a rule that names one tool gets that tool's arguments, and a pg pool fits with no cast", async () => {
  const folder = project({
    'main.ts': `
      import pg from 'pg';
      import { createToolbox, defineTool, type Rule, type Tool, type ToolSource } from 'toolcrib';
      import { postgresStore } from 'toolcrib/store';

      const base = { description: '', effect: 'write', run() {} } as const;
      const refund = defineTool({ ...base, name: 'refund', inputSchema: { amount: 'number' } });
      const search = defineTool({ ...base, name: 'search_orders', inputSchema: { query: 'string' } });
      declare const source: ToolSource;
      declare const bound: Tool[];
      declare const shared: Rule[];

      const toolbox = createToolbox({
        tools: [refund, search, source],
        rules: [
          { name: 'a', tools: '*', action: 'deny', when: async ({ tool, args, caller, context }) => context.may(caller, tool.name, args.any) },
          { name: 'b', tools: 'refund', action: 'deny', callers: (caller) => caller.role === 'trainee' },
          { name: 'c', tools: 'refund', action: 'ask', when: ({ args }) => args.amount > 5, approver: ['caller', ({ by }) => by.role === 'boss'] },
          // @ts-expect-error: a refund has no query
          { name: 'd', tools: 'refund', action: 'allow', when: ({ args }) => args.query },
          { name: 'e', tools: ['refund', 'search_orders'], action: 'allow', when: ({ args }) => 'query' in args && args.query.length < 9 },
          { name: 'f', tools: 'from_a_server', action: 'allow', when: ({ args }) => args.path === 'notes.md' },
          // @ts-expect-error: the \`return\` is missing
          { name: 'g', tools: 'refund', action: 'deny', when: ({ args }) => { args.amount > 5000; } },
          // @ts-expect-error: the same, in an async function
          { name: 'h', tools: 'refund', action: 'deny', callers: async (caller) => { caller.role === 'trainee'; } },
          // @ts-expect-error: a list of names has the arguments of those tools
          { name: 'i', tools: ['refund'], action: 'deny', when: ({ args }) => args.amuont > 5000 },
          // @ts-expect-error: under a glob, their types are unknown
          { name: 'j', tools: '*', action: 'deny', when: ({ args }) => args.amuont > 5000 },
        ],
        limits: [{ tools: 'search_*', max: 30, every: '1m', per: (caller) => caller.tenant }],
        store: postgresStore(new pg.Pool()),
      });
      createToolbox({ tools: source, rules: shared });
      createToolbox({ tools: bound, rules: [...shared, { tools: 'x', action: 'ask', when: ({ args }) => 'path' in args }] });

      const call = { name: 'refund', arguments: '{}' };
      const { approvalId } = await toolbox.call(call);
      await toolbox.approvals.approve(approvalId, { by: { id: 'reviewer-1' } });
      const outcome = await toolbox.call(call);
      if (outcome.status === 'pending') outcome.approvalId.length;
      // @ts-expect-error: only a pending call is sure to have one
      outcome.approvalId.length;
    `,
  });
  await expectToCompile(folder);
});

test('a caller and a context that Register declares cannot be left out', async () => {
  const folder = project({
    'main.ts': `
      import { createToolbox, type Model, runLoop } from 'toolcrib';
      import { gatedTools } from 'toolcrib/ai-sdk';
      import { gateMiddleware } from 'toolcrib/langchain';
      import * as agents from 'toolcrib/openai-agents';

      declare module 'toolcrib' {
        interface Register { caller: { id: string; role: string }; context: { db: string } }
      }
      declare const model: Model;
      const [toolbox, call] = [createToolbox({ tools: [] }), { name: 'a' }];
      const [caller, context] = [{ id: 'ann', role: 'clerk' }, { db: '' }];

      toolbox.call(call, { caller, context });
      runLoop({ model, toolbox, prompt: 'a', caller, context });
      toolbox.for('anthropic', { caller }).answer({}, { context });
      toolbox.for('anthropic').answer({}, { caller, context });
      gatedTools(toolbox, 'anthropic', { conversationId: 'a', caller, context });
      // @ts-expect-error
      toolbox.call(call);
      // @ts-expect-error
      toolbox.call(call, { caller });
      // @ts-expect-error
      toolbox.call(call, { context });
      // @ts-expect-error
      runLoop({ model, toolbox, prompt: 'a', context });
      // @ts-expect-error
      runLoop({ model, toolbox, prompt: 'a', caller });
      // @ts-expect-error
      toolbox.for('anthropic', { caller }).answer({});
      // @ts-expect-error
      toolbox.for('anthropic').answer({}, { context });
      // @ts-expect-error
      gatedTools(toolbox, 'anthropic', { conversationId: 'a', context });
      // @ts-expect-error
      agents.gatedTools(toolbox, 'openai-chat', { conversationId: 'a', caller });
      // @ts-expect-error
      gateMiddleware(toolbox, 'anthropic', { conversationId: 'a', context });
    `,
  });
  await expectToCompile(folder);
});

async function expectToCompile(folder) {
  for (const name of ['@types', 'pg', 'ai'])
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name), 'junction');
  const args = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'main.ts'];
  expect(await execute(join(ROOT, 'node_modules/.bin/tsc'), args, { cwd: folder })).toMatchObject({
    stdout: '',
    code: 0,
  });
}
