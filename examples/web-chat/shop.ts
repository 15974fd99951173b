import { setTimeout } from 'node:timers/promises';
import { createToolbox, defineTool } from 'toolcrib';
import { anthropic } from 'toolcrib/models';
import { sqliteStore } from 'toolcrib/store';
import { scriptedModel } from 'toolcrib/testing';

const { DATABASE = '', HASH_KEY, MODEL, MODEL_DELAY_MS = '1000' } = process.env;

const refundOrder = defineTool({
  name: 'refund_order',
  description: 'Refund one order in full.',
  effect: 'write',
  inputSchema: { orderId: 'string' },
  summary: ({ orderId }) => `Refund order ${orderId} in full`,
  run({ orderId }) {
    console.log(`bank: paid back ${JSON.stringify(orderId)}`);
    return `Refunded ${orderId}.`;
  },
});

export const toolbox = createToolbox({
  tools: [refundOrder],
  rules: [{ name: 'refunds', tools: 'refund_order', action: 'ask', approver: ({ by }) => by.role === 'supervisor' }],
  store: sqliteStore(DATABASE),
  hashKey: HASH_KEY,
});

/** Claude if MODEL names one, and otherwise a script that needs no key. */
export const model = MODEL
  ? anthropic({ model: MODEL })
  : scriptedModel(async ({ prompt, results, messages }) => {
      const news = JSON.stringify(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1));
      const [refunded] = /Refunded A-\d+/.exec(news) ?? [];
      if (refunded) return setTimeout(Number(MODEL_DELAY_MS), `${refunded}. The money is on its way.`);
      if (/rejected|expired|unknown/.test(news)) return 'I am sorry: I could not make that refund.';
      const [orderId] = results.length === 0 ? (/A-\d+/.exec(prompt) ?? []) : [];
      if (orderId)
        return { text: 'I will ask a supervisor.', calls: [{ name: 'refund_order', arguments: { orderId } }] };
      return 'I have no news. To ask for a refund, name an order, such as A-1042.';
    });
