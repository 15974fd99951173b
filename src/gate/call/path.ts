// The way of a call:  prepare ─► load ─► decide ─► commit ─► run ─► finish
//                                 ▲                  │
//                                 └── state changed ─┘

import { measure } from '../audit/metrics.ts';
import { describeEnding, traced } from '../audit/tracing.ts';
import { verdictSenderOf, verdictsOnCommitted, verdictsOnEnding, verdictsOnPrepared } from '../audit/verdicts.ts';
import { waitForRun } from '../claims/lease.ts';
import { claimOfKey } from '../claims/of-call.ts';
import type { Outcome } from '../outcome.ts';
import { ABORTED, unlessAborted } from '../time.ts';
import type { Prepared } from './call.ts';
import { type Committed, commit, MissingStoreError } from './commit.ts';
import type { Decide } from './decide.ts';
import { notStarted, withEarlierWrite } from './endings.ts';
import { finishUnstarted, outcomeOf } from './finish.ts';
import { load } from './load.ts';
import { run } from './run.ts';

/**
 * Takes a prepared call the rest of the way. Whatever happens, it ends in one record and one outcome.
 * `how` decides on it, or is what has been decided already.
 */
export function takeCall(call: Prepared, how: Decide | Committed): Promise<Outcome> {
  return traced(call, async (span) => {
    const send = verdictSenderOf(call);
    send?.(verdictsOnPrepared(call));
    const committed = typeof how === 'function' ? await admit(call, how) : how;
    send?.(verdictsOnCommitted(call, committed));
    const ending = await (committed.type === 'started' ? run(committed) : finishUnstarted(call, committed));
    send?.(verdictsOnEnding(call, ending));
    describeEnding(span, ending);
    measure(call, ending);
    return outcomeOf(call, ending);
  });
}

/** Loads, decides and commits, until a decision holds. If any of that fails, the call is refused. */
export async function admit(call: Prepared, decide: Decide): Promise<Committed> {
  const { signal } = call.options;
  try {
    // The key of a call that `prepare` has refused may have run before all the same.
    if (call.refusal) return { type: 'refuse', ending: withEarlierWrite(call.refusal, await claimOfKey(call)) };
    for (let state = await load(call); ; state = await load(call, state)) {
      const decision = await decide(call, state);
      if (decision.type === 'wait') {
        const waited = await unlessAborted(waitForRun(call.gate, decision.claimId, signal), signal);
        if (waited === ABORTED) return { type: 'refuse', ending: decision.ifAborted };
        continue;
      }
      const committed = await commit(call, state, decision);
      if (committed) return committed;
    }
  } catch (error) {
    if (error instanceof MissingStoreError) throw error;
    return { type: 'refuse', ending: notStarted(call, error) };
  }
}
