import { ToolError } from 'toolcrib';

/** What one caller may see. To that caller, the rest doesn't exist. Amounts are in cents. */
export interface Books {
  orders: { po_number: string; cents: number }[];
  invoices: { invoice_number: string; po_number: string; vendor: string; cents: number }[];
}

export interface OrderQuery {
  po_number: string | null;
  invoice_number: string | null;
}

const dollars = (cents: number) => (cents / 100).toLocaleString('en-US', { style: 'currency', currency: 'USD' });

export function listOpenInvoices({ invoices }: Books) {
  return invoices.map(({ cents, ...rest }) => ({ ...rest, amount: dollars(cents) }));
}

/** The shape of the call has been checked. Whether it is true, only the data can say. */
export function getPurchaseOrder({ orders, invoices }: Books, { po_number, invoice_number }: OrderQuery) {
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
}
