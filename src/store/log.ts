import type { Hasher, Link } from './chain.ts';
import type { AuditEntry, AuditFilter, Checkpoint } from './record.ts';
import type { TallyMatcher } from './store.ts';

/** A record with some fields blanked, and the record as it was read. */
export interface Edit {
  before: Link;
  body: string;
}

/** A store's records. Verifying, erasing and pruning are written once, on top of this. */
export interface Log {
  sha256: Hasher;
  now(): number;
  /** Where the store says that the chain ends, and the highest `seq` that it holds. They differ only after tampering. */
  end(): Promise<{ head: Checkpoint; last: number }>;
  /** How many of the oldest records the store let go by itself, with no record of that. */
  evicted(): number;
  links(filter: AuditFilter, order: 'oldest' | 'newest'): AsyncIterable<Link>;
  /** Every record up to `last`, each with the `fault` that the store finds in it. */
  checkedLinks(last: number): AsyncIterable<Link>;
  /** Makes the edits and appends the entry, atomically. If one of the records has changed, it does nothing, and says so. */
  append(entry: AuditEntry, edits: readonly Edit[]): Promise<boolean>;
  /** Deletes the records up to this one. */
  dropThrough(seq: number): Promise<void>;
  dropTallies(which: { before: number } | { matches: TallyMatcher }): Promise<void>;
}

export async function first<T>(items: AsyncIterable<T>): Promise<T | undefined> {
  for await (const item of items) return item;
  return undefined;
}

export const linkAt = (log: Log, seq: number) => first(log.links({ after: seq - 1, before: seq + 1 }, 'oldest'));
