import { text as readAll } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { Outcome } from '../../gate/outcome.ts';
import { NO_CONVERSATION } from '../../gate/policy/rules.ts';
import { toJson } from '../../gate/results/to-json.ts';
import type { Caller } from '../../tool/tool.ts';
import { couldNotBeChecked } from '../../toolbox/turn-calls.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import { howToDecide } from '../next-steps.ts';
import { callerOption } from '../options.ts';
import { describeError, describeRecorded, warn } from '../output.ts';
import { EXIT, type Session } from '../session.ts';

interface CallOptions {
  caller?: Caller;
  key?: string;
  conversation?: string;
}

export function registerCall(program: Command, session: Session): void {
  program
    .command('call')
    .description('take one call through the gate, and print what a model would read')
    .argument('<name>', 'the name of the tool')
    .argument(
      '[json]',
      'the arguments, or - to read them from standard input, which keeps secrets out of the history',
      '{}',
    )
    .addOption(callerOption())
    .option('--key <key>', 'names this call: a write runs once, however often the command is repeated')
    .option('--conversation <id>', 'the conversation that it belongs to, for rules that read earlier calls')
    .action(async (name: string, json: string, options: CallOptions) => {
      const { toolbox, caller, context } = await session.config();
      const since = new Date();
      const outcome = await toolbox.call(
        { name, arguments: json === '-' ? await readAll(process.stdin) : json },
        {
          caller: options.caller ?? caller,
          context,
          key: options.key,
          conversationId: options.conversation,
          signal: session.signal,
        },
      );
      if (outcome.status !== 'ok') session.exitCode = EXIT.findings;
      const error = outcome.error === undefined ? undefined : await causeOf(outcome, toolbox, since);
      const result = outcome.status === 'ok' ? toJson(outcome.result) : undefined;
      session.report({ ...outcome, result, error }, () => [outcome.text]);
      if (!session.json) for (const line of remarks(outcome, error, session)) warn(line);
    });
}

/** An error's message may quote a secret argument, so it is read from the record, where it holds none. */
async function causeOf(outcome: Outcome, toolbox: Toolbox, since: Date): Promise<string | undefined> {
  const { tool, key, error } = outcome;
  // The store itself failed, before any handler saw the arguments.
  if (couldNotBeChecked(outcome)) return describeError(error);
  for await (const record of toolbox.audit.records({ tool, kind: 'call', since })) {
    if (record.key === key && record.error) return describeRecorded(record.error);
  }
  return undefined;
}

/** What the developer should know beyond the text for the model. */
function remarks(outcome: Outcome, error: string | undefined, session: Session): string[] {
  if (outcome.status === 'ok') return [];
  if (outcome.status === 'pending') return [...howToDecide(outcome, session), 'Then repeat this command.'];
  if (outcome.status === 'running') return [`For its result, repeat this command with --key ${outcome.key}`];
  const advice = outcome.text.includes(NO_CONVERSATION) ? ['Name one with --conversation.'] : [];
  return [`status: ${outcome.status}`, ...(error ? [`cause: ${error}`] : []), ...advice];
}
