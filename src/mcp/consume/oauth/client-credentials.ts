import {
  auth,
  ClientCredentialsProvider,
  computeScopeUnion,
  PrivateKeyJwtProvider,
} from '@modelcontextprotocol/client';
import { checkAddress, type OAuthServer, oauthFetch } from './authorization-server.ts';
import type { Challenge, TokenSource } from './authorized-fetch.ts';

/** Tokens for which the program needs only its own secret. They are kept in memory, and fetched when one is refused. */
export function clientCredentials(server: OAuthServer): TokenSource {
  const { clientId = '', clientSecret = '', privateKey, algorithm = 'RS256', issuer, scope } = server.options;
  const provider = privateKey
    ? new PrivateKeyJwtProvider({ clientId, privateKey, algorithm, expectedIssuer: issuer })
    : new ClientCredentialsProvider({ clientId, clientSecret, expectedIssuer: issuer });
  const token = () => provider.tokens()?.access_token;
  let askedScope: string | undefined;
  let fetching: Promise<unknown> | undefined;

  async function fetchToken({ resourceMetadataUrl, scope: wanted }: Challenge) {
    checkAddress(server.url, server);
    askedScope = scope ?? computeScopeUnion(askedScope, wanted);
    await auth(provider, {
      serverUrl: server.url,
      resourceMetadataUrl,
      scope: askedScope,
      fetchFn: oauthFetch(server),
    });
  }

  return {
    current: async () => token(),
    async renew(refused, challenge) {
      if (token() === refused) {
        fetching ??= fetchToken(challenge).finally(() => {
          fetching = undefined;
        });
      }
      await fetching;
      return token() as string;
    },
  };
}
