// A copy of a toolbox on which a policy can be tried: no handler runs, and nothing is stored.
import { isSource } from '../gate/registry.ts';
import { memoryStore } from '../store/memory.ts';
import type { Row, Store } from '../store/store.ts';
import { Draft, unexpired } from '../store/transaction.ts';
import type { Tool, ToolSource } from '../tool/tool.ts';
import { createToolbox } from '../toolbox/toolbox.ts';
import { gateOf, type Toolbox, type ToolboxOptions } from '../toolbox/types.ts';

/** A store that keeps rows and no records, by a clock that its user moves. */
export function scratchStore(now: () => number): Store {
  const rows = new Map<string, Row>();
  let sweepAt = 1000;
  return {
    ...memoryStore(),
    now,
    get: (id) => unexpired(rows.get(id), now()),
    transact(ids, change) {
      const draft = new Draft(ids, (id) => rows.get(id), now());
      const result = change(draft);
      for (const [id, row] of draft.rows) row ? rows.set(id, row) : rows.delete(id);
      if (rows.size > sweepAt) {
        for (const [id, row] of rows) if (!unexpired(row, draft.now)) rows.delete(id);
        sweepAt = Math.max(1000, 2 * rows.size);
      }
      return result;
    },
  };
}

export const optionsOf = (toolbox: Toolbox) => gateOf(toolbox).givenOptions() as ToolboxOptions;

/** The toolbox's tools and policy, with `run` in place of every handler. */
export function rehearsalOf(toolbox: Toolbox, run: () => unknown, changes: Partial<ToolboxOptions>): Toolbox {
  const { tools, embed, ...options } = optionsOf(toolbox);
  const members: readonly (Tool | ToolSource)[] = isSource(tools) ? [tools] : tools;
  const standIn = (tool: Tool): Tool => {
    const { name, description, inputSchema, effect, secrets, parse } = tool;
    return { name, description, inputSchema, effect, secrets, parse, run };
  };
  const standIns = members.map((member): Tool | ToolSource => {
    if (!isSource(member)) return standIn(member);
    const offered = [...member].map(standIn);
    return {
      [Symbol.iterator]: () => offered.values(),
      setAside: member.setAside,
      mayOffer: (name) => member.mayOffer(name),
      subscribe: () => () => {},
      close: async () => {},
    };
  });
  return createToolbox({ ...options, tools: standIns, tracing: false, ...changes });
}

/** What the gate says of a call, in the words of `policy test` and `policy replay`. */
export const VERDICTS = ['allow', 'ask', 'deny', 'limit', 'invalid'] as const;
export type PolicyVerdict = (typeof VERDICTS)[number];

const BY_OUTCOME: Record<string, PolicyVerdict> = {
  ...{ ok: 'allow', failed: 'allow', interrupted: 'allow', running: 'allow', started: 'allow' },
  ...{ pending: 'ask', denied: 'deny', rate_limited: 'limit', invalid: 'invalid', unknown_tool: 'invalid' },
};

export const verdictOf = (outcome: string): PolicyVerdict | undefined => BY_OUTCOME[outcome];
