import { asJson, withBytes } from '../api/bedrock/client-values.ts';
import { asObjects } from '../api/fields.ts';
import { formats, readTurn } from '../api/formats.ts';
import { idsIn } from '../api/history.ts';
import type { Call, Stop, Turn } from '../api/turn.ts';
import type { WireMessage } from '../api/wire-messages.ts';
import { type WireTools, wireTools } from '../api/wire-tools.ts';
import type { Api } from '../dialect/entry.ts';
import type { Outcome, Pending } from '../gate/outcome.ts';
import type { CallOptions, Gate } from '../gate/types.ts';
import { isObject, type Json } from '../schema/json.ts';
import type { CompiledList } from '../tool/compiled-list.ts';
import type { Caller } from '../tool/tool.ts';
import { compileOnce } from './compile-cache.ts';
import type { CompileOptions } from './compile-tools.ts';
import { isWrite, needsKeys, pendingOf, replyOf, sendInOrder, withdrawalFor } from './turn-calls.ts';
import { gateOf, type Toolbox } from './types.ts';

export interface ForOptions extends Omit<CompileOptions, 'plan'> {
  /** Leaves out the tools that this caller may never use, and is the default caller of `answer`. */
  caller?: Caller;
}

export interface AnswerOptions extends CallOptions {
  /** Names this turn, so that repeating it runs nothing twice. By default the response's id. */
  key?: string;
  /** The messages so far, for a server that repeats call ids from turn to turn. */
  history?: readonly unknown[];
}

export interface Answer<Message> {
  /**
   * `continue`: add `messages` and ask the model again. `done`: it called nothing. `paused`: repeat `answer` with the
   * same response once `pending` is decided. `cut_off`, `refused`: no call ran. `retry`: send the same request again.
   */
  status: 'continue' | 'done' | 'paused' | 'cut_off' | 'refused' | 'retry';
  /** The model's turn, then the results. Empty on `paused` and `retry`. */
  messages: Message[];
  text: string;
  outcomes: Outcome[];
  pending: Pending[];
}

/** A toolbox as one API sees it. Keep the same one for a whole conversation. */
export interface ApiTools<A extends Api> {
  tools: WireTools[A];
  /** Takes the calls of a response through the gate. */
  answer<Response extends object>(
    response: Response,
    options?: AnswerOptions,
  ): Promise<Answer<WireMessage<Response>[A]>>;
}

const statuses: Record<Stop, Answer<unknown>['status']> = {
  complete: 'continue',
  unfinished: 'continue',
  cut_off: 'cut_off',
  refused: 'refused',
  garbled: 'retry',
  failed: 'retry',
};

export function forApi<A extends Api>(
  toolbox: Toolbox,
  api: A,
  { caller, ...compiling }: ForOptions = {},
): ApiTools<A> {
  const gate = gateOf(toolbox);
  const compiled = compileOnce(toolbox.tools({ caller }), api, compiling);
  const format = formats[api];

  async function answer(response: object, { history, key, ...options }: AnswerOptions = {}): Promise<Answer<unknown>> {
    const turn = readTurn(api, api === 'bedrock' && isObject(response) ? asJson(response) : response, {
      ids: idsIn(format, asObjects(history as Json)),
      isTool: (name) => compiled.find(name) !== undefined,
    });
    if (!turn)
      throw new TypeError(
        `This is no response of the ${api} API. Pass the whole response; of a stream, its final form.`,
      );
    options.caller ??= caller;
    const outcomes = await sendTurn(gate, compiled, turn, key ?? turn.id, options);
    const pending = pendingOf(outcomes);
    const idle = turn.stop === 'complete' && turn.calls.length === 0;
    const status = pending.length ? 'paused' : idle ? 'done' : statuses[turn.stop];
    if (status === 'paused' || status === 'retry') return { status, messages: [], text: turn.text, outcomes, pending };
    const answered = turn.calls.map((call, i) => ({ reply: replyOf(outcomes[i] as Outcome), ...call }));
    const messages = [...turn.messages, ...(answered.length ? format.results(answered) : [])];
    return {
      status,
      messages: api === 'bedrock' ? messages.map(withBytes) : messages,
      text: turn.text,
      outcomes,
      pending,
    };
  }

  // The envelopes are new, so that a user's cache mark doesn't reach the shared list.
  return { tools: wireTools(api, compiled.entries), answer: answer as ApiTools<A>['answer'] };
}

async function sendTurn(
  gate: Gate,
  compiledList: CompiledList,
  turn: Turn,
  given: string,
  options: Omit<CallOptions, 'key'>,
): Promise<Outcome[]> {
  const withdraw = withdrawalFor(turn.stop);
  const turnKey = !withdraw && needsKeys(gate, compiledList, turn.calls) ? given : undefined;
  if (turnKey === '' && turn.calls.some((call) => isWrite(gate, compiledList, call))) {
    throw new TypeError(
      'This response has no id, and its calls include a write. Pass answer(response, { key }), with a key that is new for each response and the same when you repeat it.',
    );
  }
  const outcomes = new Map<Call, Outcome>();
  await sendInOrder(gate, compiledList, turn.calls, async (call, hold) => {
    const key = turnKey ? `${turnKey}:${turn.calls.indexOf(call)}` : undefined;
    const outcome = await gate.call(call, { key, compiledList, hold, withdraw, ...options });
    outcomes.set(call, outcome);
    return outcome;
  });
  return turn.calls.map((call) => outcomes.get(call) as Outcome);
}
