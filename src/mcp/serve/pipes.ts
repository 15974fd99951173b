import type { Readable, Writable } from 'node:stream';

/** The two ends of a connection to a client. */
export interface Pipes {
  input: Readable;
  output: Pick<Writable, 'write' | 'on'>;
}

let claimed: Pipes | undefined;

/** Takes standard input and output for the protocol until the process ends. What anyone else prints goes to standard error. */
export function claimStdio(): Pipes {
  const { stdin, stdout, stderr } = process;
  claimed ??= { input: stdin, output: { write: stdout.write.bind(stdout), on: stdout.on.bind(stdout) } };
  stdout.write = stderr.write.bind(stderr);
  return claimed;
}
