import type { Caller } from '../../tool/tool.ts';
import { type Claim, isSuspended } from '../claims/claim.ts';
import { findClaim } from '../claims/storage.ts';
import type { GateState } from '../state.ts';
import { anySignal, sleep, startTimer } from '../time.ts';
import { lastSeq } from './cursors.ts';

/** A busy store writes records all the time, and each would make us look again. */
const MIN_PAUSE_MS = 25;

/** Waits until a call is decided, completed or expired, in any process. Tells whether that came before the abort. */
export async function waitWhilePaused(gate: GateState, key: string, caller: Caller, signal: AbortSignal) {
  const store = gate.store();
  for (let seq = await lastSeq(store); !signal.aborted && !gate.closing.aborted; ) {
    const left = pausedUntil((await findClaim(store, caller, key)).claim) - store.now();
    if (left <= 0) return true;
    const stop = anySignal([signal, gate.closing]);
    const expiry = startTimer(stop.abort, left);
    try {
      [seq] = await Promise.all([store.waitForRecords(seq, stop.signal), sleep(MIN_PAUSE_MS, stop.signal)]);
    } finally {
      clearTimeout(expiry);
      stop.abort();
    }
  }
  return false;
}

function pausedUntil(claim: Claim | undefined): number {
  if (claim?.approval?.status === 'pending') return Date.parse(claim.approval.expiresAt);
  return isSuspended(claim) ? claim.run.leaseUntil : 0;
}
