import { fileURLToPath } from 'node:url';
import { createToolbox } from 'toolcrib';
import { mcpTools } from 'toolcrib/mcp';

const tools = await mcpTools({
  command: process.execPath,
  args: ['--import', 'jiti/register', 'server.ts'],
  cwd: fileURLToPath(new URL('.', import.meta.url)),
  trusted: true,
  // The model has no say in who asks. What that person may see is for the connector to know.
  meta: ({ caller }) => ({ 'example.com/clerk': caller.id }),
});

export const caller = { id: 'clerk-12' };

export default createToolbox({ tools });
