import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { createToolbox, memoryStore } from 'toolcrib';
import { mcpTools } from 'toolcrib/mcp';
import { onTestFinished, vi } from 'vitest';
import { CLI, project, ROOT } from './cli.ts';

export const REVISIONS = ['2025-11-25', '2026-07-28'];
export const OPERATOR = { id: 'operator', operator: true };

export const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 20 });

/** A definition as a server lists it. */
export function listed(name, properties = {}, more = {}) {
  return { name, description: `The tool ${name}.`, inputSchema: { type: 'object', properties }, ...more };
}

/**
 * The entry of a mock stdio server, and ways to watch and change it. `script` takes `tools`, `pageSize`, `sameCursor`,
 * `noise` (lines to print), `silent` (methods never answered), `replies` (to calls, in turn), `stubborn` (outlives its
 * input and SIGTERM, as does a child of its own), `exitAtStart`, `label`, `hello` (more of its answer to
 * `initialize`) and `linePrefix`.
 */
export function mockServer(script, fields = {}) {
  const path = join(project({ 'script.json': script }), 'script.json');
  const heard = (method) =>
    (existsSync(`${path}.log`) ? readFileSync(`${path}.log`, 'utf8').split('\n').slice(0, -1) : [])
      .map((line) => JSON.parse(line))
      .filter((entry) => entry.method === method);
  return {
    entry: { command: process.execPath, args: [join(ROOT, 'test/support/mock-mcp-server.js'), path], ...fields },
    heard,
    rewrite(next) {
      writeFileSync(`${path}.new`, JSON.stringify(next));
      renameSync(`${path}.new`, path);
    },
    announce: () => process.kill(heard('start').at(-1).pid, 'SIGUSR2'),
  };
}

/** A toolbox over MCP servers, which lasts until the test ends. */
export async function gateway(servers, { lock, wait, tokens = new Map(), ...options } = {}) {
  const logged = [];
  const source = await mcpTools(servers, { lock, wait, tokens, log: (line) => logged.push(line) });
  onTestFinished(() => source.close());
  const toolbox = createToolbox({ store: memoryStore(), tools: source, ...options });
  onTestFinished(() => toolbox.close());
  const names = () => toolbox.tools().map(({ name }) => name);
  const call = (name, args = {}, more = {}) => toolbox.call({ name, arguments: args }, more);
  return { source, toolbox, logged, names, call };
}

/** The official client, on one revision. With `onElicit`, it can ask its user. */
export async function connect(transport, revision, { onElicit, onListChanged } = {}) {
  const client = new Client(
    { name: 'test', version: '1' },
    {
      versionNegotiation: { mode: revision === '2025-11-25' ? 'legacy' : { pin: revision } },
      capabilities: onElicit ? { elicitation: {} } : {},
      listChanged: onListChanged && { tools: { autoRefresh: false, debounceMs: 0, onChanged: onListChanged } },
    },
  );
  if (onElicit) client.setRequestHandler('elicitation/create', ({ params }) => onElicit(params));
  onTestFinished(() => client.close());
  await client.connect(transport);
  return client;
}

export function overHttp(url, headers = {}) {
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
}

export function overStdio(cwd, flags = []) {
  return new StdioClientTransport({ command: process.execPath, args: [CLI, 'serve', ...flags], cwd, stderr: 'ignore' });
}

/** Starts `toolcrib serve --http`, and gives its URL. */
export async function serveCli(cwd, flags = []) {
  const child = spawn(process.execPath, [CLI, 'serve', '--http', '0', ...flags], {
    cwd,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const exit = once(child, 'exit');
  onTestFinished(async () => void (child.kill() && (await exit)));
  const [line] = await Promise.race([once(child.stdout, 'data'), exit]);
  return /http:\S+/.exec(String(line))[0];
}

/** Serves a fetch-style handler on loopback until the test ends, and gives its origin. */
export async function serveFetch(handler) {
  const server = createServer(getRequestListener(handler, { overrideGlobalObjects: false }));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // In a container with no init, a process that has ended may never be reaped.
    return !(existsSync('/proc/self') && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')));
  } catch {
    return false;
  }
}
