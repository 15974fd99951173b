// Remakes the pictures in docs/images from the fraud-review example. It needs Chromium, and the font Inter for their look.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createToolbox, memoryStore } from 'toolcrib';
import { createConsole } from 'toolcrib/console';
import example, { caller } from '../examples/fraud-review/toolcrib.config.ts';
import { launch } from '../test/console/launch.ts';

const toolbox = createToolbox({ tools: example.tools({ all: true }), rules: example.rules, store: memoryStore() });
const reason = '50 times the usual amount, from a new device abroad, hours after a change of contact details.';
await toolbox.call({ name: 'freeze_account', arguments: { customer_id: 'CUST-1001', reason } }, { caller });

const { listener } = createConsole({
  toolbox,
  authenticate: () => ({ user: { id: 'dana', role: 'supervisor' }, may: ['approve'] }),
});
const server = createServer(listener).listen(0, '127.0.0.1');
await once(server, 'listening');
const browser = await launch('chromium');

async function visit(view, viewport) {
  const page = await browser.newPage({ viewport });
  await page.goto(`http://127.0.0.1:${server.address().port}/?view=${encodeURIComponent(view)}`);
  return page;
}

try {
  const approvals = await visit('approvals', { width: 960, height: 630 });
  await approvals.getByRole('button', { name: 'Approve' }).waitFor();
  await approvals.locator('.tabs .count').waitFor();
  await approvals.screenshot({ path: 'docs/images/console-approvals.png' });

  const tool = await visit('tool?name=get_transaction_history&api=openai-responses', { width: 1100, height: 900 });
  await tool
    .getByRole('region', { name: 'What the model is told' })
    .screenshot({ path: 'docs/images/console-tool.png' });
} finally {
  await browser.close();
  server.close();
  await toolbox.close();
}
