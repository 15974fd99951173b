import { createToolbox, defineTool } from 'toolcrib';
import { parsePolicy } from 'toolcrib/policy';

const supervisor = "by.role == 'supervisor'";
const POLICY = {
  version: 1,
  rules: [
    { name: 'small-payments', tools: 'pay_supplier', action: 'allow', when: 'args.amount <= 500' },
    {
      name: 'large-payments',
      description: 'Two supervisors approve each payment above 500 euros.',
      tools: 'pay_supplier',
      action: 'ask',
      when: 'args.amount > 500',
      approver: supervisor,
      approvals: 2,
    },
    { name: 'no-interns', tools: 'pay_supplier', action: 'deny', when: "caller.id == 'intern'" },
    { name: 'exports', tools: 'export_*', action: 'allow' },
  ],
  limits: [{ name: 'daily-payments', tools: 'pay_supplier', sum: 'args.amount', max: 2000, every: '1d', else: 'ask' }],
  provenance: { pay_supplier: { targets: { account: 'account', notify: 'person' } } },
};

export const ACCOUNT = 'DE89370400440532013000';

/** A toolbox with a summary, labels, two approvers, a budget and a tool that suspends. The docs' pictures show it too. */
export function payments(store, { policy = {}, ...options } = {}) {
  const tickets = [];
  const tools = [
    defineTool({
      name: 'pay_supplier',
      description: 'Pay an invoice by bank transfer, and return the amount. Use this once the invoice is checked.',
      effect: 'write',
      inputSchema: {
        type: 'object',
        properties: {
          invoice: { type: 'string', description: "The supplier's number for it." },
          amount: { type: 'number', description: 'In euros.' },
          account: { type: 'string', description: 'An IBAN.' },
          notify: { type: 'string', description: 'Who gets the receipt.' },
        },
        required: ['invoice', 'amount', 'account'],
      },
      summary: ({ amount, invoice }) => `Transfer ${amount} euros for invoice ${invoice}`,
      run: ({ amount }) => ({ paid: amount }),
    }),
    defineTool({
      name: 'export_ledger',
      description: 'Export the ledger of one year, and return a link. Use this when an auditor asks for it.',
      effect: 'write',
      inputSchema: { type: 'object', properties: { year: { type: 'integer' } } },
      run(_, call) {
        tickets.push(call.ticket);
        return call.suspend();
      },
    }),
  ];
  const toolbox = createToolbox({ tools, store, policy: parsePolicy({ ...POLICY, ...policy }), ...options });
  const call = (name, args, options = {}) =>
    toolbox.call(
      { name, arguments: args },
      { caller: { id: 'ann' }, conversationId: 'chat-7', userMessages: [`Pay them at ${ACCOUNT} today.`], ...options },
    );
  const pay = (amount, more = {}, options = {}) =>
    call('pay_supplier', { invoice: 'R-2291', amount, account: ACCOUNT, ...more }, options);
  return { toolbox, call, pay, tickets };
}
