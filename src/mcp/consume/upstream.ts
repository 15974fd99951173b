import { SdkError, SdkErrorCode } from '@modelcontextprotocol/client';
import { hideUrlCredentials } from '../../gate/secrets/url-credentials.ts';
import { within } from '../../gate/time.ts';
import type { Caller } from '../../tool/tool.ts';
import type { Log } from '../common.ts';
import { CallerConnections } from './caller-connections.ts';
import type { McpServerEntry } from './config/entry.ts';
import { Connection, type ConnectionOptions } from './connection.ts';
import { type Listing, listTools } from './list.ts';
import type { ServerLogins } from './oauth/server-logins.ts';

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 60_000;
/** Not every server announces its changes. */
const RELIST_MS = 300_000;
/** Announcements come in bursts. A call does not wait for this. */
const DEBOUNCE_MS = 50;
/** How often in a row a list is read that keeps changing meanwhile. */
const MAX_ROUNDS = 3;
/** Less than a call's default timeout, after which the gate could not know that the call was never sent. */
const CALL_WAIT_MS = 20_000;
/** A process that leaves this many requests for its list unanswered in a row is taken to be deadlocked. */
const MAX_UNANSWERED_LISTS = 2;

export interface UpstreamEvents {
  log: Log;
  /** If this throws, the server counts as down. */
  onList(listing: Listing): void;
  onDown(): void;
}

/** Keeps one server connected, and its list of tools current. */
export class Upstream {
  /** Why the server can't be used at present. */
  failure: Error | undefined;
  readonly #entry: McpServerEntry;
  readonly #events: UpstreamEvents;
  readonly #logins: ServerLogins | undefined;
  readonly #callers: CallerConnections | undefined;
  /** Includes those that were given up and still have calls under way. */
  readonly #allConnections = new Set<Connection>();
  #connection: Connection | undefined;
  #preferNewest = false;
  /** How often the list may have changed, and how many of those times the last reading covers. */
  #changes = 1;
  #changesRead = 0;
  #unansweredLists = 0;
  #syncing: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #retryMs = FIRST_RETRY_MS;
  #failedAt = 0;
  #closed = false;

  constructor(entry: McpServerEntry, logins: ServerLogins | undefined, events: UpstreamEvents) {
    this.#entry = entry;
    this.#events = events;
    this.#logins = logins;
    if (logins?.perCaller) {
      this.#callers = new CallerConnections((caller, onLost) =>
        this.#newConnection({ tokens: logins.tokensOf(caller), onLost }),
      );
    }
  }

  get #isCurrent(): boolean {
    return this.#changesRead === this.#changes;
  }

  /** The connection for a call, once the list is current. Rejects if the server can't be used. */
  async connectionFor(caller: Caller): Promise<Connection> {
    const connect = async () => {
      if (!this.#isCurrent) await this.sync();
      // That may have been the reading of a connection which was replaced meanwhile.
      if (!this.failure && !this.#connection) await this.sync();
      if (this.failure || !this.#connection) throw this.failure ?? new Error('It is being connected again.');
      return this.#callers?.get(caller) ?? this.#connection;
    };
    if (this.#isCurrent && this.#connection && !this.#callers) return this.#connection;
    return within(connect(), CALL_WAIT_MS, 'Waiting for the server');
  }

  /** Connects if need be, and reads the list. Never rejects: see `failure`. */
  sync(): Promise<void> {
    this.#syncing ??= this.#sync().finally(() => {
      this.#syncing = undefined;
    });
    return this.#syncing;
  }

  async #sync(): Promise<void> {
    // An earlier process may hold a port or a file that the next one needs.
    if (!this.#connection && 'command' in this.#entry) {
      await Promise.all([...this.#allConnections].filter(({ isIdle }) => isIdle).map(({ closed }) => closed));
    }
    if (this.#closed) return;
    const { log, onList } = this.#events;
    let opened = this.#connection !== undefined;
    const connection = this.#connection ?? this.#newSharedConnection();
    try {
      if (!opened) await connection.open();
      opened = true;
      for (let round = 0; round < MAX_ROUNDS && (round === 0 || !this.#isCurrent); round++) {
        const changes = this.#changes;
        const listing = await listTools(connection.client, log);
        if (connection !== this.#connection) return;
        this.#unansweredLists = 0;
        onList(listing);
        this.#changesRead = changes;
      }
      if (this.failure) log('It is available now.');
      this.failure = undefined;
      this.#syncIn(this.#isCurrent ? RELIST_MS : FIRST_RETRY_MS);
    } catch (error) {
      if (connection !== this.#connection) return;
      const why = connection.explain(error);
      if (!opened || 'url' in this.#entry) return this.drop(connection, why, error);
      // A process that is slow to list may be busy with a write, so it is left running while a call waits for it.
      const timedOut = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
      this.#unansweredLists = timedOut && connection.isIdle ? this.#unansweredLists + 1 : 0;
      if (this.#unansweredLists < MAX_UNANSWERED_LISTS) this.#fail(why, error);
      else this.drop(connection, 'It has stopped answering, so its process is ended.');
    }
  }

  #newSharedConnection(): Connection {
    const connection: Connection = this.#newConnection({
      tokens: this.#logins?.tokensOf(undefined),
      preferNewest: this.#preferNewest,
      onLost: (why) => this.drop(connection, why),
      onListChanged: () => this.#relistSoon(),
    });
    this.#connection = connection;
    this.#unansweredLists = 0;
    return connection;
  }

  #newConnection(options: Omit<ConnectionOptions, 'log'>): Connection {
    const connection = new Connection(this.#entry, { ...options, log: this.#events.log });
    this.#allConnections.add(connection);
    void connection.closed.then(() => this.#allConnections.delete(connection));
    return connection;
  }

  #relistSoon(): void {
    if (this.#isCurrent) this.#syncIn(DEBOUNCE_MS);
    this.#changes++;
  }

  /** For after a call that got no answer: no other is sent to a process until it has answered a request for its list. */
  checkAlive(): void {
    if ('command' in this.#entry) this.#relistSoon();
  }

  /** Gives up a connection that has failed, so that the next call makes a new one. */
  drop(connection: Connection, why: string, cause?: unknown): void {
    this.#callers?.drop(connection);
    if (connection !== this.#connection) return;
    this.#connection = undefined;
    connection.closeWhenIdle();
    this.#fail(why, cause);
  }

  /** Starts a stdio server anew, for a tool that the revision of its connection can't run. */
  switchToNewestRevision(): void {
    if (!this.#preferNewest) this.#reconnect();
    this.#preferNewest = true;
  }

  /** Replaces the shared connection, though it has not failed. */
  #reconnect(): void {
    this.#connection?.closeWhenIdle();
    this.#connection = undefined;
    this.#changes++;
    this.#syncIn(DEBOUNCE_MS);
  }

  /** A session must not outlast the login that it was begun with. */
  async loginChanged(caller: Caller | undefined): Promise<void> {
    if (caller) return this.#callers?.dropCaller(caller);
    await this.#syncing;
    this.#reconnect();
    await this.sync();
  }

  #fail(reason: string, cause: unknown): void {
    const why = hideUrlCredentials(reason);
    const repeated = why === this.failure?.message;
    this.failure = new Error(why, { cause });
    this.#changes++;
    const recent = Date.now() - this.#failedAt < 2 * LAST_RETRY_MS;
    this.#retryMs = recent ? Math.min(2 * this.#retryMs, LAST_RETRY_MS) : FIRST_RETRY_MS;
    this.#failedAt = Date.now();
    this.#syncIn(this.#retryMs);
    if (repeated) return;
    this.#events.log(`It is not available, and will be tried again. ${why}`);
    this.#events.onDown();
  }

  #syncIn(milliseconds: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.sync(), milliseconds).unref();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#connection = undefined;
    this.#changes++;
    this.failure = new Error('It was closed.');
    clearTimeout(this.#timer);
    await Promise.all([...this.#allConnections].map((connection) => connection.close()));
  }
}
