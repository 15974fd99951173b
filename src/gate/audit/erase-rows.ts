import { olderCounterEraser } from '../checks/rate-limits.ts';
import { claimEraser } from '../claims/erase-claim.ts';
import { conversationEraser } from '../conversations/erase-conversation.ts';
import type { Counts, Erasing, RowEraser, RowErasure } from './row-eraser.ts';

/** Every kind of row that may hold personal data, but for the history, whose rows belong together. */
const ERASERS: readonly RowEraser[] = [claimEraser, conversationEraser, olderCounterEraser];

/** This many rows are erased at once, so that they share a commit. */
const BATCH = 100;

/** What an erasure would do with each row that it covers. */
export async function* plansOf(erasing: Erasing): AsyncGenerator<RowErasure> {
  for await (const [id, row] of erasing.gate.store().scan()) {
    const erasure = await ERASERS.find(({ prefix }) => id.startsWith(prefix))?.plan(erasing, id, row);
    if (erasure) yield erasure;
  }
}

export async function eraseRows(erasing: Erasing, dryRun: boolean | undefined): Promise<Counts> {
  const counts: Counts = { calls: 0, cancelled: 0, conversations: 0 };
  const batch: RowErasure[] = [];
  const flush = () => Promise.all(batch.splice(0).map(({ apply }) => apply()));
  for await (const erasure of plansOf(erasing)) {
    for (const kind of erasure.countsAs) counts[kind]++;
    if (!dryRun && batch.push(erasure) === BATCH) await flush();
  }
  await flush();
  return counts;
}
