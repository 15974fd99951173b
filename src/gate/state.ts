import type { Store } from '../store/store.ts';
import type { NextErasure } from './audit/subject.ts';
import type { Registry } from './registry.ts';
import type { Masker } from './results/mask.ts';

export interface Settings {
  timeoutMs: number;
  maxResultLength: number;
  approvalTtlMs: number;
  keyTtlMs: number;
  masker: Masker;
  conversationTtlMs: number;
  tracing: boolean | 'arguments';
}

/** All that the calls of one toolbox share. */
export interface GateState extends Settings {
  readonly registry: Registry;
  store(): Store;
  /** False while the store is the memory store that a toolbox of reads gets unasked. */
  hasChosenStore(): boolean;
  /** The key under which secrets are hashed. */
  hashKey(): Promise<string>;
  /** The same, if the user has set it. The default one lies in the store, and so can't protect what is kept there. */
  readonly givenHashKey: string | undefined;
  /** Aborted when the toolbox begins to close. */
  readonly closing: AbortSignal;
  /** The claims whose handlers run in this process. Each promise resolves once the call has ended. */
  readonly running: Map<string, Promise<unknown>>;
  /** By this a running call that has no row in the store learns that it was erased. */
  nextErasure: NextErasure;
  /** Makes `close` wait for this work. */
  keepOpenFor<T>(work: Promise<T>): Promise<T>;
}
