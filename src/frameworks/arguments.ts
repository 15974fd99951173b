// A framework parses a call's arguments itself. It answers for text that is no JSON, with no record, and rounds a
// large integer or drops one of two equal keys unseen. Such text is therefore wrapped in an object, which any
// framework can carry, also over a pause, and is unwrapped for the gate.
import type { ToolCall } from '../gate/types.ts';
import { isObject, type JsonObject } from '../schema/json.ts';
import { parseJson } from '../schema/parse-json.ts';

/** The model reads this name in its history. */
const FIELD = 'INVALID_JSON';

export const wrapped = (text: string): JsonObject => ({ [FIELD]: text });

/** What a framework is to be given in place of these arguments, unless it can be left to parse them. */
export function substituteFor(text: string): JsonObject | undefined {
  if (text.trim() === '') return {};
  const reading = parseJson(text);
  return reading.ok && isObject(reading.value) ? undefined : wrapped(text);
}

/** The call with its arguments as the model wrote them. */
export function asWritten<Call extends ToolCall>(call: Call): Call {
  const { arguments: args } = call;
  const isWrapped = isObject(args) && typeof args[FIELD] === 'string' && Object.keys(args).length === 1;
  return isWrapped ? { ...call, arguments: args[FIELD] } : call;
}
