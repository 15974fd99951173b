import { isObject } from '../../schema/json.ts';
import { parseJson } from '../../schema/parse-json.ts';

/**
 * Wraps a call's arguments, so that they reach the gate as they were sent: the SDK would drop a key named `__proto__`.
 * If `text`, from which `message` was parsed, repeats a key, the gate gets that text, and refuses it.
 */
export function wrapArguments(message: unknown, text: string): void {
  const calls = [message].flat().filter((each) => isObject(each) && each.method === 'tools/call');
  if (calls.length === 0) return;
  const reading = parseJson(text);
  const ambiguous = !reading.ok && reading.reason.startsWith('ambiguous');
  for (const { params } of calls as Record<string, unknown>[]) {
    if (isObject(params) && (isObject(params.arguments) || ambiguous)) {
      params.arguments = { sent: ambiguous ? text : (params.arguments ?? {}) };
    }
  }
}

export function unwrapArguments(wrapped: Record<string, unknown> | undefined): unknown {
  return wrapped?.sent;
}
