import type { AuditFilter, AuditRecord } from '../../store/record.ts';

/**
 * Handles one record. If it throws, it gets that record again.
 *
 * `signal` is aborted when the follower stops or loses its place.
 */
export type FollowHandler = (record: AuditRecord, delivery: { signal: AbortSignal }) => unknown;

export interface FollowOptions {
  /**
   * Ends the following.
   *
   * The record under way is handled first. Closing the toolbox ends it too.
   */
  signal?: AbortSignal;
  /**
   * Selects the records to handle.
   *
   * The cursor passes the others.
   */
  filter?: Omit<AuditFilter, 'after' | 'before'>;
  /**
   * Returns once every record is handled.
   *
   * A cron job needs this. If the store fails, it throws.
   */
  untilIdle?: boolean;
  /**
   * Starts a new name after this `seq` (default 0).
   *
   * It may be at most the last record's.
   */
  after?: number;
  /**
   * Receives failures (default `console.error`).
   *
   * They are those of the handler and of the store, and records that were dropped before they were handled.
   */
  onError?(error: unknown): void;
}

export interface Follower {
  name: string;
  /** Every record up to this one has been handled. */
  seq: number;
  /** How many records lie beyond that. */
  lag: number;
  /** The time of the oldest of them. */
  behindSince?: string;
  /** How many times in a row the handler has thrown. */
  failures: number;
  /** Whether a process is following under this name now. */
  active: boolean;
}

export interface Followers {
  /** Lists the followers by name. */
  list(): Promise<Follower[]>;
  /**
   * Forgets a follower's cursor.
   *
   * It then no longer holds back `audit.prune`. This tells whether there was one.
   */
  remove(name: string): Promise<boolean>;
}
