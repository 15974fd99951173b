import { sha256 } from '../../tool/sha256.ts';
import { entryOf, GENESIS, type Link, linkAfter, seal } from '../chain.ts';
import type { Edit, Log } from '../log.ts';
import { matcherOf, rangeOf } from '../query.ts';
import type { AuditEntry, AuditFilter } from '../record.ts';
import { Waiters } from '../waiters.ts';
import { bytesOf } from './bytes.ts';

const MAX_BYTES = 32_000_000;

/** An entry as JSON, which is a snapshot whose size is known, until it is chained. */
type Slot = string | Link;

const bodyOf = (slot: Slot) => (typeof slot === 'string' ? slot : slot.body);

/** The newest records. They are chained when they are read, so that a call pays for no hash. */
export class MemoryLog implements Log {
  readonly sha256 = sha256;
  readonly waiters = new Waiters();
  readonly #capacity: number;
  /** Record `seq` is at `seq % capacity`. */
  readonly #slots: Slot[] = [];
  #bytes = 0;
  #dropped = 0;
  #evicted = 0;
  #written = 0;
  #head = GENESIS;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get last(): number {
    return this.#written;
  }

  push(entry: AuditEntry): void {
    const body = JSON.stringify(entry);
    if (this.#written - this.#dropped === this.#capacity) this.#evict();
    this.#put(++this.#written, body);
    while (this.#bytes > MAX_BYTES && this.#written - this.#dropped > 1) this.#evict();
    this.waiters.announce(this.#written);
  }

  *entries(): Generator<AuditEntry> {
    for (let seq = this.#dropped + 1; seq <= this.#written; seq++) yield entryOf(bodyOf(this.#at(seq)));
  }

  now(): number {
    return Date.now();
  }

  evicted(): number {
    return this.#evicted;
  }

  async end() {
    this.#chain();
    return { head: this.#head, last: this.#written };
  }

  async *links(filter: AuditFilter, order: 'oldest' | 'newest'): AsyncGenerator<Link> {
    const matches = matcherOf(filter);
    const [from, high] = rangeOf(filter, this.#written);
    const low = Math.max(from, this.#dropped + 1);
    this.#chain();
    for (let i = 0; i <= high - low; i++) {
      const seq = order === 'oldest' ? low + i : high - i;
      // It is read only now, so that what was erased in the meantime stays erased.
      const link = this.#at(seq) as Link;
      if (seq > this.#dropped && matches(entryOf(link.body))) yield link;
    }
  }

  checkedLinks(last: number): AsyncGenerator<Link> {
    return this.links({ before: last + 1 }, 'oldest');
  }

  async append(entry: AuditEntry, edits: readonly Edit[]): Promise<boolean> {
    if (edits.some(({ before }) => this.#at(before.seq) !== before)) return false;
    for (const { before, body } of edits) this.#put(before.seq, { ...before, body, erasedBy: this.#written + 1 });
    this.push(entry);
    return true;
  }

  async dropThrough(seq: number): Promise<void> {
    while (this.#dropped < seq) this.#put(++this.#dropped, '');
  }

  /** The statistics are counted from the records. */
  async dropTallies(): Promise<void> {}

  #at(seq: number): Slot {
    return this.#slots[seq % this.#capacity] ?? '';
  }

  #put(seq: number, slot: Slot): void {
    this.#bytes += bytesOf(bodyOf(slot)) - bytesOf(bodyOf(this.#at(seq)));
    this.#slots[seq % this.#capacity] = slot;
  }

  #evict(): void {
    this.#put(++this.#dropped, '');
    this.#evicted = this.#dropped;
  }

  #chain(): void {
    // Records that were dropped unread were never hashed: the chain steps over them.
    if (this.#head.seq < this.#dropped) this.#head = { seq: this.#dropped, hash: this.#head.hash };
    while (this.#head.seq < this.#written) {
      const entry = JSON.parse(this.#at(this.#head.seq + 1) as string);
      const link = linkAfter(this.#head, seal(entry, sha256), sha256);
      this.#put(link.seq, link);
      this.#head = { seq: link.seq, hash: link.hash };
    }
  }
}
