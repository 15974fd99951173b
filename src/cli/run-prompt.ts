import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readText } from '../files/data-file.ts';
import { type Conversation, LoopError, runLoop } from '../loop/exports.ts';
import type { Caller } from '../tool/tool.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { askOperator, atTerminal } from './ask-operator.ts';
import { openModel } from './model.ts';
import { commandLine, howToDecide } from './next-steps.ts';
import type { ModelOptions } from './options.ts';
import { describeRecorded, print, warn } from './output.ts';
import { EXIT, type Session } from './session.ts';
import { makeStateFolder } from './state-folder.ts';
import { traceTo } from './trace.ts';

export interface RunOptions extends ModelOptions {
  caller?: Caller;
  system?: string;
  maxSteps?: number;
  resume?: string;
}

/** Runs the loop for `toolcrib run`. A run that doesn't finish is left in a file, to be resumed. */
export async function runPrompt(prompt: string | undefined, options: RunOptions, session: Session): Promise<void> {
  const since = new Date();
  const model = await openModel(options);
  const config = await session.config();
  const file = options.resume ?? join(makeStateFolder(config.path), 'runs', `${randomUUID().slice(0, 8)}.json`);
  const howToResume = `To go on:\n  ${commandLine(['run', '--resume', file, ...flagsOf(options)], session)}`;

  const go = (start: { prompt?: string; conversation?: Conversation }) =>
    runLoop({
      ...start,
      model,
      toolbox: config.toolbox,
      caller: options.caller ?? config.caller,
      context: config.context,
      system: options.system,
      maxSteps: options.maxSteps,
      signal: session.signal,
      onEvent: traceTo(session.json ? warn : print),
      onCheckpoint: (conversation) => save(file, conversation),
    }).catch((error: unknown) => {
      // Starting over would repeat the calls that have run.
      if (!(error instanceof LoopError) || !(start.conversation || error.outcomes.length)) throw error;
      save(file, error.conversation);
      throw new Error(`${error.message}\n${howToResume}`, { cause: error });
    });

  let result = await go({ prompt, conversation: options.resume ? load(file) : undefined });
  const outcomes = [...result.outcomes];
  while (result.status === 'paused' && atTerminal()) {
    save(file, result.conversation);
    if (!(await askOperator(result.pending, config, session.signal))) break;
    result = await go({ conversation: result.conversation });
    outcomes.push(...result.outcomes);
  }

  const { status, reason, text, pending, usage } = result;
  const kept = status !== 'done' || options.resume !== undefined;
  if (kept) save(file, result.conversation);
  else rmSync(file, { force: true });
  if (status !== 'done') session.exitCode = EXIT.findings;

  if (outcomes.some(({ error }) => error !== undefined)) await warnOfErrors(config.toolbox, result.conversation, since);
  const calls = outcomes.map(({ tool, status, key }) => ({ tool, status, key }));
  session.report({ status, reason, text, calls, pending, usage, file: kept ? file : undefined }, () => {
    if (status === 'done') return ['', text];
    const why = status === 'paused' ? pending.flatMap((call) => howToDecide(call, session)) : [text, reason ?? status];
    return ['', ...why.filter(Boolean), howToResume];
  });
}

/** The errors that the model wasn't shown. They come from the record, where they hold no secret. */
async function warnOfErrors(toolbox: Toolbox, { id }: Conversation, since: Date): Promise<void> {
  for await (const { tool, error } of toolbox.audit.records({ conversationId: id, since })) {
    if (error) warn(`${tool} failed: ${describeRecorded(error)}`);
  }
}

/** A resumed run must be given the same model and caller. The file doesn't choose them: it may come from anywhere. */
function flagsOf({ model, baseUrl, dialect, caller, system, maxSteps }: RunOptions): string[] {
  return Object.entries({
    '--model': `${model.api}:${model.id}`,
    '--base-url': baseUrl,
    '--dialect': dialect,
    '--caller': caller && JSON.stringify(caller),
    '--system': system,
    '--max-steps': maxSteps,
  }).flatMap(([flag, value]) => (value === undefined ? [] : [flag, String(value)]));
}

/** A conversation may hold secrets, and a crash must not leave half of one. */
function save(file: string, conversation: Conversation): void {
  const draft = `${file}.${randomUUID()}`;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(draft, JSON.stringify(conversation), { mode: 0o600, flush: true });
  renameSync(draft, file);
}

function load(file: string): Conversation {
  const text = readText(file);
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${file} is not a saved run. Give --resume the file that "toolcrib run" named.`, { cause });
  }
}
