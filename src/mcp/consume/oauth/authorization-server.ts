import { createPrivateKeyJwtAuth, type FetchLike } from '@modelcontextprotocol/client';
import { isLoopback } from '../../http-guard.ts';
import type { OAuthClientOptions } from '../config/entry.ts';
import { readText } from '../http-response.ts';

const REQUEST_MS = 15_000;

/** An MCP server that takes OAuth tokens. */
export interface OAuthServer {
  name: string;
  url: URL;
  headers?: Record<string, string>;
  options: OAuthClientOptions;
}

/** The MCP server says where to log in. One on the web may not point us at this machine, or at plain HTTP. */
export function checkAddress(address: URL, server: OAuthServer): void {
  const { issuer } = server.options;
  const trustsLoopback = isLoopback(server.url.hostname) || (issuer && new URL(issuer).origin === address.origin);
  const allowed = isLoopback(address.hostname)
    ? trustsLoopback && /^https?:$/.test(address.protocol)
    : address.protocol === 'https:';
  if (!allowed) throw new Error(`OAuth needs an https address on the server's network, and ${address.origin} is not.`);
}

/** For discovery, registration and tokens. These requests get none of the entry's `headers`. */
export function oauthFetch(server: OAuthServer): FetchLike {
  return async (url, init) => {
    checkAddress(new URL(url), server);
    const response = await fetch(url, { ...init, redirect: 'manual', signal: AbortSignal.timeout(REQUEST_MS) });
    return response.body ? new Response(await readText(response.body, () => {}), response) : response;
  };
}

/** How the client proves itself, if that is with a key. */
export function keyAuthentication({ clientId = '', privateKey, algorithm = 'RS256' }: OAuthClientOptions) {
  if (privateKey === undefined) return undefined;
  return createPrivateKeyJwtAuth({ issuer: clientId, subject: clientId, privateKey, alg: algorithm });
}
