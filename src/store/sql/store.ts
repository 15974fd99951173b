import { addHelp } from '../../schema/help.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { erase } from '../erase.ts';
import { prune } from '../prune.ts';
import { FOLLOWERS, type Row, type Store, type Transaction } from '../store.ts';
import { verify } from '../verify.ts';
import { fromColumn, rowOf, type StateRow } from './columns.ts';
import { CommitQueue, sweep } from './commit-queue.ts';
import type { Driver, Query } from './driver.ts';
import { sqlLog } from './log.ts';
import { readPages, type Table } from './pages.ts';
import { readRecords } from './records.ts';
import { migrate } from './schema.ts';
import { sharedReads } from './shared-reads.ts';
import { readStats } from './tallies.ts';
import { Watcher } from './watcher.ts';

export interface SqlStoreOptions {
  /**
   * Caps the changes in one commit (default 256).
   *
   * Each change waits for its commit, so durability is the same.
   */
  batchSize?: number;
}

const STATE: Table = { name: 'toolcrib_state', key: 'id', large: 'value', columns: 'list, expires_at' };

/** The store over either database. It connects on first use, and again after a failure. */
export function sqlStore(name: string, connect: () => Promise<Driver>, options: SqlStoreOptions): Store {
  refuseUnknownFields(options, ['batchSize'], name);
  const { batchSize = 256 } = options;
  if (!Number.isInteger(batchSize) || batchSize < 1) throw new TypeError('`batchSize` must be a whole number above 0.');
  let opening: Promise<Driver> | undefined;
  let opened: Driver | undefined;
  let closed = false;

  async function openAndMigrate(): Promise<Driver> {
    const driver = await connect();
    try {
      await migrate(driver);
      opened = driver;
      return driver;
    } catch (error) {
      await driver.close();
      throw error;
    }
  }

  /** Also after `close`, for the changes that were queued before it. */
  function connection(): Promise<Driver> {
    opening ??= openAndMigrate().catch((error) => {
      opening = undefined;
      throw addHelp(error, 'stores');
    });
    return opening;
  }

  const refuseClosed = () => Promise.reject(new Error('The store is closed.'));
  const open = () => (closed ? refuseClosed() : connection());
  const query: Query = async (text, values) => (await open()).query(text, values);
  const now = () => opened?.now() ?? Date.now();
  const watcher = new Watcher();
  const queue = new CommitQueue(connection, batchSize, (lastSeq) => watcher.waiters.announce(lastSeq));
  const log = sqlLog(open, query, now);

  function transact<T>(ids: readonly string[], change: (transaction: Transaction) => T): Promise<T> {
    return closed ? refuseClosed() : (queue.add({ ids, change }) as Promise<T>);
  }

  async function* list(listName: string): AsyncGenerator<Row> {
    await open();
    for await (const row of readPages<StateRow>(query, STATE, [['list = ?', listName]])) {
      if (Number(row.expires_at) > now()) yield rowOf(row);
    }
  }

  return {
    now,
    get: sharedReads(open, now),
    list,
    async *scan() {
      const driver = await open();
      // Reading sets the clock by which rows expire.
      await driver.read([]);
      while (await sweep(driver, driver.now()));
      for await (const row of readPages<StateRow>(query, STATE, [['id >= ?', '']]))
        yield [fromColumn(row.id), rowOf(row)];
    },
    transact,
    records: (filter, order) => readRecords(query, filter, order),
    waitForRecords: async (after, signal) => watcher.wait(await open(), after, signal),
    stats: (filter) => readStats(query, filter),
    verify: (checkpoint) => verify(log, checkpoint),
    erase: (request) => erase(log, request),
    prune: (request) => prune(log, list(FOLLOWERS), request),
    compact: async (rewrite = false) => (await open()).compact(rewrite),
    async close() {
      if (closed) return;
      closed = true;
      watcher.close();
      await queue.idle();
      await (await opening?.catch(() => undefined))?.close();
    },
  };
}
