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
  const handler = createMcpHandler(proxy);
  // Left to read the body itself, the SDK would copy the request and stream it.
  const fetch = async (request) => handler.fetch(request, { parsedBody: await request.json() });
  serve({ fetch, hostname: '127.0.0.1', port: 0 }, ({ port }) => console.log(`http://127.0.0.1:${port}/mcp`));
} else serveStdio(proxy);
