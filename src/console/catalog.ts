import { setImmediate } from 'node:timers/promises';
import { dialects } from '../dialect/dialect.ts';
import type { Api, Entry } from '../dialect/entry.ts';
import { followsRule } from '../dialect/names.ts';
import type { Tool } from '../tool/tool.ts';
import { cached } from '../toolbox/compile-cache.ts';
import { type Compiled, compileTools, type Note } from '../toolbox/compile-tools.ts';
import type { Toolbox } from '../toolbox/types.ts';

/** Keeps what was worked out from a list of tools. A toolbox gives the same list until something changes. */
export function perList<T, Rest extends unknown[]>(
  workOut: (tools: readonly Tool[], ...rest: Rest) => T,
): typeof workOut {
  const known = new WeakMap<readonly Tool[], T>();
  return (tools, ...rest) => cached(known, tools, () => workOut(tools, ...rest));
}

const byName = perList((tools) => new Map(tools.map((tool) => [tool.name, tool])));

/** `call_tool` is sent to the model, and may be on the record, though it is not among all the tools. */
export function toolNamed(toolbox: Toolbox, name: string): Tool | undefined {
  return byName(toolbox.tools({ all: true })).get(name) ?? byName(toolbox.tools()).get(name);
}

const compilations = perList(() => new Map<Api, Promise<Compiled>>());

/** Each compile has a turn of the event loop to itself, since the console may share its process with a server. */
function compiled(tools: readonly Tool[], api: Api): Promise<Compiled> {
  const known = compilations(tools);
  // A list that is too long for one request still has a form for each of its tools.
  const result =
    known.get(api) ?? setImmediate().then(() => compileTools(tools, api, { dialect: { maxTools: Infinity } }));
  known.set(api, result);
  return result;
}

/** One tool as one API gets it. With no `entry`, it is set aside there. */
export interface Sent {
  api: Api;
  entry?: Entry;
  notes: Note[];
  /** The API refuses every request, since the toolbox has more tools than it takes. */
  tooMany?: { tools: number; max: number };
}

export async function sentForm(toolbox: Toolbox, tool: Tool, api: Api): Promise<Sent> {
  const offered = toolbox.tools();
  const { requestLimits, toolNames, maxTools: max = Infinity } = dialects[api];
  // The other tools matter only where they compete with this one: for room, to be strict, or for a rewritten name.
  const competes =
    offered.includes(tool) &&
    (offered.length > max || requestLimits !== undefined || !followsRule(tool.name, toolNames));
  const { entries, notes } = await compiled(competes ? offered : [tool], api);
  return {
    api,
    entry: entries.find(({ name }) => name === tool.name),
    notes: notes.filter((note) => note.tool === tool.name),
    tooMany: entries.length > max ? { tools: entries.length, max } : undefined,
  };
}
