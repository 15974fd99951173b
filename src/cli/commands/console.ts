import type { Command } from 'commander';
import type { Approver } from '../../gate/policy/types.ts';
import type { Caller } from '../../tool/tool.ts';
import { callerOption, parsePort } from '../options.ts';
import { warn } from '../output.ts';
import type { Session } from '../session.ts';
import { asOption } from './approvals.ts';

interface ConsoleFlags {
  port: number;
  host: string;
  caller?: Caller;
  as: Approver;
}

export function registerConsole(program: Command, session: Session): void {
  program
    .command('console')
    .description('serve the web app in which people approve calls, read the record and try tools')
    .addHelpText(
      'after',
      "\nWithout --as, decisions are recorded as operator:USERNAME, and a rule's approver sees by.operator === true.",
    )
    .option('--port <port>', 'listen on this port; 0 takes any free one', parsePort, 0)
    .option('--host <address>', 'listen on this address; the traffic is not encrypted', '127.0.0.1')
    .addOption(callerOption())
    .addOption(asOption())
    .action(async (flags: ConsoleFlags) => {
      const { serveConsole } = await import('../../console/local.ts');
      const { isLoopback } = await import('../../mcp/http-guard.ts');
      const { toolbox, caller, context } = await session.config();
      const stopped = session.stopped();
      const { url, close } = await serveConsole(
        toolbox,
        { user: flags.as, caller: flags.caller ?? caller, context },
        flags,
      );
      session.onClose(close);

      session.report({ url }, () => [url]);
      warn(`Whoever has this address can approve and make calls, as ${flags.as.id}. Ctrl-C stops the console.`);
      if (!isLoopback(flags.host)) warn('Other machines can reach it, and its traffic is not encrypted.');
      await stopped;
    });
}
