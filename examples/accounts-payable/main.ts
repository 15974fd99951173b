import { runLoop } from 'toolcrib';
import { chooseModel, showResult, trace } from '../demo.ts';
import toolbox, { caller } from './toolcrib.config.ts';

const prompt = 'Does invoice INV-8330 match its purchase order?';

const model = await chooseModel(prompt, [
  // Well formed, and still wrong: there is no such invoice.
  { calls: [{ name: 'get_purchase_order', arguments: { po_number: null, invoice_number: 'INV-8330' } }] },
  { calls: [{ name: 'list_open_invoices', arguments: {} }] },
  { calls: [{ name: 'get_purchase_order', arguments: { po_number: null, invoice_number: 'INV-8830' } }] },
  ({ results }) => {
    const { po_number, ordered, invoiced, matches } = JSON.parse(results[0]?.text ?? '');
    const verdict = `${matches ? 'matches' : "doesn't match"}: it bills ${invoiced}, and ${po_number} is for ${ordered}`;
    return `There is no INV-8330. If you meant INV-8830, it ${verdict}.`;
  },
]);

const system = 'You help an accounts-payable clerk. Answer from the tools alone.';
await showResult(await runLoop({ model, toolbox, caller, system, prompt, onEvent: trace }), toolbox);
