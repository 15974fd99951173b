import { first, type Log, linkAt } from './log.ts';
import { millisecondsOf } from './query.ts';
import type { Pruned, PruneRequest, Row } from './store.ts';

const BATCH_RECORDS = 1000;

/**
 * Drops the records that come before the first one from `before` on. The record of that is written first, and the
 * oldest go first, so the chain verifies throughout, and a prune that was cut short can be run again.
 */
export async function prune(log: Log, cursors: AsyncIterable<Row>, request: PruneRequest): Promise<Pruned> {
  const { entry, force, dryRun, onProgress } = request;
  const before = millisecondsOf(request.before);
  const { last } = await log.end();
  const kept = await first(log.links({ since: before, before: last + 1 }, 'oldest'));
  const gone = ((await first(log.links({}, 'oldest')))?.seq ?? 1) - 1;
  let through = kept ? kept.seq - 1 : last;
  let heldBy: string | undefined;
  for await (const { value } of force ? [] : cursors) {
    const { name, seq }: { name: string; seq: number } = JSON.parse(value);
    if (Math.max(seq, gone) < through) [through, heldBy] = [Math.max(seq, gone), name];
  }
  const total = Math.max(0, through - gone);
  const result = { records: total, ...(heldBy !== undefined && { heldBy }) };
  if (dryRun) return result;

  const link = total > 0 ? await linkAt(log, through) : undefined;
  if (link) {
    const time = new Date(log.now()).toISOString();
    const pruned = { seq: link.seq, hash: link.hash };
    await log.append({ time, kind: 'prune', outcome: 'pruned', tool: '', key: '', pruned, ...entry }, []);
    for (let done = 0; done < total; ) {
      done = Math.min(total, done + BATCH_RECORDS);
      await log.dropThrough(gone + done);
      onProgress?.({ done, total });
    }
  }
  if (heldBy === undefined) await log.dropTallies({ before });
  return result;
}
