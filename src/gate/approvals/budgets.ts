import type { Context } from '../../tool/tool.ts';
import { tenantOf } from '../caller.ts';
import { holderOf, spansTenants } from '../checks/allowance.ts';
import { budgetRow, isAmount, totalIn, unitsOf } from '../checks/budgets.ts';
import { claimIdIn } from '../claims/claim.ts';
import type { GateState } from '../state.ts';
import { within } from '../time.ts';
import type { Approval } from './types.ts';
import { inputOf } from './who-may-decide.ts';

/** What a waiting call would take of one budget, if it ran now. */
export interface BudgetShare {
  amount: number;
  /** What is taken already of the allowance that the call would use. */
  used: number;
  fits: boolean;
  /** Whether that allowance is one tenant's own. Any other may hold the amounts of several. */
  isTenants: boolean;
}

/** Throws if the limit's functions can't work on the stored call, which has neither its secrets nor its owner's context. */
export async function budgetShareOf(
  gate: GateState,
  approval: Approval,
  name: string,
  context: Context,
): Promise<BudgetShare> {
  const { approvalId, caller, conversationId, editedArgs, args } = approval;
  const tool = gate.registry.get(approval.tool);
  const limit = gate.registry.policy.limits.find((each) => each.name === name);
  if (!tool || !limit?.sum) throw new TypeError(`There is no budget "${name}" for "${approval.tool}".`);
  const claim = { id: claimIdIn(approvalId), caller: caller.id, conversationId, approval };
  const { input } = await inputOf(gate, tool, claim, editedArgs ?? args, context);
  const holder = await holderOf(limit, input, conversationId, gate.timeoutMs);
  const amount = await within(limit.sum(input), gate.timeoutMs, 'The limit');
  if (!isAmount(amount)) throw new TypeError(`The limit "${name}" gives no amount for this call.`);
  const store = gate.store();
  const used = totalIn(await store.get(budgetRow(limit, holder)), limit, store.now());
  return {
    amount,
    used,
    fits: unitsOf(used) + unitsOf(amount) <= unitsOf(limit.max ?? 0),
    isTenants: !spansTenants(limit.per) || (limit.per !== 'all' && String(holder[0]) === tenantOf(caller)),
  };
}
