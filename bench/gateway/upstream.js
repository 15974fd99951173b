// The server behind both proxies. It does as little as it can, so that the proxy is what is measured.
import { createInterface } from 'node:readline';

const inputSchema = {
  type: 'object',
  properties: { orderId: { type: 'string' }, quantity: { type: 'integer', minimum: 1 } },
  required: ['orderId'],
};
const tools = ['get_order', 'change_order'].map((name) => ({ name, description: 'One order.', inputSchema }));
let calls = 0;

const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'orders', version: '1' },
  }),
  'tools/list': () => ({ tools }),
  'tools/call': (call) => ({
    content: [{ type: 'text', text: JSON.stringify({ ...call.arguments, status: 'shipped', call: ++calls }) }],
  }),
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined)
    process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, result: answers[method](params) })}\n`);
});
