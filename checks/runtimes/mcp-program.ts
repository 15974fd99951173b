/** One program in both of MCP's roles. It calls itself over HTTP and, through a client's config file, over stdio. */
export const MCP_PROGRAM = `
  import { writeFileSync } from 'node:fs';
  import { resolve } from 'node:path';
  import { createToolbox, defineTool } from 'toolcrib';
  import { mcpTools, serveHttp, serveStdio } from 'toolcrib/mcp';

  const count = defineTool({ name: 'count', description: 'Count.', effect: 'read', inputSchema: {}, run: () => 'twelve' });
  const stock = createToolbox({ tools: [count] });

  if (process.argv[2] === 'serve') await serveStdio(stock).closed;
  else {
    const server = await serveHttp(stock, { port: 0 });
    const mcpServers = {
      http: { url: server.url, trusted: true },
      stdio: { command: process.execPath, args: [process.argv[1], 'serve'], trusted: true },
    };
    writeFileSync('mcp.json', JSON.stringify({ mcpServers }));
    const toolbox = createToolbox({ tools: await mcpTools('mcp.json', { lock: resolve('mcp.lock.json') }) });
    for (const name of Object.keys(mcpServers)) console.log(name, (await toolbox.call({ name: name + '__count' })).text);
    await toolbox.close();
    await server.close();
  }`;

export const MCP_OUTPUT = 'http twelve\nstdio twelve';
