import { canonical, type Json } from '../schema/json.ts';
import type { AuditEntry, AuditRecord, Checkpoint, Verification } from './record.ts';

/** A record as it is kept: `body` is the entry as canonical JSON. */
export interface Link extends Checkpoint {
  prev: string;
  body: string;
  /** What a store found wrong with its own copy of the record. */
  fault?: string;
}

/** SHA-256, in hex. Each store brings the fastest one that its platform has. */
export type Hasher = (text: string) => string;

export const GENESIS: Checkpoint = { seq: 0, hash: '0'.repeat(64) };

const hashOf = (sha256: Hasher, seq: number, prev: string, body: string) => sha256(`${seq}\n${prev}\n${body}`);

export function linkAfter(head: Checkpoint, entry: AuditEntry, sha256: Hasher): Link {
  const seq = head.seq + 1;
  const body = canonical(entry as unknown as Json);
  return { seq, prev: head.hash, hash: hashOf(sha256, seq, head.hash, body), body };
}

export function recordOf({ seq, prev, hash, body }: Link): AuditRecord {
  return { seq, ...JSON.parse(body), prev, hash };
}

export interface Chain {
  /** What the first link must follow. */
  start: Checkpoint;
  /** Where the store says that the chain ends. */
  head: Checkpoint;
  links: Iterable<Link> | AsyncIterable<Link>;
}

export async function verifyChain(chain: Chain, sha256: Hasher, saved?: Checkpoint): Promise<Verification> {
  const { start, head } = chain;
  let last = start;
  const counts = () => ({ records: last.seq - start.seq, dropped: start.seq });
  const broken = (seq: number, problem: string): Verification => ({ ok: false, ...counts(), seq, problem });
  const contradicts = (place: Checkpoint) => place.seq === saved?.seq && place.hash !== saved.hash;

  if (saved && (saved.seq < start.seq || contradicts(start))) {
    return broken(saved.seq, `The store does not hold the checkpoint's record, ${saved.seq}.`);
  }
  for await (const link of chain.links) {
    const seq = last.seq + 1;
    if (link.seq !== seq) return broken(seq, `Record ${seq} is missing: ${link.seq} follows ${last.seq}.`);
    if (link.hash !== hashOf(sha256, seq, link.prev, link.body)) {
      return broken(seq, `Record ${seq} was edited or moved: it does not match its hash.`);
    }
    if (link.prev !== last.hash) return broken(seq, `Record ${seq} does not follow the record that is now before it.`);
    if (link.fault) return broken(seq, `Record ${seq} was edited: ${link.fault}.`);
    if (contradicts(link)) return broken(seq, `Record ${seq} is not the checkpoint's: the chain was rewritten.`);
    last = link;
  }
  const end = Math.max(head.seq, saved?.seq ?? 0);
  if (last.seq < end) return broken(last.seq + 1, `The tail was cut: the chain ends at ${last.seq}, not at ${end}.`);
  if (last.hash !== head.hash) return broken(last.seq, `Record ${last.seq} is not the last one that the store wrote.`);
  return { ok: true, ...counts(), checkpoint: { seq: last.seq, hash: last.hash } };
}
