import { withHelp } from '../schema/help.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import { recordOf } from './chain.ts';
import { erase } from './erase.ts';
import { MemoryLog } from './memory/log.ts';
import { MemoryRows } from './memory/rows.ts';
import { prune } from './prune.ts';
import { periodsOf, summarise, tally } from './stats.ts';
import { FOLLOWERS, type Store } from './store.ts';
import { Draft, unexpired } from './transaction.ts';
import { verify } from './verify.ts';

export interface MemoryStoreOptions {
  /**
   * Caps audit records (default 10,000).
   *
   * The oldest are dropped, and counted.
   */
  maxRecords?: number;
  /**
   * Caps keys, approvals and counters (default 100,000).
   *
   * Old results go first. After that, a call that needs a row is `not_run`.
   */
  maxRows?: number;
}

/** Makes a bounded store that ends with the process. */
export function memoryStore(options: MemoryStoreOptions = {}): Store {
  const { maxRecords, maxRows } = withHelp('stores', () => readOptions(options));
  const log = new MemoryLog(maxRecords);
  const rows = new MemoryRows(maxRows);

  async function* list(name: string) {
    yield* rows.inList(name).filter((row) => unexpired(row, Date.now()));
  }

  return {
    now: () => Date.now(),
    get: (id) => unexpired(rows.get(id), Date.now()),
    list,
    async *scan() {
      rows.sweep(Date.now());
      yield* rows.entries();
    },
    transact(ids, change) {
      const draft = new Draft(ids, rows.get, Date.now());
      const result = change(draft);
      if (draft.rows.size > 0) rows.write(draft);
      for (const entry of draft.entries) log.push(entry);
      return result;
    },
    async *records(filter, order) {
      for await (const link of log.links(filter, order)) yield recordOf(link);
    },
    waitForRecords: async (after, signal) => (log.last > after ? log.last : log.waiters.wait(after, signal)),
    async stats(filter) {
      const { period, since, until } = periodsOf(filter);
      const tallies = tally(log.entries(), period).filter(
        ({ start, tool, tenant }) =>
          start >= since && start < until && (filter.tool ?? tool) === tool && (filter.tenant ?? tenant) === tenant,
      );
      return summarise(tallies, tallies);
    },
    verify: (checkpoint) => verify(log, checkpoint),
    erase: (request) => erase(log, request),
    prune: (request) => prune(log, list(FOLLOWERS), request),
    compact: async () => true,
    close: async () => log.waiters.wakeAll(),
  };
}

function readOptions(options: MemoryStoreOptions): Required<MemoryStoreOptions> {
  refuseUnknownFields(options, ['maxRecords', 'maxRows'], 'memoryStore');
  const { maxRecords = 10_000, maxRows = 100_000 } = options;
  if (![maxRecords, maxRows].every((count) => Number.isInteger(count) && count > 0)) {
    throw new TypeError('`maxRecords` and `maxRows` must be whole numbers above 0.');
  }
  return { maxRecords, maxRows };
}
