import { sha256 } from '../tool/sha256.ts';
import { type Chain, GENESIS, type Link, linkAfter } from './chain.ts';
import type { AuditEntry } from './record.ts';

const MAX_CHARACTERS = 32_000_000;

/** The newest records. They are chained when they are read, so that a call pays for no hash. */
export class AuditRing {
  readonly #capacity: number;
  /** Record `seq` is at `seq % capacity`. As text it is a snapshot, and its size is known. */
  readonly #bodies: string[] = [];
  #characters = 0;
  #dropped = 0;
  #written = 0;
  #links: Link[] = [];
  #head = GENESIS;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  push(entry: AuditEntry): void {
    const body = JSON.stringify(entry);
    this.#characters += body.length;
    while (this.#held > 0 && (this.#held === this.#capacity || this.#characters > MAX_CHARACTERS)) {
      const oldest = ++this.#dropped % this.#capacity;
      this.#characters -= this.#bodies[oldest]?.length ?? 0;
      this.#bodies[oldest] = '';
    }
    this.#bodies[++this.#written % this.#capacity] = body;
  }

  get #held(): number {
    return this.#written - this.#dropped;
  }

  /** The chain as it is now. Later records don't change it. */
  read(): Chain & { links: Link[] } {
    const links = this.#links.filter(({ seq }) => seq > this.#dropped);
    // Records that were dropped unread were never hashed: the chain steps over them.
    if (this.#head.seq < this.#dropped) this.#head = { seq: this.#dropped, hash: this.#head.hash };
    while (this.#head.seq < this.#written) {
      const entry = JSON.parse(this.#bodies[(this.#head.seq + 1) % this.#capacity] as string);
      const link = linkAfter(this.#head, entry, sha256);
      links.push(link);
      this.#head = link;
    }
    this.#links = links;
    return { start: { seq: this.#dropped, hash: links[0]?.prev ?? GENESIS.hash }, head: this.#head, links };
  }
}
