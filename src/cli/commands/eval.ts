import { type Command, InvalidArgumentError } from 'commander';
import type { EvalReport } from '../../review/eval/report.ts';
import { describeEval } from '../eval-text.ts';
import { addModelOptions, type ModelOptions, parseCount } from '../options.ts';
import { warn } from '../output.ts';
import { progressBar } from '../progress-bar.ts';
import { EXIT, type Session } from '../session.ts';
import type { Source } from '../source.ts';

interface Options extends ModelOptions {
  source?: string;
  against?: string;
  answers?: string;
  repeats: number;
  concurrency: number;
  limit?: number;
  forceCall?: boolean;
  threshold?: number;
}

export function registerEval(program: Command, session: Session): void {
  const command = program
    .command('eval')
    .description('measure whether a model picks the right tool and arguments; no handler runs')
    .argument('<cases>', 'a YAML file of prompts and expected calls, or a BFCL file');
  addModelOptions(command)
    .option('--source <source>', 'the definitions (default: the config)')
    .option('--against <source>', 'other definitions, to compare side by side')
    .option('--repeats <n>', 'how often to ask each case', parseCount, 1)
    .option('--concurrency <n>', 'requests at once', parseCount, 4)
    .option('--limit <n>', 'ask only the first n cases', parseCount)
    .option('--force-call', 'make the model call some tool, and skip the cases that expect none')
    .option('--threshold <share>', 'exit 1 if fewer answers are right, such as 0.9 or 90%', parseShare)
    .option('--answers <file>', "a BFCL file's answers (default: in possible_answer/ beside it)")
    .action((file: string, options: Options) => runEval(file, options, session));
}

async function runEval(file: string, options: Options, session: Session): Promise<void> {
  const { loadCases } = await import('../../review/eval/cases.ts');
  const { casesFor } = await import('../../review/eval/expectations.ts');
  const { evaluate } = await import('../../review/eval/evaluate.ts');
  const { compareEvals } = await import('../../review/eval/report.ts');
  const { openModel } = await import('../model.ts');
  const { repeats, concurrency, forceCall, threshold } = options;

  const loaded = loadCases(file, { answers: options.answers });
  const suite = { ...loaded, cases: loaded.cases.slice(0, options.limit) };
  const casesHaveOwnTools = suite.cases.every(({ tools }) => tools);
  if (casesHaveOwnTools && (options.source ?? options.against)) {
    throw new Error('Each case of a BFCL file has its own tools. Leave out --source and --against.');
  }
  const sets = [casesHaveOwnTools ? { name: file, definitions: [] } : await loadOfferedTools(options.source, session)];
  if (options.against) sets.push(await loadOfferedTools(options.against, session));
  // A mistake in the second set must be found before any request for the first is paid for.
  const cases = sets.flatMap(({ definitions }) => casesFor(suite, definitions, forceCall));

  const model = await openModel(options);
  const bar = progressBar(cases.length * repeats);
  const runs: (EvalReport & { source: string })[] = [];
  try {
    for (const { name, definitions: tools } of sets) {
      const settings = {
        model,
        tools,
        repeats,
        concurrency,
        forceCall,
        signal: session.signal,
        onProgress: () => bar.advance(),
      };
      runs.push({ source: name, ...(await evaluate({ ...suite, ...settings })) });
      if (runs.at(-1)?.stopped) break;
    }
  } finally {
    bar.clear();
  }

  const [first, second] = [runs[0] as EvalReport, runs[1]];
  const comparison = second && compareEvals(first, second);
  session.report({ model: `${model.api}:${model.id}`, repeats, runs, comparison }, () =>
    describeEval(runs, comparison),
  );
  const stopped = runs.at(-1)?.stopped;
  if (stopped) throw new Error(`The run ended early, so these figures cover only a part of it. ${stopped}`);
  // Rounding can put a mean of fractions just below a threshold that it meets.
  if (threshold !== undefined && first.accuracy < threshold - 1e-9) {
    warn(`The share of right answers is below the threshold of ${threshold}.`);
    session.exitCode = EXIT.findings;
  }
}

/** The definitions to show the model. */
async function loadOfferedTools(
  source: string | undefined,
  session: Session,
): Promise<Pick<Source, 'name' | 'definitions'>> {
  const { name, definitions, toolbox } = await session.source(source);
  if (!toolbox) return { name, definitions };
  const { isDeferred, reachableTools } = await import('../../review/toolbox.ts');
  if (isDeferred(toolbox)) warn(`${name} is deferred. Its tools are offered all at once, so search is not measured.`);
  return { name, definitions: reachableTools(toolbox) };
}

function parseShare(text: string): number {
  const share = text.endsWith('%') ? Number(text.slice(0, -1)) / 100 : Number(text);
  if (/\d/.test(text) && share >= 0 && share <= 1) return share;
  throw new InvalidArgumentError('Expected a share from 0 to 1, or a percentage such as 90%.');
}
