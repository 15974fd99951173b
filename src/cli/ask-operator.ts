import { createInterface } from 'node:readline/promises';
import type { Pending } from '../gate/outcome.ts';
import { equal } from '../schema/json.ts';
import type { Config } from './config.ts';
import { describePending, stillNeeded } from './next-steps.ts';
import { warn } from './output.ts';
import { OPERATOR } from './session.ts';

export function atTerminal(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Asks the person at the terminal about each call. Returns whether all of them are now decided. */
export async function askOperator(
  calls: Pending[],
  { toolbox, context }: Config,
  signal: AbortSignal,
): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, signal });
  // Ctrl-C and Ctrl-D close the interface, which on Node 20 leaves its question unanswered for ever.
  const closed = new Promise<undefined>((resolve) => terminal.once('close', () => resolve(undefined)));
  const ask = (question: string) => Promise.race([closed, terminal.question(question).catch(() => undefined)]);

  async function decide({ approvalId, args }: Pending) {
    const deciding = { by: OPERATOR, context };
    const approval = await toolbox.approvals.get(approvalId);
    // If the arguments have been edited since the call was described, no revision fits.
    const revision = equal(approval?.editedArgs ?? approval?.args, args) ? (approval?.revision ?? 0) : -1;
    for (;;) {
      const answer = (await ask('Approve? [y]es, [n]o, [l]ater: '))?.trim() ?? 'later';
      if (/^l(ater)?$/i.test(answer)) return undefined;
      if (/^y(es)?$/i.test(answer)) return toolbox.approvals.approve(approvalId, { ...deciding, revision });
      if (/^no?$/i.test(answer)) {
        const reason = await ask('Why not? The model will read this: ');
        return toolbox.approvals.reject(approvalId, { ...deciding, reason: reason?.trim() || undefined });
      }
    }
  }

  try {
    for (const call of calls) {
      warn(`\n${describePending(call)}`);
      const decided = await decide(call);
      if (!decided) return false;
      if (decided.ok && decided.approval.status === 'pending') {
        warn(stillNeeded(decided.approval));
        return false;
      }
      if (decided.ok) continue;
      warn(decided.message);
      if (decided.code !== 'already_decided' && decided.code !== 'expired') return false;
    }
    return true;
  } finally {
    terminal.close();
  }
}
