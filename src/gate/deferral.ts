import { checkArguments } from '../dialect/arguments.ts';
import type { Repair } from '../schema/repair.ts';
import type { CompiledList } from '../tool/compiled-list.ts';
import { defineTool } from '../tool/define-tool.ts';
import { schemaOf } from '../tool/schemas.ts';
import type { Caller, Tool } from '../tool/tool.ts';
import type { ToolCall } from './types.ts';

export const SEARCH_TOOLS = 'search_tools';
export const CALL_TOOL = 'call_tool';

const MAX_FOUND = 10;
/** Past this many characters, further tools are left out whole rather than cut in the middle of a schema. */
const MAX_FOUND_LENGTH = 24_000;

/** The fixed pair of tools through which a model finds and calls the others. */
export interface Deferral {
  /** A read like any other: it is ruled on, limited and recorded. */
  search: Tool;
  /** Only an envelope. The call inside goes through the gate under its own name. */
  call: Tool;
}

export function deferral(
  find: (query: string, options: { limit?: number; caller: Caller }) => Promise<Tool[]>,
): Deferral {
  const search = defineTool({
    name: SEARCH_TOOLS,
    description: `Return the tools that fit a task, each with its name, description and input schema. Use this when none of your tools does what is needed, then run one with ${CALL_TOOL}.`,
    effect: 'read',
    alwaysLoaded: true,
    inputSchema: {
      type: 'object',
      properties: {
        query: { type: 'string', description: 'What the tool should do, in a few words.' },
        limit: {
          type: 'integer',
          minimum: 1,
          maximum: MAX_FOUND,
          default: 5,
          description: 'How many tools to return.',
        },
      },
      required: ['query'],
    },
    async run({ query, limit }, { caller }) {
      const found = await find(query, { limit, caller });
      if (found.length === 0) return 'No tool matches. Search again with other words.';
      let room = MAX_FOUND_LENGTH;
      const texts = found
        .map(({ name, description, inputSchema, examples }) =>
          JSON.stringify({ name, description, inputSchema, examples }),
        )
        .filter((text, i) => {
          room -= text.length;
          return i === 0 || room >= 0;
        });
      return `[${texts.join(',')}]`;
    },
  });
  const call = defineTool({
    name: CALL_TOOL,
    description: `Run a tool that ${SEARCH_TOOLS} returned, and return its result.`,
    effect: 'write',
    // Until the inner tool is known, nothing tells which of its arguments are secret.
    secrets: ['arguments'],
    inputSchema: {
      type: 'object',
      properties: {
        name: { type: 'string', description: "The tool's name, exactly as it was returned." },
        arguments: { type: 'object', description: "Arguments that fit the tool's input schema." },
      },
      required: ['name'],
    },
    run() {
      throw new Error(`${CALL_TOOL} has no handler of its own. Call it through the toolbox.`);
    },
  });
  return { search, call } as Deferral;
}

/** A call, and the list by which its name and arguments are to be read. */
export interface ReceivedCall {
  call: ToolCall;
  compiledList: CompiledList | undefined;
  /** Those made to the envelope. */
  repairs?: Repair[];
}

/** The call inside a valid `call_tool`, which is in the author's own terms. Any other call comes back as it is. */
export function unwrap(deferred: Deferral | undefined, outer: ReceivedCall): ReceivedCall {
  const { call, compiledList, repairs = [] } = outer;
  const shown = compiledList?.find(call.name);
  if (!deferred || (compiledList ? shown?.definition.name : call.name) !== CALL_TOOL) return outer;
  const checked = checkArguments(schemaOf(deferred.call), call.arguments, shown?.codec);
  if (!checked.ok) return outer;
  const inner = { name: checked.args.name as string, arguments: checked.args.arguments, id: call.id };
  return unwrap(deferred, { call: inner, compiledList: undefined, repairs: [...repairs, ...checked.repairs] });
}
