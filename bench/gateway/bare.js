// A proxy on the SDK that checks and records nothing.
import { serve } from '@hono/node-server';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const identity = { name: 'bare', version: '1' };
const upstream = new Client(identity);
await upstream.connect(new StdioClientTransport({ command: process.execPath, args: ['upstream.js'] }));

function proxy() {
  const server = new Server(identity, { capabilities: { tools: {} } });
  for (const method of ['tools/list', 'tools/call'])
    server.setRequestHandler(method, (request) => upstream.request(request));
  return server;
}

if (process.argv.includes('--http')) {
  const options = { fetch: (request) => handler.fetch(request), hostname: '127.0.0.1', port: 0 };
  const handler = createMcpHandler(proxy);
  serve(options, ({ port }) => console.log(`http://127.0.0.1:${port}/mcp`));
} else serveStdio(proxy);
