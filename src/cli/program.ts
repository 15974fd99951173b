import { createRequire } from 'node:module';
import { Command } from 'commander';
import { helpLine } from '../schema/help.ts';
import { registerApprovals } from './commands/approvals.ts';
import { registerAudit } from './commands/audit.ts';
import { registerCall } from './commands/call.ts';
import { registerCompile } from './commands/compile.ts';
import { registerConsole } from './commands/console.ts';
import { registerDiff } from './commands/diff.ts';
import { registerEval } from './commands/eval.ts';
import { registerInit } from './commands/init.ts';
import { registerLint } from './commands/lint.ts';
import { registerLogin } from './commands/login.ts';
import { registerManifest } from './commands/manifest.ts';
import { registerPin } from './commands/pin.ts';
import { registerPolicy } from './commands/policy.ts';
import { registerRun } from './commands/run.ts';
import { registerServe } from './commands/serve.ts';
import { warn } from './output.ts';
import type { Session } from './session.ts';

/** In the order of the help text. Each imports its heavy parts inside its action, so that start-up stays quick. */
const REGISTRARS = [
  registerInit,
  registerCompile,
  registerCall,
  registerRun,
  registerApprovals,
  registerAudit,
  registerServe,
  registerPin,
  registerLogin,
  registerLint,
  registerDiff,
  registerManifest,
  registerPolicy,
  registerEval,
  registerConsole,
];

export const EPILOGUE = `
A source is a definitions file or an OpenAPI document (JSON or YAML), a config
module, an MCP URL, an MCP client's config file, or "mcp:COMMAND ARGS".
Exit codes: 0 fine, 1 findings or a refused call, 2 could not run.`;

/** The program with the options and settings that every command inherits. */
export function createProgram(): Command {
  return new Command('toolcrib')
    .description('Compile, call, gate and review the tools of a language model.')
    .version(createRequire(import.meta.url)('toolcrib/package.json').version)
    .option('--config <path>', 'the config module (default: the nearest toolcrib.config.ts, .js or .mjs)')
    .option('--json', 'print the result as JSON')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text) => warn(text.trimEnd()) })
    .showHelpAfterError(`Add --help to see the usage.\n${helpLine('reference/cli')}`)
    .addHelpText('after', EPILOGUE)
    .exitOverride();
}

export function addCommands(program: Command, session: Session): void {
  for (const register of REGISTRARS) register(program, session);
}
