import {
  bearerAuthChallengeResponse,
  getOAuthProtectedResourceMetadataUrl,
  OAuthError,
  OAuthErrorCode,
  type OAuthMetadata,
  oauthMetadataResponse,
} from '@modelcontextprotocol/server';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { Caller } from '../../tool/tool.ts';
import { withoutSlash } from '../common.ts';
import { isLoopback, refusal } from '../http-guard.ts';
import { jwtVerifier, type TokenClaims } from './jwt.ts';

export const METADATA_PATH = '/.well-known/oauth-protected-resource';

type Maybe<T> = T | null | undefined | false;

export interface OAuthServerOptions {
  /**
   * The authorization server, exactly as in `iss`.
   *
   * Its published keys check each JWT.
   */
  issuer: string;
  /**
   * The URL at which clients reach this server.
   *
   * An example is `https://tools.example.com/mcp`. Its host is allowed without `allowedHosts`.
   */
  resource: string | URL;
  /** What `aud` must hold (default `resource`). */
  audience?: string;
  /** Lists the scopes that a token needs. */
  scopes?: readonly string[];
  /**
   * Makes the caller (default `{ id: sub, scopes }`).
   *
   * It is given the claims of a valid token. Nothing means 403.
   */
  caller?(claims: TokenClaims): Maybe<Caller> | Promise<Maybe<Caller>>;
  /**
   * Gives the claims of a token that is no JWT.
   *
   * Token introspection is one way. The claims are checked here too.
   */
  verify?(token: string): Maybe<TokenClaims> | Promise<Maybe<TokenClaims>>;
}

const FIELDS = ['issuer', 'resource', 'audience', 'scopes', 'caller', 'verify'] satisfies (keyof OAuthServerOptions)[];

/** The two duties of a resource server: to publish where its tokens come from, and to check each one. */
export function resourceServer(options: OAuthServerOptions) {
  refuseUnknownFields(options, FIELDS, '`oauth`');
  const { issuer, scopes = [], caller = defaultCaller } = options;
  secureUrl(issuer, 'issuer');
  const resource = secureUrl(options.resource, 'resource');
  if (!Array.isArray(scopes)) throw new TypeError("`oauth.scopes` must be a list, such as ['tools'].");
  const audience = withoutSlash(options.audience ?? resource.href);
  const verify = options.verify ?? jwtVerifier(issuer);
  const challenge = {
    requiredScopes: [...scopes],
    resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(resource),
  };
  const refuse = (why: string, code = OAuthErrorCode.InvalidToken) =>
    bearerAuthChallengeResponse(new OAuthError(code, why), challenge);

  return {
    hostname: resource.hostname,

    /** `undefined` for a request that is not for the metadata. */
    metadata(request: Request): Response | undefined {
      if (!new URL(request.url).pathname.startsWith(METADATA_PATH)) return undefined;
      const found = oauthMetadataResponse(request, {
        // Of the authorization server's metadata, this document needs only the issuer.
        oauthMetadata: { issuer } as OAuthMetadata,
        resourceServerUrl: resource,
        scopesSupported: scopes.length > 0 ? [...scopes] : undefined,
        dangerouslyAllowInsecureIssuerUrl: isLoopback(new URL(issuer).hostname),
      });
      return found ?? refusal(404, `The metadata is at ${challenge.resourceMetadataUrl}.`);
    },

    /** Not the SDK's `requireBearerAuth`, which takes one audience for each token and hides why a check could not run. */
    async authenticate(request: Request): Promise<Caller | Response> {
      const token = /^Bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1];
      if (!token) return refuse('The request has no bearer token.');
      const claims = await verify(token);
      if (!claims || claims.active === false || (claims.iss ?? issuer) !== issuer) {
        return refuse('The token is not valid.');
      }
      if (!(Number(claims.exp) * 1000 > Date.now())) return refuse('The token has expired, or has no expiry.');
      if (![claims.aud].flat().some((each) => typeof each === 'string' && withoutSlash(each) === audience)) {
        return refuse('The token was not issued for this server.');
      }
      // Such a token is good only with a proof of its holder's key, which is not checked here.
      if (claims.cnf !== undefined) return refuse('The token is not a bearer token.');
      const granted = scopesOf(claims);
      if (!scopes.every((scope) => granted.includes(scope))) {
        return refuse('The token lacks a scope.', OAuthErrorCode.InsufficientScope);
      }
      return (await caller(claims)) || refusal(403, 'This user may not use this server.');
    },
  };
}

function defaultCaller(claims: TokenClaims): Maybe<Caller> {
  const id = claims.sub ?? claims.client_id;
  return typeof id === 'string' && id !== '' && ({ id, scopes: scopesOf(claims) } as Caller);
}

/** Entra ID and Okta write `scp`. */
function scopesOf({ scope, scp }: TokenClaims): string[] {
  return [scope ?? scp ?? []].flat().flatMap((each) => String(each).split(' '));
}

function secureUrl(given: string | URL, field: string): URL {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  const secure = url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback(url.hostname));
  if (url && secure && !url.search && !url.hash) return url;
  throw new TypeError(`\`oauth.${field}\` must be an https URL with no query, or an http URL on loopback.`);
}
