// The use of budgets. A visitor who has a tenant is told nothing of an allowance that other tenants may share.
import type { Approval } from '../gate/approvals/types.ts';
import type { BudgetUse, Whose } from '../gate/checks/budget-use.ts';
import type { NamedLimit } from '../gate/policy/types.ts';
import { millisecondsOf, within } from '../gate/time.ts';
import { allowanceInWords } from '../review/manifest/policy-words.ts';
import { gateOf, type Toolbox } from '../toolbox/types.ts';
import type { Visit } from './action.ts';
import { MAX_READ } from './activity.ts';
import { RULE_WAIT_MS } from './card-list.ts';

/** A budget, as it stands for one waiting call. With no `amount`, that could not be worked out. */
export interface CallBudget {
  name: string;
  words: string;
  max: number;
  amount?: number;
  /** Missing if the visitor may not know it. */
  used?: number;
  /** If the call does not fit: whether its approval lets it pass, or the budget still stops it. */
  excess?: 'passes' | 'stopped';
}

export function budgetsOf(tool: string, toolbox: Toolbox): CallBudget[] {
  const budgets = toolbox.policyOf(tool).limits.filter(({ sum }) => sum);
  return budgets.map((limit) => ({ name: limit.name, words: allowanceInWords(limit), max: limit.max ?? 0 }));
}

export function budgetsOfCall(approval: Approval, { toolbox, calls, context }: Visit): Promise<CallBudget[]> {
  const budgets = budgetsOf(approval.tool, toolbox).map(async (budget): Promise<CallBudget> => {
    try {
      const share = gateOf(toolbox).budgetShare(approval, budget.name, context);
      const { amount, used, fits, isTenants } = await within(share, RULE_WAIT_MS, 'The limit');
      if (calls.tenant !== undefined && !isTenants) return { ...budget, amount };
      const excess = approval.rules.includes(budget.name) ? 'passes' : 'stopped';
      return { ...budget, amount, used, excess: fits ? undefined : excess };
    } catch {
      // A limit that throws or is slow must not take the list down. The gate asks it again before the call runs.
      return budget;
    }
  });
  return Promise.all(budgets);
}

/** With `partial`, there may be allowances that were not found. */
type VisibleUse = BudgetUse & { partial?: boolean };

/** The use of a budget, or nothing if the visitor may not know it. */
export async function useOfBudget(limit: NamedLimit, visit: Visit): Promise<VisibleUse | undefined> {
  const { toolbox, calls } = visit;
  const { name, per, max = 0 } = limit;
  if (calls.tenant === undefined) return toolbox.budgetUse(name);
  if (per === 'all') return undefined;
  if (typeof per === 'function') {
    const use = await toolbox.budgetUse(name, { per: calls.tenant, caller: { id: '', tenant: calls.tenant } });
    return use.inUse > 0 ? use : undefined;
  }
  const { holders, partial } = await holdersOf(limit, visit);
  const use = { max, used: 0, inUse: 0, partial };
  for (const whose of holders) {
    const { used, inUse } = await toolbox.budgetUse(name, whose);
    use.used = Math.max(use.used, used);
    use.inUse += inUse;
  }
  return use;
}

/** The store does not know whose an allowance is, so a tenant's are found through the calls in the budget's window. */
async function holdersOf({ name, per, every = 0 }: NamedLimit, { toolbox, calls }: Visit) {
  const holders = new Map<string, Whose>();
  // An amount leaves the window with its group, up to a hundredth of the window late.
  const since = Math.max(0, Math.floor(Date.now() - millisecondsOf(every, 'every') * 1.01));
  let read = 0;
  for await (const record of calls.audit.records({ since, newestFirst: true })) {
    if (++read > MAX_READ) break;
    const { tool, caller: id, tenant } = record;
    const conversationId = per === 'conversation' ? record.conversationId : undefined;
    if (record.damaged || !id || (per === 'conversation' && conversationId === undefined)) continue;
    if (!toolbox.policyOf(tool).limits.some((limit) => limit.name === name)) continue;
    holders.set(JSON.stringify([id, conversationId]), { caller: { id, tenant }, conversationId });
  }
  return { holders: holders.values(), partial: read > MAX_READ };
}
