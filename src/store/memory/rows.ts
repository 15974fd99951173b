import type { Row } from '../store.ts';
import type { Draft } from '../transaction.ts';
import { bytesOf } from './bytes.ts';

const MAX_BYTES = 96_000_000;
const MAX_EXPENDABLE_ROWS = 10_000;
const MAX_EXPENDABLE_BYTES = 16_000_000;
const SWEEP_EVERY_MS = 1000;

const sizeOf = ({ value, essential }: Row) => bytesOf(value) + (essential ? bytesOf(essential) : 0);
const isLive = (row: Row | undefined): row is Row => row !== undefined && !row.expendable;

/** The rows of a memory store. When it is full it gives up old results first, and new work only after that. */
export class MemoryRows {
  readonly #rows = new Map<string, Row>();
  /** The ids of the rows that may be dropped early, and of the others that have an `essential` value. Oldest first. */
  readonly #expendable = new Set<string>();
  readonly #reducible = new Set<string>();
  readonly #bytes = { live: 0, expendable: 0 };
  readonly #maxRows: number;
  #sweptAt = 0;

  constructor(maxRows: number) {
    this.#maxRows = maxRows;
  }

  readonly get = (id: string): Row | undefined => this.#rows.get(id);

  entries(): [string, Row][] {
    return [...this.#rows];
  }

  inList(name: string): Row[] {
    return [...this.#rows.values()].filter(({ list }) => list === name);
  }

  write({ rows, now }: Draft): void {
    if (this.#full) this.#makeRoom(now);
    // A row that exists may always change, so that a write that has started can finish.
    if (this.#full && [...rows].some(([id, row]) => isLive(row) && !isLive(this.get(id)))) {
      throw new Error(
        'The memory store is full of live keys, or of notes of paused turns, which never expire. Use sqliteStore or postgresStore.',
      );
    }
    const expendable = this.#expendable;
    if (expendable.size >= MAX_EXPENDABLE_ROWS || this.#bytes.expendable >= MAX_EXPENDABLE_BYTES) {
      for (const id of [...expendable].slice(0, Math.ceil(expendable.size / 2))) this.#set(id, undefined);
    }
    for (const [id, row] of rows) this.#set(id, row);
  }

  sweep(now: number): void {
    for (const [id, { expiresAt }] of this.#rows) if (expiresAt <= now) this.#set(id, undefined);
    this.#sweptAt = now;
  }

  get #full(): boolean {
    return this.#rows.size - this.#expendable.size >= this.#maxRows || this.#bytes.live >= MAX_BYTES;
  }

  #makeRoom(now: number): void {
    // Expired rows count as gone, so only a full store needs sweeping.
    if (Math.abs(now - this.#sweptAt) >= SWEEP_EVERY_MS) this.sweep(now);
    if (this.#bytes.live < MAX_BYTES) return;
    for (const id of this.#reducible) {
      // Room is made for many writes at once, since finding the oldest row is not free.
      if (this.#bytes.live < 0.95 * MAX_BYTES) return;
      const { essential = '', ...row } = this.get(id) as Row;
      this.#set(id, { ...row, value: essential });
    }
  }

  #set(id: string, row: Row | undefined): void {
    const old = this.get(id);
    if (old) this.#bytes[old.expendable ? 'expendable' : 'live'] -= sizeOf(old);
    if (row) this.#bytes[row.expendable ? 'expendable' : 'live'] += sizeOf(row);
    if (row) this.#rows.set(id, row);
    else this.#rows.delete(id);
    if (row?.expendable) this.#expendable.add(id);
    else if (old?.expendable) this.#expendable.delete(id);
    if (isLive(row) && row.essential !== undefined) this.#reducible.add(id);
    else if (old?.essential !== undefined) this.#reducible.delete(id);
  }
}
