import { asObjects } from '../../api/fields.ts';
import { wellFormedJson } from '../../api/well-formed.ts';
import { isObject, type JsonObject, own, put } from '../../schema/json.ts';

/** Refuses the fields of `body` that would undo the loop's own. */
export function checkBody(body: object): JsonObject {
  const taken = ['messages', 'input', 'contents', 'stream'].find((field) => field in body);
  if (taken) throw new TypeError(`body can't set "${taken}". Use runLoop's prompt, conversation and stream.`);
  return body as JsonObject;
}

/** Adds the user's fields to a request. Objects are merged, `tools` and `include` are added to ours, and anything else replaces. */
export function withBody(request: JsonObject, body: JsonObject): JsonObject {
  const merged = { ...request };
  for (const [field, value] of Object.entries(body)) {
    const ours = own(request, field);
    if (field === 'tools' && Array.isArray(ours)) merged.tools = [...ours, ...asObjects(value)];
    else if (field === 'include' && Array.isArray(ours) && Array.isArray(value))
      merged.include = [...new Set([...ours, ...value])];
    else put(merged, field, isObject(ours) && isObject(value) ? withBody(ours, value) : value);
  }
  return merged;
}

const CLOSING = ']}';

/** A request as JSON text, open at the point where its history goes. */
export function openingOf(request: JsonObject, historyField: string): string {
  const { [historyField]: first, ...rest } = request;
  const leading = asObjects(first);
  const text = wellFormedJson({ ...rest, [historyField]: leading });
  return text.slice(0, -CLOSING.length) + (leading.length ? ',' : '');
}

const lastSent = new WeakMap<readonly JsonObject[], { opening: string; count: number; text: string }>();

/**
 * The whole text. A history only grows, so a request is the last one with the new messages added.
 * Sending a text makes it one piece in memory, which is quicker to copy than all its messages are to join again.
 */
export function requestText(opening: string, messages: readonly JsonObject[]): string {
  const last = lastSent.get(messages);
  const known = last?.opening === opening ? last : undefined;
  const before = known ? known.text.slice(0, -CLOSING.length) : opening;
  const added = JSON.stringify(messages.slice(known?.count)).slice(1, -1);
  const text = before + (known?.count && added ? ',' : '') + added + CLOSING;
  lastSent.set(messages, { opening, count: messages.length, text });
  return text;
}
