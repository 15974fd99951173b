import type { AuditFilter, AuditRecord } from '../../store/record.ts';

/** If it throws, it gets the same record again. `signal` is aborted when the follower stops or loses its place. */
export type FollowHandler = (record: AuditRecord, delivery: { signal: AbortSignal }) => unknown;

export interface FollowOptions {
  /** Ends the following, once the record under way is handled. So does closing the toolbox. */
  signal?: AbortSignal;
  /** Only the records that match are handled. The cursor passes the others. */
  filter?: Omit<AuditFilter, 'after' | 'before'>;
  /** Return once every record has been handled, as a cron job needs. */
  untilIdle?: boolean;
  /** Where a name that is new starts: after this `seq`. By default, at the first record. */
  after?: number;
  /** Hears each failure of the handler or the store. By default they go to `console.error`. */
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
  /** By name. */
  list(): Promise<Follower[]>;
  /** Forgets a cursor, so that it no longer holds back `audit.prune`. Tells whether there was one. */
  remove(name: string): Promise<boolean>;
}
