import { askModel } from '../../loop/ask-model.ts';
import { isModelError, type Model } from '../../loop/model.ts';
import { withHelpOnMisuse, withoutHelp } from '../../schema/help.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { ToolDefinition } from '../../tool/tool.ts';
import { casesFor, labelOf } from './expectations.ts';
import { type EvalReport, summarise } from './report.ts';
import { score, type Trial } from './score.ts';
import type { EvalSuite } from './suite.ts';

const MAX_FAILURES_IN_A_ROW = 5;
const OPTIONS = ['cases', 'aliases', 'model', 'tools', 'forceCall', 'repeats', 'concurrency', 'signal', 'onProgress'];

export interface EvalOptions extends EvalSuite {
  /** The model to ask. */
  model: Model;
  /**
   * Lists the tools for cases that have none.
   *
   * No handler runs.
   */
  tools?: Iterable<ToolDefinition>;
  /** Forces a call, and skips cases that expect none. */
  forceCall?: boolean;
  /** Repeats each case (default 1). */
  repeats?: number;
  /** Caps simultaneous requests (default 4). */
  concurrency?: number;
  /**
   * Ends the run early.
   *
   * What was measured so far is still reported.
   */
  signal?: AbortSignal;
  /** Runs after each answer. */
  onProgress?(done: number, total: number): void;
}

/**
 * Asks a model each case and scores its calls.
 *
 * Throws if a case could never pass, or if the model never answers.
 */
export function evaluate(options: EvalOptions): Promise<EvalReport> {
  return withHelpOnMisuse('testing', () => askCases(options));
}

async function askCases(options: EvalOptions): Promise<EvalReport> {
  refuseUnknownFields(options, OPTIONS, 'evaluate');
  const { model, repeats = 1, concurrency = 4, forceCall, signal, onProgress } = options;
  if (![repeats, concurrency].every((amount) => Number.isInteger(amount) && amount > 0)) {
    throw new TypeError('`repeats` and `concurrency` are whole numbers above 0.');
  }
  const commonTools = [...(options.tools ?? [])];
  const runs = casesFor(options, commonTools, forceCall).map((entry) => ({ entry, trials: [] as Trial[] }));
  const total = runs.length * repeats;
  const usage = { inputTokens: 0, outputTokens: 0 };
  const errors: unknown[] = [];
  let [started, done, failuresInARow] = [0, 0, 0];
  let stopped: string | undefined;

  async function ask({ prompt, system, calls, tools = commonTools }: EvalSuite['cases'][number]): Promise<Trial> {
    try {
      const asked = await askModel({
        model,
        tools,
        prompt,
        system,
        toolChoice: forceCall ? 'required' : 'auto',
        signal,
      });
      usage.inputTokens += asked.usage.inputTokens;
      usage.outputTokens += asked.usage.outputTokens;
      failuresInARow = 0;
      return score(calls, asked);
    } catch (error) {
      const detail = error instanceof Error ? withoutHelp(error.message) : String(error);
      if (!signal?.aborted) errors.push(error);
      if (!isModelError(error) || ++failuresInARow >= MAX_FAILURES_IN_A_ROW) stopped ??= detail;
      return { verdict: 'no_answer', calls: [], detail };
    }
  }

  async function work(): Promise<void> {
    while (started < total && stopped === undefined && !signal?.aborted) {
      // Round by round, so that a run that ends early has seen as many cases as it could.
      const { entry, trials } = runs[started++ % runs.length] as (typeof runs)[number];
      const trial = await ask(entry);
      if (signal?.aborted) return;
      trials.push(trial);
      done++;
      onProgress?.(done, total);
    }
  }

  await Promise.all(Array.from({ length: Math.min(concurrency, total) }, work));
  if (errors.length && errors.length >= done) throw errors[0];
  if (signal?.aborted && done < total) stopped = 'It was interrupted.';
  const cases = runs.map(({ entry, trials }) => ({ label: labelOf(entry), expected: entry.calls, trials }));
  return { ...summarise(cases), usage, ...(stopped !== undefined && { stopped }) };
}
