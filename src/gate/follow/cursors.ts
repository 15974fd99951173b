import { FOLLOWERS, type Row, type Store } from '../../store/store.ts';
import { isLocked } from '../lock.ts';
import type { GateState } from '../state.ts';
import { NEVER } from '../time.ts';
import type { Follower, Followers } from './types.ts';

export type Cursor = Pick<Follower, 'name' | 'seq' | 'failures'>;

export const cursorRow = (name: string) => `follower:${name}`;
export const followerLockRow = (name: string) => `follower-lock:${name}`;

export const cursorIn = (row: Row | undefined): Cursor | undefined => row && { failures: 0, ...JSON.parse(row.value) };

export const rowOfCursor = (cursor: Cursor): Row => ({
  value: JSON.stringify(cursor),
  expiresAt: NEVER,
  list: FOLLOWERS,
});

export const lastSeq = (store: Store) => store.waitForRecords(-1);

export function followersOf(gate: GateState): Followers {
  return {
    async list() {
      const store = gate.store();
      const followers: Follower[] = [];
      for await (const row of store.list(FOLLOWERS)) followers.push(await describe(store, cursorIn(row) as Cursor));
      return followers.sort((a, b) => (a.name < b.name ? -1 : 1));
    },

    async remove(name) {
      const [row, lock] = [cursorRow(name), followerLockRow(name)];
      if (await isLocked(gate.store(), lock)) {
        throw new Error(`The follower ${JSON.stringify(name)} is running. Stop it, and then remove it.`);
      }
      return gate.store().transact([row, lock], (transaction) => {
        const existed = transaction.get(row) !== undefined;
        for (const id of [row, lock]) transaction.set(id, undefined);
        return existed;
      });
    },
  };
}

async function describe(store: Store, cursor: Cursor): Promise<Follower> {
  const [last, active] = await Promise.all([lastSeq(store), isLocked(store, followerLockRow(cursor.name))]);
  for await (const { seq, time } of store.records({ after: cursor.seq, before: last + 1 }, 'oldest')) {
    return { ...cursor, lag: last - seq + 1, behindSince: time, active };
  }
  return { ...cursor, lag: 0, active };
}
