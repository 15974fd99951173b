import { COUNT, TEXT } from './action.ts';
import { plainText, searchable, wordMatcher } from './search.ts';

const FIRST_CARDS = 50;

/** `watched` has the ids of the cards on the visitor's page whose calls may still change. */
export const LIST_INPUT = {
  properties: { query: TEXT, limit: COUNT, watched: { type: 'array', items: TEXT } as const },
  required: [] as [],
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
