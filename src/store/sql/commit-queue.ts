import { setImmediate } from 'node:timers/promises';
import { PERIODS } from '../stats.ts';
import { type Change, runBatch } from './batch.ts';
import { toColumn } from './columns.ts';
import type { Driver, Value } from './driver.ts';

interface Queued extends Change {
  resolve(value: unknown): void;
  reject(reason: unknown): void;
}

const SWEEP_EVERY_MS = 60_000;
const SWEEP_ROWS = 1000;

/** Deletes some rows that had expired by `time`, few enough not to hold up calls. Tells whether there may be more. */
export async function sweep(driver: Driver, time: number): Promise<boolean> {
  const deleted = await driver.query(
    `DELETE FROM toolcrib_state WHERE id IN (
       SELECT id FROM toolcrib_state WHERE expires_at <= ? LIMIT ${SWEEP_ROWS}
       ${driver.name === 'postgres' ? 'FOR UPDATE SKIP LOCKED' : ''}
     ) RETURNING id`,
    [time],
  );
  return deleted.length === SWEEP_ROWS;
}

/**
 * A time that has surely come: that of the last record from over a day ago. If the clock jumps ahead, and is put right
 * within a day, no key has been deleted by it.
 */
async function surelyPast(driver: Driver): Promise<number> {
  const dayAgo = driver.now() - PERIODS.day;
  const text = 'SELECT MAX(time) AS time FROM toolcrib_audit WHERE time <= ?';
  const [last] = await driver.query<{ time: Value }>(text, [dayAgo]);
  return Number(last?.time ?? dayAgo);
}

/** A process's changes, committed a batch at a time. All that arrives during one commit shares the next. */
export class CommitQueue {
  readonly #queue: Queued[] = [];
  readonly #open: () => Promise<Driver>;
  readonly #batchSize: number;
  readonly #onCommit: (lastSeq: number) => void;
  #draining: Promise<void> | undefined;
  /** Whether the last commit went through. */
  #writable = false;
  #sweptAt = 0;

  constructor(open: () => Promise<Driver>, batchSize: number, onCommit: (lastSeq: number) => void) {
    this.#open = open;
    this.#batchSize = batchSize;
    this.#onCommit = onCommit;
  }

  add({ ids, change }: Change): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ ids, change, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  async idle(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    while (this.#queue.length > 0) {
      await setImmediate();
      try {
        await this.#commitNext(await this.#open());
      } catch (error) {
        this.#writable = false;
        // Those behind the batch have waited as long, and a dead store must not let the queue grow.
        for (const { reject } of this.#queue.splice(0)) reject(error);
      }
    }
    this.#draining = undefined;
  }

  async #commitNext(driver: Driver): Promise<void> {
    const batch = this.#queue.slice(0, this.#batchSize);
    let results: PromiseSettledResult<unknown>[] = [];
    const lastSeq = await driver.commit([...new Set(batch.flatMap(({ ids }) => ids))].map(toColumn), (rows, now) => {
      const ran = runBatch(batch, rows, now);
      results = ran.results;
      return this.#writable ? ran.writes : { ...ran.writes, rehearse: true };
    });
    this.#writable = true;
    this.#onCommit(lastSeq);
    if (Math.abs(driver.now() - this.#sweptAt) >= SWEEP_EVERY_MS) {
      const sweeping = surelyPast(driver).then((time) => sweep(driver, time));
      // The batch is durable, so a sweep that fails must not fail it.
      if (!(await sweeping.catch(() => false))) this.#sweptAt = driver.now();
    }
    this.#queue.splice(0, results.length);
    for (const [i, result] of results.entries()) {
      if (result.status === 'fulfilled') batch[i]?.resolve(result.value);
      else batch[i]?.reject(result.reason);
    }
  }
}
