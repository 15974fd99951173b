import type { ChildProcess, ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { stripVTControlCharacters } from 'node:util';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import spawn from 'cross-spawn';
import type { Log } from '../common.ts';
import { LineTransport, readLines } from '../line-transport.ts';
import type { StdioServer } from './servers.ts';

const WINDOWS = process.platform === 'win32';
/** How long a server has to end: after its input is closed, and again after SIGTERM. */
const GRACE_MS = 1000;
const MAX_LOG_LINE = 2000;

/** Waits for its input to close, which happens however we end, and then ends the process group `$1`. */
const WARDEN = 'read _; sleep 1; kill -TERM "-$1" && sleep 1 && kill -KILL "-$1"';

/** A server that runs as our child. It gets none of our secrets, and neither it nor its own children outlive us. */
export class ChildTransport extends LineTransport {
  /** How the process ended, once it has. */
  ending: string | undefined;
  readonly #server: StdioServer;
  #child: ChildProcess | undefined;
  #closed: Promise<void> | undefined;

  constructor(server: StdioServer, log: Log) {
    super(log);
    this.#server = server;
  }

  // By these two, the SDK knows a transport for stdio.
  readonly stderr = null;
  get pid(): number | undefined {
    return this.#child?.pid;
  }

  async start(): Promise<void> {
    const { command, args = [], env, cwd } = this.#server;
    // Launchers such as npx and uvx can't find their programs without these.
    const basics = WINDOWS ? getDefaultEnvironment() : { PATH: process.env.PATH, HOME: process.env.HOME };
    // Its own process group lets us end what a launcher started, and keeps Ctrl-C from cutting a write short.
    const options = { cwd, env: { ...basics, ...env }, detached: !WINDOWS, windowsHide: true };
    const child = spawn(command, args, options) as ChildProcessWithoutNullStreams;
    this.#child = child;
    const warden = child.pid === undefined || WINDOWS ? undefined : startWarden(child.pid);
    for (const emitter of [child, child.stdin]) emitter.on('error', () => {});
    child.once('exit', (code, signal) => {
      this.ending = signal ? `It was ended by ${signal}.` : `It exited with code ${code}.`;
      this.#signal('SIGKILL');
      warden?.kill();
      // A daemon that it started may hold the pipes open.
      setTimeout(() => release(child), GRACE_MS).unref();
    });
    this.#closed = new Promise<void>((resolve) => child.once('close', resolve)).then(() => this.onclose?.());
    this.attach(child.stdout, child.stdin);
    readLines(child.stderr, MAX_LOG_LINE, (line) => this.log(stripVTControlCharacters(line).trimEnd()));

    try {
      await once(child, 'spawn');
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code !== 'ENOENT') throw cause;
      throw new Error(`There is no program "${command}"${cwd ? `, or no folder ${cwd}` : ''}.`, { cause });
    }
    inBackground(child);
  }

  async close(): Promise<void> {
    this.flush();
    this.#child?.stdin?.end();
    const timers = (['SIGTERM', 'SIGKILL', undefined] as const).map((signal, i) =>
      setTimeout(() => (signal && !this.ending ? this.#signal(signal) : release(this.#child)), (i + 1) * GRACE_MS),
    );
    await this.#closed;
    timers.forEach(clearTimeout);
  }

  #signal(signal: NodeJS.Signals): void {
    try {
      if (WINDOWS) this.#child?.kill(signal);
      else if (this.pid) process.kill(-this.pid, signal);
    } catch {
      // No process of the group is left.
    }
  }
}

function startWarden(group: number): ChildProcess {
  const warden = spawn('/bin/sh', ['-c', WARDEN, 'toolcrib', String(group)], {
    detached: true,
    env: { PATH: '/usr/bin:/bin' },
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // Without a shell, a server still sees its input close.
  warden.on('error', () => {});
  inBackground(warden);
  return warden;
}

/** An idle server does not keep the program running. A request under way does, by its timer. */
function inBackground(child: ChildProcess): void {
  child.unref();
  for (const pipe of child.stdio) (pipe as Socket | null)?.unref();
}

function release(child: ChildProcess | undefined): void {
  for (const pipe of child?.stdio ?? []) pipe?.destroy();
}
