import { memoryStore } from '../store/memory.ts';
import type { Store } from '../store/store.ts';
import { approve, mayApprove } from './approvals.ts';
import { claimIdOf, claimRow, storedHashKey } from './claims.ts';
import { cross } from './cross.ts';
import { unwrap } from './deferral.ts';
import { lookUp } from './look-up.ts';
import { ANONYMOUS, Passage } from './passage.ts';
import type { Registry } from './registry.ts';
import type { Settings, Site } from './site.ts';
import { within } from './time.ts';
import { traced } from './tracing.ts';
import type { Gate } from './types.ts';

export interface OpenGate {
  site: Site;
  gate: Gate;
  /** Refuses new calls, gives those under way some time to end, and closes the sources and the store. */
  close(waitMs: number): Promise<void>;
}

export function openGate(registry: Registry, settings: Settings, given: { store?: Store; hashKey?: string }): OpenGate {
  let { store, hashKey } = given;
  let openStore: () => Store = memoryStore;
  let closing: Promise<void> | undefined;
  let underWay = 0;
  let whenIdle: (() => void) | undefined;
  const ended = () => {
    if (--underWay === 0) whenIdle?.();
  };

  const site: Site = {
    ...settings,
    registry,
    running: new Map(),
    store: () => (store ??= openStore()),
    hashKey: async () => (hashKey ??= await storedHashKey(site.store())),
    keepOpenFor(work) {
      underWay++;
      work.then(ended, ended);
    },
  };

  const gate: Gate = {
    async call(call, options = {}) {
      if (closing) throw new Error('This toolbox is closed.');
      const passage = new Passage(site, call, options);
      underWay++;
      try {
        return await traced(passage, cross);
      } finally {
        ended();
      }
    },
    knows: async (key, caller = ANONYMOUS) =>
      (await site.store().get(claimRow(claimIdOf(caller.id, key)))) !== undefined,
    mayApprove: (approvalId, options) => mayApprove(site, approvalId, options),
    confirm: (approvalId, decision) => approve(site, approvalId, { ...decision, ownCall: true }),
    mayPause(name) {
      const tool = registry.get(name);
      return tool !== undefined && registry.mayPause(tool);
    },
    toolOf: (call, compiledList) => lookUp(registry, unwrap(registry.deferral, { call, compiledList }))?.tool,
    sources: registry.sources,
    useDefaultStore(open) {
      if (!given.store && store)
        throw new Error('This toolbox has been used already, so its store is memory. Give it a `store`.');
      openStore = open;
    },
  };

  async function close(waitMs: number): Promise<void> {
    // A write that outlasts the wait keeps its claim, and counts as interrupted once its lease has lapsed.
    if (underWay > 0)
      await Promise.allSettled([within(new Promise<void>((idle) => (whenIdle = idle)), waitMs, 'Closing')]);
    try {
      await registry.close();
    } finally {
      await store?.close();
    }
  }

  return { site, gate, close: (waitMs) => (closing ??= close(waitMs)) };
}
