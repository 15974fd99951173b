import { EMPTY_REPLY, formats } from '../api/formats.ts';
import { idsIn } from '../api/history.ts';
import type { ToolChoice } from '../api/request.ts';
import type { CallIds, Format, Turn, Usage } from '../api/turn.ts';
import { ANONYMOUS } from '../gate/caller.ts';
import type { Outcome } from '../gate/outcome.ts';
import { ABORTED } from '../gate/time.ts';
import { canonical, type Json } from '../schema/json.ts';
import { sha256 } from '../tool/sha256.ts';
import { notRun, pendingOf, withdrawalFor } from '../toolbox/turn-calls.ts';
import { gateOf } from '../toolbox/types.ts';
import { addResumePoint, type Conversation, checkpointOf, conversationFor, type OpenTurn } from './conversation.ts';
import type { Emit, LoopEvent } from './events.ts';
import {
  ASK_FOR_ANSWER,
  checkFinalAnswer,
  FINAL_ANSWER,
  readAnswer,
  readTextAnswer,
  takeAnswer,
  withFinalAnswer,
} from './final-answer.ts';
import { hasKeptCallWaiting } from './kept-turns.ts';
import { DEFAULT_MAX_STEPS } from './options.ts';
import { MAX_REPEATS } from './repeats.ts';
import { requestTurn } from './request-turn.ts';
import { SentHistory } from './sent-history.ts';
import { streamListener } from './stream-events.ts';
import { ToolList } from './tool-list.ts';
import { CONTINUE, Turns } from './turns.ts';
import { ABORT, type End, LoopError, type LoopOptions, type LoopResult, noUsage, PAUSED } from './types.ts';

const TOOLS_OFF = notRun('tools are switched off for this reply. Answer in text.');

/** Stores a conversation. With `end`, it does so for the last time in this run. */
type Save = (conversation: Conversation, end?: End & { text: string }) => Promise<void>;

/** One run of the loop. */
export class Run {
  readonly #options: LoopOptions;
  readonly #format: Format;
  readonly #conversation: Conversation;
  readonly #list: ToolList;
  readonly #turns: Turns;
  readonly #save: Save | undefined;
  readonly #history: SentHistory;
  readonly #ids: CallIds;
  readonly #outcomes: Outcome[] = [];
  readonly #usage: Usage = noUsage();
  readonly #emit: Emit | undefined;
  readonly #listenerErrors: unknown[] = [];
  #toolChoice: ToolChoice;
  #steps = 0;
  /** Turns in a row that gave neither a call nor an acceptable answer. */
  #wasted = 0;
  #text = '';
  /** Whether this turn's text has been streamed. */
  #textHeard = false;

  constructor(options: LoopOptions, save?: Save) {
    const { model, toolbox, caller, context, signal, output, toolChoice = 'auto', onEvent, onCheckpoint } = options;
    const { userMessages, trustedText } = options;
    const gate = gateOf(toolbox);
    const conversation = conversationFor(options);
    const { tools, plan } = conversation;
    this.#options = options;
    this.#format = formats[model.api];
    this.#conversation = conversation;
    this.#history = new SentHistory(model, conversation.messages);
    this.#ids = idsIn(this.#format, conversation.messages);
    this.#list = new ToolList(model, this.#definitions(), {
      pinned: tools && plan && { tools, plan },
      prefer: output && [FINAL_ANSWER],
    });
    if (output) checkFinalAnswer(this.#list);
    // A forced choice that the conversation has already met is not made again on resume.
    this.#toolChoice = options.prompt || !tools || toolChoice === 'none' ? this.#list.wireChoice(toolChoice) : 'auto';
    this.#emit = onEvent && ((event) => this.#tell(event));
    this.#save = save;
    const settings = {
      gate,
      list: this.#list,
      options: { caller, context, signal, conversationId: conversation.id, userMessages, trustedText },
      emit: this.#emit,
      outcomes: this.#outcomes,
      isStored: save !== undefined,
      async checkpoint() {
        await save?.(conversation);
        await onCheckpoint?.(checkpointOf(conversation));
      },
    };
    this.#turns = new Turns(
      conversation,
      this.#format,
      settings,
      save ? 'none' : onCheckpoint ? 'checkpoints' : 'results',
    );
  }

  async toEnd(): Promise<LoopResult<unknown>> {
    const state = { conversation: this.#conversation, outcomes: this.#outcomes, usage: this.#usage };
    try {
      const end = await this.#untilEnd();
      await this.#save?.(this.#conversation, { ...end, text: this.#text });
      this.#emit?.({ type: 'end', status: end.status, usage: { ...this.#usage } });
      if (this.#listenerErrors.length > 0) throw this.#listenerErrors[0];
      const pending = pendingOf(this.#outcomes);
      return { ...end, ...state, text: this.#text, pending, steps: this.#steps } as LoopResult<unknown>;
    } catch (error) {
      throw new LoopError(error, state);
    }
  }

  async #untilEnd(): Promise<End> {
    try {
      let end = await this.#resume();
      while (!end && this.#listenerErrors.length === 0) end = await this.#step();
      if (!end) throw this.#listenerErrors[0];
      return end.status === 'done' && hasKeptCallWaiting(this.#conversation) ? PAUSED : end;
    } catch (error) {
      // If this fails too, the last checkpoint stands.
      await this.#save?.(this.#conversation).catch(() => {});
      throw error;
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
    const { prompt, output, whileWaiting = 'cancel', stored } = this.#options;
    const { turn, messages, container } = conversation;
    if (prompt) {
      // Code that waits for results needs its container whatever the date. A new prompt can start in a new one.
      if (!turn && Date.parse(container?.expiresAt ?? '') < Date.now()) delete conversation.container;
      delete conversation.resumedFrom;
      this.#say(prompt);
      this.#turns.interrupt(whileWaiting);
      if (this.#save) await this.#save(conversation);
    }
    const count = messages.length;
    const end = await this.#turns.resume({ hasPrompt: Boolean(prompt) });
    if (end) return end;

    const ending = conversation.ending?.at === messages.length ? conversation.ending : undefined;
    if (ending?.status === 'done') {
      this.#text = ending.text;
      const read = output ? await readAnswer(this.#list, ending.answer ?? ending.text) : { output };
      if ('output' in read) return { status: 'done', ...read };
    }
    delete conversation.ending;
    if (!prompt && !stored && messages.length === count) addResumePoint(conversation, sha256(canonical(messages)));
    if (ending) this.#say(CONTINUE);
    return undefined;
  }

  async #step(): Promise<End | undefined> {
    const { model, toolbox, caller, signal, stream, maxSteps = DEFAULT_MAX_STEPS } = this.#options;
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
      history: this.#history,
      ids: this.#ids,
      toolChoice: this.#toolChoice,
      container: this.#conversation.container,
      signal,
      listen: stream
        ? () => streamListener(emit, list.compiled, id, { caller, hasMasks: gateOf(toolbox).hasMasks })
        : undefined,
      onRetry: (reason, waitMs) => emit?.({ type: 'retry', reason, waitMs }),
    });
    if (turn === ABORTED) return ABORT;
    this.#steps++;
    for (const count of Object.keys(turn.usage) as (keyof Usage)[]) this.#usage[count] += turn.usage[count];
    const open = { id, callerId: (caller ?? ANONYMOUS).id, at: 0, calls: turn.calls };
    return turn.stop === 'garbled' ? this.#discard(turn, open) : this.#accept(turn, open);
  }

  /** Keeps an unreadable turn out of the history. Its calls go on the record all the same. */
  async #discard({ stop, reason, complaint }: Turn, open: OpenTurn): Promise<End | undefined> {
    await this.#turns.discard({ ...open, withdraw: withdrawalFor(stop) });
    if (complaint) this.#say(complaint);
    const end = this.#waste(
      reason === EMPTY_REPLY ? `gave ${reason}` : `wrote a call that could not be read (${reason})`,
    );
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
    if (conversation.resumedFrom) open.resumedFrom = conversation.resumedFrom;
    conversation.turn = open;
    // The toolbox may have changed while the model wrote.
    this.#list.update(this.#definitions());
    const final = output && turn.stop === 'complete' ? await takeAnswer(this.#list, open.calls) : undefined;
    const end = await this.#turns.answer(open);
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
}

function endOfStop({ stop, reason }: Turn): { status: 'cut_off' | 'refused'; reason: string } | undefined {
  if (stop === 'refused') return { status: stop, reason: `The model or its provider refused (${reason}).` };
  if (stop !== 'cut_off') return undefined;
  return {
    status: stop,
    reason: `The reply was cut off (${reason || 'no stop reason'}). Raise the output limit in the model's body, or resume.`,
  };
}
