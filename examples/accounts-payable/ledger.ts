import type { Caller } from 'toolcrib';
import type { Books } from './books.ts';

// Made-up data. Amounts are in cents.
const orders = [
  { po_number: 'PO-4471', department: 'facilities', vendor: 'Harbor Office Supply', cents: 1_180_000 },
  { po_number: 'PO-4502', department: 'facilities', vendor: 'Northlight Cleaning', cents: 264_050 },
  { po_number: 'PO-4519', department: 'legal', vendor: 'Alder & Finch', cents: 4_800_000 },
];
const invoices = [
  { invoice_number: 'INV-8830', po_number: 'PO-4471', vendor: 'Harbor Office Supply', cents: 1_245_000 },
  { invoice_number: 'INV-8841', po_number: 'PO-4502', vendor: 'Northlight Cleaning', cents: 264_050 },
  { invoice_number: 'INV-8857', po_number: 'PO-4519', vendor: 'Alder & Finch', cents: 4_800_000 },
];

/** The books of the caller's own department. */
export function ledgerOf(caller: Caller): Books {
  const own = orders.filter((order) => order.department === caller.department);
  return {
    orders: own,
    invoices: invoices.filter((invoice) => own.some((order) => order.po_number === invoice.po_number)),
  };
}
