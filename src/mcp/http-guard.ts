import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';

export type FetchHandler = (request: Request) => Response | Promise<Response>;

export interface GuardOptions {
  /**
   * Lists the server's names besides loopback.
   *
   * Give them without a port. `'any'` turns that check off.
   */
  allowedHosts?: readonly string[] | 'any';
  /**
   * Lists other sites whose pages may call.
   *
   * Each is an origin, such as `https://app.example.com`.
   */
  allowedOrigins?: readonly string[];
}

export interface Listening {
  /** Such as `http://127.0.0.1:3000`. */
  origin: string;
  /** Stops listening, and ends open connections. */
  close(): Promise<void>;
}

export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(hostname);
}

/**
 * A 403 for a request that a page of another site could have made a browser send: one to a name that we don't have
 * (DNS rebinding), or from an origin other than our own.
 */
export function refuseForeign(request: Request, options: GuardOptions = {}): Response | undefined {
  const { allowedHosts = [], allowedOrigins = [] } = options;
  const host = (request.headers.get('host') ?? new URL(request.url).host).toLowerCase();
  const hostname = host.replace(/:\d+$/, '');
  if (
    allowedHosts !== 'any' &&
    !isLoopback(hostname) &&
    !allowedHosts.some((each) => each.toLowerCase() === hostname)
  ) {
    return refusal(403, 'This server does not answer under that Host. If it should, add the name to allowedHosts.');
  }
  const origin = request.headers.get('origin')?.toLowerCase();
  if (origin === undefined || [`http://${host}`, `https://${host}`, ...allowedOrigins].includes(origin))
    return undefined;
  return refusal(403, 'This server does not answer pages of that Origin. If it should, add it to allowedOrigins.');
}

/** The requests that came through `listen`. Node holds those to their Content-Length, which another server may not. */
const ownRequests = new WeakSet<Request>();

/** A request's body as text, or a 413 as soon as it is known to pass `maxBytes`. */
export async function readBody(request: Request, maxBytes: number): Promise<string | Response> {
  const tooLarge = () => refusal(413, `The request is too large. The limit is ${maxBytes} bytes.`);
  const length = request.headers.get('content-length');
  if (Number(length) > maxBytes) return tooLarge();
  // To make a stream of the body would add half to the cost of a call.
  if (length && ownRequests.has(request)) return request.text();
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling the stream would end the connection before the refusal is sent.
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > maxBytes) return tooLarge();
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** A refusal in plain text. */
export function refusal(status: number, message: string, headers?: Record<string, string>): Response {
  return new Response(`${message}\n`, { status, headers });
}

/** Serves a fetch-style handler, on loopback unless `host` says otherwise. Port 0 takes any free one. */
export async function listen(handler: FetchHandler, port: number, host = '127.0.0.1'): Promise<Listening> {
  const handleOwn = (request: Request) => {
    ownRequests.add(request);
    return handler(request);
  };
  const server = createServer(getRequestListener(handleOwn, { overrideGlobalObjects: false }));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const taken = (cause as NodeJS.ErrnoException).code === 'EADDRINUSE';
    const why = taken ? 'The port is in use. Choose another.' : (cause as Error).message;
    throw new Error(`Can't listen on ${host}, port ${port}. ${why}`, { cause });
  }
  return {
    origin: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
