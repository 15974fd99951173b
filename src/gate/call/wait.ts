import { isUnderWay } from '../claims/claim.ts';
import { getClaim } from '../claims/storage.ts';
import type { GateState } from '../state.ts';
import { sleep } from '../time.ts';

/** Waits until a run has ended or is suspended, or its lease has lapsed. */
export async function waitForRun(gate: GateState, claimId: string, signal: AbortSignal | undefined): Promise<unknown> {
  const here = gate.running.get(claimId);
  if (here) return here;
  for (let pause = 5; ; pause = Math.min(2 * pause, 250)) {
    const run = (await sleep(pause, signal)) ? (await getClaim(gate.store(), claimId))?.run : undefined;
    if (!run || run.suspended || !isUnderWay(run, gate.store().now())) return undefined;
  }
}
