// An API takes no message after a call that has no result. So when the user writes while a call waits, the call gets a
// stand-in result, its turn is kept, and the model is told the real outcome later, in a message of its own.

import { comparable } from '../api/echo.ts';
import type { Call, Format, Reply } from '../api/turn.ts';
import { NOTICE } from '../api/user-text.ts';
import { equal } from '../schema/json.ts';
import { type Conversation, keyOf, type OpenCall, type OpenTurn } from './conversation.ts';

const STILL_WAITING: Reply = {
  isError: false,
  text: 'This call has no outcome yet: it waits for approval, or for work that goes on elsewhere. Do not repeat it, and do not say that it is done. You will be told when it has ended.',
};

const isEqual = (a: Call, b: Call) => a.name === b.name && equal(comparable(a.arguments), comparable(b.arguments));

const keptCalls = ({ kept = [] }: Conversation) => kept.flatMap((turn) => turn.calls.map((call) => ({ turn, call })));

export const hasKeptCallWaiting = (conversation: Conversation) =>
  keptCalls(conversation).some(({ call }) => !call.reply);

/** Closes the open turn in the history, though some of its calls still wait. */
export function keepTurn(conversation: Conversation, format: Format, turn: OpenTurn): void {
  const answered = turn.calls.map((call) => ({ ...call, reply: call.reply ?? STILL_WAITING }));
  conversation.messages.splice(turn.at, 0, ...format.results(answered));
  for (const call of turn.calls) if (call.reply) call.toldAt = turn.at;
  conversation.kept = [...(conversation.kept ?? []), turn];
  delete conversation.turn;
}

/** Gives each new call that equals one that waits the key of that one, so that they are one call with one approval. */
export function joinKeptCalls(conversation: Conversation, calls: readonly OpenCall[]): void {
  if (!conversation.kept) return;
  const waiting = keptCalls(conversation).filter(({ call }) => !call.reply);
  for (const call of calls) {
    const earlier = waiting.find((each) => isEqual(each.call, call));
    if (!earlier) continue;
    call.key = keyOf(earlier.turn, earlier.call);
    earlier.call.joined = true;
  }
}

/** Tells the model, in a message at `place`, of the kept calls that have ended. Says whether there was any news. */
export function tellOfKeptCalls(conversation: Conversation, format: Format, place: number): boolean {
  const ended = keptCalls(conversation).flatMap(({ call }) => (call.reply && call.toldAt === undefined ? call : []));
  for (const call of ended) call.toldAt = place;
  if (!hasKeptCallWaiting(conversation)) delete conversation.kept;
  const lines = ended.filter(({ joined }) => !joined).map(describe);
  if (lines.length > 0) conversation.messages.splice(place, 0, format.user([NOTICE, ...lines].join('\n')));
  return lines.length > 0;
}

/** As JSON on one line, so that nothing in a result can pass for the end of the notice. */
function describe({ name, arguments: args, reply }: OpenCall): string {
  const { text, isError, images } = reply as Reply;
  const result = images ? `${text}\n[Its images were left out.]` : text;
  return JSON.stringify({ tool: name, arguments: comparable(args), succeeded: !isError, result });
}

/** Of the calls that the history had answered before `turn`, those whose result was more than a stand-in. */
export function withoutUntold(conversation: Conversation, turn: OpenTurn, answered: Call[]): Call[] {
  const untold = keptCalls(conversation).filter(({ call: { toldAt = turn.at } }) => toldAt >= turn.at);
  if (untold.length === 0) return answered;
  return answered.filter((each) => !untold.some(({ call }) => call.id === each.id && isEqual(call, each)));
}
