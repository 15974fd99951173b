import type { AuditEntry } from './record.ts';
import type { Row, Transaction } from './store.ts';

/** Collects what one change does, so that a change that throws leaves nothing behind. */
export class Draft implements Transaction {
  readonly rows = new Map<string, Row | undefined>();
  readonly entries: AuditEntry[] = [];
  readonly now: number;
  readonly #read: (id: string) => Row | undefined;
  readonly #ids: readonly string[];

  constructor(ids: readonly string[], read: (id: string) => Row | undefined, now: number) {
    this.now = now;
    this.#ids = ids;
    this.#read = read;
  }

  get(id: string): Row | undefined {
    this.#checkNamed(id);
    return unexpired(this.rows.has(id) ? this.rows.get(id) : this.#read(id), this.now);
  }

  set(id: string, row: Row | undefined): void {
    this.#checkNamed(id);
    this.rows.set(id, row);
  }

  record(entry: AuditEntry): void {
    this.entries.push(entry);
  }

  /** A SQL store has loaded only the rows that were named, so any other would seem not to exist. */
  #checkNamed(id: string): void {
    if (!this.#ids.includes(id)) throw new Error(`A change touched the row ${id}, which it had not named.`);
  }
}

export function unexpired(row: Row | undefined, now: number): Row | undefined {
  return row && row.expiresAt > now ? row : undefined;
}
