// The few edits without which an API would refuse its own model's turn.

import { equal, isObject, type Json, type JsonObject, nestsDeeper } from '../schema/json.ts';
import { asText } from './fields.ts';
import type { Call } from './turn.ts';

/** The call's own id, unless that is missing or in use. A new one has nine letters and digits, as Mistral demands. */
export function claimId(ids: Set<string>, given: Json | undefined): string {
  let id = asText(given);
  while (!id || ids.has(id)) id = `c${crypto.randomUUID().slice(0, 8)}`;
  ids.add(id);
  return id;
}

/** A name that a model made up can hold characters that the API refuses in a history. */
export function echoName(name: string): string {
  return name.replace(/[^\w-]/g, '_').slice(0, 128) || '_';
}

/** Far past what the gate accepts, and far short of what overflows `JSON.stringify`. */
export const MAX_ECHO_DEPTH = 500;

/** Gives `undefined` for text that is no JSON object, or one too deep to be written again. */
export function parseObject(text: string): JsonObject | undefined {
  try {
    const value: Json = JSON.parse(text);
    const tooDeep = text.length > 2 * MAX_ECHO_DEPTH && nestsDeeper(value, MAX_ECHO_DEPTH);
    return isObject(value) && !tooDeep ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Arguments for a history that holds them as an object. */
export function echoObject(args: Json): JsonObject {
  if (typeof args === 'string') return parseObject(args) ?? {};
  return isObject(args) ? args : {};
}

/** Arguments for a history that holds them as JSON text. */
export function echoText(args: Json): string {
  if (typeof args === 'string') return parseObject(args) ? args : '{}';
  return JSON.stringify(echoObject(args));
}

/** Leaves out each item that repeats an earlier call in id, name and arguments: one call, delivered twice. */
export function withoutRepeats(items: JsonObject[], callOf: (item: JsonObject) => Call | undefined): JsonObject[] {
  const byId = new Map<string, Call[]>();
  return items.filter((item) => {
    const call = callOf(item);
    if (!call?.id) return true;
    const earlier = byId.get(call.id) ?? [];
    if (earlier.some(({ name, arguments: args }) => name === call.name && equal(args, call.arguments))) return false;
    earlier.push(call);
    byId.set(call.id, earlier);
    return true;
  });
}
