// The few edits without which an API would refuse its own model's turn.

import { equal, isObject, type Json, type JsonObject, nestsDeeper } from '../schema/json.ts';
import { asText } from './fields.ts';
import { toolNameOf } from './tool-name.ts';
import type { Call, CallIds, IsTool } from './turn.ts';
import { wellFormed } from './well-formed.ts';

/** The call's own id, unless that is missing or in use. A new one has nine letters and digits, as Mistral demands. */
export function claimId(ids: CallIds, given: Json | undefined): string {
  let id = asText(given);
  while (!id || ids.has(id)) id = `c${crypto.randomUUID().slice(0, 8)}`;
  ids.add(id);
  return id;
}

/** A call of a response as it goes to the gate: with an id of its own, and the name of the tool that it means. */
export function claimCall(call: Call, ids: CallIds, isTool: IsTool): Call & { id: string } {
  return { id: claimId(ids, call.id), name: toolNameOf(call.name, isTool), arguments: call.arguments };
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

/** Arguments for a history that holds them as JSON text. Many servers parse that text again. */
export function echoText(args: Json): string {
  const object = typeof args === 'string' ? parseObject(args) : undefined;
  if (object && wellFormed(object) === object) return args as string;
  const echoed = echoObject(args);
  return nestsDeeper(echoed, MAX_ECHO_DEPTH) ? '{}' : JSON.stringify(wellFormed(echoed));
}

/** Arguments that can be compared: text is read, if it holds an object or nothing. */
export const comparable = (args: Json): Json => (typeof args === 'string' ? (parseObject(args || '{}') ?? args) : args);

/**
 * Leaves one item for each call that was delivered twice under one id and name: with equal arguments, or once with
 * none, as a placeholder.
 */
export function withoutRepeats(items: JsonObject[], callOf: (item: JsonObject) => Call | undefined): JsonObject[] {
  if (items.length < 2) return items;
  const kept: JsonObject[] = [];
  const byId = new Map<string, { call: Call; place: number }[]>();
  for (const item of items) {
    const call = callOf(item);
    if (!call?.id) {
      kept.push(item);
      continue;
    }
    const earlier = byId.get(call.id) ?? [];
    byId.set(call.id, earlier);
    const first = earlier.find((each) => isSameCall(each.call, call));
    if (!first) earlier.push({ call, place: kept.push(item) - 1 });
    else if (areEmpty(first.call.arguments)) {
      // The placeholder may carry a signature.
      kept[first.place] = { ...kept[first.place], ...item };
      first.call = call;
    }
  }
  return kept;
}

/** Whether arguments are missing, or an object with nothing in it. */
export const areEmpty = (args: Json | undefined): boolean => equal(comparable(args ?? ''), {});

const isSameCall = (a: Call, b: Call) =>
  a.name === b.name &&
  (areEmpty(a.arguments) || areEmpty(b.arguments) || equal(comparable(a.arguments), comparable(b.arguments)));
