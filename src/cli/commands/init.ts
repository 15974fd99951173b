import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { CONFIG_NAMES, isModule } from '../find-config.ts';
import { commandLine } from '../next-steps.ts';
import type { Session } from '../session.ts';
import { DATABASE, makeStateFolder, STATE_FOLDER } from '../state-folder.ts';

const POLICY_NAME = 'policy.yaml';

/** Valid as TypeScript and as JavaScript. */
const TEMPLATE = `import { createToolbox, defineTool, ToolError } from 'toolcrib';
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
  store: sqliteStore(new URL('${STATE_FOLDER}/${DATABASE}', import.meta.url)),
});
`;

export function registerInit(program: Command, session: Session): void {
  program
    .command('init')
    .description('write a config with one example tool, or with the tools of an API')
    .addHelpText(
      'after',
      '\nWith --openapi, the config sends API_TOKEN as the first security scheme asks, and is deferred if it has many tools.',
    )
    .option('--openapi <file>', 'use the operations of this OpenAPI or Swagger document, and write a policy too')
    .action(async ({ openapi }: { openapi?: string }) => {
      const path = session.configOption ?? CONFIG_NAMES[0];
      if (!isModule(path)) throw new Error(`A config is a module. End ${path} with .ts, .js or .mjs.`);
      const candidates = session.configOption ? [path] : CONFIG_NAMES;
      const existing = candidates.find((candidate) => existsSync(candidate));
      if (existing) throw new Error(`${existing} already exists. Edit it, or name another file with --config.`);
      if (openapi !== undefined) return initFromApi(openapi, path, session);

      makeStateFolder(path);
      writeFileSync(path, TEMPLATE, { flag: 'wx' });
      session.report({ created: path }, () => [
        `Wrote ${path}. Try:`,
        `  npx ${commandLine(['call', 'get_order', '{"orderId":"A-1042"}'], session)}`,
        `  npx ${commandLine(['compile', path, '--for', 'openai-responses'], {})}`,
      ]);
    });
}

async function initFromApi(documentPath: string, path: string, session: Session): Promise<void> {
  const policyPath = join(dirname(path), POLICY_NAME);
  if (existsSync(policyPath))
    throw new Error(`${policyPath} already exists. Move it, or use --config in another folder.`);
  const { starterFor } = await import('../init-openapi.ts');
  const { config, policy, summary } = starterFor(documentPath, path, POLICY_NAME);

  makeStateFolder(path);
  writeFileSync(policyPath, policy, { flag: 'wx' });
  writeFileSync(path, config, { flag: 'wx' });
  session.report({ created: path, policy: policyPath }, () => [
    `Wrote ${path} and ${policyPath}.`,
    ...summary,
    'Try:',
    `  npx ${commandLine(['manifest'], session)}`,
    `  npx ${commandLine(['lint'], session)}`,
  ]);
}
