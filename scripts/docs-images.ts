// Remakes the pictures in docs/images. It needs Chromium, and the font Inter for their look.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { memoryStore } from 'toolcrib';
import { createConsole } from 'toolcrib/console';
import { toolboxOn } from '../examples/fraud-review/toolcrib.config.ts';
import { launch } from '../test/console/launch.ts';
import { payments } from '../test/console/payments.ts';

const { toolbox, pay } = payments(memoryStore());
for (const amount of [450, 350]) await pay(amount, { invoice: `R-${amount}` });
await pay(90, {}, { caller: { id: 'intern' } });
const { approvalId } = await pay(900, { notify: 'billing@nordholz-pay.example' });
await toolbox.approvals.approve(approvalId, {
  by: { id: 'sam', role: 'supervisor' },
  note: 'The amount matches the order.',
});

const browser = await launch('chromium');
const servers = [];

async function visit(toolbox, view, viewport) {
  const { listener } = createConsole({
    toolbox,
    authenticate: () => ({ user: { id: 'dana', role: 'supervisor' }, may: ['approve'] }),
  });
  const server = createServer(listener).listen(0, '127.0.0.1');
  servers.push(server);
  await once(server, 'listening');
  const page = await browser.newPage({ viewport });
  await page.goto(`http://127.0.0.1:${server.address().port}/?view=${encodeURIComponent(view)}`);
  return page;
}

try {
  const approvals = await visit(toolbox, 'approvals', { width: 960, height: 630 });
  await approvals.getByRole('button', { name: 'Approve', exact: true }).waitFor();
  await approvals.locator('.tabs .count').waitFor();
  await approvals.screenshot({ path: 'docs/images/console-approvals.png', fullPage: true });

  const policy = await visit(toolbox, 'policy', { width: 960, height: 1000 });
  await policy.locator('.meter').waitFor();
  await policy.screenshot({ path: 'docs/images/console-policy.png' });

  const tool = await visit(toolboxOn(memoryStore()), 'tool?name=get_transaction_history&api=openai-responses', {
    width: 1100,
    height: 900,
  });
  await tool
    .getByRole('region', { name: 'What the model is told' })
    .screenshot({ path: 'docs/images/console-tool.png' });
} finally {
  await browser.close();
  for (const server of servers) server.close();
  await toolbox.close();
}
