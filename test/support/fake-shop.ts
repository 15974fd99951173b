import { createToolbox, defineTool, memoryStore } from 'toolcrib';

export const ALLOW_WRITES = [{ name: 'trusted', tools: '*', action: 'allow' }];
export const REVIEWER = { by: { id: 'reviewer-1' } };

/** A read and two writes, all of which take an `orderId`. `ran` lists the handlers that started. */
export function shop({ handlers = {}, extra = [], ...options } = {}) {
  const ran = [];
  const tool = (name, effect) =>
    defineTool({
      name,
      description: `Use this to ${name.replace('_', ' ')}.`,
      effect,
      inputSchema: {
        type: 'object',
        properties: { orderId: { type: 'string' }, note: { type: 'string' } },
        required: ['orderId'],
      },
      run(args, call) {
        ran.push(`${name} ${args.orderId}`);
        return handlers[name] ? handlers[name](args, call) : `${name} ${args.orderId} ok`;
      },
    });
  const tools = [tool('get_order', 'read'), tool('print_label', 'write'), tool('refund_order', 'write'), ...extra];
  return { ran, tools, toolbox: createToolbox({ store: memoryStore(), tools, ...options }) };
}

export const call = (name, orderId, more = {}) => ({ name, args: { orderId }, ...more });
export const saved = (value) => JSON.parse(JSON.stringify(value));
export const statusesOf = ({ outcomes }) => outcomes.map(({ status }) => status);

export function latch() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
