import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { project } from '../support/cli.ts';

const CONFIG = `
  import { appendFileSync } from 'node:fs';
  import { createToolbox, defineTool } from 'toolcrib';

  export const caller = { id: 'teller-1' };
  export const context = { branch: 'north' };

  export default createToolbox({
    tools: [
      defineTool({
        name: 'get_balance',
        description: 'Return a balance.',
        effect: 'read',
        stage: 'ENRICHMENT',
        inputSchema: { account: 'string' },
        run({ account }, { caller, context }) {
          if (account === 'broken') throw new Error('connection to db-3 lost');
          return { account, balance: 40, caller, branch: context.branch };
        },
      }),
      defineTool({
        name: 'pay',
        description: 'Make a payment.',
        effect: 'write',
        inputSchema: { amount: 'number', password: 'string' },
        run({ amount, password }) {
          if (amount < 0) throw new Error('bad amount for ' + password);
          appendFileSync('payments.txt', amount + '\\n');
          return 'Paid.';
        },
      }),
    ],
    rules: [{ name: 'small', tools: 'pay', action: 'allow', when: ({ args }) => args.amount < 10 }],
  });`;

/** A project with a read and a write, and the amounts that the write has really paid. */
export function bank() {
  const folder = project({ 'toolcrib.config.mjs': CONFIG });
  const file = join(folder, 'payments.txt');
  return {
    folder,
    payments: () => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n').map(Number) : []),
  };
}
