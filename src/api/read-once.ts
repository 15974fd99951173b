import type { JsonObject } from '../schema/json.ts';

/** By a history's first message, what has been read of it. */
export type Readings<T> = WeakMap<JsonObject, { messages: JsonObject[]; items: T[] }>;

/** `messages.slice(0, end).flatMap(read)`, for a history that is given again at every step. Only what is new is read. */
export function readOnce<T>(
  readings: Readings<T>,
  messages: readonly JsonObject[],
  read: (message: JsonObject) => T[],
  end = messages.length,
): T[] {
  const [first] = messages;
  if (!first) return [];
  const known = readings.get(first);
  const goesOn = known && known.messages.length <= end && startsWith(messages, known.messages);
  const reading = goesOn ? known : { messages: [], items: [] };
  readings.set(first, reading);
  for (const message of messages.slice(reading.messages.length, end)) {
    for (const item of read(message)) reading.items.push(item);
    reading.messages.push(message);
  }
  return reading.items.slice();
}

function startsWith(messages: readonly JsonObject[], start: readonly JsonObject[]): boolean {
  for (let i = 0; i < start.length; i++) if (messages[i] !== start[i]) return false;
  return true;
}
