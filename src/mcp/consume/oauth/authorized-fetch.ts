import { extractWWWAuthenticateParams, type FetchLike } from '@modelcontextprotocol/client';
import { messageOf } from '../../common.ts';

/** Why a server refused a token, and what it wants. */
export interface Challenge {
  needsMoreScope: boolean;
  scope?: string;
  resourceMetadataUrl?: URL;
}

/** The access tokens of one login. */
export interface TokenSource {
  /** `undefined` sends the request without one. */
  current(): Promise<string | undefined>;
  /** A token in place of one that was refused. */
  renew(refused: string | undefined, challenge: Challenge): Promise<string>;
}

/** A request was not sent, or was refused, for want of a token. Either way the server did not run it. */
export class AuthorizationError extends Error {
  override name = 'AuthorizationError';
  /** Whether it takes a person to put this right. */
  readonly needsLogin: boolean;

  constructor(message: string, { needsLogin = false } = {}) {
    super(message);
    this.needsLogin = needsLogin;
  }
}

/** The SDK wraps some errors in its own. */
export function authorizationErrorIn(error: unknown): AuthorizationError | undefined {
  if (error instanceof AuthorizationError) return error;
  return error instanceof Error ? authorizationErrorIn(error.cause) : undefined;
}

export function challengeOf(response: Response): Challenge | undefined {
  if (response.status !== 401 && response.status !== 403) return undefined;
  const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
  const needsMoreScope = response.status === 403;
  return needsMoreScope && error !== 'insufficient_scope' ? undefined : { needsMoreScope, scope, resourceMetadataUrl };
}

/**
 * Adds a token to each request, and sends a refused one again with a new token, once. The SDK's `authProvider` isn't
 * told which token was refused, so calls that fail together would each spend the one refresh token.
 */
export function authorizedFetch(send: FetchLike, tokens: TokenSource): FetchLike {
  const failed = (error: unknown): never => {
    throw authorizationErrorIn(error) ?? new AuthorizationError(`Can't get an access token. ${causeOf(error)}`);
  };
  return async (url, init) => {
    const sendWith = (token: string | undefined) => {
      if (token === undefined) return send(url, init);
      const headers = new Headers(init?.headers);
      headers.set('authorization', `Bearer ${token}`);
      return send(url, { ...init, headers });
    };
    const token = await tokens.current().catch(failed);
    const response = await sendWith(token);
    const challenge = challengeOf(response);
    if (!challenge) return response;
    const retried = await sendWith(await tokens.renew(token, challenge).catch(failed));
    if (challengeOf(retried)) throw new AuthorizationError(`It refuses a new token too, with HTTP ${retried.status}.`);
    return retried;
  };
}

/** All that `fetch` itself says of a failure is "fetch failed". */
function causeOf(error: unknown): string {
  return messageOf(error instanceof TypeError && error.cause ? error.cause : error);
}
