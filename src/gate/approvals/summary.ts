import type { JsonObject } from '../../schema/json.ts';
import { clip } from '../../schema/rule-text.ts';
import type { Tool } from '../../tool/tool.ts';
import { parseArguments } from '../call/arguments.ts';
import type { GateState } from '../state.ts';
import { within } from '../time.ts';

const MAX_SUMMARY = 300;

/**
 * The tool's own line about a call. It goes on the record, so it is made from the arguments as they are there, and can't
 * give away what is secret or masked. If it fails there is none: the approver has the arguments all the same.
 */
export async function summaryOf(gate: GateState, tool: Tool, shownArgs: JsonObject): Promise<string | undefined> {
  if (!tool.summary) return undefined;
  try {
    const args = gate.masker.apply(shownArgs);
    const parsed = await parseArguments(tool, args, gate.timeoutMs);
    const summarising = tool.summary(parsed.ok ? parsed.args : structuredClone(args));
    const text = await within(summarising, gate.timeoutMs, 'summary');
    return clip(gate.masker.apply(text).replace(/\s+/g, ' ').trim(), MAX_SUMMARY) || undefined;
  } catch {
    return undefined;
  }
}

/** To spread into a value that has the field only if there is a summary. */
export const summaryField = ({ summary }: { summary?: string }) => (summary === undefined ? undefined : { summary });
