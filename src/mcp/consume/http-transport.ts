import {
  InsufficientScopeError,
  ProtocolErrorCode,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { type Log, MAX_MESSAGE } from '../common.ts';
import type { HttpServer } from './servers.ts';

const END_OF_EVENT = /\n\r?\n|\r\r/;

export function httpTransport({ type, url, headers }: HttpServer, log: Log): Transport {
  const options = {
    requestInit: { headers },
    fetch: async (target: string | URL, init?: RequestInit) => capped(await fetch(target, init), log),
  };
  return new (type === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(url), options);
}

/** A response whose body fails once one message passes the limit. A stream of events may carry any number of them. */
function capped(response: Response, log: Log): Response {
  if (!response.body) return response;
  // The SDK reads the body of a refusal whole, whatever its type.
  const isStream = response.ok && /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
  let size = 0;
  let seen = '';
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > MAX_MESSAGE) {
        const why = `A message is longer than the limit of ${MAX_MESSAGE} bytes, so it is not read.`;
        log(why);
        throw new Error(why);
      }
      if (isStream) {
        // The blank line that ends an event may begin in the chunk before.
        seen = seen.slice(-2) + Buffer.from(chunk).toString('latin1');
        if (END_OF_EVENT.test(seen)) size = 0;
      }
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter), response);
}

/** The HTTP status with which a server answered, if that is what failed. The SDK tells it in three ways. */
export function statusOf(error: unknown): number | undefined {
  if (error instanceof SdkHttpError) return error.status;
  if (error instanceof InsufficientScopeError) return 403;
  const plain = error instanceof Error && error.constructor === Error;
  const status = plain && /^Error POSTing to endpoint \(HTTP (\d+)\)/.exec(error.message)?.[1];
  return status ? Number(status) : undefined;
}

/** Left to the SDK, a call whose stream breaks before its answer waits until it times out. */
export function failOnBrokenStreams(transport: Transport): void {
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!('id' in message && 'method' in message) || options?.onRequestStreamEnd) return send(message, options);
    const error = { code: ProtocolErrorCode.InternalError, message: 'The connection broke before the answer came.' };
    // The SDK drops a second answer to a request.
    const onRequestStreamEnd = () => transport.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return send(message, { ...options, onRequestStreamEnd });
  };
}
