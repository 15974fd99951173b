import type { Readable, Writable } from 'node:stream';
import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/server';
import { isObject, type JsonObject } from '../schema/json.ts';
import { clip } from '../schema/rule-text.ts';
import { type Log, MAX_MESSAGE } from './common.ts';

const MAX_REPORTS = 20;

function isMessage(value: unknown): value is JsonObject {
  return isObject(value) && value.jsonrpc === '2.0' && ('method' in value || 'id' in value || 'error' in value);
}

/** Calls `onLine` with each line that is not blank. One longer than `maxLength` is cut there, and the rest dropped. */
export function readLines(input: Readable, maxLength: number, onLine: (line: string, cut: boolean) => void): void {
  let pending = '';
  let dropping = false;
  const take = (part: string, ends: boolean) => {
    if (!dropping) pending += part;
    const cut = pending.length > maxLength;
    const line = pending;
    if (cut || ends) pending = '';
    dropping = !ends && (dropping || cut);
    if (cut || (ends && line.trim())) onLine(line.slice(0, maxLength), cut);
  };
  input.setEncoding('utf8');
  input.on('data', (chunk: string) => {
    const parts = chunk.split('\n');
    for (const [i, part] of parts.entries()) take(part, i < parts.length - 1);
  });
  input.on('end', () => take('', true));
}

/**
 * MCP over a pair of pipes. The SDK's stdio transports can't be used here: they drop a line that isn't JSON without a
 * word, refuse a message for a byte order mark or a `null` before it can be repaired, and don't give a message's text.
 */
export abstract class LineTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  onerror?: (error: Error) => void;
  protected readonly log: Log;
  #output: Pick<Writable, 'write'> | undefined;
  #unsent = '';
  #skipped = 0;

  constructor(log: Log) {
    this.log = log;
  }

  abstract start(): Promise<void>;
  abstract close(): Promise<void>;

  /** `redact` sees each line before it is parsed or reported. */
  protected attach(input: Readable, output: Pick<Writable, 'write'>, redact = (line: string) => line): void {
    this.#output = output;
    readLines(input, MAX_MESSAGE, (line, cut) => {
      if (cut) {
        // There is no telling which request it belongs to, and that one would wait for ever.
        this.log(`A message is longer than the limit of ${MAX_MESSAGE} characters, so the connection is closed.`);
        void this.close();
        return;
      }
      // `trim` also removes a byte order mark.
      const text = redact(line.trim());
      if (!this.#deliver(text) && ++this.#skipped <= MAX_REPORTS) {
        const last = this.#skipped === MAX_REPORTS ? ' (no more will be reported)' : '';
        this.log(`Skipped a line that is not JSON-RPC${last}: ${clip(text, 200)}`);
      }
    });
  }

  /** Tells whether the line was a message. The SDK checks the rest of its form, and throws on one that nests too deep. */
  #deliver(line: string): boolean {
    try {
      const parsed: unknown = JSON.parse(line);
      const messages = Array.isArray(parsed) ? parsed : [parsed];
      if (messages.length === 0 || !messages.every(isMessage)) return false;
      this.receive(messages, line);
      return true;
    } catch {
      return false;
    }
  }

  /** Passes messages on to `onmessage`. `line` is the text that they were parsed from. */
  protected abstract receive(messages: JsonObject[], line: string): void;

  async send(message: JSONRPCMessage): Promise<void> {
    const line = `${JSON.stringify(message)}\n`;
    // The messages of one turn of the event loop share a system call.
    if (!this.#unsent) process.nextTick(() => this.flush());
    this.#unsent += line;
  }

  protected flush(): void {
    if (this.#unsent) this.#output?.write(this.#unsent);
    this.#unsent = '';
  }
}
