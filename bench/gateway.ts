// Calls a second through `toolcrib serve`, with the SQLite audit, and through a bare proxy on the same SDK.
// Usage, after a build: npx jiti bench/gateway.ts [stdio|http] [--runs 5] [--rounds 5] [--in-flight 64] [--against FOLDER]
// FOLDER holds another build of toolcrib, with its node_modules, which then takes its turns beside this one.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { CLIENTS, REVISION } from './gateway-clients.ts';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: 'string', default: '5' },
    rounds: { type: 'string', default: '5' },
    'in-flight': { type: 'string', default: '64' },
    against: { type: 'string', multiple: true, default: [] },
  },
});
const [RUNS, ROUNDS, IN_FLIGHT] = [Number(flags.runs), Number(flags.rounds), Number(flags['in-flight'])];
/** A round is this many times as many calls as are in flight. */
const CALLS_IN_A_ROW = { stdio: 100, http: 30 };
const TOOLS = { read: 'get_order', write: 'change_order' };
const _meta = { 'io.modelcontextprotocol/protocolVersion': REVISION, 'io.modelcontextprotocol/clientCapabilities': {} };

const ROOT = fileURLToPath(new URL('..', import.meta.url));

type Transport = keyof typeof CLIENTS;

/** With no `cli`, it is the bare proxy. */
interface Contender {
  name: string;
  root: string;
  cli?: string;
}

const buildAt = (name: string, root: string): Contender => ({ name, root, cli: join(root, 'dist/cli.js') });
const CONTENDERS: Contender[] = [
  { name: 'bare proxy', root: ROOT },
  buildAt('toolcrib', ROOT),
  ...flags.against.map((folder) => buildAt(basename(folder), resolve(folder))),
];

/** The bare proxy loads the very same SDK as this build. */
function makeFolder(root: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-gateway-'));
  cpSync(join(ROOT, 'bench/gateway'), folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(root, join(folder, 'node_modules/toolcrib'), 'junction');
  for (const scope of ['@modelcontextprotocol', '@hono']) {
    symlinkSync(join(root, 'node_modules', scope), join(folder, 'node_modules', scope), 'junction');
  }
  return folder;
}

function start({ name, root, cli }: Contender, transport: Transport) {
  const cwd = makeFolder(root);
  // On stdio, `toolcrib serve` is two processes, of which one only waits.
  const processes: Socket[] = [];
  const listener = createServer((socket) => processes.push(socket)).listen(join(cwd, 'cpu.sock'));
  async function cpuMicroseconds(): Promise<number> {
    const answers = await Promise.all(processes.map((socket) => socket.write('?') && once(socket, 'data')));
    return answers.reduce((sum, answer) => sum + Number(answer), 0);
  }

  const args = [...(cli ? [cli, 'serve'] : ['bare.js']), ...(transport === 'http' ? ['--http', '0'] : [])];
  const child = spawn(process.execPath, ['--import', './report-cpu.js', ...args], {
    cwd,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exit = once(child, 'exit');
  async function stop(): Promise<void> {
    child.kill();
    await exit;
    listener.close();
    rmSync(cwd, { recursive: true, force: true });
  }
  return { name, cli, cwd, client: CLIENTS[transport](child), cpuMicroseconds, stop };
}

let lastId = 0;

async function round({ client, cpuMicroseconds }: ReturnType<typeof start>, name: string, callsInARow: number) {
  const send = await client;
  const cpuBefore = await cpuMicroseconds();
  const started = performance.now();
  const lane = async () => {
    for (let i = 0; i < callsInARow; i++) {
      const id = ++lastId;
      const params = { name, arguments: { orderId: `A-${id}`, quantity: 2 }, _meta };
      const message = { jsonrpc: '2.0', id, method: 'tools/call', params };
      const reply = await send(message);
      if (!reply.result?.content[0]?.text.includes(`"A-${id}"`)) assert.fail(JSON.stringify(reply));
    }
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, lane));
  const calls = callsInARow * IN_FLIGHT;
  const rate = calls / ((performance.now() - started) / 1000);
  return { rate, cpu: ((await cpuMicroseconds()) - cpuBefore) / calls };
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number;

/** Starts every proxy anew, and gives each one's medians over rounds in which they take turns. */
async function run(transport: Transport) {
  const proxies = CONTENDERS.map((contender) => start(contender, transport));
  const figures = [];
  try {
    for (const [call, tool] of Object.entries(TOOLS)) {
      const samples = [];
      // Round 0 warms up.
      for (let i = 0; i <= ROUNDS; i++) {
        let bareRate: number | undefined;
        for (const proxy of proxies) {
          const { rate, cpu } = await round(proxy, tool, CALLS_IN_A_ROW[transport]);
          bareRate ??= rate;
          if (i > 0) samples.push({ name: proxy.name, rate, cpu, share: (100 * rate) / bareRate });
        }
      }
      for (const { name } of proxies) {
        const own = samples.filter((sample) => sample.name === name);
        const middle = (figure: 'rate' | 'cpu' | 'share') => median(own.map((sample) => sample[figure]));
        figures.push({ call, name, rate: middle('rate'), cpu: middle('cpu'), share: middle('share') });
      }
    }
    for (const { cli, cwd } of proxies) if (cli) checkRecord(cli, cwd, transport);
    return figures;
  } finally {
    await Promise.all(proxies.map(({ stop }) => stop()));
  }
}

/** A read has one record. A write has two: its intent and its end. */
function checkRecord(cli: string, cwd: string, transport: Transport): void {
  const audit = JSON.parse(String(execFileSync(process.execPath, [cli, 'audit', 'verify', '--json'], { cwd })));
  assert.deepEqual([audit.ok, audit.records], [true, 3 * (ROUNDS + 1) * CALLS_IN_A_ROW[transport] * IN_FLIGHT]);
}

function range(values: number[]): string {
  const [low, high] = [Math.min(...values), Math.max(...values)].map(Math.round);
  return low === high ? `${low}` : `${low} to ${high}`;
}

const rows = [];
for (const transport of ['stdio', 'http'] as const) {
  if (positionals.length > 0 && !positionals.includes(transport)) continue;
  const figures = [];
  for (let i = 0; i < RUNS; i++) figures.push(...(await run(transport)));
  for (const call of Object.keys(TOOLS)) {
    for (const { name } of CONTENDERS) {
      const own = figures.filter((each) => each.call === call && each.name === name);
      rows.push({
        transport,
        call,
        through: name,
        'calls a second': range(own.map(({ rate }) => rate)),
        '% of bare': range(own.map(({ share }) => share)),
        'µs of CPU a call': range(own.map(({ cpu }) => cpu)),
      });
    }
  }
}
console.log(
  `${IN_FLIGHT} calls in flight. The range of ${RUNS} runs, each the median of ${ROUNDS} alternating rounds.`,
);
console.table(rows);
