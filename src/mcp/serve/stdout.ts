import type { Writable } from 'node:stream';

let claimed: Pick<Writable, 'write'> | undefined;

/** Takes standard output for the protocol, for good: what anyone else writes to it goes to standard error. */
export function claimStdout(): Pick<Writable, 'write'> {
  if (!claimed) {
    claimed = { write: process.stdout.write.bind(process.stdout) };
    process.stdout.write = process.stderr.write.bind(process.stderr);
  }
  return claimed;
}
