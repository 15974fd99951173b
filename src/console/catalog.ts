import { APIS, type Api, type Entry } from '../dialect/entry.ts';
import type { Tool } from '../tool/tool.ts';
import { type Compiled, compileTools, type Note } from '../toolbox/compile-tools.ts';
import type { Toolbox } from '../toolbox/types.ts';

/** Keeps what was worked out from a list of tools. A toolbox gives the same list until something changes. */
export function perList<T>(workOut: (tools: readonly Tool[]) => T): (tools: readonly Tool[]) => T {
  const known = new WeakMap<readonly Tool[], T>();
  return (tools) => {
    if (!known.has(tools)) known.set(tools, workOut(tools));
    return known.get(tools) as T;
  };
}

const byName = perList((tools) => new Map(tools.map((tool) => [tool.name, tool])));

export function toolNamed(toolbox: Toolbox, name: string): Tool | undefined {
  return byName(toolbox.tools({ all: true })).get(name);
}

// A list that is too long for one request still has a form for each of its tools.
const compiled = perList((tools) => {
  const forAll = APIS.map((api) => [api, compileTools(tools, api, { dialect: { maxTools: Infinity } })]);
  return Object.fromEntries(forAll) as Record<Api, Compiled>;
});

/** One tool as one API gets it. With no `entry`, it is set aside there. */
export interface Sent {
  api: Api;
  entry?: Entry;
  notes: Note[];
}

/** The tool is compiled along with the others, since its name and strictness on the wire depend on them. */
export function sentForm(toolbox: Toolbox, tool: Tool, api: Api): Sent {
  const offered = toolbox.tools();
  const { entries, notes } = compiled(offered.includes(tool) ? offered : [tool])[api];
  return {
    api,
    entry: entries.find(({ name }) => name === tool.name),
    notes: notes.filter((note) => note.tool === tool.name),
  };
}
