import { type ContentBlock, isToolContent, ToolError, toolContent } from '../gate/results/content.ts';
import type { JsonObject } from '../schema/json.ts';
import { parseKeepingDigits } from '../schema/long-integers.ts';
import { clip } from '../schema/rule-text.ts';
import { essenceOf, formatOf } from './media-types.ts';

const MAX_RESPONSE_MEGABYTES = 5;
const MAX_ERROR_BYTES = 64 * 1024;
const MAX_ERROR_LENGTH = 4000;
const MAX_LINKS_LENGTH = 8000;
/** What says something about a response that has no body. */
const REPORTED_HEADERS = ['location', 'etag', 'last-modified', 'content-type', 'content-length'];

/** Takes the user's credentials out of a text. Servers echo them, as in "Invalid API key: ...". */
export type Mask = (text: string) => string;

/**
 * The result of a call. A `ToolError` tells the gate that nothing was changed, so it is thrown only where the server
 * says so. After any other error, the gate takes a write's outcome to be unknown.
 */
export async function readResponse(
  response: Response,
  isWrite: boolean,
  signal: AbortSignal,
  mask: Mask,
): Promise<unknown> {
  const { status, headers } = response;
  if (status >= 200 && status < 300)
    return withPageLinks(await resultOf(response, isWrite, signal, mask), headers, mask);

  const text = await readBytes(response, MAX_ERROR_BYTES, signal).then(
    ({ bytes }) => clip(mask(decode(bytes, headers)).trim(), MAX_ERROR_LENGTH),
    () => '',
  );
  if (status >= 400 && status < 500) {
    const retryAfter = headers.get('retry-after');
    const wait = retryAfter ? ` (Retry-After: ${clip(retryAfter, 40)})` : '';
    throw new ToolError(`The server refused the request with HTTP ${status}${wait}${text ? `: ${text}` : '.'}`);
  }
  // "See Other" is how a server says that it has done the work, and "Not Modified" answers a conditional read.
  if (status === (isWrite ? 303 : 304)) return summaryOf(response, mask);
  const location = headers.get('location');
  const redirect = location && status < 400 && `The server redirected the request to ${clip(mask(location), 2000)}`;
  // Servers send 302 both after they have done the work and in place of it.
  if (redirect && (!isWrite || [301, 307, 308].includes(status))) {
    throw new ToolError(`${redirect} (HTTP ${status}). Redirects are not followed.`);
  }
  // The text of a server's own failure may hold a stack trace, so it is for the record and not for the model.
  const failure = new Error(`The server answered with HTTP ${status}. ${redirect || text}`.trim());
  throw isWrite ? failure : new ToolError(`The server failed with HTTP ${status}.`, { cause: failure });
}

async function resultOf(response: Response, isWrite: boolean, signal: AbortSignal, mask: Mask): Promise<unknown> {
  const { bytes, isCut } = await readBytes(response, MAX_RESPONSE_MEGABYTES * 2 ** 20, signal);
  if (!bytes.length) return summaryOf(response, mask);
  const mimeType = essenceOf(response.headers.get('content-type') ?? '');
  const media = /^(image(?=\/(png|jpeg|gif|webp)$)|audio(?=\/))/.exec(mimeType)?.[0] as 'image' | 'audio' | undefined;
  if (media && !isCut) return toolContent([{ type: media, data: bytes.toString('base64'), mimeType }]);

  const text = mask(decode(bytes, response.headers));
  const isText = /^text\/|[/+](xml|yaml)$/.test(mimeType) || formatOf(mimeType) === 'json';
  if (!isText && /[\0\ufffd]/.test(text.slice(0, 4096))) {
    const size = isCut ? `over ${MAX_RESPONSE_MEGABYTES} MB` : `${bytes.length} bytes`;
    return { ...summaryOf(response, mask), file: `${clip(mimeType, 100) || 'binary data'}, ${size}` };
  }
  const advice = isWrite ? 'The call succeeded.' : 'Ask for less.';
  if (isCut) return `[The response is over ${MAX_RESPONSE_MEGABYTES} MB, so it was cut. ${advice}]\n${text}`;
  // Many servers give JSON the wrong type, or none.
  return formatOf(mimeType) === 'json' || /^\s*[{[]/.test(text) ? parseOrKeep(text) : text;
}

const LINK = /<[^<>]*>(?:[^,"<]|"[^"]*")*/g;
const PAGE_RELATION = /;\s*rel\s*=\s*(?:"[^"]*\b)?(?:next|prev|previous|first|last)\b/i;

/** Many APIs say only in the `Link` header that there are more pages. It comes first, since a long result is cut. */
function withPageLinks(result: unknown, headers: Headers, mask: Mask): unknown {
  const links = headers
    .get('link')
    ?.match(LINK)
    ?.filter((link) => PAGE_RELATION.test(link));
  if (!links?.length) return result;
  const note: ContentBlock = { type: 'text', text: clip(mask(`Link: ${links.join(', ')}`), MAX_LINKS_LENGTH) };
  if (isToolContent(result)) return toolContent([note, ...result.blocks]);
  return typeof result === 'string' ? `${note.text}\n${result}` : toolContent([note], result);
}

function summaryOf({ status, headers }: Response, mask: Mask): JsonObject {
  const present = REPORTED_HEADERS.filter((name) => (headers.get(name) ?? '0') !== '0');
  return { status, ...Object.fromEntries(present.map((name) => [name, mask(headers.get(name) as string)])) };
}

async function readBytes(
  { body }: Response,
  limit: number,
  signal: AbortSignal,
): Promise<{ bytes: Buffer; isCut: boolean }> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  // Leaving the loop cancels the rest of the body.
  for await (const chunk of body ?? []) {
    // An injected fetch may not follow the signal.
    signal.throwIfAborted();
    chunks.push(chunk);
    length += chunk.length;
    if (length > limit) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(length, limit)), isCut: length > limit };
}

function decode(bytes: Uint8Array, headers: Headers): string {
  const charset = /charset="?([\w-]+)/i.exec(headers.get('content-type') ?? '')?.[1];
  try {
    return new TextDecoder(charset).decode(bytes);
  } catch {
    // The server named a charset that doesn't exist.
    return new TextDecoder().decode(bytes);
  }
}

function parseOrKeep(text: string): unknown {
  try {
    return parseKeepingDigits(text);
  } catch {
    return text;
  }
}
