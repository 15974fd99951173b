import { once } from 'node:events';
import { createServer } from 'node:http';
import { createConsole } from 'toolcrib/console';
import { onTestFinished } from 'vitest';

const EVERYTHING = ['approve', 'settle', 'try'];

const VISITORS = {
  dana: { user: { id: 'dana', role: 'supervisor' }, may: EVERYTHING },
  sam: { user: { id: 'sam', role: 'supervisor' }, may: EVERYTHING },
  tess: { user: { id: 'tess', role: 'trainee' }, may: EVERYTHING },
  ada: { user: { id: 'ada' }, may: [] },
};

/** A team's site: a cookie says who is signed in, and the console is under a prefix. Gives the console's address. */
export async function mount(toolbox) {
  const { listener } = createConsole({ toolbox, authenticate: (_, incoming) => VISITORS[incoming.user] });
  const server = createServer((incoming, outgoing) => {
    incoming.user = incoming.headers.cookie?.replace('user=', '');
    if (incoming.url.split('?')[0] === '/admin/crib') listener(incoming, outgoing);
    else outgoing.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}/admin/crib`;
}

/** A request for data, as the app makes it. */
export function request(address, action, input = {}, headers = {}) {
  const url = new URL(address);
  url.searchParams.set('action', action);
  return new Request(url, {
    method: 'POST',
    headers: { 'content-type': 'application/vnd.toolcrib.console', ...headers },
    body: typeof input === 'string' ? input : JSON.stringify(input),
  });
}
