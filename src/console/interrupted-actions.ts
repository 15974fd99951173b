import { gateOf } from '../toolbox/types.ts';
import { action, TEXT } from './action.ts';
import { CALL_INPUT, firstMatches, isOffered, LIST_INPUT, openCalls } from './card-list.ts';
import { ERASED } from './card-words.ts';

export const interruptedActions = {
  interrupted: action(LIST_INPUT, async ({ watched = [], ...search }, { toolbox, calls, user, may, context }) => {
    const { interrupted: all, counts } = await openCalls(calls);
    const { matches, total } = firstMatches(all, search, (write) => {
      const { tool, args, caller, tenant, handlerKey, reason, late, erased } = write;
      return [tool, args, caller, tenant, handlerKey, reason, late?.text, erased && ERASED];
    });
    const cards = matches.map(async (write) => ({
      write,
      maySettle:
        may.includes('settle') && (await isOffered(gateOf(toolbox).maySettle(write.id, { by: user, context }))),
    }));
    const open = new Set(all.map(({ id }) => id));
    return { counts, total, writes: await Promise.all(cards), resolved: watched.filter((id) => !open.has(id)) };
  }),

  /** The record that ended the doubt about a write: a person's finding, or else the handler's own end. */
  resolution: action(CALL_INPUT, async ({ tenant, key, ...filter }, { calls }) => {
    for (const kind of ['decision', 'late'] as const) {
      for await (const record of calls.audit.records({ ...filter, kind })) {
        const resolves = kind === 'late' || record.outcome === 'applied' || record.outcome === 'not_applied';
        if (resolves && record.key === key && record.tenant === tenant) return { record };
      }
    }
    return {};
  }),

  settle: action(
    {
      needs: 'settle',
      properties: { id: TEXT, applied: { type: 'boolean' }, reason: TEXT },
      required: ['id', 'applied'],
    },
    async ({ id, applied, reason }, { toolbox, calls, user, context }) => {
      const isOpen = async () => (await calls.interrupted()).some((write) => write.id === id);
      if (!(await isOpen())) return { ok: false, resolved: true };
      const settled = await toolbox.interrupted.settle(id, { by: user, context, applied, reason });
      return settled.ok
        ? { ok: true, resolved: true }
        : { ok: false, resolved: !(await isOpen()), message: settled.message };
    },
  ),
};
