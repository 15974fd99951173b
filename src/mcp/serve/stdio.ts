import { isJSONRPCRequest, type JSONRPCMessage, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { serveStdio as serveConnection } from '@modelcontextprotocol/server/stdio';
import { checkIdentity } from '../../gate/caller.ts';
import { withHelp } from '../../schema/help.ts';
import type { JsonObject } from '../../schema/json.ts';
import type { Caller } from '../../tool/tool.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import type { Log } from '../common.ts';
import { LineTransport } from '../line-transport.ts';
import { prepareMessages } from './client-messages.ts';
import { readServeOptions, type ServeOptions } from './options.ts';
import { claimStdio, type Pipes } from './pipes.ts';
import { announceChanges, serverFor } from './server.ts';

/** How long the requests under way may take once the input has ended, as it does at once in a shell's pipe. */
const DRAIN_MS = 2000;
const MALFORMED = { code: ProtocolErrorCode.InvalidRequest, message: 'This is not a well-formed request.' };

export interface StdioOptions extends ServeOptions {
  /** The caller (default `{ id: 'local' }`). */
  caller?: Caller;
}

export interface StdioServing {
  /**
   * Resolves when the client has gone.
   *
   * It also does once `close` is called.
   */
  closed: Promise<void>;
  /** Stops serving. */
  close(): Promise<void>;
}

/**
 * Serves a toolbox on standard input and output.
 *
 * From then on, all else that is printed goes to standard error.
 */
export function serveStdio(toolbox: Toolbox, options: StdioOptions = {}): StdioServing {
  return withHelp('mcp-serve', () => servePipes(toolbox, options, claimStdio));
}

/** The pipes are opened only once the options have been checked. */
export function servePipes(toolbox: Toolbox, options: StdioOptions, openPipes: () => Pipes): StdioServing {
  const { caller = { id: 'local' }, confirm = true } = options;
  checkIdentity(caller, 'caller');
  const settings = readServeOptions(toolbox, { ...options, confirm }, ['caller']);
  const transport = new PipesTransport(openPipes(), settings.log);
  const connection = serveConnection(
    () => {
      const server = serverFor(settings, () => caller, { instructions: settings.instructionsFor(caller) });
      server.onclose = announceChanges(settings, server);
      return server;
    },
    { transport },
  );
  return { closed: transport.closed, close: () => connection.close() };
}

/** When its input ends, it still answers the requests under way, which the SDK's `StdioServerTransport` drops. */
class PipesTransport extends LineTransport {
  readonly #pipes: Pipes;
  readonly #unanswered = new Set<unknown>();
  #draining: NodeJS.Timeout | undefined;
  #onClosed: (() => void) | undefined;
  readonly closed = new Promise<void>((resolve) => (this.#onClosed = resolve));

  constructor(pipes: Pipes, log: Log) {
    super(log);
    this.#pipes = pipes;
  }

  async start(): Promise<void> {
    const { input, output } = this.#pipes;
    this.attach(input, output);
    input.once('end', () => {
      this.#draining = setTimeout(() => this.close(), this.#unanswered.size > 0 ? DRAIN_MS : 0);
    });
    input.on('error', () => this.close());
    output.on('error', () => this.close());
  }

  protected receive(messages: JsonObject[], line: string): void {
    prepareMessages(messages, line);
    for (const message of messages) this.#passOn(message as JSONRPCMessage);
  }

  #passOn(message: JSONRPCMessage): void {
    if ('method' in message && 'id' in message) {
      const { id, method } = message;
      // The SDK would leave it unanswered.
      if (!isJSONRPCRequest(message)) return void this.send({ jsonrpc: '2.0', id, error: MALFORMED });
      if (method !== 'subscriptions/listen') this.#unanswered.add(id);
    } else if ('method' in message && message.method === 'notifications/cancelled') {
      this.#unanswered.delete(message.params?.requestId);
    }
    this.onmessage?.(message);
  }

  override send(message: JSONRPCMessage): Promise<void> {
    const sent = super.send(message);
    if (!('method' in message)) this.#unanswered.delete(message.id);
    if (this.#draining && this.#unanswered.size === 0) setImmediate(() => this.close());
    return sent;
  }

  async close(): Promise<void> {
    const onClosed = this.#onClosed;
    if (!onClosed) return;
    this.#onClosed = undefined;
    clearTimeout(this.#draining);
    this.flush();
    this.#pipes.input.destroy();
    this.onclose?.();
    // The process may exit next, and a pipe would lose what it has not yet taken.
    this.#pipes.output.write('', () => onClosed());
    await this.closed;
  }
}
