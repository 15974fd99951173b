// Gives each example's toolbox two short prompts on each API, whole and streamed, and saves the conversation as JSON between them.
import { type LoopOptions, memoryStore, runLoop } from 'toolcrib';
import payables, { caller as clerk } from '../../examples/accounts-payable/toolcrib.config.ts';
import { caller as analyst, toolboxOn } from '../../examples/fraud-review/toolcrib.config.ts';
import shop from '../../examples/shop/toolcrib.config.ts';
import { forcedChoice, modelOf, type Server } from './server.ts';

const EXAMPLES = {
  shop: { toolbox: shop, caller: { id: 'user-7' }, prompts: ['Where is order A-1042?', 'Get the weather in Lisbon.'] },
  'accounts-payable': {
    toolbox: payables,
    caller: clerk,
    prompts: ['Does invoice INV-8330 match its purchase order?', 'List the open invoices.'],
  },
  'fraud-review': {
    toolbox: toolboxOn(memoryStore()),
    caller: analyst,
    prompts: ['Call freeze_account for customer CUST-1001. The reason is a takeover.', 'Get the profile of CUST-1001.'],
  },
};

/** One conversation, saved as JSON between runs. Whatever the model did, the server must take the history back. */
async function converse(options: LoopOptions, prompts: string[]): Promise<string> {
  const story: string[] = [];
  let saved: string | undefined;
  const run = async (prompt?: string) => {
    const result = await runLoop({ ...options, prompt, conversation: saved && JSON.parse(saved), maxSteps: 2 });
    saved = JSON.stringify(result.conversation);
    story.push(`${result.status} [${result.outcomes.map(({ tool, status }) => `${tool}: ${status}`).join(', ')}]`);
    return result;
  };
  for (const prompt of prompts) {
    const { pending } = await run(prompt);
    for (const { approvalId } of pending) {
      await options.toolbox.approvals.approve(approvalId, { by: { id: 'supervisor-1', role: 'supervisor' } });
    }
    if (pending.length) await run();
  }
  if (!(await options.toolbox.audit.verify()).ok) throw new Error('The audit does not verify.');
  return story.join(', then ');
}

/** Talks to each example's toolbox on each API, whole and streamed. Gives the number of conversations that failed. */
export async function runExamples(server: Server): Promise<number> {
  let failures = 0;
  for (const [name, { prompts, ...example }] of Object.entries(EXAMPLES)) {
    for (const api of server.apis) {
      for (const stream of [false, true]) {
        const options = { ...example, model: modelOf(server, api), toolChoice: forcedChoice(api), stream } as const;
        const story = await converse(options, prompts).catch((error: Error) => {
          failures++;
          return `FAILED ${error.message}`;
        });
        console.log(`${name}, ${api}${stream ? ', streamed' : ''}: ${story}`);
      }
    }
  }
  return failures;
}
