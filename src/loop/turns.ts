import { answeredCalls } from '../api/history.ts';
import type { Answered, Format } from '../api/turn.ts';
import { userTextsIn } from '../api/user-text.ts';
import { isWrite, notRun } from '../toolbox/turn-calls.ts';
import { addResumePoint, type Conversation, keyOf, type OpenTurn } from './conversation.ts';
import { ASK_FOR_ANSWER } from './final-answer.ts';
import { joinKeptCalls, keepTurn, tellOfKeptCalls, withoutUntold } from './kept-turns.ts';
import { advanceTurn, type TurnSettings } from './open-turn.ts';
import { Repeats } from './repeats.ts';
import { ABORT, type End, PAUSED } from './types.ts';

/** What the loop says to have a model go on with a reply that had ended. */
export const CONTINUE = 'Continue.';
const OWN_PROMPTS = [CONTINUE, ASK_FOR_ANSWER];

const CANCELLED = notRun('the user wrote again while it waited, which cancelled it.');

/** Which copies of the conversation the user gets, and so may resume twice. They get none of a stored one. */
type Copies = 'none' | 'results' | 'checkpoints';

/** Takes the calls of a conversation's turns through the gate, and their results into its history. */
export class Turns {
  readonly #conversation: Conversation;
  readonly #format: Format;
  readonly #settings: TurnSettings;
  readonly #copies: Copies;
  readonly #repeats = new Repeats();

  constructor(
    conversation: Conversation,
    format: Format,
    settings: Omit<TurnSettings, 'seenBy' | 'userMessagesBefore' | 'onResumed'>,
    copies: Copies,
  ) {
    this.#copies = copies;
    this.#conversation = conversation;
    this.#format = format;
    this.#settings = {
      ...settings,
      seenBy: (turn) =>
        withoutUntold(conversation, turn, answeredCalls(format, conversation.messages.slice(0, turn.at))),
      userMessagesBefore: (turn) =>
        userTextsIn(conversation.messages.slice(0, turn.at)).filter((text) => !OWN_PROMPTS.includes(text)),
      onResumed: (key) => copies !== 'none' && addResumePoint(conversation, key),
    };
  }

  /** Notes what the user's new message means for the calls that wait. */
  interrupt(whileWaiting: 'cancel' | 'keep'): void {
    const { turn, kept = [] } = this.#conversation;
    if (turn && whileWaiting === 'keep') turn.keep = true;
    if (whileWaiting === 'cancel') for (const each of [...kept, ...(turn ? [turn] : [])]) each.withdraw ??= CANCELLED;
  }

  /** Takes up the calls that wait from an earlier run. Gives the end of this run, unless the model can be asked. */
  async resume({ hasPrompt }: { hasPrompt: boolean }): Promise<End | undefined> {
    const conversation = this.#conversation;
    const { turn, kept, messages } = conversation;
    if (!turn && !kept) return undefined;
    const userWrote = turn !== undefined && messages.length > turn.at;
    if (userWrote && !turn.keep) turn.withdraw ??= CANCELLED;
    // An abort must not spend an approval, but what is to be cancelled can be.
    if (this.#settings.options.signal?.aborted && (kept || !turn?.withdraw)) return ABORT;

    await this.#advanceKept();
    const end = turn && (await this.#answer(turn, { resumed: true }));
    if (end && !(end === PAUSED && userWrote)) return end;
    if (turn && end) keepTurn(conversation, this.#format, turn);
    tellOfKeptCalls(conversation, this.#format, messages.length - (hasPrompt ? 1 : 0));
    return undefined;
  }

  /** Answers a turn that the model has just added to the history. Gives the end of the run, if this is it. */
  async answer(turn: OpenTurn): Promise<End | undefined> {
    const conversation = this.#conversation;
    if (!turn.withdraw) joinKeptCalls(conversation, turn.calls);
    const end = await this.#answer(turn, { resumed: false });
    if (this.#copies === 'checkpoints') this.#markCheckpoint(turn);
    if (end || !turn.calls.some(({ key }) => key)) return end;
    // A kept call has ended with its repeat in this turn, so those behind it can go on.
    await this.#advanceKept();
    tellOfKeptCalls(conversation, this.#format, conversation.messages.length);
    return undefined;
  }

  /** Puts the calls of a turn on the record that stays out of the history. */
  discard(turn: OpenTurn): Promise<void> {
    return advanceTurn(this.#settings, turn, { resumed: false });
  }

  /** Another run may go on from this turn's checkpoint while this one goes on too, so that is a resume point for both. */
  #markCheckpoint(turn: OpenTurn): void {
    const { gate, list } = this.#settings;
    const writes = turn.calls.filter((call) => call.reply && !call.key && isWrite(gate, list.compiled, call));
    // A write that ran unasked has taken the earlier points for good.
    if (writes.some(({ reply }) => !reply?.isError)) delete this.#conversation.resumedFrom;
    if (writes[0]) addResumePoint(this.#conversation, keyOf(turn, writes[0]));
  }

  async #advanceKept(): Promise<void> {
    for (const turn of this.#conversation.kept ?? []) await advanceTurn(this.#settings, turn, { resumed: true });
  }

  /** Sends a turn's calls, and closes the turn once all have a reply. */
  async #answer(turn: OpenTurn, how: { resumed: boolean }): Promise<End | undefined> {
    const { gate, list, options } = this.#settings;
    await advanceTurn(this.#settings, turn, how);
    const abort = options.signal?.aborted ? ABORT : undefined;
    if (!turn.calls.every((call): call is Answered => call.reply !== undefined)) return abort ?? PAUSED;
    const { compiled } = list;
    const stuck = this.#repeats.note(turn.calls, (call) => isWrite(gate, compiled, call));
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
