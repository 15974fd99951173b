import { within } from '../gate/time.ts';
import { COUNT, TEXT, TIME } from './action.ts';
import { plainText, searchable, wordMatcher } from './search.ts';
import type { VisibleCalls } from './visible-calls.ts';

const FIRST_CARDS = 50;
export const RULE_WAIT_MS = 2000;

/** `watched` has the ids of the cards on the visitor's page whose calls may still change. */
export const LIST_INPUT = {
  properties: { query: TEXT, limit: COUNT, watched: { type: 'array', items: TEXT } as const },
  required: [] as [],
};

/** Names one call that has started, to find the record of its end. */
export const CALL_INPUT = {
  properties: { tool: TEXT, caller: TEXT, tenant: TEXT, key: TEXT, since: TIME },
  required: ['tool', 'caller', 'key', 'since'] as ['tool', 'caller', 'key', 'since'],
};

/** The first `limit` items whose cards show every word of the query, and how many such items there are. */
export function firstMatches<Item>(
  items: Item[],
  { query = '', limit = FIRST_CARDS }: { query?: string; limit?: number },
  shownOf: (item: Item) => unknown[],
): { matches: Item[]; total: number } {
  const hasWords = wordMatcher(query);
  const all = query.trim() ? items.filter((item) => hasWords(searchable(plainText(shownOf(item))))) : items;
  return { matches: all.slice(0, limit), total: all.length };
}

/**
 * Whether to offer a card's buttons. A rule that is slow to say must not hold up the whole list, so they are offered
 * then: the gate asks the rule again when one is used.
 */
export async function isOffered(accepts: Promise<boolean>): Promise<boolean> {
  try {
    return await within(accepts, RULE_WAIT_MS, 'The rule');
  } catch {
    return true;
  }
}

/** All calls that have no end yet. Each list's answer has the counts too, so that its page reads the store only once. */
export async function openCalls(calls: VisibleCalls) {
  const [waiting, interrupted, suspended] = await Promise.all([
    calls.waiting(),
    calls.interrupted(),
    calls.suspended(),
  ]);
  const counts = { waiting: waiting.length, interrupted: interrupted.length, suspended: suspended.length };
  return { waiting, interrupted, suspended, counts };
}
