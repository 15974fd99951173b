import { ToolError } from 'toolcrib';
import { spyTool } from '../support/stores.ts';

export const ann = { id: 'ann' };
export const chat = { caller: ann, conversationId: 'chat-1' };

const object = (properties, required = Object.keys(properties)) => ({ type: 'object', properties, required });

/** A read and a write. An order named `gone` is refused, and a refund of `lost` ends in doubt. */
export function shopTools(run = {}) {
  const unlessGone = (value) => (args, call) => {
    if (args.order === 'gone') throw new ToolError('There is no such order.');
    if (args.order === 'lost') throw new Error('The connection broke.');
    return value(args, call);
  };
  return [
    spyTool('get_order', 'read', {
      inputSchema: object({ order: { type: 'string' } }),
      run: unlessGone(run.get_order ?? (({ order }) => ({ id: order, total: 80 }))),
    }),
    spyTool('refund', 'write', {
      inputSchema: object({ order: { type: 'string' }, amount: { type: 'number' }, note: { type: 'string' } }, [
        'order',
        'amount',
      ]),
      run: unlessGone(run.refund ?? (() => 'Refunded.')),
    }),
  ];
}

export const getOrder = (order = 'A') => ({ name: 'get_order', arguments: { order } });
export const refund = (amount = 10, order = 'A') => ({ name: 'refund', arguments: { order, amount } });

export const ALLOW = { name: 'refunds', tools: 'refund', action: 'allow' };

export const statusesOf = (outcomes) => outcomes.map(({ status }) => status);
