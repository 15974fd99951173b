import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { stripVTControlCharacters } from 'node:util';
import type { JsonObject } from '../../schema/json.ts';
import type { Log } from '../common.ts';
import { LineTransport, readLines } from '../line-transport.ts';
import type { StdioServer } from './config/entry.ts';
import { startupCredentialHider } from './echoed-credentials.ts';
import { repairMessages } from './repair-message.ts';

const WINDOWS = process.platform === 'win32';
/** How long a server has to end: after its input is closed, and again after SIGTERM. */
const GRACE_MS = 1000;
const MAX_LOG_LINE = 2000;

/** Waits for its input to close, which happens however this process ends, and then ends the process group `$1`. */
const CLEANUP_SCRIPT = 'read _; sleep 1; kill -TERM "-$1" && sleep 1 && kill -KILL "-$1"';

/**
 * A server that runs as a child process. The SDK's `StdioClientTransport` lacks what is added here: it ends only the
 * process that it started and not that one's children, leaves them all running if this process is killed, keeps an
 * idle program alive, and doesn't tell how the server ended.
 */
export class ChildTransport extends LineTransport {
  /** How the process ended, once it has. */
  exitReason: string | undefined;
  readonly #server: StdioServer;
  #child: ChildProcess | undefined;
  #closed: Promise<void> | undefined;
  #closing = false;

  constructor(server: StdioServer, log: Log) {
    super(log);
    this.#server = server;
  }

  async start(): Promise<void> {
    const { command, args = [], env, cwd } = this.#server;
    const platform = await platformSpawn();
    if (this.#closing) throw new Error('The connection closed.');
    // Its own process group lets us end what a launcher started, and keeps Ctrl-C from cutting a write short.
    const options = { cwd, env: { ...platform.env, ...env }, detached: !WINDOWS, windowsHide: true };
    const child = platform.spawn(command, args, options) as ChildProcessWithoutNullStreams;
    this.#child = child;
    const cleanup = child.pid === undefined || WINDOWS ? undefined : startCleanupProcess(child.pid);
    for (const emitter of [child, child.stdin]) emitter.on('error', () => {});
    child.once('exit', (code, signal) => {
      this.exitReason = signal ? `It was ended by ${signal}.` : `It exited with code ${code}.`;
      this.#signal('SIGKILL');
      cleanup?.kill();
      // A daemon that it started may hold the pipes open.
      setTimeout(() => destroyPipes(child), GRACE_MS).unref();
    });
    this.#closed = new Promise<void>((resolve) => child.once('close', resolve)).then(() => this.onclose?.());
    const hideCredentials = startupCredentialHider(this.#server);
    this.attach(child.stdout, child.stdin, hideCredentials);
    readLines(child.stderr, MAX_LOG_LINE, (line) =>
      this.log(hideCredentials(stripVTControlCharacters(line)).trimEnd()),
    );

    try {
      await once(child, 'spawn');
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code !== 'ENOENT') throw cause;
      throw new Error(`There is no program "${command}"${cwd ? `, or no folder ${cwd}` : ''}.`, { cause });
    }
    unref(child);
  }

  protected receive(messages: JsonObject[], line: string): void {
    for (const message of repairMessages(messages, line, this.log)) this.onmessage?.(message);
  }

  async close(): Promise<void> {
    this.#closing = true;
    this.flush();
    this.#child?.stdin?.end();
    const escalate = (signal?: NodeJS.Signals) =>
      signal && !this.exitReason ? this.#signal(signal) : destroyPipes(this.#child);
    const timers = (['SIGTERM', 'SIGKILL', undefined] as const).map((signal, i) =>
      setTimeout(() => escalate(signal), (i + 1) * GRACE_MS),
    );
    await this.#closed;
    timers.forEach(clearTimeout);
  }

  #signal(signal: NodeJS.Signals): void {
    try {
      if (WINDOWS) this.#child?.kill(signal);
      else if (this.#child?.pid) process.kill(-this.#child.pid, signal);
    } catch {
      // No process of the group is left.
    }
  }
}

/** How to start a program here, and the variables without which launchers such as npx and uvx can't find theirs. */
async function platformSpawn() {
  if (!WINDOWS) return { spawn, env: { PATH: process.env.PATH, HOME: process.env.HOME } };
  // Only Windows needs cross-spawn, for commands such as npx.cmd. It is CommonJS, and fails to load in an ESM bundle.
  const [crossSpawn, sdk] = await Promise.all([import('cross-spawn'), import('@modelcontextprotocol/client/stdio')]);
  return { spawn: crossSpawn.default as typeof spawn, env: sdk.getDefaultEnvironment() };
}

function startCleanupProcess(group: number): ChildProcess {
  const cleanup = spawn('/bin/sh', ['-c', CLEANUP_SCRIPT, 'toolcrib', String(group)], {
    detached: true,
    env: { PATH: '/usr/bin:/bin' },
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // Without a shell, a server still sees its input close.
  cleanup.on('error', () => {});
  unref(cleanup);
  return cleanup;
}

/** An idle server does not keep the program running. A request under way does, by its timer. */
function unref(child: ChildProcess): void {
  child.unref();
  // On Bun, a child's input has no `unref`.
  for (const pipe of child.stdio) (pipe as Partial<Socket> | null)?.unref?.();
}

function destroyPipes(child: ChildProcess | undefined): void {
  for (const pipe of child?.stdio ?? []) pipe?.destroy();
}
