import { equal } from '../../schema/json.ts';
import type { GateState } from '../state.ts';
import {
  digestsOf,
  emptyHead,
  entryRow,
  HEADS,
  type Head,
  headIn,
  headRow,
  type Owner,
  openNewest,
  readNewest,
  saveHead,
} from './log.ts';
import { forget } from './transcript.ts';

/** The most rows that one transaction deletes. */
const BATCH = 500;

/**
 * Deletes the history of each conversation that has these fields of its `owner` and, if `holds` is given, an entry whose
 * JSON text it accepts. Rules that need such a history deny from then on. Gives the number of conversations.
 */
export async function eraseHistory(
  gate: GateState,
  { tenant, ...owner }: Partial<Omit<Owner, 'tenant'>> & { tenant?: string | null },
  { holds, dryRun }: { holds?(text: string): boolean; dryRun?: boolean },
): Promise<number> {
  const store = gate.store();
  const wanted = Object.entries(digestsOf({ ...owner, tenant: tenant ?? undefined })).filter(
    ([, digest]) => digest,
  ) as [keyof Owner, string][];
  let erased = 0;
  for await (const row of store.list(HEADS)) {
    const head = headIn(row);
    if (!head?.entries || !wanted.every(([field, digest]) => head.owner?.[field] === digest)) continue;
    if (tenant === null && head.owner?.tenant !== undefined) continue;
    if (holds && !(await openNewest(gate, head, head.entries)).some(({ text }) => holds(text))) continue;
    if (!dryRun) await eraseLog(gate, head);
    erased++;
  }
  return erased;
}

/** The oldest entries go first and the head last, so that what is left after a crash can still be found. */
async function eraseLog(gate: GateState, head: Head): Promise<void> {
  const store = gate.store();
  const { id, owner } = head;
  const rows = (await readNewest(store, head, head.entries)).map(({ name }) => entryRow(id, name));
  for (let start = 0; start < rows.length; start += BATCH) {
    const batch = rows.slice(start, start + BATCH);
    await store.transact(batch, (transaction) => {
      for (const row of batch) transaction.set(row, undefined);
    });
  }
  const grown = await store.transact([headRow(id)], (transaction) => {
    const current = headIn(transaction.get(headRow(id)));
    if (current && !equal(current.newest, head.newest)) return current;
    saveHead(transaction, { ...emptyHead(id), owner, erasedAt: transaction.now }, gate.keyTtlMs);
    return undefined;
  });
  forget(store, id);
  if (grown) await eraseLog(gate, grown);
}
