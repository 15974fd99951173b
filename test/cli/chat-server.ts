import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A local server that gives these Chat Completions turns in order: text, `{ tool: args }`, or a failing status. */
export async function chatServer(turns) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const turn = turns[requests.length] ?? 400;
    requests.push({ path: request.url, headers: request.headers, body: await json(request) });
    if (typeof turn === 'function') return turn();
    response.writeHead(typeof turn === 'number' ? turn : 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify(typeof turn === 'number' ? { error: { message: 'No such model.' } } : reply(turn)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return { requests, url, flags: ['--model', 'openai-chat:tiny:1b', '--base-url', url] };
}

function reply(turn) {
  const { text = null, ...calls } = typeof turn === 'string' ? { text: turn } : turn;
  const tool_calls = Object.entries(calls).map(([name, args]) => ({
    id: `call_${name}`,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  }));
  const message = { role: 'assistant', content: text, ...(tool_calls.length > 0 && { tool_calls }) };
  return { id: 'chat-1', choices: [{ index: 0, message, finish_reason: tool_calls.length ? 'tool_calls' : 'stop' }] };
}
