import {
  isInitializeRequest,
  type McpHandlerRequestOptions,
  type Server,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import type { Caller } from '../../tool/tool.ts';
import { callerKey } from '../common.ts';

// A session keeps its client's first message in memory, so it takes one slot for each 1,024 characters of that.
const SLOT_LENGTH = 1024;
const SLOTS_PER_CALLER = 256;
const SLOTS_IN_ALL = 4096;
const IDLE_MS = 24 * 3_600_000;

interface Session {
  owner: string;
  slots: number;
  transport: WebStandardStreamableHTTPServerTransport;
  expiry: NodeJS.Timeout;
}

/** Sessions by id, least recently used first. */
class SessionList extends Map<string, Session> {
  slots = 0;

  /** Puts the session last. */
  touch(id: string, session: Session): void {
    this.remove(id);
    this.set(id, session);
    this.slots += session.slots;
  }

  remove(id: string): void {
    this.slots -= this.get(id)?.slots ?? 0;
    this.delete(id);
  }
}

/** The sessions of clients on the 2025 revisions, which can't cancel, be asked or hear of changes without one. */
export class Sessions {
  readonly #all = new SessionList();
  readonly #byOwner = new Map<string, SessionList>();
  readonly #newServer: (caller: Caller) => Server;

  constructor(newServer: (caller: Caller) => Server) {
    this.#newServer = newServer;
  }

  /** `undefined` for a request that is to be served without a session. */
  async handle(request: Request, caller: Caller, options: McpHandlerRequestOptions): Promise<Response | undefined> {
    if (isInitializeRequest(options.parsedBody)) {
      const slots = Math.ceil(JSON.stringify(options.parsedBody).length / SLOT_LENGTH);
      if (slots > SLOTS_PER_CALLER) return undefined;
      const transport = await this.#start(caller, slots);
      const response = await transport.handleRequest(request, options);
      if (!response.ok) await transport.close();
      return response;
    }
    const id = request.headers.get('mcp-session-id');
    if (id === null) return undefined;
    const session = this.#all.get(id);
    if (session?.owner !== callerKey(caller)) {
      const error = { code: -32001, message: 'Session not found' };
      return Response.json({ jsonrpc: '2.0', id: null, error }, { status: 404 });
    }
    this.#touch(id, session);
    return session.transport.handleRequest(request, options);
  }

  async #start(caller: Caller, slots: number): Promise<WebStandardStreamableHTTPServerTransport> {
    const id = crypto.randomUUID();
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    transport.onclose = () => this.#forget(id);
    await this.#newServer(caller).connect(transport);
    const expiry = setTimeout(() => transport.close(), IDLE_MS).unref();
    const own = this.#touch(id, { owner: callerKey(caller), slots, transport, expiry });
    this.#shrink(own, SLOTS_PER_CALLER);
    this.#shrink(this.#all, SLOTS_IN_ALL);
    return transport;
  }

  /** Gives the list of the session's owner. */
  #touch(id: string, session: Session): SessionList {
    const own = this.#byOwner.get(session.owner) ?? new SessionList();
    this.#byOwner.set(session.owner, own);
    for (const list of [own, this.#all]) list.touch(id, session);
    session.expiry.refresh();
    return own;
  }

  #shrink(list: SessionList, maxSlots: number): void {
    for (const [id, { transport }] of list) {
      if (list.slots <= maxSlots) return;
      this.#forget(id);
      void transport.close();
    }
  }

  #forget(id: string): void {
    const session = this.#all.get(id);
    if (!session) return;
    clearTimeout(session.expiry);
    const own = this.#byOwner.get(session.owner);
    for (const list of [own, this.#all]) list?.remove(id);
    if (own?.size === 0) this.#byOwner.delete(session.owner);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#all.values()].map(({ transport }) => transport.close()));
  }
}
