import { createToolbox, defineTool, memoryStore, ToolError } from 'toolcrib';
import { onTestFinished } from 'vitest';
import { DATABASES } from '../support/stores.ts';
import { payments } from './payments.ts';

const orderId = { type: 'string', pattern: '^A-\\d{4}$', description: 'An order id such as A-1042.' };

/** A toolbox with something of all that the console shows. `ran` lists the writes whose handlers started. */
export function shop(options = {}) {
  const ran = [];
  const tools = [
    defineTool({
      name: 'get_order',
      description: 'Return the status of one order. Use this when the user asks where an order is.',
      effect: 'read',
      inputSchema: { type: 'object', properties: { orderId }, required: ['orderId'] },
      run({ orderId }) {
        if (orderId === 'A-0000') throw new ToolError(`No order ${orderId}. Check the id.`);
        return { orderId, status: 'shipped' };
      },
    }),
    defineTool({
      name: 'refund_order',
      description: 'Pay money back for an order, and return the amount. Use this when the customer is owed a refund.',
      effect: 'write',
      inputSchema: {
        type: 'object',
        properties: {
          orderId,
          amount: { type: 'number', exclusiveMinimum: 0, description: 'In euros.' },
          cause: { enum: ['damaged', 'late', 'unwanted'], description: 'Why the customer is owed it.' },
          note: { type: 'string', description: 'Shown on the statement.' },
          cardCode: { type: 'string', writeOnly: true, description: 'The code on the back of the card.' },
        },
        required: ['orderId', 'amount'],
      },
      run(args) {
        ran.push(args);
        return { refunded: args.amount, receipt: `paid to ${args.cardCode ?? 'the account'}` };
      },
    }),
    defineTool({
      name: 'book_courier',
      description: 'Book a courier, and return the booking. Use this when a parcel must be picked up.',
      effect: 'write',
      inputSchema: {
        type: 'object',
        properties: {
          stops: {
            type: 'array',
            description: 'In the order of the route.',
            items: {
              type: 'object',
              properties: {
                town: { type: 'string', description: 'The name of the town.' },
                parcels: { type: 'integer', description: 'How many to pick up.' },
              },
              required: ['town'],
            },
          },
          labels: { type: 'object', additionalProperties: { type: 'string' }, description: 'Printed on the parcel.' },
        },
        required: ['stops'],
      },
      run(args) {
        ran.push(args);
        throw new Error('socket hang up');
      },
    }),
    defineTool({
      name: 'process',
      description: 'Handles stuff.',
      effect: 'read',
      inputSchema: { type: 'object' },
      run() {},
    }),
  ];
  const toolbox = createToolbox({
    tools,
    store: memoryStore(),
    rules: [
      { name: 'no-trainees', tools: 'refund_order', action: 'deny', callers: ({ role }) => role === 'trainee' },
      {
        name: 'large-refunds',
        description: 'A supervisor approves each refund above 50 euros.',
        tools: 'refund_order',
        action: 'ask',
        when: ({ args }) => args.amount > 50,
        approver: ({ by }) => by.role === 'supervisor' || by.operator === true,
      },
      { name: 'small-refunds', tools: 'refund_order', action: 'allow', when: ({ args }) => args.amount <= 50 },
      { name: 'couriers', tools: 'book_courier', action: 'allow' },
    ],
    limits: [{ tools: 'process', max: 1, every: '1h' }],
    ...options,
  });
  const call = (name, args, options = {}) =>
    toolbox.call({ name, arguments: args }, { caller: { id: 'agent-7', role: 'support' }, ...options });
  return { toolbox, call, ran };
}

/** An empty database: PostgreSQL where the tests have one, and SQLite elsewhere. */
export const database = () => DATABASES[process.env.TOOLCRIB_TEST_POSTGRES ? 'postgres' : 'sqlite']();

/** The shop on such a database. `sql` changes it behind the toolbox's back. */
export async function storedShop(options = {}) {
  const { open, sql } = await database();
  const made = shop({ store: open(), ...options });
  onTestFinished(() => made.toolbox.close({ wait: 1 }));
  return { ...made, sql };
}

export async function storedPayments(options = {}) {
  const made = payments((await database()).open(), options);
  onTestFinished(() => made.toolbox.close({ wait: 1 }));
  return made;
}
