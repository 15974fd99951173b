import { computeScopeUnion, OAuthError } from '@modelcontextprotocol/client';
import { isObject } from '../../../schema/json.ts';
import { sha256 } from '../../../tool/sha256.ts';
import type { Caller } from '../../../tool/tool.ts';
import { callerKey, UNNAMED } from '../../common.ts';
import type { NamedServer } from '../config/servers.ts';
import type { OAuthServer } from './authorization-server.ts';
import { AuthorizationError, type TokenSource } from './authorized-fetch.ts';
import { clientCredentials } from './client-credentials.ts';
import { finishLogin, type Login, refreshLogin, type StartedLogin, startLogin } from './code-flow.ts';
import type { TokenStore } from './token-store.ts';

const VERSION = 1;
/** The errors with which an authorization server says that a login is over. After any other, it may still work. */
const LOGIN_ENDED: string[] = ['invalid_grant', 'invalid_client', 'unauthorized_client'];

/** What is stored for one owner at one server. */
interface Stored {
  login?: Login;
  started?: StartedLogin;
  /** What the server has asked for, beyond the login's scope. The next login asks for it. */
  moreScope?: string;
}

/** A caller, or `undefined` for the program itself. */
type Owner = Caller | undefined;

/** The logins to one server. */
export class ServerLogins {
  readonly #server: OAuthServer;
  readonly #store: TokenStore;
  readonly #clientCredentials: TokenSource | undefined;
  /** For each key, the end of the last change that was begun. */
  readonly #queues = new Map<string, Promise<unknown>>();

  /** `undefined` for a server that takes no login. */
  static of({ name, entry }: NamedServer, store: TokenStore): ServerLogins | undefined {
    if (!('url' in entry) || entry.oauth === false || new Headers(entry.headers).has('authorization')) return undefined;
    const { url, headers, oauth: options = {} } = entry;
    return new ServerLogins({ name, url: new URL(url), headers, options }, store);
  }

  constructor(server: OAuthServer, store: TokenStore) {
    this.#server = server;
    this.#store = store;
    if (server.options.grant === 'client_credentials') this.#clientCredentials = clientCredentials(server);
  }

  get perCaller(): boolean {
    return this.#server.options.perCaller === true;
  }

  get usesClientCredentials(): boolean {
    return this.#clientCredentials !== undefined;
  }

  /** Gives the address to which the person goes. */
  async start(owner: Owner, redirectUrl: string): Promise<string> {
    const key = this.#keyOf(owner);
    const { started, url } = await startLogin(this.#server, redirectUrl, (await this.#read(key)).moreScope);
    await this.#change(key, async (stored) => ({ ...stored, started }));
    return url;
  }

  async finish(owner: Owner, answer: URLSearchParams): Promise<void> {
    await this.#change(this.#keyOf(owner), async ({ started, moreScope }) => {
      if (!started || started.state !== answer.get('state') || started.expiresAt < Date.now()) {
        throw new Error(
          'This is not the answer to a login that this user started in the last 10 minutes. Start again.',
        );
      }
      return { login: await finishLogin(this.#server, started, answer), moreScope };
    });
  }

  async has(owner: Owner): Promise<boolean> {
    return (await this.#read(this.#keyOf(owner))).login !== undefined;
  }

  async remove(owner: Owner): Promise<void> {
    const key = this.#keyOf(owner);
    await this.#exclusively(key, async () => this.#store.delete(key));
  }

  tokensOf(owner: Owner): TokenSource {
    if (!owner && this.#clientCredentials) return this.#clientCredentials;
    const key = this.#keyOf(owner);
    return {
      current: async () => {
        const { login } = await this.#read(key);
        if (!login && owner) throw this.#loginNeeded(owner);
        const token = login?.tokens.access_token;
        if (!token || !login.tokens.refresh_token || Date.now() < (login.renewAt ?? Infinity)) return token;
        // While the authorization server is down, the old token may still do.
        return this.#refresh(key, owner, token).catch((error) =>
          error instanceof AuthorizationError ? Promise.reject(error) : token,
        );
      },
      renew: async (refused, { needsMoreScope, scope }) => {
        if (refused === undefined) throw this.#loginNeeded(owner);
        if (!needsMoreScope) return this.#refresh(key, owner, refused);
        await this.#change(key, async (stored) => ({
          ...stored,
          moreScope: computeScopeUnion(stored.login?.tokens.scope, stored.moreScope, scope),
        }));
        throw this.#loginNeeded(owner, `It needs a login with more scope${scope ? ` (${scope})` : ''}.`);
      },
    };
  }

  async #refresh(key: string, owner: Owner, outdated: string): Promise<string> {
    const { login } = await this.#change(key, async (stored) => {
      // Another call, or another process, may have renewed it meanwhile.
      if (stored.login?.tokens.access_token !== outdated) return stored;
      if (!stored.login.tokens.refresh_token) return { ...stored, login: undefined };
      try {
        return { ...stored, login: await refreshLogin(this.#server, stored.login) };
      } catch (error) {
        if (error instanceof OAuthError && LOGIN_ENDED.includes(error.code)) return { ...stored, login: undefined };
        throw error;
      }
    });
    if (!login) throw this.#loginNeeded(owner, 'Its login has ended.');
    return login.tokens.access_token;
  }

  #loginNeeded(owner: Owner, why = 'It needs a login, or a key in `headers`.'): AuthorizationError {
    const { name, url } = this.#server;
    // A query may hold a key.
    const advice = `To log in, run: toolcrib login ${name === UNNAMED && !url.search ? url : name}`;
    const message = owner ? `The caller "${owner.id}" has to log in to it.` : `${why} ${advice}`;
    return new AuthorizationError(message, { needsLogin: true });
  }

  /** A token is for one address and one client, so a changed entry finds no login. */
  #keyOf(owner: Owner): string {
    const { name, url, options } = this.#server;
    return sha256(JSON.stringify([name, url, options.issuer, options.clientId, owner && callerKey(owner)]));
  }

  async #read(key: string): Promise<Stored> {
    const text = await this.#store.get(key);
    if (!text) return {};
    let stored: unknown;
    try {
      stored = JSON.parse(text);
    } catch {
      // The parser's message would quote the tokens. A damaged login is no login, and the next one replaces it.
    }
    if (!isObject(stored)) return {};
    if (stored.version === VERSION) return stored as Stored;
    throw new Error(`The login is stored in format ${stored.version}, and this toolcrib reads ${VERSION}. Upgrade it.`);
  }

  #change(key: string, change: (stored: Stored) => Promise<Stored>): Promise<Stored> {
    return this.#exclusively(key, async () => {
      const before = await this.#read(key);
      const after = await change(before);
      if (after !== before) await this.#store.set(key, JSON.stringify({ ...after, version: VERSION }));
      return after;
    });
  }

  #exclusively<T>(key: string, work: () => Promise<T>): Promise<T> {
    const locked = () => (this.#store.lock ? this.#store.lock(key, work) : work());
    const result = (this.#queues.get(key) ?? Promise.resolve()).then(locked);
    const ended: Promise<unknown> = Promise.allSettled([result]).then(
      () => this.#queues.get(key) === ended && this.#queues.delete(key),
    );
    this.#queues.set(key, ended);
    return result;
  }
}
