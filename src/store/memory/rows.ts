import type { Row } from '../store.ts';
import type { Draft } from '../transaction.ts';
import { bytesOf } from './bytes.ts';

const MAX_BYTES = 96_000_000;
const MAX_EXPENDABLE_ROWS = 10_000;
const MAX_EXPENDABLE_BYTES = 16_000_000;
const SWEEP_EVERY_MS = 1000;

const sizeOf = (row: Row | undefined) => (row ? bytesOf(row.value) + bytesOf(row.essential ?? '') : 0);

/** Rows, oldest first, and the bytes that their values take. */
class RowMap {
  readonly rows = new Map<string, Row>();
  bytes = 0;

  set(id: string, row: Row | undefined): void {
    this.bytes += sizeOf(row) - sizeOf(this.rows.get(id));
    if (row) this.rows.set(id, row);
    else this.rows.delete(id);
  }
}

/** The rows of a memory store. When it is full it gives up old results first, and new work only after that. */
export class MemoryRows {
  readonly #live = new RowMap();
  readonly #expendable = new RowMap();
  /** The live rows that have an `essential` value, oldest first. */
  readonly #reducible = new Set<string>();
  readonly #maxRows: number;
  #sweptAt = 0;

  constructor(maxRows: number) {
    this.#maxRows = maxRows;
  }

  readonly get = (id: string): Row | undefined => this.#live.rows.get(id) ?? this.#expendable.rows.get(id);

  entries(): [string, Row][] {
    return [...this.#live.rows, ...this.#expendable.rows];
  }

  inList(name: string): Row[] {
    return [...this.#live.rows.values(), ...this.#expendable.rows.values()].filter(({ list }) => list === name);
  }

  write({ rows, now }: Draft): void {
    if (this.#full) this.#makeRoom(now);
    // A row that exists may always change, so that a write that has started can finish.
    if (this.#full && [...rows].some(([id, row]) => row && !row.expendable && !this.#live.rows.has(id))) {
      throw new Error('The memory store is full of live keys. Use sqliteStore or postgresStore, or a shorter keyTtl.');
    }
    const expendable = this.#expendable;
    if (expendable.rows.size >= MAX_EXPENDABLE_ROWS || expendable.bytes >= MAX_EXPENDABLE_BYTES) {
      for (const id of [...expendable.rows.keys()].slice(0, Math.ceil(expendable.rows.size / 2)))
        this.#set(id, undefined);
    }
    for (const [id, row] of rows) this.#set(id, row);
  }

  sweep(now: number): void {
    for (const [id, { expiresAt }] of this.entries()) if (expiresAt <= now) this.#set(id, undefined);
    this.#sweptAt = now;
  }

  get #full(): boolean {
    return this.#live.rows.size >= this.#maxRows || this.#live.bytes >= MAX_BYTES;
  }

  #makeRoom(now: number): void {
    // Expired rows count as gone, so only a full store needs sweeping.
    if (Math.abs(now - this.#sweptAt) >= SWEEP_EVERY_MS) this.sweep(now);
    if (this.#live.bytes < MAX_BYTES) return;
    for (const id of this.#reducible) {
      // Room is made for many writes at once, since finding the oldest row is not free.
      if (this.#live.bytes < 0.95 * MAX_BYTES) return;
      const { essential = '', ...row } = this.#live.rows.get(id) as Row;
      this.#set(id, { ...row, value: essential });
    }
  }

  #set(id: string, row: Row | undefined): void {
    this.#live.set(id, row?.expendable ? undefined : row);
    this.#expendable.set(id, row?.expendable ? row : undefined);
    if (row?.essential !== undefined && !row.expendable) this.#reducible.add(id);
    else this.#reducible.delete(id);
  }
}
