import { type Command, Option } from 'commander';
import { APIS, type Api } from '../../dialect/entry.ts';
import type { Pending } from '../../gate/outcome.ts';
import { claimStdio, type Pipes } from '../../mcp/serve/pipes.ts';
import { isObject } from '../../schema/json.ts';
import type { Caller } from '../../tool/tool.ts';
import type { Config } from '../config.ts';
import { canMovePipes, movedPipes, runWithMovedPipes } from '../moved-pipes.ts';
import { howToDecide } from '../next-steps.ts';
import { callerOption, type DialectName, dialectOption, loadDialect, parsePort } from '../options.ts';
import { count, warn } from '../output.ts';
import type { Session } from '../session.ts';

interface Flags {
  http?: number;
  host?: string;
  for?: Api;
  dialect?: DialectName;
  hold?: string;
  caller?: Caller;
}

export function registerServe(program: Command, session: Session): void {
  program
    .command('serve')
    .description('serve the toolbox to MCP clients, on standard input and output or over HTTP')
    .option('--http <port>', 'listen on this port, at /mcp; 0 takes any free one', parsePort)
    .option('--host <address>', "with --http: an address other than loopback, if the config's `mcp` authenticates")
    .addOption(new Option('--for <api>', 'list schemas that this API accepts, and decode the calls').choices(APIS))
    .addOption(dialectOption())
    .option('--hold <duration>', 'how long a call waits for its approval, such as 2m, or 0 (default: 45s)')
    .addOption(callerOption())
    .action(async (flags: Flags) => {
      if (flags.host !== undefined && flags.http === undefined) throw new Error('--host needs --http PORT.');
      await (flags.http === undefined ? onStdio(flags, session) : onHttp(flags.http, flags, session));
    });
}

async function onStdio(flags: Flags, session: Session): Promise<void> {
  const moved = movedPipes();
  if (moved) await Promise.race([onPipes(moved.open, flags, session), moved.parentEnded]);
  else if (canMovePipes()) await runWithMovedPipes(session);
  else {
    // Before the config, which may print as it loads.
    const pipes = claimStdio();
    await onPipes(() => pipes, flags, session);
  }
}

async function onPipes(open: () => Pipes, flags: Flags, session: Session): Promise<void> {
  const [config, { servePipes }, { HANDLER_OPTIONS }] = await Promise.all([
    session.config(),
    import('../../mcp/serve/stdio.ts'),
    import('../../mcp/serve/options.ts'),
  ]);
  const options = await optionsOf(config, flags, session);
  for (const option of HANDLER_OPTIONS) Reflect.deleteProperty(options, option);
  const serving = servePipes(config.toolbox, options, open);
  session.onClose(serving.close);
  warn(`Serving ${toolsOf(config, options.caller)} on standard input and output.`);
  await Promise.race([serving.closed, session.stopped()]);
}

async function onHttp(port: number, flags: Flags, session: Session): Promise<void> {
  const [config, { serveHttp }] = await Promise.all([session.config(), import('../../mcp/serve/http.ts')]);
  const options = await optionsOf(config, flags, session);
  const { url, close } = await serveHttp(config.toolbox, { ...options, port, host: flags.host });
  session.onClose(close);
  const caller = 'authenticate' in options || 'oauth' in options ? undefined : options.caller;
  session.report({ url }, () => [`Serving ${toolsOf(config, caller)} at ${url}`]);
  await session.stopped();
}

const toolsOf = ({ toolbox }: Config, caller: Caller | undefined) => count(toolbox.tools({ caller }).length, 'tool');

/** The flags win over the config's `mcp` export. */
async function optionsOf({ path, mcp = {}, caller, context }: Config, flags: Flags, session: Session) {
  if (!isObject(mcp)) throw new Error(`The \`mcp\` that ${path} exports must be an object of options for serve.`);
  return {
    caller,
    context: () => context,
    onPending: (pending: Pending) => warn(howToDecide(pending, session).join('\n')),
    ...mcp,
    ...(flags.caller && { caller: flags.caller }),
    ...(flags.for && { for: flags.for }),
    ...(flags.dialect && { dialect: await loadDialect(flags.dialect) }),
    ...(flags.hold !== undefined && { hold: flags.hold === '0' ? 0 : flags.hold }),
  };
}
