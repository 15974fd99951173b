import type { Row } from '../../store/store.ts';
import type { Call } from '../call/call.ts';
import type { Claim } from '../claims/claim.ts';
import type { RuleInput } from '../policy/types.ts';
import { provenance } from '../provenance/check.ts';
import type { Notes } from '../provenance/types.ts';
import { keepUnstartedCall } from '../provenance/unrun-calls.ts';
import { isThenable } from '../time.ts';
import { budgetOfRun, budgets } from './budgets.ts';
import {
  type CallCheck,
  type Check,
  type CheckedCall,
  objectionsOf,
  type Receipt,
  type RunCheck,
  rowsOfChecks,
} from './check.ts';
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

/** What the checks do with a call that ends or waits without a start. It may be invalid, and so not have been checked. */
const ON_UNSTARTED: readonly ((call: Call) => Promise<void>)[] = [keepUnstartedCall];

/** The checks that apply to a call, their objections and notes, and the rules' input with all that they add. */
export async function askChecks(checked: CheckedCall) {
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
  const store = checked.gate.store();
  const ids = rowsOfChecks(checks.filter(({ verdict }) => verdict));
  const reading = ids.map((id) => store.get(id));
  const rows = reading.some(isThenable) ? await Promise.all(reading) : (reading as (Row | undefined)[]);
  const now = store.now();
  const objections = objectionsOf(checks, { now, get: (id) => rows[ids.indexOf(id)] });
  return { now, input: current.input, checks, objections, notes };
}

export async function tellChecksOfUnstarted(call: Call): Promise<void> {
  for (const hear of ON_UNSTARTED) await hear(call);
}

/** The checks that must hear how a stored run ends, in a process that may not have started it. */
export function checksOfRun(claim: Claim): RunCheck[] {
  return ((claim.run?.receipts ?? []) as Receipt[]).flatMap(
    (receipt) => FROM_RECEIPT[receipt.check]?.(receipt as never, claim) ?? [],
  );
}
