import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import type { Pipes } from '../mcp/serve/pipes.ts';
import type { Session } from './session.ts';

// Native code, and a child process that inherits them, use descriptors 0 and 1 behind Node's back, and Node can't move
// a descriptor. So the command runs again in a process that has the client's pipes as 3 and 4. Nothing is relayed.

const PIPES_MOVED = 'TOOLCRIB_PIPES_MOVED';

/** Whether a client is at the other end of both. Windows doesn't tell. */
export function canMovePipes(): boolean {
  return process.platform !== 'win32' && [0, 1].map((fd) => fstatSync(fd)).every((is) => is.isFIFO() || is.isSocket());
}

/** Runs this command line again with the pipes moved, and ends as that process does. */
export async function runWithMovedPipes(session: Session): Promise<never> {
  const [program = '', ...args] = process.argv.slice(1);
  const child = fork(program, args, {
    env: { ...process.env, [PIPES_MOVED]: '1' },
    stdio: ['ignore', 2, 2, 0, 1, 'ipc'],
  });
  // A signal is not passed on: if it went to the whole group, the child would take ours for a second one.
  void session.stopped().then(() => child.connected && child.disconnect());
  const [code, signal] = await once(child, 'exit');
  process.exit(code ?? 128 + constants.signals[signal as NodeJS.Signals]);
}

/** In that process: a way to the client's pipes, and a promise that the first process has ended or wants this one to. */
export function movedPipes(): { open(): Pipes; parentEnded: Promise<unknown> } | undefined {
  if (!process.env[PIPES_MOVED]) return undefined;
  // A handler may start another server.
  delete process.env[PIPES_MOVED];
  const parentEnded = process.connected ? once(process, 'disconnect') : Promise.resolve();
  process.channel?.unref();
  const open = () => ({
    input: new Socket({ fd: 3, writable: false }),
    output: new Socket({ fd: 4, readable: false }),
  });
  return { open, parentEnded };
}
