import type { Claim } from '../claims/claim.ts';
import type { RuleInput } from '../policy/types.ts';
import { provenance } from '../provenance/check.ts';
import type { Notes } from '../provenance/types.ts';
import { isThenable } from '../time.ts';
import { budgetOfRun, budgets } from './budgets.ts';
import type { CallCheck, Check, CheckedCall, Receipt, RunCheck } from './check.ts';
import { concurrencyCaps, placesUnder } from './concurrency-caps.ts';
import { disabledTools } from './disabled-tools.ts';
import { history, historyOfRead, historyOfRun } from './history.ts';
import { rateLimits } from './rate-limits.ts';
import { resumedTwice } from './resumed-twice.ts';

/** Every check that a call must pass. Each sees what those before it have added to the rules' input. */
const CHECKS: readonly Check[] = [
  disabledTools,
  history,
  provenance,
  rateLimits,
  budgets,
  concurrencyCaps,
  resumedTwice,
];

/** For each check that gives receipts, how to follow a run from one. */
const FROM_RECEIPT: Record<string, (receipt: never, claim: Claim) => RunCheck> = {
  history: historyOfRun,
  read: historyOfRead,
  budget: budgetOfRun,
  concurrent: placesUnder,
};

/** The checks that apply to a call, the rules' input with all that they add, and their notes. */
export async function checksOf(checked: CheckedCall) {
  const checks: CallCheck[] = [];
  let current = checked;
  let notes: Notes | undefined;
  for (const check of CHECKS) {
    const answer = check(current);
    const found = isThenable(answer) ? await answer : answer;
    if (!found) continue;
    for (const each of Array.isArray(found) ? (found as CallCheck[]) : [found as CallCheck]) {
      checks.push(each);
      if (each.input) current = { ...current, input: { ...current.input, ...each.input } as RuleInput };
      if (each.notes) notes = { ...notes, ...each.notes };
    }
  }
  return { checks, input: current.input, notes };
}

/** The checks that must hear how a stored run ends, in a process that may not have started it. */
export function checksOfRun(claim: Claim): RunCheck[] {
  return ((claim.run?.receipts ?? []) as Receipt[]).flatMap(
    (receipt) => FROM_RECEIPT[receipt.check]?.(receipt as never, claim) ?? [],
  );
}
