import { setImmediate } from 'node:timers/promises';
import { readRecords, readStats, verify } from './sql-audit.ts';
import { type Change, commit, rehearse, rowOf, type StateRow, sweep } from './sql-commit.ts';
import { type Driver, type Sql, toColumn } from './sql-driver.ts';
import { migrate, readHead } from './sql-schema.ts';
import type { Store } from './store.ts';
import { unexpired } from './transaction.ts';

export interface SqlStoreOptions {
  /** The most changes that share one commit. 256 by default. Each waits for its commit, so durability is the same. */
  batchSize?: number;
}

interface Queued extends Change {
  resolve(value: unknown): void;
  reject(reason: unknown): void;
}

const SWEEP_EVERY_MS = 60_000;
const LIST_PAGE_SIZE = 500;

/** The store over either database. It connects on first use, and again after a failure. */
export function sqlStore(connect: () => Promise<Driver>, { batchSize = 256 }: SqlStoreOptions): Store {
  if (!Number.isInteger(batchSize) || batchSize < 1) throw new TypeError('`batchSize` must be a whole number above 0.');
  const queue: Queued[] = [];
  let opening: Promise<Driver> | undefined;
  let draining: Promise<void> | undefined;
  let checking: Promise<unknown> | undefined;
  let closed = false;
  /** Whether the last commit went through. */
  let writable = false;
  let sweepAt = 0;
  let now = () => Date.now();

  async function openAndMigrate(): Promise<Driver> {
    const driver = await connect();
    try {
      await migrate(driver);
      now = driver.now;
      return driver;
    } catch (error) {
      await driver.close();
      throw error;
    }
  }

  function open(): Promise<Driver> {
    opening ??= openAndMigrate().catch((error) => {
      opening = undefined;
      throw error;
    });
    return opening;
  }

  function checkOpen(): void {
    if (closed) throw new Error('The store is closed.');
  }

  const query: Sql['query'] = async (text, values) => {
    checkOpen();
    return (await open()).query(text, values);
  };

  /** Commits what is queued. All that arrives during one commit shares the next. */
  async function drain(): Promise<void> {
    while (queue.length > 0) {
      await setImmediate();
      const batch = queue.splice(0, batchSize);
      try {
        const results = await (await open()).exclusive(async (sql, time) => {
          if (!writable) await rehearse(sql);
          const committed = await commit(sql, batch, time);
          if (now() >= sweepAt && !(await sweep(sql, now()))) sweepAt = now() + SWEEP_EVERY_MS;
          return committed;
        });
        writable = true;
        for (const [i, result] of results.entries()) {
          if (result.status === 'fulfilled') batch[i]?.resolve(result.value);
          else batch[i]?.reject(result.reason);
        }
      } catch (error) {
        writable = false;
        // Those in the queue have waited as long, and a dead store must not let the queue grow.
        for (const { reject } of [...batch, ...queue.splice(0)]) reject(error);
      }
    }
    draining = undefined;
  }

  const store: Store = {
    now: () => now(),
    async ready() {
      checking ??= Promise.resolve(writable ? readHead({ query }) : store.transact([], () => {})).finally(() => {
        checking = undefined;
      });
      await checking;
    },
    async get(id) {
      const [row] = await query<StateRow>('SELECT value, expires_at FROM toolcrib_state WHERE id = ?', [toColumn(id)]);
      return unexpired(row && rowOf(row), now());
    },
    async *list(name) {
      for (let after: string | undefined = ''; after !== undefined; ) {
        const page: StateRow[] = await query<StateRow>(
          `SELECT id, value, expires_at FROM toolcrib_state WHERE list = ? AND id > ? ORDER BY id LIMIT ${LIST_PAGE_SIZE}`,
          [name, after],
        );
        yield* page.flatMap((row) => unexpired(rowOf(row), now()) ?? []);
        after = page[LIST_PAGE_SIZE - 1]?.id;
      }
    },
    transact: (ids, change) =>
      new Promise((resolve, reject) => {
        checkOpen();
        queue.push({ ids, change, resolve, reject });
        draining ??= drain();
      }),
    records: (filter, order) => readRecords(query, filter, order),
    stats: (filter) => readStats(query, filter),
    verify: (checkpoint) => verify(query, checkpoint),
    async close() {
      if (closed) return;
      closed = true;
      await draining;
      await opening?.then(
        (driver) => driver.close(),
        () => {},
      );
    },
  };
  return store;
}
