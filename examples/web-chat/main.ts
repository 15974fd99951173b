// Starts two chat servers on one store, a balancer in front of them, and a receiver for their webhooks.
import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type RequestListener, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import type { AuditRecord } from 'toolcrib';

async function listen(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const WEBHOOK_SECRET = `whsec_${randomBytes(32).toString('base64')}`;
const delivered = new Set<unknown>();
const WEBHOOK_URL = await listen(async (incoming, outgoing) => {
  try {
    const headers = incoming.headers as Record<string, string>;
    const event = new Webhook(WEBHOOK_SECRET).verify(await text(incoming), headers);
    const { type, data } = event as { type: string; data: AuditRecord };
    // After a crash, a record may come twice.
    if (!delivered.has(headers['webhook-id']))
      console.log(`webhook: ${type} ${JSON.stringify(data.summary ?? data.tool)}`);
    delivered.add(headers['webhook-id']);
    outgoing.writeHead(204).end();
  } catch {
    outgoing.writeHead(400).end();
  }
});

const folder = mkdtempSync(join(tmpdir(), 'toolcrib-web-chat-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit());

const HASH_KEY = randomBytes(32).toString('base64');
const env = { ...process.env, DATABASE: join(folder, 'crib.db'), HASH_KEY, WEBHOOK_URL, WEBHOOK_SECRET };
const ports = new Set<number>();
await Promise.all(
  [1, 2].map(async () => {
    const server = fork(new URL('server.ts', import.meta.url), { env, execArgv: ['--import', 'jiti/register'] });
    const [port] = await once(server, 'message');
    ports.add(port);
    server.on('exit', () => ports.delete(port));
    console.log(`server ${server.pid}: ready`);
  }),
);

let requests = 0;
const address = await listen((incoming, outgoing) => {
  const port = [...ports][requests++ % ports.size];
  if (!port) return outgoing.writeHead(502).end();
  const { method, headers, url: path } = incoming;
  const forward = request({ host: '127.0.0.1', port, method, headers, path }, (answer) => {
    pipeline(answer, outgoing.writeHead(answer.statusCode ?? 502, answer.headers), () => {});
  });
  incoming.pipe(forward).on('error', () => outgoing.destroy());
});

console.log(`\nAsk for a refund of A-1042 at ${address}/\nApprove it at ${address}/console`);
console.log('Kill either server at any time, and the other goes on.\n');
