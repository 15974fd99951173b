import type { StatsFilter } from '../../store/record.ts';
import type { Store } from '../../store/store.ts';
import { tenantOf } from '../caller.ts';
import { statusOf } from '../claims/claim.ts';
import { listClaims } from '../claims/storage.ts';

/** The calls that wait for a person now. */
export interface Waiting {
  calls: number;
  /** How long the oldest has waited, or 0. */
  oldestMs: number;
}

export async function waitingIn(store: Store, { tool, tenant }: StatsFilter = {}): Promise<Waiting> {
  const waiting = { calls: 0, oldestMs: 0 };
  for await (const { approval } of listClaims(store, 'pending')) {
    if (!approval || statusOf(approval, store.now()) !== 'pending') continue;
    if ((tool ?? approval.tool) !== approval.tool || (tenant !== undefined && tenant !== tenantOf(approval.caller)))
      continue;
    waiting.calls++;
    waiting.oldestMs = Math.max(waiting.oldestMs, store.now() - Date.parse(approval.createdAt));
  }
  return waiting;
}
