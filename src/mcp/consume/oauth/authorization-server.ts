import {
  createPrivateKeyJwtAuth,
  discoverOAuthServerInfo,
  type FetchLike,
  IssuerMismatchError,
  type OAuthDiscoveryState,
} from '@modelcontextprotocol/client';
import { withoutSlash } from '../../common.ts';
import { isLoopback } from '../../http-guard.ts';
import type { OAuthClientOptions } from '../config/entry.ts';
import { credentialHider } from '../echoed-credentials.ts';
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
  if (!allowed)
    throw new Error(
      `Can't use ${address.origin} for OAuth. It takes https, or loopback for a server that is on loopback too.`,
    );
}

/** For discovery, registration and tokens. These requests get none of the entry's `headers`. */
export function oauthFetch(server: OAuthServer): FetchLike {
  return async (url, init) => {
    checkAddress(new URL(url), server);
    const response = await fetch(url, { ...init, redirect: 'manual', signal: AbortSignal.timeout(REQUEST_MS) });
    if (!response.body) return response;
    const text = await readText(response.body, () => {});
    // A successful refresh may give the same refresh token back.
    return new Response(response.ok ? text : credentialHider(url, init)(text), response);
  };
}

/** Finds the authorization server that an MCP server names. It must be the entry's `issuer`, if there is one. */
export async function discover(server: OAuthServer, resourceMetadataUrl?: URL): Promise<OAuthDiscoveryState> {
  const options = { resourceMetadataUrl, fetchFn: oauthFetch(server) };
  const issuerOf = (found: OAuthDiscoveryState) =>
    found.authorizationServerMetadata?.issuer ?? found.authorizationServerUrl;
  const found = await discoverOAuthServerInfo(server.url, options).catch(async (error) => {
    if (!(error instanceof IssuerMismatchError)) throw error;
    // A server on the revision of March 2025 has the metadata at its own root, even if its issuer has a path.
    const unchecked = await discoverOAuthServerInfo(server.url, { ...options, skipIssuerMetadataValidation: true });
    if (unchecked.resourceMetadata || new URL(issuerOf(unchecked)).origin !== server.url.origin) throw error;
    return unchecked;
  });
  const { issuer } = server.options;
  if (issuer && withoutSlash(issuerOf(found)) !== withoutSlash(issuer)) {
    throw new Error(`The server logs its users in at ${issuerOf(found)}, but its \`issuer\` is ${issuer}.`);
  }
  return found;
}

/** How the client proves itself, if that is with a key. */
export function keyAuthentication({ clientId = '', privateKey, algorithm = 'RS256' }: OAuthClientOptions) {
  if (privateKey === undefined) return undefined;
  return createPrivateKeyJwtAuth({ issuer: clientId, subject: clientId, privateKey, alg: algorithm });
}
