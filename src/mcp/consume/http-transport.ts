import {
  type FetchLike,
  InsufficientScopeError,
  ProtocolErrorCode,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import type { Log } from '../common.ts';
import type { HttpServer } from './config/entry.ts';
import { repairingFetch } from './http-response.ts';
import { authorizedFetch, type TokenSource } from './oauth/authorized-fetch.ts';

export const BROKEN_STREAM = 'The connection broke before the answer came.';

export function httpTransport({ type, url, headers }: HttpServer, log: Log, tokens?: TokenSource): Transport {
  const plain: FetchLike = repairingFetch(log);
  const options = { requestInit: { headers }, fetch: tokens ? authorizedFetch(plain, tokens) : plain };
  if (type === 'sse') return new SSEClientTransport(new URL(url), options);
  return failOnBrokenStreams(new StreamableHTTPClientTransport(new URL(url), options));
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
function failOnBrokenStreams(transport: Transport): Transport {
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!('id' in message && 'method' in message) || options?.onRequestStreamEnd) return send(message, options);
    const error = { code: ProtocolErrorCode.InternalError, message: BROKEN_STREAM };
    // The SDK drops a second answer to a request.
    const onRequestStreamEnd = () => transport.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return send(message, { ...options, onRequestStreamEnd });
  };
  return transport;
}
