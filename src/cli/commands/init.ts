import { existsSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { CONFIG_NAMES, isModule } from '../find-config.ts';
import { commandLine } from '../next-steps.ts';
import type { Session } from '../session.ts';
import { DATABASE, makeStateFolder, STATE_FOLDER } from '../state-folder.ts';

/** Valid as TypeScript and as JavaScript. */
const TEMPLATE = `import { fileURLToPath } from 'node:url';
import { createToolbox, defineTool, ToolError } from 'toolcrib';
import { sqliteStore } from 'toolcrib/store';

const orders = new Map([['A-1042', { status: 'shipped', total: 59.9 }]]);

const getOrder = defineTool({
  name: 'get_order',
  description: 'Return the status and total of one order. Use this when the user asks where an order is.',
  effect: 'read', // a 'write' asks for approval, unless a rule allows it
  inputSchema: {
    type: 'object',
    properties: { orderId: { type: 'string', description: 'An order id such as A-1042.' } },
    required: ['orderId'],
  },
  run({ orderId }) {
    const order = orders.get(orderId);
    if (!order) throw new ToolError(\`There is no order \${orderId}. Ask the user to check the id.\`);
    return order;
  },
});

// Import this toolbox in your app, and the app and the CLI share one record.
export default createToolbox({
  tools: [getOrder],
  store: sqliteStore(fileURLToPath(new URL('${STATE_FOLDER}/${DATABASE}', import.meta.url))),
});
`;

export function registerInit(program: Command, session: Session): void {
  program
    .command('init')
    .description('write a config with one example tool')
    .action(() => {
      const path = session.configOption ?? CONFIG_NAMES[0];
      if (!isModule(path)) throw new Error(`A config is a module. End ${path} with .ts, .js or .mjs.`);
      const candidates = session.configOption ? [path] : CONFIG_NAMES;
      const existing = candidates.find((candidate) => existsSync(candidate));
      if (existing) throw new Error(`${existing} already exists. Edit it, or name another file with --config.`);

      makeStateFolder(path);
      writeFileSync(path, TEMPLATE, { flag: 'wx' });
      session.report({ created: path }, () => [
        `Wrote ${path}. Try:`,
        `  npx ${commandLine(['call', 'get_order', '{"orderId":"A-1042"}'], session)}`,
        `  npx ${commandLine(['compile', path, '--for', 'openai-responses'], {})}`,
      ]);
    });
}
