// A framework keeps nothing of ours over a pause, and its app may prune the history or drop the paused turn from it.
// So the store notes which key each paused call has, and which calls a conversation waits for. A pause may be
// resumed at any time, so these rows never expire, and name nobody.
import { equal } from '../../schema/json.ts';
import type { Row } from '../../store/store.ts';
import { sha256 } from '../../tool/sha256.ts';
import type { Caller } from '../../tool/tool.ts';
import { cancel } from '../approvals/decisions.ts';
import type { Withdrawal } from '../call/operations.ts';
import { ANONYMOUS, tenantOf } from '../caller.ts';
import { isOpen, statusOf } from '../claims/claim.ts';
import { findClaim } from '../claims/storage.ts';
import { markOf } from '../history/marks.ts';
import type { Outcome } from '../outcome.ts';
import type { GateState } from '../state.ts';
import { cancelSuspendedRead } from '../suspension/stored-call.ts';
import { NEVER } from '../time.ts';
import type { ToolCall } from '../types.ts';

interface Owner {
  caller?: Caller;
  conversationId: string;
}

export interface PausedCall {
  key: string;
  turnId: string;
  /** Whether it had the same name and arguments as the call that is looked for. */
  isEqual: boolean;
  /** Whether it asked for an approval that has since been used, refused or cancelled, or has expired. */
  approvalIsOver: boolean;
  /** Whether the pause was cancelled. */
  isAbandoned: boolean;
}

export interface PausedCalls {
  /** Notes a call that a framework is told to pause on. */
  add(owner: Owner, call: ToolCall, turnId: string, outcome: Outcome): Promise<void>;
  /** The last call with this id that paused in the conversation. */
  find(owner: Owner, call: ToolCall): Promise<PausedCall | undefined>;
  /** Cancels the conversation's approvals that have not been used, and its suspended reads. */
  cancel(owner: Owner, reason: string): Promise<void>;
  /** Notes that no more calls of a turn may start. A held call has no claim, so an older copy of the turn could run it. */
  withdrawTurn(owner: Owner, turnId: string, withdrawal: Withdrawal): Promise<void>;
  withdrawalOfTurn(owner: Owner, turnId: string): Promise<Withdrawal | undefined>;
}

/** What a conversation has waited for since it was last cancelled. */
interface Pause {
  id: string;
  waiting: [key: StoredKey, until: number][];
}

/** A key, split at its conversation's id. That id may name a person, so it is not stored. */
type StoredKey = string[];

function rowId(kind: string, { caller = ANONYMOUS, conversationId }: Owner, name?: string): string {
  return `${kind}:${sha256(JSON.stringify([caller.id, tenantOf(caller), conversationId, name])).slice(0, 32)}`;
}

const callRow = (owner: Owner, { id }: ToolCall) => rowId('paused-call', owner, id);
const turnRow = (owner: Owner, turnId: string) => rowId('withdrawn-turn', owner, turnId);
const pauseRow = (owner: Owner) => rowId('pause', owner);
const pauseIn = (row: Row | undefined): Pause | undefined => row && JSON.parse(row.value);

export function pausedCalls(gate: GateState): PausedCalls {
  const claimOf = async ({ caller = ANONYMOUS }: Owner, key: string) =>
    (await findClaim(gate.store(), caller, key)).claim;

  return {
    async add(owner, call, turnId, outcome) {
      const key: StoredKey = outcome.key.split(owner.conversationId);
      const mark = markOf(call, await gate.hashKey());
      const [own, shared] = [callRow(owner, call), pauseRow(owner)];
      await gate.store().transact([own, shared], (transaction) => {
        const { id, waiting: all } = pauseIn(transaction.get(shared)) ?? { id: crypto.randomUUID(), waiting: [] };
        const waiting = all.filter(([of, until]) => !equal(of, key) && until > transaction.now);
        if ('expiresAt' in outcome) waiting.push([key, Date.parse(outcome.expiresAt)]);
        transaction.set(own, { value: JSON.stringify({ key, turnId, mark, pauseId: id }), expiresAt: NEVER });
        transaction.set(shared, { value: JSON.stringify({ id, waiting }), expiresAt: NEVER });
      });
    },

    async find(owner, call) {
      const row = await gate.store().get(callRow(owner, call));
      if (!row) return undefined;
      const { key: parts, turnId, mark, pauseId } = JSON.parse(row.value);
      const key = (parts as StoredKey).join(owner.conversationId);
      const approval = (await claimOf(owner, key))?.approval;
      return {
        key,
        turnId,
        isEqual: mark === markOf(call, await gate.hashKey()),
        approvalIsOver: approval !== undefined && !isOpen(statusOf(approval, gate.store().now())),
        isAbandoned: pauseId !== pauseIn(await gate.store().get(pauseRow(owner)))?.id,
      };
    },

    async withdrawTurn(owner, turnId, withdrawal) {
      const id = turnRow(owner, turnId);
      const value = JSON.stringify(withdrawal);
      await gate
        .store()
        .transact([id], (transaction) =>
          transaction.set(id, { value, expiresAt: transaction.now + 2 * gate.keyTtlMs }),
        );
    },

    async withdrawalOfTurn(owner, turnId) {
      const row = await gate.store().get(turnRow(owner, turnId));
      return row && JSON.parse(row.value);
    },

    async cancel(owner, reason) {
      const id = pauseRow(owner);
      const row = await gate.store().get(id);
      if (!row) return;
      for (const [key] of pauseIn(row)?.waiting ?? []) {
        const claim = await claimOf(owner, key.join(owner.conversationId));
        if (!claim) continue;
        await cancelSuspendedRead(gate, claim, reason);
        await cancel(gate, claim, reason);
      }
      await gate.store().transact([id], (transaction) => {
        if (transaction.get(id)?.value === row.value) transaction.set(id, undefined);
      });
    },
  };
}
