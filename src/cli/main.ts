import { Console } from 'node:console';
import { CommanderError } from 'commander';
import { describeError, flush, ignoreClosedPipes, printJson, warn } from './output.ts';
import { addCommands, createProgram } from './program.ts';
import { EXIT, Session } from './session.ts';

/** Runs one command line and ends the process. */
export async function main(args: string[]): Promise<never> {
  ignoreClosedPipes();
  // Standard output is for the command's result: what a config or a handler logs goes to standard error.
  globalThis.console = new Console(process.stderr);

  const program = createProgram();
  const session = new Session(() => program.opts());
  addCommands(program, session);

  const fail = (error: unknown) => {
    if (error instanceof CommanderError && error.exitCode === 0) return;
    session.exitCode = EXIT.couldNotRun;
    // Commander has printed its own errors.
    if (!(error instanceof CommanderError)) warn(`error: ${describeError(error)}`);
    if (session.json) printJson({ error: describeError(error).replace(/^error: /, '') });
  };
  const crash = new Promise((_, reject) => {
    process.on('uncaughtException', reject);
    process.on('beforeExit', () => reject(new Error('The config or a handler awaits a promise that never settles.')));
  });

  await Promise.race([program.parseAsync(args, { from: 'user' }), crash]).catch(fail);
  await session.close().catch(fail);
  await flush();
  // A config may hold connections or timers that would keep the process alive.
  process.exit(session.exitCode);
}
