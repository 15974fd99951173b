import type { Command } from 'commander';
import { addModelOptions, callerOption, parseCount } from '../options.ts';
import type { RunOptions } from '../run-prompt.ts';
import type { Session } from '../session.ts';

export function registerRun(program: Command, session: Session): void {
  addModelOptions(program.command('run'))
    .description("give a model the config's tools and a prompt, and trace what it does")
    .argument('[prompt]', 'what to ask; optional with --resume')
    .addOption(callerOption())
    .option('--system <text>', 'the system prompt')
    .option('--max-steps <count>', 'the most requests to the model (default: 20)', parseCount)
    .option('--resume <file>', 'go on with a run that stopped')
    .action(async (prompt: string | undefined, options: RunOptions) => {
      if (!prompt && !options.resume) throw new Error('Give a prompt, or a stopped run with --resume.');
      const { runPrompt } = await import('../run-prompt.ts');
      await runPrompt(prompt, options, session);
    });
}
