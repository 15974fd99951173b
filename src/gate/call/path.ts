// The way of a call:  prepare ─► load ─► decide ─► commit ─► run ─► finish
//                                 ▲                  │
//                                 └── state changed ─┘

import { measure } from '../audit/metrics.ts';
import { findClaim } from '../claims/storage.ts';
import type { Outcome } from '../outcome.ts';
import { keepIfUnrun } from '../provenance/unrun-calls.ts';
import type { GateState } from '../state.ts';
import { ABORTED, unlessAborted } from '../time.ts';
import type { Call, Ending, ValidCall } from './call.ts';
import { type Committed, commit, MissingStoreError } from './commit.ts';
import type { Decide } from './decide.ts';
import { notStarted, withEarlierWrite } from './endings.ts';
import { finish, outcomeOf } from './finish.ts';
import { load } from './load.ts';
import type { Prepared } from './prepare.ts';
import { run } from './run.ts';
import { traced } from './tracing.ts';
import { tell, verdictsOnCommitted, verdictsOnEnding, verdictsOnPrepared } from './verdicts.ts';
import { waitForRun } from './wait.ts';

/**
 * Takes a prepared call the rest of the way. Whatever happens, it ends in one record and one outcome.
 * `how` decides on it, or is what has been decided already.
 */
export async function takeCall(gate: GateState, prepared: Prepared, how: Decide | Committed): Promise<Outcome> {
  const { call } = prepared;
  const ending = await traced(gate, call, async () => {
    tell(call, verdictsOnPrepared, prepared);
    if (prepared.refusal) return finish(gate, call, await mentionEarlierWrite(gate, call, prepared.refusal));
    const committed = typeof how === 'function' ? await admit(gate, prepared.call, how) : how;
    tell(call, verdictsOnCommitted, committed);
    if (committed.type === 'started') return await run(gate, prepared.call, committed);
    return committed.type === 'asked' ? committed.ending : finish(gate, call, committed.ending);
  });
  if (gate.registry.policy.labels.size > 0) await keepIfUnrun(gate, call, ending);
  measure(gate, call, ending);
  tell(call, verdictsOnEnding, ending);
  return outcomeOf(call, ending);
}

/** Loads, decides and commits, until a decision holds. If any of that fails, the call is refused. */
export async function admit(gate: GateState, call: ValidCall, decide: Decide): Promise<Committed> {
  const { signal } = call.options;
  try {
    for (let state = await load(gate, call); ; state = await load(gate, call, state)) {
      const decision = await decide(gate, call, state);
      if (decision.type === 'wait') {
        const waited = await unlessAborted(waitForRun(gate, decision.claimId, signal), signal);
        if (waited === ABORTED) return { type: 'refuse', ending: decision.ifAborted };
        continue;
      }
      const committed = await commit(gate, call, state, decision);
      if (committed) return committed;
    }
  } catch (error) {
    if (error instanceof MissingStoreError) throw error;
    return { type: 'refuse', ending: notStarted(call, error) };
  }
}

async function mentionEarlierWrite(gate: GateState, call: Call, refusal: Ending): Promise<Ending> {
  const { caller, options } = call;
  if (options.key === undefined) return refusal;
  return findClaim(gate.store(), caller, options.key).then(
    ({ claim }) => withEarlierWrite(refusal, claim),
    (error) => notStarted(call, error),
  );
}
