// Calls a second through `toolcrib serve`, with the SQLite audit, and through a bare proxy on the same SDK.
// Usage, after a build: npx jiti bench/gateway.ts [stdio|http]
import assert from 'node:assert/strict';
import { type ChildProcessByStdio, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

const IN_FLIGHT = 64;
const ROUNDS = 5;
const CALLS = { stdio: 6400, http: 1920 };
const TOOLS = { read: 'get_order', write: 'change_order' };
const REVISION = '2026-07-28';
const _meta = { 'io.modelcontextprotocol/protocolVersion': REVISION, 'io.modelcontextprotocol/clientCapabilities': {} };

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const CLI = join(ROOT, 'dist/cli.js');

type Proxy = ChildProcessByStdio<Writable, Readable, null>;
type Message = { id: number; params: { name: string } };
type Reply = { id: number; result?: { content: { text: string }[]; isError?: boolean } };
type Send = (message: Message) => Promise<Reply>;

/** The clients are as lean as the server behind, and the same for both proxies. */
const CLIENTS = {
  async stdio({ stdin, stdout }: Proxy): Promise<Send> {
    const waiting = new Map<number, (reply: Reply) => void>();
    createInterface({ input: stdout }).on('line', (line) => {
      const reply: Reply = JSON.parse(line);
      waiting.get(reply.id)?.(reply);
      waiting.delete(reply.id);
    });
    return (message) =>
      new Promise((resolve) => {
        waiting.set(message.id, resolve);
        stdin.write(`${JSON.stringify(message)}\n`);
      });
  },

  async http({ stdout }: Proxy): Promise<Send> {
    const [url = ''] = /http:\S+/.exec(String(await once(stdout, 'data'))) ?? [];
    const agent = new Agent({ keepAlive: true, timeout: 60_000 });
    return async (message) => {
      const headers = {
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        'mcp-protocol-version': REVISION,
        'mcp-method': 'tools/call',
        'mcp-name': message.params.name,
      };
      const [response] = await once(
        request(url, { method: 'POST', agent, headers }).end(JSON.stringify(message)),
        'response',
      );
      return (await json(response)) as Reply;
    };
  },
};

/** Both proxies run in one folder, so that both load the very same SDK. */
function makeFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-gateway-'));
  cpSync(join(ROOT, 'bench/gateway'), folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/toolcrib'), 'junction');
  for (const scope of ['@modelcontextprotocol', '@hono']) {
    symlinkSync(join(ROOT, 'node_modules', scope), join(folder, 'node_modules', scope), 'junction');
  }
  return folder;
}

let lastId = 0;

async function callsPerSecond(send: Send, name: string, calls: number): Promise<number> {
  const started = performance.now();
  const lane = async () => {
    for (let i = 0; i < calls / IN_FLIGHT; i++) {
      const id = ++lastId;
      const params = { name, arguments: { orderId: `A-${id}`, quantity: 2 }, _meta };
      const message = { jsonrpc: '2.0', id, method: 'tools/call', params };
      const reply = await send(message);
      if (!reply.result?.content[0]?.text.includes(`"A-${id}"`)) assert.fail(JSON.stringify(reply));
    }
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, lane));
  return calls / ((performance.now() - started) / 1000);
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number;

async function compare(transport: keyof typeof CLIENTS, cwd: string) {
  const flags = transport === 'http' ? ['--http', '0'] : [];
  const proxies = [['bare.js'], [CLI, 'serve']].map((args) =>
    spawn(process.execPath, [...args, ...flags], { cwd, stdio: ['pipe', 'pipe', 'inherit'] }),
  );
  const exits = proxies.map((proxy) => once(proxy, 'exit'));
  const rows = [];
  try {
    const [bare, ours] = (await Promise.all(proxies.map(CLIENTS[transport]))) as [Send, Send];
    for (const [effect, name] of Object.entries(TOOLS)) {
      const rates: [bare: number, ours: number][] = [];
      for (let round = 0; round <= ROUNDS; round++) {
        rates.push([
          await callsPerSecond(bare, name, CALLS[transport]),
          await callsPerSecond(ours, name, CALLS[transport]),
        ]);
      }
      // The first round warms up.
      const measured = rates.slice(1);
      rows.push({
        transport,
        call: effect,
        'bare proxy': Math.round(median(measured.map(([rate]) => rate))),
        toolcrib: Math.round(median(measured.map(([, rate]) => rate))),
        share: `${Math.round(100 * median(measured.map(([theirs, own]) => own / theirs)))}%`,
      });
    }
  } finally {
    for (const proxy of proxies) proxy.kill();
    await Promise.all(exits);
  }

  // A read has one record. A write has two: its intent and its end.
  const audit = JSON.parse(String(execFileSync(process.execPath, [CLI, 'audit', 'verify', '--json'], { cwd })));
  assert.deepEqual([audit.ok, audit.records], [true, 3 * (ROUNDS + 1) * CALLS[transport]]);
  return rows;
}

const rows = [];
for (const transport of ['stdio', 'http'] as const) {
  if (process.argv[2] && process.argv[2] !== transport) continue;
  const folder = makeFolder();
  try {
    rows.push(...(await compare(transport, folder)));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
console.log(`Calls a second, ${IN_FLIGHT} in flight; the median of ${ROUNDS} alternating rounds.`);
console.table(rows);
