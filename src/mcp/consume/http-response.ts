import { setMaxListeners } from 'node:events';
import type { FetchLike, JSONRPCMessage } from '@modelcontextprotocol/client';
import { createParser } from 'eventsource-parser';
import { isObject, type Json } from '../../schema/json.ts';
import { clip } from '../../schema/rule-text.ts';
import { type Log, MAX_MESSAGE } from '../common.ts';
import { credentialHider } from './echoed-credentials.ts';
import { repairMessages } from './repair-message.ts';

const END_OF_EVENT = /\n\r?\n|\r\r/;

/**
 * A `fetch` that repairs a server's messages, because the SDK's HTTP transports check them before any hook sees them.
 * It also limits their size, and hides the request's credentials if the server echoes them.
 */
export function repairingFetch(log: Log): FetchLike {
  return async (url, init) => {
    // The SDK gives all requests one signal, on which `fetch` would leave a listener for each until it is collected.
    const own = new AbortController();
    const abort = () => own.abort(init?.signal?.reason);
    const stopListening = () => init?.signal?.removeEventListener('abort', abort);
    if (init?.signal?.aborted) abort();
    if (init?.signal) setMaxListeners(Number.POSITIVE_INFINITY, init.signal);
    init?.signal?.addEventListener('abort', abort);

    const hideCredentials = credentialHider(url, init);
    let streaming: Promise<unknown> | undefined;
    try {
      const response = await fetch(url, { ...init, signal: own.signal });
      const { body, ok, headers } = response;
      const type = headers.get('content-type') ?? '';
      if (!body) return response;
      // The SDK reads the body of a refusal whole, whatever its type.
      if (ok && /^text\/event-stream/i.test(type)) {
        const { readable, writable } = repairEvents(hideCredentials, log);
        streaming = body.pipeTo(writable);
        return new Response(readable, response);
      }
      const text = hideCredentials(await readText(body, log));
      const isJson = ok && text && /^application\/json/i.test(type);
      const messages = isJson ? repairAll(text, log, () => JSON.parse(String(init?.body ?? '{}')).id) : [];
      if (messages.length === 0) return new Response(text, response);
      // Written out and parsed again, a large result would take nearly twice as long.
      return Object.assign(new Response(null, response), { json: async () => messages, text: async () => text });
    } finally {
      Promise.resolve(streaming).then(stopListening, stopListening);
    }
  };
}

/** The messages in a piece of JSON. `requestId` is for an answer that doesn't name its request. */
function repairAll(text: string, log: Log, requestId?: () => number | undefined): JSONRPCMessage[] {
  try {
    const messages = [JSON.parse(text)].flat().map((message: Json) => {
      if (!isObject(message)) throw new TypeError('Not a message.');
      if (message.method == null) message.id ??= requestId?.() ?? null;
      return message;
    });
    return repairMessages(messages, text, log);
  } catch {
    log(`Skipped a message that is not JSON-RPC: ${clip(text, 200)}`);
    return [];
  }
}

/** Fails once one event passes the limit. A stream may carry any number of them. */
function repairEvents(hideCredentials: (text: string) => string, log: Log): TransformStream<Uint8Array, Uint8Array> {
  const decoder = new TextDecoder();
  let output = '';
  const parser = createParser({
    onRetry: (milliseconds) => (output += `retry: ${milliseconds}\n\n`),
    onEvent({ id, event = 'message', data }) {
      const items =
        event === 'message' && data.trim()
          ? repairAll(hideCredentials(data), log).map((each) => JSON.stringify(each))
          : [data.replaceAll('\n', '')];
      for (const item of items) output += `${id === undefined ? '' : `id: ${id}\n`}event: ${event}\ndata: ${item}\n\n`;
    },
  });
  let size = 0;
  let tail = '';
  return new TransformStream({
    transform(chunk, controller) {
      size += chunk.length;
      checkSize(size, log);
      const text = decoder.decode(chunk, { stream: true });
      // The blank line that ends an event may begin in the chunk before.
      if (END_OF_EVENT.test(tail + text.slice(0, 2)) || END_OF_EVENT.test(text)) size = 0;
      tail = (tail + text.slice(-2)).slice(-2);
      parser.feed(text);
      if (output) controller.enqueue(Buffer.from(output));
      output = '';
    },
  });
}

export async function readText(body: ReadableStream<Uint8Array>, log: Log): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    checkSize(size, log);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

function checkSize(bytes: number, log: Log): void {
  if (bytes <= MAX_MESSAGE) return;
  const why = `A message is longer than the limit of ${MAX_MESSAGE} bytes, so it is not read.`;
  log(why);
  throw new Error(why);
}
