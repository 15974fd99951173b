// No tool declares that it may suspend, so the store lists those that have. Only their reads pay for being found again.
import type { Row, Store } from '../../store/store.ts';
import { NEVER } from '../time.ts';

const ROW = 'suspending-tools';

/** A process may be this slow to learn of a tool's first suspension. A repeat then starts the read again. */
const FRESH_MS = 1000;

const known = new WeakMap<Store, { names: string[]; readAt: number }>();

const namesIn = (row: Row | undefined): string[] => JSON.parse(row?.value ?? '[]');

export async function hasSuspended(store: Store, tool: string): Promise<boolean> {
  const { names = [], readAt = 0 } = known.get(store) ?? {};
  if (names.includes(tool)) return true;
  if (Math.abs(Date.now() - readAt) < FRESH_MS) return false;
  try {
    const stored = namesIn(await store.get(ROW));
    const all = [...new Set([...stored, ...(known.get(store)?.names ?? [])])];
    known.set(store, { names: all, readAt: Date.now() });
    return all.includes(tool);
  } catch {
    // The call that follows finds out that the store is down, and is refused for it.
    return false;
  }
}

export async function noteSuspending(store: Store, tool: string): Promise<void> {
  if (known.get(store)?.names.includes(tool)) return;
  const names = await store.transact([ROW], (transaction) => {
    const all = [...new Set([...namesIn(transaction.get(ROW)), tool])];
    transaction.set(ROW, { value: JSON.stringify(all), expiresAt: NEVER });
    return all;
  });
  known.set(store, { names, readAt: Date.now() });
}
