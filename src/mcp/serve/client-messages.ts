import { isObject } from '../../schema/json.ts';
import { repeatsKey } from '../../schema/parse-json.ts';
import { dropNullFields } from '../null-fields.ts';

/**
 * Makes a client's messages, which were just parsed from `text`, ready for the SDK. A call's arguments are wrapped, so
 * that they reach the gate as they were sent: the SDK would drop a key named `__proto__`. If `text` repeats a key, the
 * gate gets that text, and refuses it.
 */
export function prepareMessages(messages: readonly unknown[], text: string): void {
  const ambiguous = repeatsKey(text, messages);
  for (const message of messages) {
    dropNullFields(message);
    const params = isObject(message) && message.method === 'tools/call' ? message.params : undefined;
    if (isObject(params) && (isObject(params.arguments) || ambiguous)) {
      params.arguments = { sent: ambiguous ? text : params.arguments };
    }
  }
}

export function unwrapArguments(wrapped: Record<string, unknown> | undefined): unknown {
  return wrapped?.sent;
}
