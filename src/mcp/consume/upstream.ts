import type { Client } from '@modelcontextprotocol/client';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import type { Log } from '../common.ts';
import { Link } from './link.ts';
import { listTools } from './list.ts';
import type { McpServerEntry } from './servers.ts';

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 60_000;
/** Not every server announces its changes. */
const RELIST_MS = 300_000;
/** Announcements come in bursts. A call does not wait for this. */
const GATHER_MS = 50;
/** How often in a row a list is read that keeps changing meanwhile. */
const MAX_ROUNDS = 3;

export interface UpstreamEvents {
  log: Log;
  /** If this throws, the server counts as down. */
  onList(definitions: ParsedDefinition[]): void;
  onDown(): void;
}

/** Keeps one server connected, and its list of tools current. */
export class Upstream {
  /** Why the server can't be used at present. */
  trouble: string | undefined;
  readonly #entry: McpServerEntry;
  readonly #events: UpstreamEvents;
  /** The calls under way on each link that is open. */
  readonly #calls = new Map<Link, number>();
  #link: Link | undefined;
  /** How often the list may have changed, and how many of those times the last reading covers. */
  #changes = 1;
  #changesRead = 0;
  #syncing: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #retryMs = FIRST_RETRY_MS;
  #troubleAt = 0;
  #closed = false;

  constructor(entry: McpServerEntry, events: UpstreamEvents) {
    this.#entry = entry;
    this.#events = events;
  }

  /** Whether a call can be sent without `sync`. */
  get current(): boolean {
    return this.#changesRead === this.#changes;
  }

  /** Connects if need be, and reads the list. Never rejects: see `trouble`. */
  sync(): Promise<void> {
    this.#syncing ??= this.#sync().finally(() => {
      this.#syncing = undefined;
    });
    return this.#syncing;
  }

  async #sync(): Promise<void> {
    if (this.#closed) return;
    const { log, onList } = this.#events;
    const connected = this.#link;
    const link = connected ?? this.#newLink();
    let opened = connected !== undefined;
    try {
      if (!opened) await link.open();
      opened = true;
      for (let round = 0; round < MAX_ROUNDS && (round === 0 || !this.current); round++) {
        const changes = this.#changes;
        const definitions = await listTools(link.client, log);
        if (link !== this.#link) return;
        onList(definitions);
        this.#changesRead = changes;
      }
      if (this.trouble) log('It is available now.');
      this.trouble = undefined;
      this.#syncIn(this.current ? RELIST_MS : FIRST_RETRY_MS);
    } catch (error) {
      const why = link.explain(error);
      // A process that is slow to list may be busy with a write, so it is left running.
      if (opened && 'command' in this.#entry && link === this.#link) this.#fail(why);
      else this.#drop(link, why);
    }
  }

  #newLink(): Link {
    const link: Link = new Link(this.#entry, {
      log: this.#events.log,
      onLost: (why) => this.#drop(link, why),
      onListChanged: () => {
        if (this.current) this.#syncIn(GATHER_MS);
        this.#changes++;
      },
    });
    this.#link = link;
    this.#calls.set(link, 0);
    return link;
  }

  /** Lends the connection for one call. `drop` gives it up, so that the next call makes a new one. */
  async use<T>(work: (client: Client, drop: (error: unknown) => void) => Promise<T>): Promise<T> {
    const link = this.#link as Link;
    this.#count(link, 1);
    try {
      return await work(link.client, (error) => this.#drop(link, link.explain(error)));
    } finally {
      this.#count(link, -1);
    }
  }

  /** A link that was given up is closed once its last call has ended. */
  #count(link: Link, change: number): void {
    const calls = (this.#calls.get(link) ?? 0) + change;
    this.#calls.set(link, calls);
    if (calls === 0 && link !== this.#link) void link.close().finally(() => this.#calls.delete(link));
  }

  #drop(link: Link, why: string): void {
    if (link !== this.#link) return;
    this.#link = undefined;
    this.#count(link, 0);
    this.#fail(why);
  }

  #fail(why: string): void {
    const repeated = why === this.trouble;
    this.trouble = why;
    this.#changes++;
    const recent = Date.now() - this.#troubleAt < 2 * LAST_RETRY_MS;
    this.#retryMs = recent ? Math.min(2 * this.#retryMs, LAST_RETRY_MS) : FIRST_RETRY_MS;
    this.#troubleAt = Date.now();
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
    this.#link = undefined;
    this.#changes++;
    this.trouble = 'It was closed.';
    clearTimeout(this.#timer);
    await Promise.all([...this.#calls.keys()].map((link) => link.close()));
  }
}
