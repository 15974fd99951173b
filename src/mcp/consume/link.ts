import {
  Client,
  ProtocolError,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { within } from '../../gate/time.ts';
import { clip } from '../../schema/rule-text.ts';
import { IMPLEMENTATION, type Log, messageOf } from '../common.ts';
import { ChildTransport } from './child-transport.ts';
import { failOnBrokenStreams, httpTransport, statusOf } from './http-transport.ts';
import { loosenResults } from './list.ts';
import type { McpServerEntry } from './servers.ts';

/** Long enough for npx to download a server. */
const CONNECT_MS = 60_000;
const GOODBYE_MS = 1000;
const MAX_EXPLANATION = 300;
/** By these statuses, the protocol says, a client knows to try the HTTP transport of 2024. */
const NO_POSTS_HERE: unknown[] = [400, 404, 405];

export interface LinkEvents {
  log: Log;
  onListChanged?(): void;
  /** The connection has ended, or can no longer tell us of changes. */
  onLost?(why: string): void;
}

/** One connection to one server, on whichever revision it speaks. */
export class Link {
  client!: Client;
  readonly #entry: McpServerEntry;
  readonly #events: LinkEvents;
  #transport: Transport | undefined;
  #closing: Promise<void> | undefined;

  constructor(entry: McpServerEntry, events: LinkEvents) {
    this.#entry = entry;
    this.#events = events;
  }

  async open(): Promise<void> {
    const entry = this.#entry;
    try {
      // Many older stdio servers exit or fall silent if they are probed, whereas a newer one refuses a handshake politely.
      await this.#connect(entry, 'url' in entry && entry.type !== 'sse' ? 'auto' : 'legacy');
    } catch (error) {
      if ('command' in entry && error instanceof ProtocolError) await this.#connect(entry, 'auto');
      else if ('url' in entry && entry.type === undefined && NO_POSTS_HERE.includes(statusOf(error))) {
        // If the URL is simply wrong, the first error says so best.
        await this.#connect({ ...entry, type: 'sse' }, 'legacy').catch(() => Promise.reject(error));
      } else throw error;
    }
    const { client } = this;
    client.onclose = () => this.#lost('The connection closed.');
    // With `type: 'sse'`, the session ends with its stream, though the SDK would go on using it.
    client.onerror = (error) => error instanceof SseError && void client.close();
    if (client.getProtocolEra() === 'modern' && client.getServerCapabilities()?.tools?.listChanged) {
      await client.listen({ toolsListChanged: true }).then(
        ({ closed }) => void closed.then(() => this.#lost('Its stream of changes ended.')),
        (error: Error) => this.#events.log(`It will not announce changes to its tools: ${error.message}`),
      );
    }
  }

  /** Why the link failed, in a sentence. The end of the server's process says more than the errors that follow from it. */
  explain(error: unknown): string {
    if (this.#transport instanceof ChildTransport && this.#transport.exitReason) return this.#transport.exitReason;
    let inner = error;
    while (inner instanceof Error && inner.message.includes('fetch failed') && inner.cause) inner = inner.cause;
    const text = messageOf(inner instanceof AggregateError ? inner.errors[0] : inner);
    return clip(text, MAX_EXPLANATION).replace(/\.?$/, '.');
  }

  async #connect(entry: McpServerEntry, mode: 'auto' | 'legacy'): Promise<void> {
    await this.#transport?.close();
    if (this.#closing) throw new Error('The connection closed.');
    const { log } = this.#events;
    const transport = 'command' in entry ? new ChildTransport(entry, log) : httpTransport(entry, log);
    this.#transport = transport;
    this.client = new Client(IMPLEMENTATION, { versionNegotiation: { mode } });
    this.client.setNotificationHandler('notifications/tools/list_changed', () => this.#events.onListChanged?.());
    await within(this.client.connect(transport, { timeout: CONNECT_MS }), CONNECT_MS, 'Connecting');
    loosenResults(transport, this.client);
    if (transport instanceof StreamableHTTPClientTransport) failOnBrokenStreams(transport);
  }

  #lost(why: string): void {
    if (!this.#closing) this.#events.onLost?.(this.explain(why));
  }

  close(): Promise<void> {
    this.#closing ??= Promise.resolve(this.#transport).then(async (transport) => {
      if (transport instanceof StreamableHTTPClientTransport) {
        await Promise.allSettled([within(transport.terminateSession(), GOODBYE_MS, 'Ending the session')]);
      }
      await transport?.close();
    });
    return this.#closing;
  }
}
