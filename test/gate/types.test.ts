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
          { name: 'c', tools: 'refund', action: 'ask', when: ({ args }) => args.amount.toFixed(), approver: ({ by }) => by.role },
          // @ts-expect-error: a refund has no query
          { name: 'd', tools: 'refund', action: 'allow', when: ({ args }) => args.query },
          { name: 'e', tools: ['refund', 'search_*'], action: 'allow', when: ({ args }) => args.query },
          { name: 'f', tools: 'from_a_server', action: 'allow', when: ({ args }) => args.path },
        ],
        limits: [{ tools: 'search_*', max: 30, every: '1m', per: (caller) => caller.tenant }],
        store: postgresStore(new pg.Pool()),
      });
      createToolbox({ tools: source, rules: shared });
      createToolbox({ tools: bound, rules: [...shared, { tools: 'x', action: 'ask', when: ({ args }) => args.path }] });

      const call = { name: 'refund', arguments: '{}' };
      const { approvalId } = await toolbox.call(call);
      await toolbox.approvals.approve(approvalId, { by: { id: 'reviewer-1' } });
      const outcome = await toolbox.call(call);
      if (outcome.status === 'pending') outcome.approvalId.length;
      // @ts-expect-error: only a pending call is sure to have one
      outcome.approvalId.length;
    `,
  });
  for (const name of ['@types', 'pg'])
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name), 'junction');
  const args = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'main.ts'];
  expect(await execute(join(ROOT, 'node_modules/.bin/tsc'), args, { cwd: folder })).toMatchObject({
    stdout: '',
    code: 0,
  });
});
