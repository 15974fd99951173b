import { memoryStore, runLoop } from 'toolcrib';
import { chooseModel, exitOnFailure, showResult, trace } from '../demo.ts';
import { caller, toolboxOn } from './toolcrib.config.ts';

const toolbox = toolboxOn(memoryStore());

const prompt =
  'Review TX-9003 of customer CUST-1001, made from device DEV-771. Freeze the account if it was taken over.';

const customer_id = 'CUST-1001';
const signals = ['new_device', 'foreign_country', 'high_amount', 'contact_change'];
const reason = '50 times the usual amount, from a new device abroad, hours after a change of contact details.';
const model = await chooseModel(prompt, [
  {
    calls: [
      { name: 'get_customer_profile', arguments: { customer_id } },
      { name: 'check_device_fingerprint', arguments: { customer_id, device_id: 'DEV-771' } },
      { name: 'get_transaction_history', arguments: { customer_id } },
    ],
  },
  { calls: [{ name: 'search_similar_cases', arguments: { signals } }] },
  { calls: [{ name: 'freeze_account', arguments: { customer_id, reason } }] },
  ({ results }) => `TX-9003 looks like a takeover. The account is ${results[0]?.isError ? 'not frozen' : 'frozen'}.`,
]);

const system = 'You help a fraud analyst. Gather the evidence, look for similar cases, then decide.';
const run = { model, toolbox, caller, system, onEvent: trace };
let result = await runLoop({ ...run, prompt }).catch(exitOnFailure);

if (result.status === 'paused') {
  // In a bank, people decide this later, from another process.
  for (const { approvalId, tool } of result.pending) {
    console.log(`\nThe run is paused. This example plays two supervisors, who approve ${tool}.\n`);
    for (const id of ['supervisor-1', 'supervisor-2']) {
      await toolbox.approvals.approve(approvalId, { by: { id, role: 'supervisor' } });
    }
  }
  result = await runLoop({ ...run, conversation: result.conversation }).catch(exitOnFailure);
}
await showResult(result, toolbox);
