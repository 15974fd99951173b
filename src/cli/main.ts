import { Console } from 'node:console';
import { CommanderError } from 'commander';
import { addHelp, type Page } from '../schema/help.ts';
import { describeError, flush, ignoreClosedPipes, printJson, warn } from './output.ts';
import { addCommands, createProgram } from './program.ts';
import { EXIT, Session } from './session.ts';

/** The page that an error names if the code that threw it named none, for commands that have a guide of their own. */
const PAGES = new Map<string | undefined, Page>([
  ['approvals', 'approvals'],
  ['audit', 'audit'],
  ['compile', 'compiler'],
  ['console', 'console'],
  ['diff', 'review'],
  ['eval', 'testing'],
  ['lint', 'review'],
  ['login', 'mcp-consume'],
  ['manifest', 'review'],
  ['pin', 'mcp-gateway'],
  ['policy', 'policy'],
  ['serve', 'mcp-serve'],
]);

/** A model's server that refuses or fails is no misuse of the command. */
const isModelFailure = (error: unknown) => error instanceof Error && ['LoopError', 'ModelError'].includes(error.name);

/** Runs one command line and ends the process. */
export async function main(args: string[]): Promise<never> {
  ignoreClosedPipes();
  // Standard output is for the command's result: what a config or a handler logs goes to standard error.
  globalThis.console = new Console(process.stderr);

  const program = createProgram();
  const session = new Session(() => program.opts());
  addCommands(program, session);

  let failed = false;
  for (const step of [() => program.parseAsync(args, { from: 'user' }), () => session.close(), flush]) {
    try {
      await rejectOnCrash(step);
    } catch (error) {
      // Commander also throws to end --help.
      if (failed || (error instanceof CommanderError && error.exitCode === 0)) continue;
      failed = true;
      if (!(error instanceof CommanderError)) {
        if (!isModelFailure(error)) addHelp(error, PAGES.get(program.args[0]) ?? 'cli');
        warn(`error: ${describeError(error)}`);
      }
      if (session.json) printJson({ error: describeError(error).replace(/^error: /, '') });
    }
  }
  // A config may hold connections or timers that would keep the process alive.
  process.exit(failed ? EXIT.couldNotRun : session.exitCode);
}

/** Rejects if the user's code throws an uncaught exception, or awaits a promise that never settles. */
function rejectOnCrash(step: () => Promise<unknown>): Promise<unknown> {
  return new Promise((resolve, reject) => {
    process.on('uncaughtException', reject);
    process.on('beforeExit', () => reject(new Error('The config or a handler awaits a promise that never settles.')));
    step().then(resolve, reject);
  });
}
