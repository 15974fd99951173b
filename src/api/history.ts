import type { JsonObject } from '../schema/json.ts';
import { asObjects } from './fields.ts';
import { type Readings, readOnce } from './read-once.ts';
import type { Call, CallIds, Format, Reply } from './turn.ts';

const idsRead: Readings<string> = new WeakMap();

/** The call ids that a history has used. A turn asks about few, so to search them costs less than to make a set. */
export function idsIn(format: Format, messages: readonly JsonObject[]): CallIds {
  const earlier = readOnce(idsRead, messages, (message) => format.callsIn(message).map(({ id }) => id ?? ''));
  const added = new Set<string>();
  return { has: (id) => added.has(id) || earlier.includes(id), add: (id) => added.add(id) };
}

const callsRead: Readings<Call> = new WeakMap();

/** The calls of the turns that a history has answered. As the history grows, they stay the same objects. */
export function answeredCalls(format: Format, messages: readonly JsonObject[]): Call[] {
  const end = messages.findLastIndex((message) => format.answersIn(message).length > 0);
  return readOnce(callsRead, messages, (message) => format.callsIn(message), Math.max(end, 0));
}

/** A copy of a history in which every call has a result, right after its turn. Those that had none get `reply`. */
export function answerOrphans(format: Format, messages: readonly JsonObject[], reply: Reply): JsonObject[] {
  const healed: JsonObject[] = [];
  let open: Call[] = [];
  let answering = false;

  function closeTurn(): void {
    const results = open.length ? format.results(open.map((call) => ({ ...call, reply }))) : [];
    const field = format.resultsField;
    if (field && answering && results[0]) {
      const last = healed.pop() ?? {};
      const blocks = asObjects(last[field]);
      const end = blocks.findLastIndex((block) => format.answersIn({ ...last, [field]: [block] }).length > 0) + 1;
      healed.push({ ...last, [field]: blocks.toSpliced(end, 0, ...asObjects(results[0][field])) });
    } else healed.push(...results);
    open = [];
    answering = false;
  }

  for (const message of messages) {
    const answers = format.answersIn(message);
    // On Responses one turn is several items, and the model's own have a type.
    const startsTurn = message.role === 'user' || message.type === undefined;
    if (!answers.length && (answering || startsTurn)) closeTurn();
    for (const { id, name } of answers) {
      const index = open.findIndex((call) => (id ? call.id === id : !name || call.name === name));
      if (index >= 0) open.splice(index, 1);
      answering = true;
    }
    open.push(...format.callsIn(message));
    healed.push(message);
  }
  closeTurn();
  return healed;
}
