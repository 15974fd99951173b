import { setImmediate } from 'node:timers/promises';
import { createToolbox, defineTool, memoryStore, ToolError, toolContent } from 'toolcrib';

const reviewer = { by: { id: 'sue' } };
export const PNG = 'iVBORw0KGgo=';

/**
 * `refund` asks, `close_account` is hidden from everyone, and `export` and `ask_user` suspend. `log` has the start
 * and the end of each handler, which lets other work in between the two.
 */
export function bank({ rules = [], ...options } = {}) {
  const log = [];
  let balance = 100;
  const tool = (name, effect, inputSchema, run) =>
    defineTool({
      name,
      description: `The ${name} tool.`,
      effect,
      inputSchema,
      async run(args, call) {
        log.push(`+${name}`);
        for (let i = 0; i < 3; i++) await setImmediate();
        log.push(`-${name}`);
        return run(args, call);
      },
    });
  const amount = { amount: 'number' };
  const credit = (verb) => (args) => {
    balance += args.amount;
    return `${verb} ${args.amount}.`;
  };
  const tickets = [];
  const suspend = (_, call) => tickets.push(call.ticket) && call.suspend();
  const tools = [
    tool('balance', 'read', {}, () => `Balance ${balance}.`),
    tool('whoami', 'read', {}, (_, { caller, context }) => `${caller.id} in ${context.region}`),
    tool('statement', 'read', { year: 'number' }, ({ year }) => {
      throw year < 2000 ? new ToolError('No statement is that old.') : new Error('postgres://app:hunter2@db');
    }),
    tool('cheque', 'read', {}, () => toolContent([{ type: 'image', mimeType: 'image/png', data: PNG }])),
    tool('deposit', 'write', amount, credit('Deposited')),
    tool('refund', 'write', amount, credit('Refunded')),
    tool('new_key', 'write', {}, () => ({ api_key: 'sk-live-4242424242' })),
    tool('transfer', 'write', {}, () => new ToolError('Log in first.', { notRun: true })),
    tool('close_account', 'write', {}, () => 'Closed.'),
    tool('export', 'write', {}, suspend),
    tool('ask_user', 'read', {}, suspend),
  ];
  const toolbox = createToolbox({
    store: memoryStore(),
    tools,
    rules: [
      { tools: ['deposit', 'new_key', 'export'], action: 'allow' },
      { name: 'no-closing', tools: 'close_account', action: 'deny' },
      ...rules,
    ],
    ...options,
  });
  return {
    toolbox,
    log,
    complete: (result) => toolbox.complete(tickets.shift(), { result }),
    ran: () => log.flatMap((entry) => (entry[0] === '+' ? entry.slice(1) : [])),
    calls: async () => (await toolbox.audit.list({ kind: 'call' })).reverse(),
    async decide(verb = 'approve', decision = {}) {
      for (const { approvalId } of await toolbox.approvals.list())
        await toolbox.approvals[verb](approvalId, { ...reviewer, ...decision });
    },
  };
}

let made = 0;
export const call = (name, args = {}) => [`call_${++made}`, name, args];
