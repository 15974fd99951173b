import {
  Client,
  ProtocolError,
  ProtocolErrorCode,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { within } from '../../gate/time.ts';
import { clip } from '../../schema/rule-text.ts';
import { IMPLEMENTATION, type Log, messageOf } from '../common.ts';
import { ChildTransport } from './child-transport.ts';
import type { McpServerEntry } from './config/entry.ts';
import { BROKEN_STREAM, httpTransport, statusOf } from './http-transport.ts';
import { authorizationErrorIn, type TokenSource } from './oauth/authorized-fetch.ts';
import { DECLINE, questionOf } from './questions.ts';

/** Long enough for npx to download a server. */
const CONNECT_MS = 60_000;
const END_SESSION_MS = 1000;
const MAX_EXPLANATION = 300;
/** By these statuses, the protocol says, a client knows to try the HTTP transport of 2024. */
const OLD_TRANSPORT_STATUSES: unknown[] = [400, 404, 405];

export interface ConnectionOptions {
  log: Log;
  tokens?: TokenSource;
  /** Asks a stdio server for the newest revision first. */
  preferNewest?: boolean;
  onListChanged?(): void;
  /** The connection has ended, or can no longer tell us of changes. */
  onLost?(why: string): void;
}

/** One connection to one server, on whichever revision it speaks. */
export class Connection {
  client!: Client;
  tasks!: TasksClientExtension;
  /** Resolves once the connection is closed, and the server's process, if any, has ended. */
  readonly closed: Promise<void>;
  readonly #entry: McpServerEntry;
  readonly #options: ConnectionOptions;
  /** For each call under way, the questions that were declined while it ran. */
  readonly #calls = new Set<string[]>();
  /** Whether the server may still be at work on a call that we gave up. */
  #hasAbandonedCall = false;
  #transport: Transport | undefined;
  #state: 'open' | 'closing when idle' | 'closing' = 'open';
  #onClosed!: () => void;

  constructor(entry: McpServerEntry, options: ConnectionOptions) {
    this.#entry = entry;
    this.#options = options;
    this.closed = new Promise((resolve) => (this.#onClosed = resolve));
  }

  get isIdle(): boolean {
    return this.#calls.size === 0;
  }

  async open(): Promise<void> {
    const entry = this.#entry;
    const { log, preferNewest, onListChanged } = this.#options;
    try {
      // Many older stdio servers exit or fall silent if they are probed, whereas a newer one refuses the old handshake.
      await this.#connect(entry, preferNewest || ('url' in entry && entry.type !== 'sse') ? 'auto' : 'legacy');
    } catch (error) {
      if ('command' in entry && error instanceof ProtocolError) await this.#connect(entry, 'auto');
      else if ('url' in entry && entry.type === undefined && OLD_TRANSPORT_STATUSES.includes(statusOf(error))) {
        // If the URL is simply wrong, the first error says so best.
        await this.#connect({ ...entry, type: 'sse' }, 'legacy').catch(() => Promise.reject(error));
      } else throw error;
    }
    const { client } = this;
    client.onclose = () => this.#reportLoss('The connection closed.');
    client.onerror = (error) => {
      // With `type: 'sse'`, the session ends with its stream, though the SDK would go on using it.
      if (error instanceof SseError) void client.close();
      else if (/^Received a response for an unknown/.test(error.message) && !error.message.includes(BROKEN_STREAM)) {
        log('Skipped an answer for which no request waits. Its call may have timed out, or been cancelled.');
      } else if (/^Unknown message type/.test(error.message)) log('Skipped a message that is malformed.');
    };
    if (onListChanged && client.getProtocolEra() === 'modern' && client.getServerCapabilities()?.tools?.listChanged) {
      await client.listen({ toolsListChanged: true }).then(
        ({ closed }) => void closed.then(() => this.#reportLoss('Its stream of changes ended.')),
        (error: Error) => log(`It will not announce changes to its tools: ${error.message}`),
      );
    }
  }

  async #connect(entry: McpServerEntry, mode: 'auto' | 'legacy'): Promise<void> {
    await this.#transport?.close();
    if (this.#state === 'closing') throw new Error('The connection closed.');
    const { log, tokens, onListChanged } = this.#options;
    this.#transport = 'command' in entry ? new ChildTransport(entry, log) : httpTransport(entry, log, tokens);
    this.tasks = new TasksClientExtension();
    this.client = new Client(IMPLEMENTATION, {
      versionNegotiation: { mode },
      capabilities: { elicitation: {} },
      extensions: mode === 'auto' ? [this.tasks] : [],
    });
    this.client.setNotificationHandler('notifications/tools/list_changed', () => onListChanged?.());
    // A handler of its own would hear only of the questions that pass the SDK's checks.
    this.client.fallbackRequestHandler = async (request) => this.#decline(request);
    await within(this.client.connect(this.#transport, { timeout: CONNECT_MS }), CONNECT_MS, 'Connecting');
  }

  /** Before 2026 a question doesn't name its call. It is quoted only if it can't belong to another caller's. */
  #decline(request: unknown) {
    const question = questionOf(request);
    if (question === undefined) throw new ProtocolError(ProtocolErrorCode.MethodNotFound, 'Method not found');
    const isAttributable = this.#calls.size === 1 && !this.#hasAbandonedCall;
    for (const questions of this.#calls) questions.push(isAttributable ? question : '');
    return DECLINE;
  }

  /** Runs one call. The questions that are declined meanwhile are added to `questions`. */
  async use<T>(questions: string[], work: () => Promise<T>): Promise<T> {
    this.#calls.add(questions);
    try {
      return await work();
    } catch (error) {
      this.#hasAbandonedCall ||= !(error instanceof ProtocolError);
      throw error;
    } finally {
      this.#calls.delete(questions);
      if (this.#state === 'closing when idle') this.closeWhenIdle();
    }
  }

  /** Why the connection failed, in a sentence. How a server's process ended says more than the errors that follow. */
  explain(error: unknown): string {
    if (this.#transport instanceof ChildTransport && this.#transport.exitReason) return this.#transport.exitReason;
    let inner = authorizationErrorIn(error) ?? error;
    while (inner instanceof Error && inner.message.includes('fetch failed') && inner.cause) inner = inner.cause;
    const text = messageOf(inner instanceof AggregateError ? inner.errors[0] : inner);
    return clip(text, MAX_EXPLANATION).replace(/\.?$/, '.');
  }

  #reportLoss(why: string): void {
    if (this.#state !== 'closing') this.#options.onLost?.(this.explain(why));
  }

  /** Lets the calls under way end first. */
  closeWhenIdle(): void {
    if (this.isIdle) void this.close();
    else if (this.#state === 'open') this.#state = 'closing when idle';
  }

  async close(): Promise<void> {
    if (this.#state === 'closing') return this.closed;
    this.#state = 'closing';
    const transport = this.#transport;
    if (transport instanceof StreamableHTTPClientTransport) {
      await Promise.allSettled([within(transport.terminateSession(), END_SESSION_MS, 'Ending the session')]);
    }
    await Promise.allSettled([transport?.close()]);
    this.#onClosed();
  }
}
