// A write that no rule logged is known only from its record. Before that is erased or pruned, its conversation gets a
// note, so that a rule which reads `writes` later does not take it for one with no such write. A note holds only hashes.
import type { AuditRecord } from '../../store/record.ts';
import type { Row, Store } from '../../store/store.ts';
import { sha256 } from '../../tool/sha256.ts';
import { claimIdOf } from '../claims/claim.ts';
import type { GateState } from '../state.ts';
import { HEAD_OUTLIVES_MS, type Owner } from './log.ts';

/** The most writes that one transaction notes. */
const BATCH = 500;

/** The most writes that a note lists. */
const MAX_LISTED = 1000;

/** When each write started, by its claim's id. */
type Note = Record<string, number>;

const noteIn = (row: Row | undefined): Note => JSON.parse(row?.value ?? '{}');

/** A note that is too long becomes one write, with the latest time and an id that no log has. So the rules still deny. */
function shortened(note: Note): Note {
  const times = Object.values(note);
  return times.length > MAX_LISTED ? { many: Math.max(...times) } : note;
}

/** `tenant` is `null` for a caller with none. It is left out for a record of 0.1.0, which counts in every tenant. */
const noteRow = (caller: string, conversationId: string, tenant?: string | null) =>
  `removed-writes:${sha256(JSON.stringify({ caller, conversationId, tenant })).slice(0, 32)}`;

export async function noteRemovedWrites(
  gate: GateState,
  intents: AsyncIterable<AuditRecord>,
  isRemoved: (intent: AuditRecord) => boolean = () => true,
): Promise<void> {
  let notes = new Map<string, Note>();
  const save = () =>
    gate.store().transact([...notes.keys()], (transaction) => {
      const expiresAt = transaction.now + gate.keyTtlMs + HEAD_OUTLIVES_MS;
      for (const [id, note] of notes) {
        const value = JSON.stringify(shortened({ ...noteIn(transaction.get(id)), ...note }));
        // A full memory store must still erase. It drops its oldest records with no note anyway.
        transaction.set(id, { value, expiresAt, expendable: true });
      }
    });
  let count = 0;
  for await (const intent of intents) {
    const { caller, tenant, conversationId, key, salts, time } = intent;
    if (conversationId === undefined || !isRemoved(intent)) continue;
    const id = noteRow(caller, conversationId, salts && (tenant ?? null));
    notes.set(id, Object.assign(notes.get(id) ?? {}, { [claimIdOf(caller, tenant, key)]: Date.parse(time) }));
    if (++count % BATCH > 0) continue;
    await save();
    notes = new Map();
  }
  if (notes.size > 0) await save();
}

/** The claims of a conversation's writes whose records may be gone. */
export async function removedWrites(store: Store, { caller, tenant, conversationId }: Owner, since = 0) {
  const ids = [noteRow(caller, conversationId, tenant ?? null), noteRow(caller, conversationId)];
  const rows = await Promise.all(ids.map((id) => store.get(id)));
  return rows.flatMap((row) => Object.entries(noteIn(row))).flatMap(([id, time]) => (time >= since ? id : []));
}
