// Stored conversations. The gate keeps them encrypted and lets one run at a time go on; only the loop knows what is in one.
import type { Row, Store, Transaction } from '../../store/store.ts';
import { sha256 } from '../../tool/sha256.ts';
import type { Caller } from '../../tool/tool.ts';
import { checkIdentity, tenantOf } from '../caller.ts';
import { decrypt, encrypt } from '../encryption.ts';
import { isLocked, Lock } from '../lock.ts';
import type { GateState } from '../state.ts';
import { sleep } from '../time.ts';

const VERSION = 1;
export const CONVERSATION_PREFIX = 'conversation:';

/** The longest pause between two looks at a conversation that another run has. */
const MAX_PAUSE_MS = 200;

/** Whose conversation a row holds is readable, so that it can be erased without the key. */
export interface ConversationRow {
  version: number;
  caller: string;
  tenant?: string;
  conversationId: string;
  savedAt: number;
  encrypted: string;
}

/** A conversation that one run has to itself, until it saves for the last time or releases it. */
export interface HeldConversation {
  /** What was saved last, if anything. */
  saved: unknown;
  /** It was saved so long ago that the keys of its calls may have been forgotten. */
  outlivedKeys: boolean;
  /** Another run saved it while this one waited. */
  savedMeanwhile: boolean;
  /** Aborted if another run has taken over, or the conversation was deleted. Saving then throws. */
  lost: AbortSignal;
  save(value: unknown): Promise<void>;
  saveAndRelease(value: unknown): Promise<void>;
  release(): Promise<void>;
}

export interface ConversationStorage {
  /** Waits for any other run to end. Gives `undefined` if the signal is aborted first. */
  hold(conversationId: string, caller: Caller, signal?: AbortSignal): Promise<HeldConversation | undefined>;
  read(conversationId: string, caller: Caller): Promise<unknown>;
  delete(conversationId: string, caller: Caller): Promise<boolean>;
}

const lockRowOf = (id: string) => `lock:${id}`;

/** Two callers who choose the same id have two conversations. */
function rowIdOf(conversationId: string, caller: Caller): string {
  checkIdentity(caller, 'caller');
  if (typeof conversationId !== 'string' || conversationId === '') {
    throw new TypeError('A stored conversation needs a `conversationId`: a string that is not empty.');
  }
  return CONVERSATION_PREFIX + sha256(JSON.stringify([caller.id, tenantOf(caller), conversationId]));
}

export function conversationStorage(gate: GateState): ConversationStorage {
  return {
    hold: (conversationId, caller, signal) => hold(gate, conversationId, caller, signal),
    async read(conversationId, caller) {
      const id = rowIdOf(conversationId, caller);
      const row = await gate.store().get(id);
      return row && openConversation(gate, id, row);
    },
    delete: async (conversationId, caller) => deleteConversation(gate.store(), rowIdOf(conversationId, caller)),
  };
}

async function hold(gate: GateState, conversationId: string, caller: Caller, signal: AbortSignal | undefined) {
  const id = rowIdOf(conversationId, caller);
  const key = keyOf(gate);
  if (!gate.hasChosenStore()) throw new TypeError('`stored: true` needs a toolbox that names its `store`.');
  const store = gate.store();
  const lock = new Lock(store, lockRowOf(id), `The conversation ${JSON.stringify(conversationId)}`);
  let waitedFrom: number | undefined;
  while (!(await lock.tryToTake())) {
    waitedFrom ??= store.now();
    let pause = 5;
    do {
      if (!(await sleep(pause, signal))) return undefined;
      pause = Math.min(2 * pause, MAX_PAUSE_MS);
    } while (await isLocked(store, lockRowOf(id)));
  }

  async function changeTo(value: unknown) {
    const owner = { version: VERSION, caller: caller.id, tenant: tenantOf(caller), conversationId };
    const encrypted = await encrypt(key, id, value);
    return (transaction: Transaction) => {
      const stored: ConversationRow = { ...owner, savedAt: transaction.now, encrypted };
      transaction.set(id, { value: JSON.stringify(stored), expiresAt: transaction.now + gate.conversationTtlMs });
    };
  }

  try {
    const row = await store.get(id);
    const savedAt = row ? conversationIn(row).savedAt : undefined;
    return {
      saved: row && (await openConversation(gate, id, row)),
      outlivedKeys: savedAt !== undefined && savedAt + gate.keyTtlMs <= store.now(),
      savedMeanwhile: savedAt !== undefined && waitedFrom !== undefined && savedAt >= waitedFrom,
      lost: lock.lost,
      save: async (value: unknown) => lock.transact([id], await changeTo(value)),
      saveAndRelease: async (value: unknown) => lock.transactAndRelease([id], await changeTo(value)),
      release: () => lock.release(),
    };
  } catch (error) {
    await lock.release();
    throw error;
  }
}

export const conversationIn = (row: Row): ConversationRow => JSON.parse(row.value);

export async function openConversation(gate: GateState, id: string, row: Row): Promise<unknown> {
  const { version, encrypted } = conversationIn(row);
  if (version > VERSION) {
    throw new TypeError(
      `A stored conversation has format ${version}, and this toolcrib reads ${VERSION}. Upgrade toolcrib.`,
    );
  }
  return decrypt(keyOf(gate), id, encrypted).catch((cause) => {
    const why = "A stored conversation can't be opened. Give the toolbox the `hashKey` under which it was saved.";
    throw new Error(why, { cause });
  });
}

/** Its lock goes too, so that a run that is under way can't bring it back. */
export async function deleteConversation(store: Store, id: string): Promise<boolean> {
  return store.transact([id, lockRowOf(id)], (transaction) => {
    const existed = transaction.get(id) !== undefined;
    for (const row of [id, lockRowOf(id)]) transaction.set(row, undefined);
    return existed;
  });
}

function keyOf({ givenHashKey }: GateState): string {
  if (givenHashKey !== undefined) return givenHashKey;
  throw new TypeError(
    "Stored conversations are encrypted under the toolbox's `hashKey`. Set that to a secret that is kept outside the store, such as the output of: openssl rand -base64 32",
  );
}
