import { complaintText, formats } from '../api/formats.ts';
import { answeredCalls, idsIn } from '../api/history.ts';
import type { ToolChoice } from '../api/request.ts';
import type { Answered, Format, Turn, Usage } from '../api/turn.ts';
import { ANONYMOUS } from '../gate/caller.ts';
import type { Outcome } from '../gate/outcome.ts';
import { ABORTED } from '../gate/time.ts';
import type { Json } from '../schema/json.ts';
import type { SchemaInput } from '../tool/schema-types.ts';
import { isWrite, notRun, pendingOf, withdrawalFor } from '../toolbox/turn-calls.ts';
import { gateOf } from '../toolbox/types.ts';
import { type Conversation, checkpointOf, conversationFor, type OpenTurn } from './conversation.ts';
import type { Emit, LoopEvent, LoopStatus } from './events.ts';
import {
  ASK_FOR_ANSWER,
  checkFinalAnswer,
  FINAL_ANSWER,
  type OutputOf,
  readAnswer,
  readTextAnswer,
  takeAnswer,
  withFinalAnswer,
} from './final-answer.ts';
import { advanceTurn, type TurnSettings } from './open-turn.ts';
import { checkOptions, DEFAULT_MAX_STEPS } from './options.ts';
import { MAX_REPEATS, Repeats } from './repeats.ts';
import { requestTurn } from './request-turn.ts';
import { streamListener } from './stream-events.ts';
import { ToolList } from './tool-list.ts';
import { LoopError, type LoopOptions, type LoopResult } from './types.ts';

const CANCELLED = notRun('the user wrote again while it waited, which cancelled it.');
const TOOLS_OFF = notRun('tools are switched off for this reply. Answer in text.');

type End = { status: 'done'; output?: unknown } | { status: Exclude<LoopStatus, 'done'>; reason: string };

const ABORT: End = { status: 'aborted', reason: 'The signal was aborted.' };

/**
 * Asks a model, takes its calls through the gate and sends back the results, until it is done or must stop.
 * Misuse throws a `TypeError` before anything happens; any later failure throws a `LoopError`.
 */
export async function runLoop<const Output extends SchemaInput | undefined = undefined>(
  options: LoopOptions<Output>,
): Promise<LoopResult<Output extends undefined ? undefined : OutputOf<Output>>> {
  return new Run(options).toEnd() as never;
}

class Run {
  readonly #options: LoopOptions;
  readonly #format: Format;
  readonly #conversation: Conversation;
  readonly #list: ToolList;
  readonly #turnSettings: TurnSettings;
  readonly #ids: Set<string>;
  readonly #outcomes: Outcome[] = [];
  readonly #usage: Usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
  readonly #repeats = new Repeats();
  readonly #emit: Emit | undefined;
  readonly #listenerErrors: unknown[] = [];
  #toolChoice: ToolChoice;
  #steps = 0;
  /** Turns in a row that gave neither a call nor an acceptable answer. */
  #wasted = 0;
  #text = '';
  /** Whether this turn's text has been streamed. */
  #textHeard = false;

  constructor(options: LoopOptions) {
    const { model, toolbox, caller, context, signal, output, toolChoice = 'auto', onEvent, onCheckpoint } = options;
    const gate = gateOf(toolbox);
    checkOptions(options);
    const conversation = conversationFor(options);
    const { tools, plan } = conversation;
    this.#options = options;
    this.#format = formats[model.api];
    this.#conversation = conversation;
    this.#ids = idsIn(this.#format, conversation.messages);
    this.#list = new ToolList(model, this.#definitions(), {
      pinned: tools && plan && { tools, plan },
      prefer: output && [FINAL_ANSWER],
    });
    if (output) checkFinalAnswer(this.#list);
    // A forced choice that the conversation has already met is not made again on resume.
    this.#toolChoice = options.prompt || !tools || toolChoice === 'none' ? this.#list.wireChoice(toolChoice) : 'auto';
    this.#emit = onEvent && ((event) => this.#tell(event));
    const seen = () => answeredCalls(this.#format, conversation.messages.slice(0, conversation.turn?.at));
    this.#turnSettings = {
      gate,
      list: this.#list,
      options: { caller, context, signal, conversationId: conversation.id, seen },
      emit: this.#emit,
      outcomes: this.#outcomes,
      checkpoint: () => onCheckpoint?.(checkpointOf(conversation)),
    };
  }

  async toEnd(): Promise<LoopResult<unknown>> {
    const state = { conversation: this.#conversation, outcomes: this.#outcomes, usage: this.#usage };
    try {
      let end = await this.#resume();
      while (!end && this.#listenerErrors.length === 0) end = await this.#step();
      if (end) this.#emit?.({ type: 'end', status: end.status, usage: { ...this.#usage } });
      if (!end || this.#listenerErrors.length > 0) throw this.#listenerErrors[0];
      return {
        ...end,
        ...state,
        text: this.#text,
        pending: pendingOf(this.#outcomes),
        steps: this.#steps,
      } as LoopResult<unknown>;
    } catch (error) {
      throw new LoopError(error, state);
    }
  }

  #tell(event: LoopEvent): void {
    if (event.type === 'text' || event.type === 'step' || event.type === 'retry')
      this.#textHeard = event.type === 'text';
    const note = (error: unknown) => this.#listenerErrors.push(error);
    try {
      const told = this.#options.onEvent?.(event);
      // Left alone, the rejection of an async listener would end the process.
      if (told instanceof Promise) told.catch(note);
    } catch (error) {
      note(error);
    }
  }

  #definitions() {
    const { toolbox, caller, output } = this.#options;
    const tools = toolbox.tools({ caller });
    return output ? withFinalAnswer(tools, output) : tools;
  }

  #say(text: string): void {
    this.#conversation.messages.push(this.#format.user(text));
  }

  /** Brings the history to a point where the model can be asked. */
  async #resume(): Promise<End | undefined> {
    const conversation = this.#conversation;
    const { prompt, signal, output } = this.#options;
    const { turn, messages } = conversation;
    const ending = conversation.ending?.at === messages.length ? conversation.ending : undefined;
    if (ending?.status === 'done' && !prompt) {
      this.#text = ending.text;
      const read = output ? await readAnswer(this.#list, ending.answer ?? ending.text) : { output };
      if ('output' in read) return { status: 'done', ...read };
    }
    delete conversation.ending;
    // Code that waits for results needs its container whatever the date. A new prompt can start in a new one.
    if (prompt && !turn && Date.parse(conversation.container?.expiresAt ?? '') < Date.now())
      delete conversation.container;
    if (prompt || ending) this.#say(prompt || 'Continue.');
    if (!turn) return undefined;
    if (messages.length > turn.at) turn.withdraw ??= CANCELLED;
    else if (signal?.aborted) return ABORT;
    return this.#answer(turn, { resumed: true });
  }

  async #step(): Promise<End | undefined> {
    const { model, signal, stream, maxSteps = DEFAULT_MAX_STEPS } = this.#options;
    if (signal?.aborted) return ABORT;
    if (this.#steps >= maxSteps)
      return { status: 'max_steps', reason: `The model was not done after ${maxSteps} steps.` };
    const emit = this.#emit;
    const list = this.#list;
    const id = crypto.randomUUID();
    list.update(this.#definitions());
    emit?.({ type: 'step', step: this.#steps + 1 });
    const turn = await requestTurn({
      model,
      list,
      system: this.#conversation.system,
      messages: this.#conversation.messages,
      ids: this.#ids,
      toolChoice: this.#toolChoice,
      container: this.#conversation.container,
      signal,
      listen: stream ? () => streamListener(emit, list.compiled, id, this.#options.caller) : undefined,
      onRetry: (reason, waitMs) => emit?.({ type: 'retry', reason, waitMs }),
    });
    if (turn === ABORTED) return ABORT;
    this.#steps++;
    for (const count of Object.keys(turn.usage) as (keyof Usage)[]) this.#usage[count] += turn.usage[count];
    const open = { id, callerId: (this.#options.caller ?? ANONYMOUS).id, at: 0, calls: turn.calls };
    return turn.stop === 'garbled' ? this.#discard(turn, open) : this.#accept(turn, open);
  }

  /** Keeps an unreadable turn out of the history. Its calls go on the record all the same. */
  async #discard({ stop, reason, complaint }: Turn, open: OpenTurn): Promise<End | undefined> {
    await advanceTurn(this.#turnSettings, { ...open, withdraw: withdrawalFor(stop) }, { resumed: false });
    if (complaint) this.#say(complaintText(complaint));
    const end = this.#waste(`wrote a call that could not be read (${reason})`);
    if (!end) this.#emit?.({ type: 'retry', reason, waitMs: 0 });
    return end;
  }

  async #accept(turn: Turn, open: OpenTurn): Promise<End | undefined> {
    const conversation = this.#conversation;
    const { output } = this.#options;
    const withdraw = withdrawalFor(turn.stop) ?? (this.#toolChoice === 'none' ? TOOLS_OFF : undefined);
    if (this.#toolChoice !== 'none') this.#toolChoice = 'auto';
    Object.assign(conversation, this.#list.pin());
    conversation.messages.push(...turn.messages);
    if (turn.container) conversation.container = turn.container;
    else delete conversation.container;
    this.#text = turn.text;
    // Also with `stream`, a server may answer whole.
    if (turn.text && !this.#textHeard) this.#emit?.({ type: 'text', text: turn.text });
    if (turn.calls.length === 0) return this.#endWithoutCalls(turn);

    this.#wasted = 0;
    open.at = conversation.messages.length;
    if (withdraw) open.withdraw = withdraw;
    conversation.turn = open;
    // The toolbox may have changed while the model wrote.
    this.#list.update(this.#definitions());
    const final = output && turn.stop === 'complete' ? await takeAnswer(this.#list, open.calls) : undefined;
    const end = await this.#answer(open, { resumed: false });
    return final ? this.#done(final) : (endOfStop(turn) ?? end);
  }

  async #endWithoutCalls(turn: Turn): Promise<End | undefined> {
    if (turn.stop === 'unfinished') return undefined;
    const end = endOfStop(turn);
    if (end) {
      if (turn.messages.length > 0) this.#markEnding(end.status);
      return end;
    }
    if (!this.#options.output) return this.#done({});
    // A model that writes the answer as text has still given it.
    const read = await readTextAnswer(this.#list, turn.text);
    if (read) return this.#done(read);
    this.#say(ASK_FOR_ANSWER);
    return this.#waste(`gave no valid ${FINAL_ANSWER}`);
  }

  #done({ output, answer }: { output?: unknown; answer?: Json }): End {
    this.#markEnding('done', answer);
    return { status: 'done', output };
  }

  #markEnding(status: 'done' | 'cut_off' | 'refused', answer?: Json): void {
    const at = this.#conversation.messages.length;
    this.#conversation.ending = { status, at, text: this.#text, ...(answer !== undefined && { answer }) };
  }

  #waste(what: string): End | undefined {
    if (++this.#wasted < MAX_REPEATS) return undefined;
    return { status: 'max_steps', reason: `The model ${what}, ${MAX_REPEATS} times in a row.` };
  }

  /** Sends a turn's calls, and closes the turn once all have a reply. Gives the end of the run, if this is it. */
  async #answer(turn: OpenTurn, how: { resumed: boolean }): Promise<End | undefined> {
    await advanceTurn(this.#turnSettings, turn, how);
    const abort = this.#options.signal?.aborted ? ABORT : undefined;
    if (!turn.calls.every((call): call is Answered => call.reply !== undefined)) {
      return abort ?? { status: 'paused', reason: 'A call waits for approval.' };
    }
    const { compiled } = this.#list;
    const stuck = this.#repeats.note(turn.calls, (call) => isWrite(this.#turnSettings.gate, compiled, call));
    this.#conversation.messages.splice(turn.at, 0, ...this.#format.results(turn.calls));
    delete this.#conversation.turn;
    if (abort || !stuck) return abort;
    const { call, count } = stuck;
    const tool = JSON.stringify(compiled.find(call.name)?.definition.name ?? call.name);
    const what = call.reply.isError
      ? `failing call to ${tool} ${count} times`
      : `call to ${tool} ${count} times, with the same result`;
    return { status: 'max_steps', reason: `The model made the same ${what}.` };
  }
}

function endOfStop({ stop, reason }: Turn): { status: 'cut_off' | 'refused'; reason: string } | undefined {
  if (stop === 'refused') return { status: stop, reason: `The model or its provider refused (${reason}).` };
  if (stop !== 'cut_off') return undefined;
  return {
    status: stop,
    reason: `The reply was cut off (${reason || 'no stop reason'}). Raise the output limit in the model's body, or resume.`,
  };
}
