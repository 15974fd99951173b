import { action } from './action.ts';
import { CALL_INPUT, firstMatches, LIST_INPUT, openCalls } from './card-list.ts';
import { ERASED } from './card-words.ts';

export const suspendedActions = {
  suspended: action(LIST_INPUT, async ({ watched = [], ...search }, { calls }) => {
    const { suspended: all, counts } = await openCalls(calls);
    const { matches, total } = firstMatches(all, search, ({ tool, args, caller, tenant, erased }) => [
      tool,
      args,
      caller,
      tenant,
      erased && ERASED,
    ]);
    const shown = new Set([...matches.map(({ id }) => id), ...watched]);
    const open = new Set(all.map(({ id }) => id));
    return {
      counts,
      more: total - matches.length,
      // A watched call may have been erased, and so no longer match.
      calls: all.filter(({ id }) => shown.has(id)),
      ended: watched.filter((id) => !open.has(id)),
    };
  }),

  /** The record of how a suspended call ended. An expiry has none until a follower writes it. */
  completion: action(CALL_INPUT, async ({ tenant, key, ...filter }, { calls }) => {
    for await (const record of calls.audit.records({ ...filter, kind: 'completion' })) {
      if (record.key === key && record.tenant === tenant) return { record };
    }
    return {};
  }),
};
