import { bindTools, createToolbox, ToolError } from 'toolcrib';
import { loadTools } from 'toolcrib/files';
import { ledgerOf } from './ledger.ts';

interface OrderQuery {
  po_number: string | null;
  invoice_number: string | null;
}

const dollars = (cents: number) => (cents / 100).toLocaleString('en-US', { style: 'currency', currency: 'USD' });

const tools = bindTools(loadTools(new URL('tools/ap-tools.json', import.meta.url)), {
  list_open_invoices: {
    effect: 'read',
    run: (_, { caller }) =>
      ledgerOf(caller).invoices.map(({ cents, ...rest }) => ({ ...rest, amount: dollars(cents) })),
  },

  // The gate has checked the shape of the call. Whether it is true, only the data can say.
  get_purchase_order: {
    effect: 'read',
    run({ po_number, invoice_number }: OrderQuery, { caller }) {
      const { orders, invoices } = ledgerOf(caller);
      const named = invoices.find((invoice) => invoice.invoice_number === invoice_number);
      if (invoice_number !== null && !named) {
        throw new ToolError(`There is no invoice ${invoice_number}. Call list_open_invoices to see the open ones.`);
      }
      if (named && po_number !== null && named.po_number !== po_number) {
        throw new ToolError(`${invoice_number} bills ${named.po_number}, not ${po_number}. Give one of the numbers.`);
      }

      const wanted = named?.po_number ?? po_number;
      if (wanted === null) throw new ToolError('Give po_number or invoice_number. Both were null.');
      const order = orders.find((order) => order.po_number === wanted);
      if (!order) throw new ToolError(`There is no order ${wanted}. Call list_open_invoices to see the open ones.`);

      const billed = invoices.filter((invoice) => invoice.po_number === wanted);
      const invoiced = billed.reduce((sum, invoice) => sum + invoice.cents, 0);
      return {
        po_number: wanted,
        invoices: billed.map((invoice) => invoice.invoice_number),
        ordered: dollars(order.cents),
        invoiced: dollars(invoiced),
        difference: dollars(invoiced - order.cents),
        matches: invoiced === order.cents,
      };
    },
  },
});

export const caller = { id: 'clerk-12', department: 'facilities' };

export default createToolbox({ tools });
