import { asJson, withBytes } from '../api/bedrock/client-values.ts';
import { asObjects } from '../api/fields.ts';
import { addFitted, fillerTurn } from '../api/fit-history.ts';
import { formats, readTurn } from '../api/formats.ts';
import { answeredCalls, idsIn } from '../api/history.ts';
import { historyRulesOf, takesStrictOnBedrock } from '../api/model-traits.ts';
import type { Answered, Call, Stop, Turn } from '../api/turn.ts';
import { userTextsIn } from '../api/user-text.ts';
import type { WireMessage } from '../api/wire-messages.ts';
import { type WireTools, wireTools } from '../api/wire-tools.ts';
import type { Api } from '../dialect/entry.ts';
import { CALL_OPTIONS, type Gate } from '../gate/gate.ts';
import { isPaused, type Outcome, type Pending } from '../gate/outcome.ts';
import type { CallSettings, GateOptions } from '../gate/types.ts';
import { addHelpOnMisuse } from '../schema/help.ts';
import { isObject, type Json, type JsonObject } from '../schema/json.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { CompiledList } from '../tool/compiled-list.ts';
import type { Caller, ContextOption, OptionsParameter, Tool } from '../tool/tool.ts';
import { compileOnce } from './compile-cache.ts';
import type { CompileOptions } from './compile-tools.ts';
import { isWrite, needsKeys, pendingOf, replyOf, sendInOrder, withdrawalFor } from './turn-calls.ts';

export interface ForOptions extends Omit<CompileOptions, 'plan'> {
  /**
   * Hides the tools that this caller may never use.
   *
   * It is also the default caller of `answer`.
   */
  caller?: Caller;
  /**
   * Names the conversation (random by default).
   *
   * The id goes on the record and on approvals. By default, each result of `for` has its own, and a rule that
   * reads `writes` denies if the first `history` has writes already.
   */
  conversationId?: string;
  /**
   * Gives the model's id, which Bedrock needs.
   *
   * The tools and results then suit that model. Bedrock's responses don't name it.
   */
  model?: string;
}

export interface AnswerOptions extends Omit<CallSettings, 'turnId'>, ContextOption {
  /** Replaces the caller given to `for`. */
  caller?: Caller;
  /**
   * Names this turn (by default, the response's id).
   *
   * Repeating a turn runs nothing twice.
   */
  key?: string;
  /**
   * Gives the messages so far.
   *
   * They are needed for a server that repeats call ids from turn to turn, for rules that read `history`, and for the
   * user's words.
   */
  history?: readonly unknown[];
}

export interface Answer<Message> {
  /**
   * Says what to do next.
   *
   * - `continue`: add `messages`, and ask the model again.
   * - `done`: the model called nothing, so show `text`.
   * - `paused`: keep the response. Once `pending` is decided and no outcome is `running`, call `answer` with it
   *   again.
   * - `cut_off`, `refused`: no call ran. Stop, or go on with a message.
   * - `retry`: send the same request again.
   */
  status: 'continue' | 'done' | 'paused' | 'cut_off' | 'refused' | 'retry';
  /** The model's turn, then the results. Empty on `paused` and `retry`. */
  messages: Message[];
  text: string;
  outcomes: Outcome[];
  pending: Pending[];
}

/**
 * A toolbox as one API sees it.
 *
 * Keep the same one for a whole conversation.
 */
export interface ApiTools<A extends Api, Who = unknown> {
  /** Goes in each request. */
  tools: WireTools[A];
  /** Takes a response's calls through the gate. */
  answer<Response extends object>(
    response: Response,
    ...options: OptionsParameter<AnswerOptions & Who>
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

const ANSWER_OPTIONS = [...CALL_OPTIONS.filter((name) => name !== 'turnId'), 'history'];

export function forApi<A extends Api>(
  gate: Gate,
  toolsFor: (caller: Caller | undefined) => readonly Tool[],
  api: A,
  forOptions: ForOptions = {},
): ApiTools<A> {
  refuseUnknownFields(
    forOptions,
    ['caller', 'conversationId', 'model', 'dialect', 'prefer', 'maxStrict'],
    'toolbox.for',
  );
  const { caller, conversationId, model, ...compiling } = forOptions;
  if (api === 'bedrock' && !takesStrictOnBedrock(model ?? '')) compiling.maxStrict ??= 0;
  const compiled = compileOnce(toolsFor(caller), api, compiling);
  const connectionId = crypto.randomUUID();
  /** Whether the first history had writes. Those were made under another `connectionId`. */
  let beganWithWrites: boolean | undefined;
  const format = formats[api];

  async function answer(response: object, given: AnswerOptions = {}): Promise<Answer<unknown>> {
    try {
      refuseUnknownFields(given, ANSWER_OPTIONS, 'answer');
      const { history, key, ...options } = given;
      const before = asObjects(history as Json);
      const turn = readTurn(api, api === 'bedrock' && isObject(response) ? asJson(response) : response, {
        ids: idsIn(format, before),
        history: before,
        isTool: (name) => compiled.find(name) !== undefined,
      });
      if (!turn)
        throw new TypeError(
          `This is no response of the ${api} API. Pass the whole response; of a stream, its final form.`,
        );
      if (turn.isQueued)
        throw new TypeError('This response is still running. Retrieve it until it has ended, and pass that.');
      options.caller ??= caller;
      options.conversationId ??= conversationId;
      const seen = history && (() => answeredCalls(format, before));
      beganWithWrites ??= gate.readsWrites && (seen?.() ?? []).some((call) => isWrite(gate, compiled, call));
      const userMessages = options.userMessages ?? (() => userTextsIn(before));
      const outcomes = await sendTurn(gate, compiled, turn, key ?? turn.id, {
        connectionId,
        beganWithWrites,
        seen,
        ...options,
        userMessages,
      });
      const pending = pendingOf(outcomes);
      const idle = turn.stop === 'complete' && turn.calls.length === 0;
      const status = outcomes.some(isPaused)
        ? 'paused'
        : idle
          ? 'done'
          : turn.complaint
            ? 'continue'
            : statuses[turn.stop];
      if (status === 'paused' || status === 'retry')
        return { status, messages: [], text: turn.text, outcomes, pending };
      const answered = turn.calls.map((call, i) => ({ reply: replyOf(outcomes[i] as Outcome), ...call }));
      const messages = messagesAfter(api, model ?? turn.model ?? '', turn, answered);
      return {
        status,
        messages: api === 'bedrock' ? messages.map(withBytes) : messages,
        text: turn.text,
        outcomes,
        pending,
      };
    } catch (error) {
      throw addHelpOnMisuse(error, 'loop');
    }
  }

  // The envelopes are new, so that a user's cache mark doesn't reach the shared list.
  return { tools: wireTools(api, compiled.entries), answer: answer as ApiTools<A>['answer'] };
}

/** What a turn adds to the history. One that was no answer is left out, and the model is told why. */
function messagesAfter(api: Api, model: string, turn: Turn, answered: Answered[]): JsonObject[] {
  const format = formats[api];
  const rules = historyRulesOf(api, model);
  if (turn.complaint) {
    const mustAlternate = api === 'bedrock' || !rules.userAfterResults;
    return [...(mustAlternate ? [fillerTurn(api)] : []), format.user(turn.complaint)];
  }
  const messages: JsonObject[] = [];
  const results = answered.length > 0 ? format.results(answered) : [];
  for (const message of [...turn.messages, ...results]) addFitted(messages, message, api, rules);
  return messages;
}

async function sendTurn(
  gate: Gate,
  compiledList: CompiledList,
  turn: Turn,
  given: string,
  options: GateOptions,
): Promise<Outcome[]> {
  const withdraw = withdrawalFor(turn.stop);
  const mayPause = needsKeys(gate, compiledList, turn.calls) || (await anyHasSuspended(gate, compiledList, turn.calls));
  const turnKey = !withdraw && mayPause ? given : undefined;
  const writes = turnKey === undefined ? [] : turn.calls.filter((call) => isWrite(gate, compiledList, call));
  if (turnKey === '' && writes.length > 0) throw keyNeeded('a write');
  const turnId = given || crypto.randomUUID();
  const places = new Map(turn.calls.map((call, place) => [call, place]));
  const keyOf = (call: Call) => `${given}:${places.get(call)}`;
  const optionsOf = (call: Call) => ({
    key: turnKey ? keyOf(call) : undefined,
    keyIfSuspended: given ? keyOf(call) : undefined,
    compiledList,
    turnId,
    ...options,
  });

  const outcomes = new Map<Call, Outcome>();
  for (const call of writes) {
    const ended = await gate.pausedTurns.withdrawalIfLate(given, keyOf(call), options.caller).then(
      (late) => late && gate.withdraw(call, late, optionsOf(call)),
      (error) => gate.refuseUnchecked(call, error, optionsOf(call)),
    );
    if (ended) outcomes.set(call, ended);
  }
  // Nothing but the response is kept over a pause, and the store keeps no secret of a result. So no call of a turn runs
  // while another waits.
  for (const call of turnKey && turn.calls.length > 1 ? turn.calls : []) {
    const pending = !outcomes.has(call) && (await gate.askForApproval(call, optionsOf(call)));
    if (pending) outcomes.set(call, pending);
  }
  const waits = [...outcomes.values()].some(isPaused);
  const others = turn.calls.filter((call) => !outcomes.has(call));
  await sendInOrder(gate, compiledList, others, async (call, held) => {
    const send = waits || held ? gate.hold : gate.callInTurn;
    const outcome = await (withdraw ? gate.withdraw(call, withdraw, optionsOf(call)) : send(call, optionsOf(call)));
    outcomes.set(call, outcome);
    return outcome;
  });
  const all = turn.calls.map((call) => outcomes.get(call) as Outcome);
  if (!given && all.some(({ status }) => status === 'running')) throw keyNeeded('one that was suspended');
  // The secrets are kept first: if the note fails, the app repeats the turn, and only the store has the results.
  const whole = turnKey && all.length > 1 ? await withSecretsKept(gate, all, options.caller) : all;
  if (writes.length > 0 && all.some(isPaused)) await gate.pausedTurns.add(given, writes.map(keyOf), options.caller);
  return whole;
}

/** A call can turn out to wait only after another has run, as when its handler suspends it. */
async function withSecretsKept(gate: Gate, outcomes: Outcome[], caller: Caller | undefined): Promise<Outcome[]> {
  const { keep, restore } = gate.wholeOutcomes;
  // If the store fails now, the outcomes must be told all the same.
  const whole = await Promise.all(outcomes.map((outcome) => restore(outcome, caller).catch(() => outcome)));
  if (whole.some(isPaused)) {
    await Promise.allSettled(whole.filter(({ status }) => status === 'ok').map((outcome) => keep(outcome, caller)));
  }
  return whole;
}

async function anyHasSuspended(gate: Gate, compiledList: CompiledList, calls: readonly Call[]): Promise<boolean> {
  for (const name of new Set(calls.map((call) => gate.toolOf(call, compiledList)?.name))) {
    if (name !== undefined && (await gate.hasSuspended(name))) return true;
  }
  return false;
}

const keyNeeded = (what: string) =>
  new TypeError(
    `This response has no id, and its calls include ${what}. Pass answer(response, { key }), with a key that is new for each response and the same when you repeat it.`,
  );
