import { parseObject } from '../../api/echo.ts';
import { asObject, asObjects, asText } from '../../api/fields.ts';
import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { type FailureKind, ModelError } from '../model.ts';

const MAX_MESSAGE_LENGTH = 1000;

/** Groq, Ollama and llama.cpp check a call themselves, and report a bad one as an error. */
const MISTAKE = /tool_use_failed|error parsing tool call|Failed to parse (input|tool call)/;
const TOO_STRICT =
  /grammar is too large|too complex for compilation|too many strict tools|too many (optional parameters|parameters with union types)|strict: Extra inputs|support the strict field/i;
/** These don't pass with time, whatever their status. A passing rate limit may link to a billing page. */
const LASTING = /insufficient_quota|(?<!\/)billing|spend(ing)? limit|usage limit/i;
const OUR_FAULT = /invalid|authentication|permission|not_found|too_large|context_length|validation/i;

/** A stream may end with an error in a form of its server's own. Only its messages are shown, since a call may hold secrets. */
export function brokenResponse(lastEvent: JsonObject = {}, keys: string[] = []): ModelError {
  const said = [lastEvent, ...asObjects(Object.values(lastEvent))]
    .flatMap((fields) => Object.entries(fields))
    .flatMap(([field, value]) => (/msg|message|err|detail/i.test(field) && asText(value)) || []);
  const words = said.length > 0 ? ` The server said: ${safeToShow(said.join(': '), keys)}` : '';
  return new ModelError(`The response broke off before its end.${words}`, { kind: 'transient' });
}

/** Throws for a body that holds no API's reply. It may be an error under any key, so all of it is shown. */
export function checkHoldsReply(body: JsonObject, api: string, keys: string[]): void {
  const { content, output, message, choices, candidates, promptFeedback } = body;
  const replies = [
    asObject(output).message,
    message,
    asObjects(choices)[0]?.message,
    asObjects(candidates)[0],
    promptFeedback,
  ];
  if (Array.isArray(content) || Array.isArray(output) || replies.some(isObject)) return;
  const said = safeToShow(JSON.stringify(body), keys);
  throw new ModelError(`The answer is no response of the ${api} API. The server said: ${said}`, { kind: 'fatal' });
}

/** Whether a body or a stream event that came with status 200 is an error all the same. */
export const isFailure = (body: JsonObject): boolean => Boolean(body.error) || body.type === 'error';

function retryAfterOf(error: JsonObject, headers: Headers | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const waits = [
    Number.parseFloat(headers?.get('retry-after-ms') ?? ''),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Math.max(0, Date.parse(after) - Date.now()),
    ...asObjects(error.details).map(({ retryDelay }) => Number.parseFloat(asText(retryDelay)) * 1000),
  ];
  return waits.find((wait) => wait >= 0);
}

function kindOf(
  codes: string,
  message: string,
  status: number | undefined,
  headers?: Headers,
  waits?: boolean,
): FailureKind {
  const words = `${codes} ${message}`;
  if (MISTAKE.test(words)) return 'mistake';
  if (TOO_STRICT.test(words)) return 'too_strict';
  const shouldRetry = headers?.get('x-should-retry');
  if (shouldRetry) return shouldRetry === 'true' ? 'transient' : 'fatal';
  if (LASTING.test(waits ? codes : words)) return 'fatal';
  if (codes.includes('rate_limit')) return 'transient';
  if (status === undefined) return OUR_FAULT.test(codes) ? 'fatal' : 'transient';
  return status >= 500 || [408, 409, 429].includes(status) ? 'transient' : 'fatal';
}

/** Gateways wrap a provider's error in their own, and validators list theirs under a general one. */
const EXPLAINING =
  'error message msg description detail details errors metadata raw innererror inner_error cause fieldViolations'.split(
    ' ',
  );
const MAX_NESTING = 10;

/** The messages of an error, from the outermost in. */
function explanationsIn(error: Json | undefined, depth = 0): string[] {
  if (!error || depth > MAX_NESTING) return [];
  if (Array.isArray(error)) return error.flatMap((each) => explanationsIn(each, depth + 1));
  if (typeof error === 'string') {
    const inner = explanationsIn(parseObject(error), depth + 1);
    return inner.length > 0 ? inner : [error];
  }
  const fields = asObject(error);
  const found = EXPLAINING.flatMap((field) => explanationsIn(fields[field], depth + 1));
  const place = Array.isArray(fields.loc)
    ? fields.loc.filter((step) => !isObject(step)).join('.')
    : asText(fields.field);
  return place ? found.map((text) => `${text} (at ${place})`) : found;
}

/** Reads the error body of any API. `status` is missing for an error that came after a 200. */
export function failureOf(body: JsonObject, from: { status?: number; headers?: Headers; keys?: string[] }): ModelError {
  const error = isObject(body.error) ? body.error : body;
  const said = [...new Set(explanationsIn(body))].join(': ') || JSON.stringify(body);
  const located = asText(error.param) ? `${said} (at ${error.param})` : said;
  const codes = [error.type, error.code, error.status, asObject(error.details).error_code].map(asText).join(' ');
  const status = from.status ?? (typeof error.code === 'number' ? error.code : undefined);
  const retryAfterMs = retryAfterOf(error, from.headers);
  const kind = kindOf(codes, said, status, from.headers, retryAfterMs !== undefined);
  return new ModelError(safeToShow(located, from.keys), { kind, status, retryAfterMs });
}

/** A short key is a placeholder, and occurs inside other words by chance. */
function withoutKey(text: string, key: string): string {
  const inWord = (at: number) => /\w/.test(text.charAt(at - 1) + text.charAt(at + key.length));
  return text.replaceAll(key, (_, at: number) => (key.length < 8 && inWord(at) ? key : '[API key]'));
}

/** A server's words as one short line, without the key, which some servers quote. */
export function safeToShow(text: string, keys: string[] = []): string {
  const line = keys
    .reduce(withoutKey, text)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return line.length > MAX_MESSAGE_LENGTH ? `${line.slice(0, MAX_MESSAGE_LENGTH)}…` : line;
}
