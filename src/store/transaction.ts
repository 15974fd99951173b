import type { AuditEntry } from './record.ts';
import type { Row, Transaction } from './store.ts';

/** Collects what one change does, so that a change that throws leaves nothing behind. */
export class Draft implements Transaction {
  readonly rows = new Map<string, Row | undefined>();
  readonly entries: AuditEntry[] = [];
  readonly now: number;
  readonly #read: (id: string) => Row | undefined;

  constructor(now: number, read: (id: string) => Row | undefined) {
    this.now = now;
    this.#read = read;
  }

  get(id: string): Row | undefined {
    return unexpired(this.rows.has(id) ? this.rows.get(id) : this.#read(id), this.now);
  }

  set(id: string, row: Row | undefined): void {
    this.rows.set(id, row);
  }

  record(entry: AuditEntry): void {
    this.entries.push(entry);
  }
}

export function unexpired(row: Row | undefined, now: number): Row | undefined {
  return row && row.expiresAt > now ? row : undefined;
}
