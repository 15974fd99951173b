import {
  isInitializeRequest,
  type McpHandlerRequestOptions,
  type Server,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';

const MAX_PER_CALLER = 256;
const IDLE_MS = 24 * 3_600_000;

interface Session {
  transport: WebStandardStreamableHTTPServerTransport;
  expiry: NodeJS.Timeout;
}

/** The sessions of clients on the 2025 revisions, which can't cancel, be asked or hear of changes without one. */
export class Sessions {
  /** Each caller's own, least recently used first. */
  readonly #byCaller = new Map<string, Map<string, Session>>();
  readonly #newServer: () => Server;

  constructor(newServer: () => Server) {
    this.#newServer = newServer;
  }

  /** `undefined` for a request that neither starts a session nor names one. */
  async handle(request: Request, callerId: string, options: McpHandlerRequestOptions): Promise<Response | undefined> {
    if (isInitializeRequest(options.parsedBody)) {
      const transport = await this.#start(callerId);
      const response = await transport.handleRequest(request, options);
      if (!response.ok) await transport.close();
      return response;
    }
    const id = request.headers.get('mcp-session-id');
    if (id === null) return undefined;
    const own = this.#byCaller.get(callerId);
    const session = own?.get(id);
    if (!own || !session) {
      const error = { code: -32001, message: 'Session not found' };
      return Response.json({ jsonrpc: '2.0', id: null, error }, { status: 404 });
    }
    own.delete(id);
    own.set(id, session);
    session.expiry.refresh();
    return session.transport.handleRequest(request, options);
  }

  async #start(callerId: string): Promise<WebStandardStreamableHTTPServerTransport> {
    const id = crypto.randomUUID();
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    const own = this.#byCaller.get(callerId) ?? new Map<string, Session>();
    const expiry = setTimeout(() => transport.close(), IDLE_MS).unref();
    this.#byCaller.set(callerId, own.set(id, { transport, expiry }));
    transport.onclose = () => {
      clearTimeout(expiry);
      if (own.delete(id) && own.size === 0) this.#byCaller.delete(callerId);
    };
    const [oldest] = own.values();
    if (own.size > MAX_PER_CALLER) await oldest?.transport.close();
    await this.#newServer().connect(transport);
    return transport;
  }

  async close(): Promise<void> {
    const all = [...this.#byCaller.values()].flatMap((own) => [...own.values()]);
    await Promise.all(all.map(({ transport }) => transport.close()));
  }
}
