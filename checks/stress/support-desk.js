// A chat that refunds, with approval, and then mails twice. Each write appends to a ledger file, apart from the store.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { createToolbox, defineTool, runLoop } from 'toolcrib';
import { postgresStore, sqliteStore } from 'toolcrib/store';
import { scriptedModel } from 'toolcrib/testing';

export const STEPS = ['refund', 'mail', 'mail'];

export function openSupportDesk({ folder, postgres }) {
  const pool = postgres && new pg.Pool({ connectionString: postgres, max: 4 });
  const write = (name) =>
    defineTool({
      name,
      description: `Send a ${name}.`,
      effect: 'write',
      inputSchema: { line: 'string' },
      timeout: 2000,
      async run({ line }) {
        appendFileSync(join(folder, 'ledger'), `${line}\n`);
        await setTimeout(Math.random() * 50);
      },
    });
  const toolbox = createToolbox({
    tools: [write('refund'), write('mail')],
    rules: [{ name: 'mail', tools: 'mail', action: 'allow' }],
    store: pool ? postgresStore(pool) : sqliteStore(join(folder, 'crib.db')),
    hashKey: 'the key of the stress run',
  });
  // Like a real model, it never writes quite the same call twice.
  const model = scriptedModel(async ({ messages }) => {
    await setTimeout(Math.random() * 200);
    const step = messages.filter(({ role }) => role === 'assistant').length;
    const line = `${messages[0].content} ${step} ${crypto.randomUUID()}`;
    return step < STEPS.length ? { calls: [{ name: STEPS[step], arguments: { line } }] } : 'Done.';
  });
  const caller = { id: 'ann' };
  return {
    toolbox,
    caller,
    run: (conversationId, prompt) =>
      runLoop({ model, toolbox, caller, conversationId, stored: true, whileWaiting: 'keep', prompt }),
    async close() {
      await toolbox.close();
      await pool?.end();
    },
  };
}
