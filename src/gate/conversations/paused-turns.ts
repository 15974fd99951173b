// An app keeps a paused turn for as long as it likes, and may bring it back even after it has ended. By then the store
// may have forgotten its keys. So such a turn leaves a row that never expires, with a hash for its id and a time for its value.
import type { Row } from '../../store/store.ts';
import type { Caller } from '../../tool/tool.ts';
import type { Withdrawal } from '../call/operations.ts';
import { ANONYMOUS, tenantOf } from '../caller.ts';
import { claimIdOf } from '../claims/claim.ts';
import { findClaim } from '../claims/storage.ts';
import type { GateState } from '../state.ts';
import { NEVER } from '../time.ts';

export interface PausedTurns {
  /** Notes that a turn pauses. `keys` are those of its writes. */
  add(turn: string, keys: readonly string[], caller?: Caller): Promise<void>;
  /** What to tell the call with this key, if its turn paused so long ago that the call may have run and been forgotten. */
  withdrawalIfLate(turn: string, key: string, caller?: Caller): Promise<Withdrawal | undefined>;
}

const TOO_LATE: Withdrawal = {
  status: 'interrupted',
  text: 'The outcome of this call is unknown: it was made so long ago that its result is no longer kept, and it may have taken effect then. Check before you make it again.',
};

/** The row with the earliest time of all paused turns. Until that is `keyTtl` ago, no turn needs looking up. */
const FIRST = 'first-pause';
/** How long a process relies on its last reading of that row. */
const FRESH_MS = 60_000;

const turnRow = (turn: string, caller: Caller) => `paused-turn:${claimIdOf(caller.id, tenantOf(caller), turn)}`;
const timeIn = (row: Row | undefined, now: number) => Number(row?.value ?? now);

export function pausedTurns(gate: GateState): PausedTurns {
  let noneIsLateUntil = 0;

  return {
    async add(turn, keys, caller = ANONYMOUS) {
      const store = gate.store();
      const found = await Promise.all(keys.map((key) => findClaim(store, caller, key)));
      const starts = found.flatMap(({ claim }) => (claim?.run ? Date.parse(claim.run.startedAt) : []));
      const ids = [turnRow(turn, caller), FIRST];
      await store.transact(ids, (transaction) => {
        // A write that ran before the pause has the key that is forgotten first.
        const time = Math.min(transaction.now, ...starts);
        for (const id of ids) {
          if (time < timeIn(transaction.get(id), NEVER)) transaction.set(id, { value: String(time), expiresAt: NEVER });
        }
      });
    },

    async withdrawalIfLate(turn, key, caller = ANONYMOUS) {
      const store = gate.store();
      if (store.now() < noneIsLateUntil) return undefined;
      const lateAt = async (id: string) => timeIn(await store.get(id), store.now()) + gate.keyTtlMs;
      noneIsLateUntil = Math.min(await lateAt(FIRST), store.now() + FRESH_MS);
      if (store.now() < noneIsLateUntil || (await lateAt(turnRow(turn, caller))) > store.now()) return undefined;
      return (await findClaim(store, caller, key)).claim ? undefined : TOO_LATE;
    },
  };
}
