import {
  auth,
  computeScopeUnion,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
  refreshAuthorization,
} from '@modelcontextprotocol/client';
import { clip } from '../../../schema/rule-text.ts';
import { IMPLEMENTATION } from '../../common.ts';
import { checkAddress, discover, keyAuthentication, type OAuthServer, oauthFetch } from './authorization-server.ts';
import { challengeOf } from './authorized-fetch.ts';

// The steps of the authorization-code flow, on plain data. Each may run in another process.

const START_TO_FINISH_MS = 600_000;

/** What a login learns at its start, and needs again for every token. */
interface Registration {
  /** Kept, so that the MCP server can't later send the code or the refresh token somewhere else. */
  discovery: OAuthDiscoveryState;
  /** The client that was registered for this login, if the entry names none. */
  client?: OAuthClientInformationMixed;
  resource?: string;
}

export interface StartedLogin {
  registration: Registration;
  redirectUrl: string;
  state: string;
  verifier: string;
  scope?: string;
  expiresAt: number;
}

export interface Login {
  registration: Registration;
  tokens: OAuthTokens;
  /** A little before the access token expires. */
  renewAt?: number;
}

/** `moreScope` is what the server has asked for since the last login. */
export async function startLogin(server: OAuthServer, redirectUrl: string, moreScope: string | undefined) {
  const challenge = await askForChallenge(server);
  const started: StartedLogin = {
    registration: { discovery: await discover(server, challenge?.resourceMetadataUrl) },
    redirectUrl,
    state: crypto.randomUUID(),
    verifier: '',
    scope: server.options.scope ?? computeScopeUnion(challenge?.scope, moreScope),
    expiresAt: Date.now() + START_TO_FINISH_MS,
  };
  let url!: URL;
  await auth(
    {
      ...providerFor(server, started),
      redirectToAuthorization(given) {
        url = given;
      },
    },
    {
      serverUrl: server.url,
      scope: started.scope,
      fetchFn: oauthFetch(server),
    },
  );
  checkAddress(url, server);
  started.scope = url.searchParams.get('scope') ?? undefined;
  return { started, url: url.href };
}

/** The refusal of a request without a token says where to log in, and for which scope. */
async function askForChallenge(server: OAuthServer) {
  const response = await oauthFetch(server)(server.url, {
    method: 'POST',
    headers: { ...server.headers, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'tools/list' }),
  });
  return challengeOf(response);
}

/** `answer` is the query with which the authorization server sent the person back. Its `state` has been checked. */
export async function finishLogin(server: OAuthServer, started: StartedLogin, answer: URLSearchParams): Promise<Login> {
  const authorizationCode = answer.get('code');
  if (!authorizationCode) {
    const reason = answer.get('error_description') ?? answer.get('error') ?? 'The answer has no code.';
    throw new Error(`The login was refused: ${clip(reason, 200)}`);
  }
  let tokens!: OAuthTokens;
  await auth(
    {
      ...providerFor(server, started),
      saveTokens(given) {
        tokens = given;
      },
    },
    { serverUrl: server.url, authorizationCode, iss: answer.get('iss') ?? undefined, fetchFn: oauthFetch(server) },
  );
  return loginWith(started.registration, { scope: started.scope, ...tokens });
}

export async function refreshLogin(server: OAuthServer, { registration, tokens }: Login): Promise<Login> {
  const { discovery, resource } = registration;
  const renewed = await refreshAuthorization(discovery.authorizationServerUrl, {
    metadata: discovery.authorizationServerMetadata,
    clientInformation: clientOf(server, registration) as OAuthClientInformationMixed,
    refreshToken: tokens.refresh_token as string,
    resource,
    addClientAuthentication: keyAuthentication(server.options),
    fetchFn: oauthFetch(server),
  });
  return loginWith(registration, { scope: tokens.scope, ...renewed });
}

function loginWith(registration: Registration, tokens: OAuthTokens): Login {
  const { expires_in: seconds } = tokens;
  return { registration, tokens, renewAt: seconds ? Date.now() + seconds * 900 : undefined };
}

function clientOf({ options: { clientId, clientSecret } }: OAuthServer, { client }: Registration) {
  return clientId === undefined ? client : { client_id: clientId, client_secret: clientSecret };
}

/** The SDK's view of a login that is under way. What it saves goes into `started`. */
function providerFor(server: OAuthServer, started: StartedLogin): OAuthClientProvider {
  const { registration, redirectUrl } = started;
  return {
    redirectUrl,
    clientMetadata: {
      client_name: IMPLEMENTATION.name,
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    addClientAuthentication: keyAuthentication(server.options),
    state: () => started.state,
    codeVerifier: () => started.verifier,
    saveCodeVerifier(verifier) {
      started.verifier = verifier;
    },
    discoveryState: () => registration.discovery,
    saveDiscoveryState() {},
    saveResourceUrl(resource) {
      registration.resource = resource;
    },
    clientInformation(context) {
      const client = clientOf(server, registration);
      return client && { ...client, issuer: context?.issuer };
    },
    saveClientInformation(client) {
      registration.client = client;
    },
    tokens: () => undefined,
    saveTokens() {},
    redirectToAuthorization() {},
  };
}
