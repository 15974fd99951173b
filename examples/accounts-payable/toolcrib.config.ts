import { bindTools, createToolbox } from 'toolcrib';
import { loadTools } from 'toolcrib/files';
import { getPurchaseOrder, listOpenInvoices, type OrderQuery } from './books.ts';
import { ledgerOf } from './ledger.ts';

const tools = bindTools(loadTools(new URL('tools/ap-tools.json', import.meta.url)), {
  list_open_invoices: { effect: 'read', run: (_, { caller }) => listOpenInvoices(ledgerOf(caller)) },
  get_purchase_order: {
    effect: 'read',
    run: (query: OrderQuery, { caller }) => getPurchaseOrder(ledgerOf(caller), query),
  },
});

export const caller = { id: 'clerk-12', department: 'facilities' };

export default createToolbox({ tools });
