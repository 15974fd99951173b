import type { Store } from '../store/store.ts';
import type { Registry } from './registry.ts';

export interface Settings {
  timeoutMs: number;
  maxResultLength: number;
  approvalTtlMs: number;
  keyTtlMs: number;
  tracing: boolean | 'arguments';
}

/** All that the steps of one toolbox's gate share. */
export interface Site extends Settings {
  readonly registry: Registry;
  store(): Store;
  /** The key under which secrets are hashed. */
  hashKey(): Promise<string>;
  /** The keyed calls that run in this process, by claim. Each promise resolves once the call has ended. */
  readonly running: Map<string, Promise<unknown>>;
  /** Tells `close` of work that no caller waits for. */
  keepOpenFor(work: Promise<unknown>): void;
}
