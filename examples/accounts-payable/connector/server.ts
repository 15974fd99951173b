// The connector: an ordinary MCP server over a SQLite database, with its own list of tools and its own checks.
import { readFileSync } from 'node:fs';
import { fromJsonSchema, McpServer, type ServerContext } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { DatabaseSync } from '@photostructure/sqlite';
import { type Books, getPurchaseOrder, listOpenInvoices, type OrderQuery } from '../books.ts';

const database = new DatabaseSync(':memory:');
database.exec(readFileSync(new URL('ledger.sql', import.meta.url), 'utf8'));

const OWN_ORDERS = 'orders JOIN clerks USING (department)';
const orders = database.prepare(`SELECT po_number, cents FROM ${OWN_ORDERS} WHERE clerks.id = ?`);
const invoices = database.prepare(`
  SELECT invoice_number, po_number, vendor, invoices.cents FROM ${OWN_ORDERS} JOIN invoices USING (po_number)
  WHERE clerks.id = ? ORDER BY invoice_number`);

/** Only the program that started this one can write to its input, so its word on who asks is good. */
function booksFor({ mcpReq }: ServerContext): Books {
  const clerk = mcpReq._meta?.['example.com/clerk'];
  if (typeof clerk !== 'string') throw new Error('This call does not say which clerk asks.');
  return { orders: orders.all(clerk), invoices: invoices.all(clerk) } as Books;
}

const asText = (value: unknown) => ({ content: [{ type: 'text' as const, text: JSON.stringify(value) }] });
const annotations = { readOnlyHint: true };

serveStdio(() => {
  const server = new McpServer({ name: 'accounts-payable', version: '1.0.0' });
  server.registerTool(
    'list_open_invoices',
    {
      description:
        'List the unpaid invoices that the user may see, each with its number, vendor, amount and purchase order number. Use this when the user asks what is open, or to find the right invoice number.',
      inputSchema: fromJsonSchema({ type: 'object', properties: {}, additionalProperties: false }),
      annotations,
    },
    (_, call) => asText(listOpenInvoices(booksFor(call))),
  );
  server.registerTool(
    'get_purchase_order',
    {
      description:
        'Return one purchase order, and compare its amount with the amount invoiced. Use this when the user asks about an order, or whether an invoice matches its order. Give the number that you know, and null for the other.',
      inputSchema: fromJsonSchema<OrderQuery>({
        type: 'object',
        properties: {
          po_number: { type: ['string', 'null'], description: 'A purchase order number such as PO-1001.' },
          invoice_number: { type: ['string', 'null'], description: 'An invoice number such as INV-1001.' },
        },
        required: ['po_number', 'invoice_number'],
        additionalProperties: false,
      }),
      annotations,
    },
    (query, call) => asText(getPurchaseOrder(booksFor(call), query)),
  );
  return server;
});
