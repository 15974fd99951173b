import type { Usage } from '../api/turn.ts';
import type { Verdict } from '../gate/types.ts';
import type { JsonObject, Path } from '../schema/json.ts';
import type { Status } from '../store/record.ts';
import type { Progress } from '../tool/tool.ts';

/**
 * Why a run ended.
 *
 * - `done`: the model replied without a call, or gave its final answer. A resume gives the same text, and asks no
 *   model.
 * - `paused`: a call waits for approval, or is suspended. A resume goes on if it has been decided or completed.
 * - `max_steps`: the step limit was reached, the model went in circles, or three turns in a row were unreadable.
 * - `cut_off`: the output or context limit was reached, or the stop reason is unknown.
 * - `refused`: the model or a filter refused. After this or `cut_off`, a resume tells the model to continue.
 * - `aborted`: the signal was aborted.
 */
export type LoopStatus = 'done' | 'paused' | 'max_steps' | 'cut_off' | 'refused' | 'aborted';

type Decision = Extract<Verdict, { step: 'rules' | 'approval' | 'limits' }>;

/**
 * What `onEvent` hears, as JSON without secrets.
 *
 * It holds no developer-only error. The events of one call share an `id`, also after a resume.
 *
 * The strings of a `call_delta` come in pieces: join those with the same `path`. On a strict API, a field that is left
 * out shows as `null`. None is sent for a tool that takes a secret, or by a toolbox with a `mask`.
 */
export type LoopEvent =
  /** The model is about to be asked. The first step of a run is 1. */
  | { type: 'step'; step: number }
  /** More of the model's text; without `stream`, all the text of its turn. Streamed commentary is marked. */
  | { type: 'text'; text: string; commentary?: true }
  /** With `stream`: the model has begun to write a call. */
  | { type: 'call_start'; id: string; tool: string }
  /** With `stream`, for display only: the value at `path` so far. A string is added to what came before. */
  | { type: 'call_delta'; id: string; path: Path; value: string | number | boolean | null }
  /** The call is at the gate. `args` is missing if they could not be read. */
  | { type: 'call'; id: string; tool: string; stage?: string; args?: JsonObject }
  | ({ type: 'decision'; id: string } & Decision)
  /** What its handler reports with `progress`. */
  | ({ type: 'progress'; id: string } & Progress)
  | { type: 'result'; id: string; tool: string; stage?: string; status: Status; text: string }
  /** The model is asked again. Drop what was streamed since the last `step` or `retry`. */
  | { type: 'retry'; reason: string; waitMs: number }
  | { type: 'end'; status: LoopStatus; usage: Usage };

export type Emit = (event: LoopEvent) => void;

/** Only the known fields are passed on, since a handler may report any object. */
export const progressListener =
  (emit: Emit, id: string) =>
  ({ progress, total, message }: Progress) =>
    emit({ type: 'progress', id, progress, ...(total !== undefined && { total }), ...(message && { message }) });

/** Turns the gate's verdicts on one call into events. A held call has no result yet. */
export function verdictListener(emit: Emit, id: string, held: boolean): (verdict: Verdict) => void {
  let label: { stage?: string } = {};
  let announced = false;
  return (verdict) => {
    const { tool } = verdict;
    if (verdict.step === 'look_up') {
      if (verdict.stage) label = { stage: verdict.stage };
      return;
    }
    const args = verdict.step === 'validate' && verdict.args ? { args: verdict.args } : undefined;
    if (!announced) emit({ type: 'call', id, tool, ...label, ...args });
    announced = true;
    if (verdict.step === 'rules' || verdict.step === 'approval' || verdict.step === 'limits') {
      emit({ type: 'decision', id, ...verdict });
    } else if (verdict.step === 'record' && !(held && verdict.status === 'not_run')) {
      emit({ type: 'result', id, tool, ...label, status: verdict.status, text: verdict.text });
    }
  };
}
