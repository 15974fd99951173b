import { blank, type Link, recordOf, remainsDigest } from './chain.ts';
import { type Edit, type Log, linkAt } from './log.ts';
import type { AuditEntry } from './record.ts';
import type { EraseRequest } from './store.ts';
import { recordChecker } from './verify.ts';

/** One commit blanks this many records, or characters. Calls wait for it, so it is small. */
const BATCH_RECORDS = 200;
const BATCH_CHARACTERS = 2_000_000;
const REPORT_EVERY = 1000;

/** Blanks records in batches. Each batch is one commit with a record that names them, so the chain verifies throughout. */
export async function erase(log: Log, request: EraseRequest): Promise<number> {
  const { filter, entry, dryRun, matches, onProgress } = request;
  const { last: total } = await log.end();
  const id = crypto.randomUUID();
  const problemOf = recordChecker(log);

  function editOf(link: Link | undefined): Edit[] {
    const fields = link ? request.fieldsOf(readable(link)) : [];
    const body = link && fields.length > 0 ? blank(link.body, fields, log.sha256) : undefined;
    return link && body ? [{ before: link, body }] : [];
  }

  async function commit(edits: Edit[]): Promise<void> {
    const blanked: Record<string, string> = {};
    for (const { before, body } of edits) {
      // A record that was tampered with is blanked too, but not vouched for, so `verify` still finds it.
      if (!(await problemOf(before))) blanked[before.seq] = remainsDigest({ ...before, body }, log.sha256);
    }
    const time = new Date(log.now()).toISOString();
    const record: AuditEntry = {
      time,
      kind: 'erasure',
      outcome: 'erased',
      tool: '',
      key: '',
      erasure: { id, blanked },
      ...entry,
    };
    if (await log.append(record, edits)) return;
    // Another erasure, or a prune, came between.
    const again: Edit[] = [];
    for (const { before } of edits) again.push(...editOf(await linkAt(log, before.seq)));
    return commit(again);
  }

  let batch: Edit[] = [];
  let [read, count, characters] = [0, 0, 0];
  for await (const link of log.links({ ...filter, before: total + 1 }, 'oldest')) {
    if (read++ % REPORT_EVERY === 0) onProgress?.({ done: link.seq - 1, total });
    const [edit] = editOf(link);
    if (edit) count++;
    if (!edit || dryRun) continue;
    if (batch.length === BATCH_RECORDS || characters > BATCH_CHARACTERS) {
      await commit(batch);
      [batch, characters] = [[], 0];
    }
    batch.push(edit);
    characters += link.body.length;
  }
  if (!dryRun) await commit(batch);
  if (!dryRun && matches) await log.dropTallies({ matches });
  onProgress?.({ done: total, total });
  return count;
}

function readable(link: Link) {
  try {
    return recordOf(link);
  } catch (cause) {
    throw new Error(`Record ${link.seq} is damaged, so the erasure stopped there. Restore it from a backup.`, {
      cause,
    });
  }
}
