import { GENESIS, type Link, matchesHash, recordOf, remainsDigest } from './chain.ts';
import { first, type Log, linkAt } from './log.ts';
import type { AuditEntry, AuditRecord, Checkpoint, Erasure, Verification } from './record.ts';

const MAX_REMEMBERED = 64;

/**
 * The record, if it is that of an erasure or a prune. 0.1.0 wrote neither, and its format allows any spelling of a
 * name, so a forger could use it for an erasure that vouches for edits and is never listed.
 */
function removalIn(link: Link): AuditRecord | undefined {
  const record = /"(erasure|pruned)":/.test(link.body) ? recordOf(link) : undefined;
  return record?.salts && record;
}

/** Makes a function that says what is wrong with one record, leaving aside the records around it. */
export function recordChecker(log: Log): (link: Link) => Promise<string | undefined> {
  const erasures = new Map<number, AuditEntry['erasure']>();
  async function erasureAt(seq: number): Promise<AuditEntry['erasure']> {
    if (!erasures.has(seq)) {
      if (erasures.size === MAX_REMEMBERED) erasures.clear();
      const link = await linkAt(log, seq);
      erasures.set(seq, link && matchesHash(link, log.sha256) ? removalIn(link)?.erasure : undefined);
    }
    return erasures.get(seq);
  }
  return async (link) => {
    const { seq, erasedBy, fault } = link;
    if (!matchesHash(link, log.sha256)) return `Record ${seq} was edited or moved: it does not match its hash.`;
    if (erasedBy !== undefined && (await erasureAt(erasedBy))?.blanked[seq] !== remainsDigest(link, log.sha256)) {
      return `Record ${seq} was edited: no erasure on the record left it as it is.`;
    }
    return fault && `Record ${seq} was edited: ${fault}.`;
  };
}

export async function verify(log: Log, saved: Checkpoint | undefined): Promise<Verification> {
  for (;;) {
    const oldest = await first(log.links({}, 'oldest'));
    const found = await walk(log, saved);
    // Records that are pruned while we read would seem to be missing.
    if (found.ok || oldest?.seq === (await first(log.links({}, 'oldest')))?.seq) return found;
  }
}

async function walk(log: Log, saved: Checkpoint | undefined): Promise<Verification> {
  const { head, last: highest } = await log.end();
  const problemOf = recordChecker(log);
  const erasures = new Map<string, Erasure>();
  let start = GENESIS;
  let last = GENESIS;
  let mayBeGone = log.evicted();
  const counts = () => ({ records: last.seq - start.seq, dropped: start.seq, erasures: [...erasures.values()] });
  const broken = (seq: number, problem: string): Verification => ({ ok: false, ...counts(), seq, problem });
  const contradicts = (place: Checkpoint) => place.seq === saved?.seq && place.hash !== saved.hash;

  for await (const link of log.checkedLinks(highest)) {
    if (last === GENESIS && link.seq > 1) start = last = { seq: link.seq - 1, hash: link.prev };
    const seq = last.seq + 1;
    if (link.seq !== seq) return broken(seq, `Record ${seq} is missing: ${link.seq} follows ${last.seq}.`);
    const problem = await problemOf(link);
    if (problem) return broken(seq, problem);
    if (link.prev !== last.hash) return broken(seq, `Record ${seq} does not follow the record that is now before it.`);
    if (contradicts(link)) return broken(seq, `Record ${seq} is not the checkpoint's: the chain was rewritten.`);
    last = link;

    const removal = removalIn(link);
    if (!removal) continue;
    const { time, caller, reason, erasure, pruned } = removal;
    mayBeGone = Math.max(mayBeGone, pruned?.seq ?? 0);
    if (erasure && seq > (saved?.seq ?? 0)) {
      const listed = erasures.get(erasure.id) ?? { seq, time, by: caller, reason, records: 0 };
      listed.records += Object.keys(erasure.blanked).length;
      erasures.set(erasure.id, listed);
    }
  }

  if (start.seq > mayBeGone) {
    const seq = mayBeGone + 1;
    const problem = `Record ${seq} is missing: the chain begins at ${start.seq + 1}.`;
    return { ...broken(seq, problem), records: 0, dropped: mayBeGone };
  }
  if (contradicts(start))
    return broken(start.seq, `The chain does not go on from the checkpoint's record, ${start.seq}.`);
  const end = Math.max(head.seq, saved?.seq ?? 0);
  if (last.seq < end) return broken(last.seq + 1, `The tail was cut: the chain ends at ${last.seq}, not at ${end}.`);
  if (last.hash !== head.hash) return broken(last.seq, `Record ${last.seq} is not the last one that the store wrote.`);
  if (saved && saved.seq > 0 && saved.seq < start.seq) {
    const how = saved.seq <= log.evicted() ? 'dropped' : 'pruned';
    const problem = `The checkpoint's record, ${saved.seq}, was ${how}. Verify against a later checkpoint.`;
    return { ok: false, ...counts(), seq: saved.seq, problem, pruned: true };
  }
  return { ok: true, ...counts(), checkpoint: { seq: last.seq, hash: last.hash } };
}
