import type { ChildProcessByStdio } from 'node:child_process';
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { json } from 'node:stream/consumers';

export const REVISION = '2026-07-28';

type ProxyProcess = ChildProcessByStdio<Writable, Readable, null>;
type Message = { id: number; params: { name: string } };
type Reply = { id: number; result?: { content: { text: string }[]; isError?: boolean } };
type Send = (message: Message) => Promise<Reply>;

/** The clients are as lean as the server behind, and the same for every proxy. */
export const CLIENTS = {
  async stdio({ stdin, stdout }: ProxyProcess): Promise<Send> {
    const waiting = new Map<number, (reply: Reply) => void>();
    createInterface({ input: stdout }).on('line', (line) => {
      const reply: Reply = JSON.parse(line);
      waiting.get(reply.id)?.(reply);
      waiting.delete(reply.id);
    });
    return (message) =>
      new Promise((resolve) => {
        waiting.set(message.id, resolve);
        stdin.write(`${JSON.stringify(message)}\n`);
      });
  },

  async http({ stdout }: ProxyProcess): Promise<Send> {
    const [url = ''] = /http:\S+/.exec(String(await once(stdout, 'data'))) ?? [];
    const agent = new Agent({ keepAlive: true, timeout: 60_000 });
    return async (message) => {
      const headers = {
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        'mcp-protocol-version': REVISION,
        'mcp-method': 'tools/call',
        'mcp-name': message.params.name,
      };
      const [response] = await once(
        request(url, { method: 'POST', agent, headers }).end(JSON.stringify(message)),
        'response',
      );
      return (await json(response)) as Reply;
    };
  },
};
