// The toolbox under stress. Its one write appends to a ledger file, so that what ran is known apart from the store.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { createToolbox, defineTool } from 'toolcrib';
import { postgresStore, sqliteStore } from 'toolcrib/store';

export function openBank({ folder, postgres, action, timeout }) {
  const pool = postgres && new pg.Pool({ connectionString: postgres, max: 4 });
  const transfer = defineTool({
    name: 'transfer',
    description: 'Move money.',
    effect: 'write',
    inputSchema: { reference: 'string' },
    timeout,
    async run({ reference }) {
      appendFileSync(join(folder, 'ledger'), `${reference}\n`);
      await setTimeout(Math.random() * 10);
      return `Moved ${reference}.`;
    },
  });
  const toolbox = createToolbox({
    tools: [transfer],
    rules: [{ name: 'transfers', tools: 'transfer', action }],
    store: pool ? postgresStore(pool) : sqliteStore(join(folder, 'crib.db')),
  });
  return {
    toolbox,
    transfer: (key) =>
      toolbox.call({ name: 'transfer', arguments: { reference: key } }, { key, caller: { id: 'ann' } }),
    /** The guest's data is erased again and again. */
    transferForGuest: (key) =>
      toolbox.call({ name: 'transfer', arguments: { reference: `guest-${key}` } }, { key, caller: { id: 'guest' } }),
    eraseGuest: () => toolbox.audit.erase({ caller: 'guest' }, { by: { id: 'dana' } }),
    async close() {
      await toolbox.close();
      await pool?.end();
    },
  };
}
