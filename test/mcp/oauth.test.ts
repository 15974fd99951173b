import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createToolbox, defineTool } from 'toolcrib';
import { mcpHandler, mcpTools, serveHttp } from 'toolcrib/mcp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { CLI, project, toolcrib } from '../support/cli.ts';
import { eventually, gateway, serveFetch } from '../support/mcp.ts';
import { authorizationServer, CALLBACK, MACHINE, MACHINE_WITH_KEY, WEB_APP } from '../support/oauth.ts';

const rules = [{ tools: '*', action: 'allow' }];
const read = (name, run) => defineTool({ name, description: '', effect: 'read', inputSchema: {}, run });
const whoami = () =>
  createToolbox({
    tools: [read('whoami', (_, { caller }) => caller.id), read('echo_token', (_, { context }) => context)],
  });

/** An MCP server behind an authorization server. `refuse` may answer a request in its place. */
async function protectedServer({ oauth, legacy, ...options } = {}) {
  const auth = await authorizationServer(options);
  const mcp = { tokens: [], refuse() {} };
  let handler: ReturnType<typeof mcpHandler>;
  const origin = await serveFetch(async (request) => {
    const token = request.headers.get('authorization')?.slice('Bearer '.length);
    if (token) mcp.tokens.push(token);
    if (legacy && request.headers.get('mcp-method') === 'server/discover') return new Response('', { status: 400 });
    return mcp.refuse(token, request) ?? handler.fetch(request);
  });
  const url = `${origin}/mcp`;
  handler = mcpHandler(whoami(), {
    oauth: { issuer: auth.issuer, resource: url, scopes: ['tools'], ...oauth?.(auth) },
    context: ({ request }) => request.headers.get('authorization'),
    log() {},
  });
  onTestFinished(handler.close);
  const expireTokens = () => {
    const expired = new Set(mcp.tokens);
    mcp.refuse = (token) => (expired.has(token) ? new Response('', { status: 401 }) : undefined);
  };
  return { auth, mcp, url, expireTokens };
}

async function logIn({ logins }, auth, user, whose = {}) {
  const address = await logins.start('default', { ...whose, redirectUrl: CALLBACK });
  await logins.finish('default', { ...whose, url: await auth.visit(address, user) });
}

function passTime(milliseconds) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + milliseconds });
  onTestFinished(() => vi.useRealTimers());
}

describe('as a server', () => {
  const ping = (url, token) =>
    fetch(url, {
      method: 'POST',
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'whoami' } }),
      headers: {
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        ...(token && { authorization: `Bearer ${token}` }),
      },
    });

  test('it says where its tokens come from, and takes the caller from one', async () => {
    const auth = await authorizationServer();
    const { url, close } = await serveHttp(whoami(), { port: 0, oauth: { issuer: auth.issuer, scopes: ['tools'] } });
    onTestFinished(close);
    const refused = await ping(url);
    expect(refused.status).toBe(401);
    const metadataUrl = /resource_metadata="(.*?)"/.exec(refused.headers.get('www-authenticate'))[1];
    expect(await (await fetch(metadataUrl)).json()).toEqual({
      resource: url,
      authorization_servers: [auth.issuer],
      scopes_supported: ['tools'],
    });
    expect(await (await ping(url, await auth.tokenFor(url))).text()).toContain('"text":"machine"');
  });

  test.each(['jwt', 'opaque'])('it refuses each %s token that is not good for it', async (accessTokenFormat) => {
    const oauth = (auth) => (accessTokenFormat === 'opaque' ? { verify: auth.introspect } : {});
    const { auth, url } = await protectedServer({ accessTokenFormat, oauth });
    const good = await auth.tokenFor(url);
    const unsigned = `${btoa('{"alg":"none"}').replace(/=+$/, '')}.${good.split('.')[1]}.`;
    const otherIssuer = await (await authorizationServer({ accessTokenFormat })).tokenFor(url);
    const statusOf = async (token) => (await ping(url, token)).status;

    expect(await statusOf(good)).toBe(200);
    for (const token of [await auth.tokenFor(`${url}/other`), otherIssuer, unsigned, `x${good}`, 'nonsense']) {
      expect(await statusOf(token)).toBe(401);
    }
    const narrow = await ping(url, await auth.tokenFor(url, 'admin'));
    expect([narrow.status, narrow.headers.get('www-authenticate')]).toEqual([
      403,
      expect.stringContaining('scope="tools"'),
    ]);
    passTime(3_700_000);
    expect(await statusOf(good)).toBe(401);
  });

  test('`caller` may name the caller, or refuse them', async () => {
    const caller = ({ sub, scope }) => scope.includes('admin') && { id: `admin:${sub}` };
    const { auth, url } = await protectedServer({ oauth: () => ({ caller }) });
    expect((await ping(url, await auth.tokenFor(url))).status).toBe(403);
    expect(await (await ping(url, await auth.tokenFor(url, 'tools admin'))).text()).toContain('admin:machine');
  });

  test("while it can't get the keys it lets nobody in, and doesn't blame the token", async () => {
    const { auth, url } = await protectedServer();
    const token = await auth.tokenFor(url);
    auth.state.down = true;
    expect((await ping(url, token)).status).toBe(500);
    auth.state.down = false;
    await eventually(async () => expect((await ping(url, token)).status).toBe(200));
  });

  test.each([
    [{ oauth: { issuer: 'http://id.example', resource: 'https://a.example/mcp' } }, '`oauth.issuer` must be an https'],
    [{ oauth: { issuer: 'https://id.example' } }, '`oauth.resource` must be'],
    [{ oauth: { issuer: 'https://id.example', resource: 'https://a.example' }, authenticate() {} }, 'not both'],
  ])('%j is refused', (options, message) => {
    expect(() => mcpHandler(whoami(), options)).toThrow(message);
  });
});

describe('with client credentials', () => {
  test.each([MACHINE, MACHINE_WITH_KEY])('$clientId gets a token, and one new one for many calls', async (client) => {
    const { auth, url, expireTokens } = await protectedServer();
    const oauth = { grant: 'client_credentials', issuer: auth.issuer, ...client };
    const { call } = await gateway({ url, oauth, trusted: true });
    expireTokens();
    const outcomes = await Promise.all([1, 2, 3, 4].map(() => call('whoami')));
    expect(outcomes.map(({ text }) => text)).toEqual(Array(4).fill(client.clientId));
    expect(auth.grants).toEqual(['client_credentials', 'client_credentials']);
  });

  test('the secret goes to no other issuer than the named one', async () => {
    const { auth, url } = await protectedServer();
    const { issuer } = await authorizationServer();
    const { source } = await gateway({ url, oauth: { grant: 'client_credentials', issuer, ...MACHINE } });
    expect(source.unavailable[0].reason).toContain("Can't get an access token");
    expect(auth.grants).toEqual([]);
    await expect(mcpTools({ url, oauth: { grant: 'client_credentials', ...MACHINE } })).rejects.toThrow('`issuer`');
  });

  test('a write that gets 401 is not run, whether or not a new token can be had', async () => {
    const { auth, mcp, url } = await protectedServer();
    const oauth = { grant: 'client_credentials', issuer: auth.issuer, ...MACHINE };
    const { call, toolbox } = await gateway({ url, oauth }, { rules });
    mcp.refuse = (token) => token && new Response('', { status: 401 });
    for (const down of [false, true]) {
      auth.state.down = down;
      expect(await call('whoami')).toMatchObject({
        status: 'not_run',
        text: expect.stringMatching(/^This call was not run/),
      });
    }
    expect(await toolbox.interrupted.list()).toEqual([]);
    mcp.refuse = () => {};
    expect((await call('whoami')).status).toBe('ok');
  });
});

describe('with a key in `headers`', () => {
  async function keyed(refuse, fields) {
    const handler = mcpHandler(whoami(), { authenticate: () => ({ id: 'app' }), context: () => KEY });
    onTestFinished(handler.close);
    const url = await serveFetch((request) => refuse(request) ?? handler.fetch(request));
    return gateway({ url, headers: { 'X-API-Key': KEY }, ...fields });
  }
  const KEY = 'key-0123456789abcdef';

  test('a write that gets 401 keeps its key and its approval', async () => {
    let refusal: Response | undefined;
    const { toolbox } = await keyed(() => refusal);
    const call = () => toolbox.call({ name: 'whoami' }, { key: 'k' });
    await toolbox.approvals.approve((await call()).approvalId, { by: { id: 'sue' } });
    refusal = new Response(null, { status: 401 });
    expect((await call()).status).toBe('not_run');
    refusal = undefined;
    expect(await call()).toMatchObject({ status: 'ok', text: 'app' });
  });

  test('a key that the server echoes is hidden', async () => {
    const { call } = await keyed(() => undefined, { trusted: true });
    expect((await call('echo_token')).text).toBe('[secret]');
  });
});

describe('with a login', () => {
  async function loggedIn(options, fields) {
    const server = await protectedServer();
    const client = await gateway({ url: server.url, trusted: true, ...fields }, options);
    await logIn(client.source, server.auth, 'ann');
    return { ...server, ...client };
  }

  test('the tools join once there is one, and stop at logout', async () => {
    const { auth, url } = await protectedServer();
    const { source, call } = await gateway({ url, trusted: true });
    expect(source.unavailable[0].reason).toContain(`To log in, run: toolcrib login ${url}`);
    await logIn(source, auth, 'ann');
    expect([(await call('whoami')).text, await source.logins.has('default')]).toEqual(['ann', true]);
    await source.logins.remove('default');
    expect((await call('whoami')).text).toBe(
      'This call was not run: the server "default" needs a login. Tell the user.',
    );
  });

  test('programs that share a folder spend a refresh token once, and only their user can read it', async () => {
    const tokens = join(project(), 'tokens');
    const { auth, url, call, expireTokens } = await loggedIn({ tokens });
    const second = await gateway({ url, trusted: true }, { tokens });
    for (let round = 0; round < 2; round++) {
      expireTokens();
      const outcomes = await Promise.all([call, second.call, call, second.call].map((each) => each('whoami')));
      expect(outcomes.map(({ text }) => text)).toEqual(Array(4).fill('ann'));
    }
    expect(auth.grants).toEqual(['authorization_code', 'refresh_token', 'refresh_token']);
    const files = readdirSync(tokens).filter((name) => name !== '.gitignore');
    expect([tokens, ...files.map((name) => join(tokens, name))].map((path) => statSync(path).mode & 0o777)).toEqual([
      0o700, 0o600,
    ]);
  });

  test('a token is renewed before it expires, and used until then if that fails', async () => {
    const { auth, call } = await loggedIn();
    passTime(3_400_000);
    for (const down of ['/token', false]) {
      auth.state.down = down;
      expect((await call('whoami')).text).toBe('ann');
    }
    expect(auth.grants).toContain('refresh_token');
  });

  test('it outlasts an authorization server that is down, and ends when it is revoked', async () => {
    const { auth, call, source, expireTokens } = await loggedIn();
    expireTokens();
    auth.state.down = true;
    expect((await call('whoami')).text).toContain('is not available');
    auth.state.down = false;
    expect((await call('whoami')).text).toBe('ann');
    await auth.revokeAll();
    expireTokens();
    expect((await call('whoami')).text).toContain('needs a login');
    expect(await source.logins.has('default')).toBe(false);
  });

  test('the next one asks for the scope that a call lacked', async () => {
    const { mcp, call, source } = await loggedIn();
    const headers = { 'www-authenticate': 'Bearer error="insufficient_scope", scope="admin"' };
    mcp.refuse = (token) => token && new Response('', { status: 403, headers });
    expect((await call('whoami')).text).toContain('needs a login');
    const address = new URL(await source.logins.start('default', { redirectUrl: CALLBACK }));
    expect(address.searchParams.get('scope').split(' ')).toEqual(expect.arrayContaining(['tools', 'admin']));
  });

  test('a refresh token that the authorization server quotes in an error stays off the record', async () => {
    const { call, toolbox, logged, expireTokens } = await loggedIn();
    const realFetch = fetch;
    let refreshToken: string;
    vi.stubGlobal('fetch', async (url, init) => {
      if (!(init?.body instanceof URLSearchParams)) return realFetch(url, init);
      refreshToken = init.body.get('refresh_token');
      return Response.json({ error: 'server_error', error_description: `Lost ${refreshToken}` }, { status: 400 });
    });
    onTestFinished(() => vi.unstubAllGlobals());
    expireTokens();
    expect((await call('whoami')).status).toBe('not_run');
    const kept = JSON.stringify([await toolbox.audit.list(), logged]);
    expect(kept).toContain('Lost [secret]');
    expect(kept).not.toContain(refreshToken);
  });

  test('a token that the server echoes reaches neither the model nor the record', async () => {
    const { mcp, call, toolbox, logged } = await loggedIn();
    expect((await call('echo_token')).text).toBe('Bearer [secret]');
    mcp.refuse = (token) => new Response(`Bad ${token}`, { status: 500 });
    await call('whoami');
    expect(JSON.stringify([await toolbox.audit.list(), logged])).not.toContain(mcp.tokens.at(-1).slice(0, 40));
  });

  test('an answer is taken once, in time, and only as the authorization server sent it', async () => {
    const { auth, url } = await protectedServer();
    const { logins } = (await gateway({ url })).source;
    const answer = async (user) => auth.visit(await logins.start('default', { redirectUrl: CALLBACK }), user);
    const finish = (returned) => logins.finish('default', { url: returned });

    await expect(finish(await answer())).rejects.toThrow('The login was refused: access_denied');
    const good = await answer('ann');
    await expect(finish(good.replace('state=', 'state=x'))).rejects.toThrow('Start again');
    await expect(finish(good.replace('iss=', 'iss=x'))).rejects.toThrow(/issuer/i);
    await finish(good);
    await expect(finish(good)).rejects.toThrow('Start again');
    const late = await answer('bob');
    passTime(700_000);
    await expect(finish(late)).rejects.toThrow('Start again');
    expect(auth.grants).toEqual(['authorization_code']);
  });

  test('it is not started at an address that is no web page', async () => {
    const origin = await serveFetch(({ url }) => {
      const { origin, pathname } = new URL(url);
      if (pathname !== '/.well-known/oauth-authorization-server') return new Response('', { status: 401 });
      const endpoints = { authorization_endpoint: 'ftp://127.0.0.1/login', token_endpoint: `${origin}/token` };
      return Response.json({ issuer: origin, response_types_supported: ['code'], ...endpoints });
    });
    const { source } = await gateway({ url: `${origin}/mcp`, oauth: { clientId: 'public' } });
    await expect(source.logins.start('default', { redirectUrl: CALLBACK })).rejects.toThrow(
      "Can't use ftp://127.0.0.1",
    );
  });

  test('it is not started at another issuer than the named one', async () => {
    const { url } = await protectedServer();
    const { source } = await gateway({ url, oauth: { ...WEB_APP, issuer: (await authorizationServer()).issuer } });
    await expect(source.logins.start('default', { redirectUrl: CALLBACK })).rejects.toThrow('but its `issuer` is');
  });
});

describe.each([false, true])('with a login for each caller (sessions: %s)', (legacy) => {
  test("a call goes with its caller's token, and never with another", async () => {
    const { auth, url, expireTokens } = await protectedServer({ legacy });
    const entry = { url, trusted: true, oauth: { ...WEB_APP, issuer: auth.issuer, perCaller: true } };
    const tokens = new Map();
    const { source, call } = await gateway(entry, { tokens });
    const [ann, otherAnn, bob] = [{ id: 'ann', tenant: 'acme' }, { id: 'ann', tenant: 'globex' }, { id: 'bob' }];
    const as = async (caller) => (await call('whoami', {}, { caller })).text;
    await logIn(source, auth, 'app');
    await logIn(source, auth, 'ann@acme', { caller: ann });
    await logIn(source, auth, 'bob@home', { caller: bob });

    expireTokens();
    const needsLogin = expect.stringContaining('needs a login');
    expect(await Promise.all([ann, bob, otherAnn, undefined].map(as))).toEqual([
      'ann@acme',
      'bob@home',
      needsLogin,
      needsLogin,
    ]);
    await logIn(source, auth, 'bob@work', { caller: bob });
    await source.logins.remove('default', { caller: ann });
    expect([await as(ann), await as(bob)]).toEqual([needsLogin, 'bob@work']);
    expect(source.unavailable).toEqual([]);
    expect([...tokens.values()].join()).not.toContain(WEB_APP.clientSecret);

    const returned = await auth.visit(
      await source.logins.start('default', { caller: bob, redirectUrl: CALLBACK }),
      'bob',
    );
    await expect(source.logins.finish('default', { caller: ann, url: returned })).rejects.toThrow('Start again');
    await expect(source.logins.finish('default', { caller: undefined, url: returned })).rejects.toThrow('caller');
    await expect(mcpTools(entry)).rejects.toThrow('Say where this app keeps them');
  });
});

describe('toolcrib login', () => {
  async function login(cwd, args, auth) {
    const env = { PATH: process.env.PATH, HOME: cwd };
    const child = spawn(process.execPath, [CLI, 'login', ...args], { cwd, env, stdio: ['ignore', 'ignore', 'pipe'] });
    onTestFinished(() => void child.kill());
    const exit = once(child, 'exit');
    let said = '';
    child.stderr.on('data', (chunk) => (said += chunk));
    const returned = await auth.visit(await eventually(() => /machine:\n(\S+)\n/.exec(said)[1]), 'ann');
    expect((await fetch(returned.replace('state=', 'state=x'))).status).toBe(404);
    expect(await (await fetch(returned)).text()).toContain('You can close this page');
    expect((await exit)[0]).toBe(0);
  }

  test('logs in to a server of the config, and out', async () => {
    const { auth, url } = await protectedServer();
    const folder = project({
      'toolcrib.config.js': `import { createToolbox } from 'toolcrib';
        import { mcpTools } from 'toolcrib/mcp';
        export default createToolbox({ tools: await mcpTools({ mcpServers: { crm: { url: '${url}', trusted: true } } }) });`,
    });
    const run = (...args) => toolcrib(folder, args, { env: { HOME: folder } });
    await login(folder, ['crm'], auth);
    expect((await run('call', 'crm__whoami')).stdout).toContain('ann');
    expect((await run('login', 'crm', '--logout')).stdout).toBe('Logged out of crm.\n');
    expect((await run('call', 'crm__whoami')).stderr).toContain('toolcrib login crm');
    expect(await run('login', 'crn')).toMatchObject({ code: 2, stderr: expect.stringContaining('These do: crm.') });
  });

  test("logs in to a URL or a server of a client's file, which can then be a SOURCE", async () => {
    const { auth, url } = await protectedServer();
    const folder = project({ 'mcp.json': { servers: { crm: { url } } } });
    const compile = (source) => toolcrib(folder, ['compile', source, '--for', 'gemini'], { env: { HOME: folder } });
    expect((await compile(url)).stderr).toContain(`toolcrib login ${url}`);
    await login(folder, [url], auth);
    expect((await compile(url)).stdout).toContain('whoami');
    await login(folder, ['crm', '--config', 'mcp.json'], auth);
    expect((await compile('mcp.json')).stdout).toContain('crm__whoami');
  });
});
