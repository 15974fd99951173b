import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';
import { onTestFinished, vi } from 'vitest';

const newKey = () => generateKeyPairSync('rsa', { modulusLength: 2048 });
const SIGNING_KEY = newKey().privateKey.export({ format: 'jwk' });
const CLIENT_KEY = newKey();

export const MACHINE = { clientId: 'machine', clientSecret: 'machine-secret' };
export const MACHINE_WITH_KEY = {
  clientId: 'machine-with-key',
  privateKey: CLIENT_KEY.privateKey.export({ format: 'pem', type: 'pkcs8' }),
};
export const WEB_APP = { clientId: 'web-app', clientSecret: 'web-app-secret' };
export const CALLBACK = 'http://127.0.0.1/callback';

/**
 * A real authorization server on loopback. It rotates refresh tokens, and ends a login that uses one twice.
 * `grants` lists the grant type of each token that it has issued. `state.down` is `true`, or the one path that fails.
 */
export async function authorizationServer({ accessTokenFormat = 'jwt' } = {}) {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const machine = { grant_types: ['client_credentials'], redirect_uris: [], response_types: [] };
  // It warns that it keeps its data in memory.
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const provider = new Provider(issuer, {
    jwks: { keys: [SIGNING_KEY] },
    cookies: { keys: ['test'] },
    scopes: ['openid', 'offline_access', 'tools', 'admin'],
    clients: [
      { ...machine, client_id: MACHINE.clientId, client_secret: MACHINE.clientSecret },
      {
        ...machine,
        client_id: MACHINE_WITH_KEY.clientId,
        token_endpoint_auth_method: 'private_key_jwt',
        jwks: { keys: [CLIENT_KEY.publicKey.export({ format: 'jwk' })] },
      },
      {
        client_id: WEB_APP.clientId,
        client_secret: WEB_APP.clientSecret,
        grant_types: ['authorization_code', 'refresh_token'],
        redirect_uris: [CALLBACK],
      },
    ],
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      clientCredentials: { enabled: true },
      introspection: { enabled: true, allowedPolicy: () => true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: 'tools admin', accessTokenFormat }),
      },
    },
    rotateRefreshToken: true,
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: Object.fromEntries(
      ['AccessToken', 'ClientCredentials', 'RefreshToken', 'Grant', 'Session', 'Interaction'].map((kind) => [
        kind,
        3600,
      ]),
    ),
  });
  warn.mockRestore();
  const grants = [];
  const grantIds = [];
  provider.on('grant.success', ({ oidc }) => grants.push(oidc.params.grant_type));

  // Stands for the login page: the user in a header agrees to all that is asked.
  async function consent(request, response) {
    const { params } = await provider.interactionDetails(request, response);
    const accountId = request.headers['x-user'];
    if (!accountId) return provider.interactionFinished(request, response, { error: 'access_denied' });
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, params.scope);
    grantIds.push(await grant.save());
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: grantIds.at(-1) },
    });
  }
  const respond = provider.callback();
  const state = { down: false };
  server.on('request', (request, response) => {
    if (state.down === true || state.down === request.url) response.writeHead(503).end();
    else (request.url.startsWith('/interaction/') ? consent : respond)(request, response);
  });

  /** Does what a browser would, and gives the address that the user is sent back to. With no user, refuses. */
  async function visit(address, user) {
    const cookies = new Map();
    let url = new URL(address);
    while (url.origin === issuer) {
      const headers = { cookie: [...cookies.values()].join('; '), ...(user && { 'x-user': user }) };
      const response = await fetch(url, { headers, redirect: 'manual' });
      for (const line of response.headers.getSetCookie()) cookies.set(line.split('=')[0], line.split(';')[0]);
      if (!response.headers.has('location')) throw new Error(await response.text());
      url = new URL(response.headers.get('location'), url);
    }
    return url.href;
  }

  const post = async (path, fields) => {
    const headers = { authorization: `Basic ${btoa(`${MACHINE.clientId}:${MACHINE.clientSecret}`)}` };
    return (await fetch(issuer + path, { method: 'POST', headers, body: new URLSearchParams(fields) })).json();
  };
  return {
    issuer,
    grants,
    state,
    visit,
    tokenFor: async (resource, scope = 'tools') =>
      (await post('/token', { grant_type: 'client_credentials', resource, scope })).access_token,
    introspect: (token) => post('/token/introspection', { token }),
    revokeAll: () => Promise.all(grantIds.map((id) => provider.RefreshToken.revokeByGrantId(id))),
  };
}
