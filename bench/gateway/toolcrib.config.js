import { createToolbox } from 'toolcrib';
import { mcpTools } from 'toolcrib/mcp';
import { sqliteStore } from 'toolcrib/store';

export default createToolbox({
  tools: await mcpTools({ command: process.execPath, args: ['upstream.js'], reads: ['get_order'] }),
  rules: [{ tools: 'change_order', action: 'allow' }],
  store: sqliteStore('crib.db'),
});
