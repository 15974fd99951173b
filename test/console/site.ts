import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { createConsole } from 'toolcrib/console';
import { onTestFinished } from 'vitest';

const EVERYTHING = ['approve', 'settle', 'try', 'disable'];

const VISITORS = {
  dana: { user: { id: 'dana', role: 'supervisor' }, may: EVERYTHING },
  sam: { user: { id: 'sam', role: 'supervisor' }, may: EVERYTHING },
  tess: { user: { id: 'tess', role: 'trainee' }, may: EVERYTHING },
  ada: { user: { id: 'ada' } },
  bob: { user: { id: 'bob', role: 'supervisor', tenant: 'globex' }, may: EVERYTHING },
};

/**
 * A team's site: a cookie says who is signed in, and the console is under a prefix. Gives the console's address.
 * While `faults[action]` (or `faults.all`) is `hang`, such a request is never answered. While it is `lose`, the request
 * is carried out, and the browser gets a proxy's 502. While it is a function, the request waits for what that returns.
 * With `login`, the site redirects to its own sign-in page.
 */
export async function mount(toolbox, { faults = {}, login = false } = {}) {
  const crib = createConsole({ toolbox, authenticate: (request) => VISITORS[userOf(request.headers.get('cookie'))] });
  const answering = [];
  const track = (answer) => {
    answering.push(answer);
    return answer;
  };
  const server = createServer(async (incoming, outgoing) => {
    const url = new URL(incoming.url, `http://${incoming.headers.host}`);
    const fault = faults[url.searchParams.get('action')] ?? faults.all;
    if (url.pathname === '/login') return signInPage(incoming, outgoing, url.searchParams.get('next'));
    if (url.pathname !== '/admin/crib') return outgoing.writeHead(404).end();
    if (login && !userOf(incoming.headers.cookie)) {
      return outgoing.writeHead(302, { location: `/login?next=${encodeURIComponent(incoming.url)}` }).end();
    }
    if (fault === 'hang') return;
    if (typeof fault === 'function') await fault();
    if (fault !== 'lose') return track(crib.listener(incoming, outgoing));
    // The page may be closed before all of its request has come.
    const body = await text(incoming).catch(() => '');
    await track(crib.fetch(new Request(url, { method: 'POST', headers: incoming.headers, body })));
    outgoing.writeHead(502).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(async () => {
    server.close();
    server.closeAllConnections();
    // The store is closed next, and a poll may still be reading it.
    await Promise.all(answering);
  });
  return `http://127.0.0.1:${server.address().port}/admin/crib`;
}

/** Has a poll hang, and waits until it does: one that was already under way could still bring the page news. */
export function hangPoll(faults, action) {
  return new Promise((resolve) => {
    faults[action] = () => {
      resolve();
      return new Promise(() => {});
    };
  });
}

const userOf = (cookie) => cookie?.replace('user=', '');

function signInPage(incoming, outgoing, next) {
  if (incoming.method === 'POST') return outgoing.writeHead(303, { 'set-cookie': 'user=dana', location: next }).end();
  const form = `<form method="post" action="/login?next=${encodeURIComponent(next)}"><button>Sign in</button></form>`;
  outgoing.writeHead(200, { 'content-type': 'text/html' }).end(`<!doctype html>${form}`);
}

/** The address of one view of the console, such as `audit?caller=ann`. */
export const at = (address, view) => `${address}?view=${encodeURIComponent(view)}`;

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
