import type { StateRow } from './columns.ts';

/** A row, with the id of the transaction that wrote it. That changes whenever the row does. */
export type SeenRow = StateRow & { xmin: string };

const FRESH_MS = 50;
const MAX_ROWS = 1024;
const MAX_VALUE = 16_000;

/**
 * The rows that this process has read or written a moment ago. A call reads its rows just before it changes them, so
 * its commit need not read them again. The commit checks them all the same, so one that is out of date does no harm.
 */
export class RecentRows {
  readonly #seen = new Map<string, { row: SeenRow | undefined; at: number }>();

  /** Those of `ids` that are not among `rows` don't exist. */
  remember(ids: readonly string[], rows: readonly SeenRow[]): void {
    if (this.#seen.size > MAX_ROWS) this.#seen.clear();
    const at = performance.now();
    for (const id of ids) this.#seen.set(id, { row: undefined, at });
    for (const row of rows) {
      if (row.value.length > MAX_VALUE) this.#seen.delete(row.id);
      else this.#seen.set(row.id, { row, at });
    }
  }

  /** Those of these rows that exist, or nothing unless all of them are known. */
  recall(ids: readonly string[]): SeenRow[] | undefined {
    const since = performance.now() - FRESH_MS;
    const known = ids.map((id) => this.#seen.get(id));
    return known.every((each) => each && each.at >= since) ? known.flatMap((each) => each?.row ?? []) : undefined;
  }
}
