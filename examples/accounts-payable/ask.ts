import { type Caller, runLoop, type Toolbox } from 'toolcrib';
import { chooseModel, exitOnFailure, showResult, trace } from '../demo.ts';

const prompt = 'Does invoice INV-8330 match its purchase order?';

/** Puts the question to a model that has these tools, wherever they run. */
export async function ask(toolbox: Toolbox, caller: Caller) {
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
  await showResult(
    await runLoop({ model, toolbox, caller, system, prompt, onEvent: trace }).catch(exitOnFailure),
    toolbox,
  );
}
