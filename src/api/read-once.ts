import type { JsonObject } from '../schema/json.ts';

/** By a history's first message, what has been read of it. */
export type Readings<T> = WeakMap<JsonObject, { messages: JsonObject[]; items: T[] }>;

/** `messages.flatMap(read)`, for a history that is given again at every step. Only the new messages at its end are read. */
export function readOnce<T>(
  readings: Readings<T>,
  messages: readonly JsonObject[],
  read: (message: JsonObject) => T[],
): T[] {
  const [first] = messages;
  if (!first) return [];
  const known = readings.get(first);
  const reading = known?.messages.every((message, i) => message === messages[i]) ? known : { messages: [], items: [] };
  readings.set(first, reading);
  for (const message of messages.slice(reading.messages.length)) {
    for (const item of read(message)) reading.items.push(item);
    reading.messages.push(message);
  }
  return reading.items.slice();
}
