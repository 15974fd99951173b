// One of any number of equal servers. All that they share is the store.
import { readFileSync } from 'node:fs';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { csrf } from 'hono/csrf';
import { stream } from 'hono/streaming';
import { type Caller, getStoredConversation, type LoopOptions, runLoop, webhook } from 'toolcrib';
import { createConsole } from 'toolcrib/console';
import { model, toolbox } from './shop.ts';

// Stand-ins for your login, and for your table of users.
const customer = { id: 'ann', tenant: 'acme' };
const supervisor = { id: 'sue', tenant: 'acme', role: 'supervisor' };
const findUser = (id: string, tenant?: string): Caller => ({ id, tenant });

const chat = (options: Pick<LoopOptions, 'caller' | 'conversationId' | 'prompt' | 'onEvent'>) =>
  runLoop({ model, toolbox, stored: true, stream: true, whileWaiting: 'keep', ...options });

// Every server follows the record. Of each name one is active, and another takes over if it dies.
toolbox.follow('webhook', webhook({ url: process.env.WEBHOOK_URL ?? '', secret: process.env.WEBHOOK_SECRET ?? '' }));
toolbox.follow('resume', async ({ kind, conversationId, caller: id, tenant }) => {
  if ((kind !== 'decision' && kind !== 'completion') || !conversationId) return;
  const caller = findUser(id, tenant);
  if (!(await getStoredConversation({ toolbox, conversationId, caller }))) return;
  const { status } = await chat({
    caller,
    conversationId,
    onEvent: ({ type }) => type === 'step' && console.log(`server ${process.pid}: asks the model`),
  });
  console.log(`server ${process.pid}: resumed the chat, which is ${status}`);
});

const crib = createConsole({ toolbox, authenticate: () => ({ user: supervisor, may: ['approve', 'settle'] }) });
const file = (name: string) => readFileSync(new URL(name, import.meta.url), 'utf8');

const app = new Hono()
  .all('/console', (c) => crib.fetch(c.req.raw))
  .use(csrf())
  .get('/', (c) => c.html(file('page.html')))
  .get('/page.js', (c) => c.body(file('page.js'), 200, { 'content-type': 'text/javascript' }))
  .get('/chats/:id', async (c) => c.json(await viewOf(c.req.param('id'))))
  .post('/chats/:id', async (c) => {
    const { prompt } = await c.req.json();
    // Events hold no secret, so they go to the browser as they are. The run goes on if the browser leaves.
    return stream(c, async (out) => {
      const onEvent = (event: object) => void out.writeln(JSON.stringify(event));
      await chat({ caller: customer, conversationId: c.req.param('id'), prompt, onEvent });
    });
  });

/** What the customer may see. The conversation itself holds every argument and result, and stays here. */
async function viewOf(conversationId: string) {
  const conversation = await getStoredConversation({ toolbox, conversationId, caller: customer });
  const lines = (conversation?.messages ?? []).flatMap(({ role, content }) => {
    const blocks = (typeof content === 'string' ? [{ text: content }] : content) as { text?: string }[];
    return blocks.flatMap(({ text }) => (text && !text.startsWith('[Automatic notice') ? { role, text } : []));
  });
  const waiting = await toolbox.approvals.list({ conversationId, caller: customer.id, tenant: customer.tenant });
  return { lines, waiting: waiting.map(({ summary }) => summary) };
}

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 }, ({ port }) => process.send?.(port));
process.on('disconnect', () => process.exit());
