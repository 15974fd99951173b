import type { JWTVerifyGetKey } from 'jose';

const REQUEST_MS = 10_000;
/** How long a failure to find the issuer's keys stands, so that requests can't make us flood it. */
const RETRY_MS = 1000;
/** The errors of jose that say that the keys could not be had. Its others say that the token is bad. */
const KEYS_UNAVAILABLE = ['ERR_JOSE_GENERIC', 'ERR_JWKS_TIMEOUT', 'ERR_JWKS_INVALID'];

/** What an access token says. */
export interface TokenClaims {
  sub?: string;
  aud?: string | string[];
  /** In seconds since 1970. */
  exp?: number;
  [claim: string]: unknown;
}

/** Checks JWTs against the keys that their issuer publishes. Gives nothing for a bad token, and throws if it can't tell. */
export function jwtVerifier(issuer: string): (token: string) => Promise<TokenClaims | undefined> {
  let keys: Promise<JWTVerifyGetKey> | undefined;
  return async (token) => {
    const { jwtVerify, errors } = await import('jose');
    keys ??= keysOf(issuer).catch((error) => {
      setTimeout(() => (keys = undefined), RETRY_MS).unref();
      throw error;
    });
    try {
      return (await jwtVerify(token, await keys, { issuer })).payload;
    } catch (error) {
      if (error instanceof errors.JOSEError && !KEYS_UNAVAILABLE.includes(error.code)) return undefined;
      throw new Error(`Can't get the keys of ${issuer}. ${(error as Error).message}`, { cause: error });
    }
  };
}

async function keysOf(issuer: string): Promise<JWTVerifyGetKey> {
  const [{ createRemoteJWKSet }, { discoverAuthorizationServerMetadata }] = await Promise.all([
    import('jose'),
    import('@modelcontextprotocol/client'),
  ]);
  const metadata = await discoverAuthorizationServerMetadata(issuer, {
    fetchFn: (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) }),
  });
  if (typeof metadata?.jwks_uri !== 'string') {
    throw new Error('It publishes no jwks_uri. If its tokens are not JWTs, give `oauth.verify`.');
  }
  return createRemoteJWKSet(new URL(metadata.jwks_uri), { timeoutDuration: REQUEST_MS });
}
