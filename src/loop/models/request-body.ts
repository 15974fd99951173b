import { asObjects } from '../../api/fields.ts';
import { isObject, type JsonObject, own, put } from '../../schema/json.ts';

/** Refuses the fields of `body` that would undo the loop's own. */
export function checkBody(body: object): JsonObject {
  const taken = ['messages', 'input', 'contents', 'stream'].find((field) => field in body);
  if (taken) throw new TypeError(`body can't set "${taken}". Use runLoop's prompt, conversation and stream.`);
  return body as JsonObject;
}

/** Adds the user's fields to a request. Objects are merged, `tools` are added to ours, and anything else replaces. */
export function withBody(request: JsonObject, body: JsonObject): JsonObject {
  const merged = { ...request };
  for (const [field, value] of Object.entries(body)) {
    const ours = own(request, field);
    if (field === 'tools' && Array.isArray(ours)) merged.tools = [...ours, ...asObjects(value)];
    else put(merged, field, isObject(ours) && isObject(value) ? withBody(ours, value) : value);
  }
  return merged;
}

/** A request as JSON text, open at the point where its history goes. */
export function openingOf(request: JsonObject, historyField: string): string {
  const { [historyField]: first, ...rest } = request;
  const leading = asObjects(first);
  const text = JSON.stringify({ ...rest, [historyField]: leading });
  return text.slice(0, -']}'.length) + (leading.length ? ',' : '');
}

const histories = new WeakMap<readonly JsonObject[], { count: number; text: string }>();

/** The rest of that text. A history only grows, so each message is serialised once. */
export function closingOf(messages: readonly JsonObject[]): string {
  const history = histories.get(messages) ?? { count: 0, text: '' };
  histories.set(messages, history);
  for (; history.count < messages.length; history.count++) {
    history.text += (history.count ? ',' : '') + JSON.stringify(messages[history.count]);
  }
  return `${history.text}]}`;
}
