import type { Codec } from '../../dialect/codec.ts';
import type { Repair } from '../../schema/repair.ts';
import { clip } from '../../schema/rule-text.ts';
import { fingerprintOf } from '../../tool/fingerprint.ts';
import type { Caller, Tool } from '../../tool/tool.ts';
import { unknownTool } from '../../tool/unknown-tool.ts';
import { CALL_TOOL, type ReceivedCall, SEARCH_TOOLS } from '../deferral.ts';
import type { Reply } from '../outcome.ts';
import type { Registry } from '../registry.ts';
import { MAX_NAME } from './call.ts';

/** The tool that a call is for, its arguments as they came, and how to decode them. */
export interface FoundTool {
  tool: Tool;
  raw: unknown;
  codec?: Codec;
  /** Those made on the way to the arguments. */
  repairs?: Repair[];
}

/** With a `compiledList`, the name is the one that the model saw. */
export function lookUp(registry: Registry, { call, compiledList, repairs }: ReceivedCall): FoundTool | undefined {
  const raw = call.arguments;
  if (!compiledList) {
    const tool = registry.get(call.name);
    return tool && { tool, raw, repairs };
  }
  const shown = compiledList.find(call.name);
  const tool = shown && registry.get(shown.definition.name);
  if (!tool || (tool !== shown.definition && fingerprintOf(tool) !== fingerprintOf(shown.definition))) return undefined;
  return { tool, raw, codec: shown.codec };
}

/** Why `lookUp` found nothing. */
export function notFound(registry: Registry, { call: { name }, compiledList }: ReceivedCall, caller: Caller): Reply {
  const quoted = JSON.stringify(clip(name, MAX_NAME));
  const shown = compiledList?.find(name)?.definition;
  if (shown && registry.get(shown.name)) {
    const text = `The tool ${quoted} has changed since this conversation began, so it was not run. It can be used in a new conversation.`;
    return { status: 'not_run', text };
  }
  if (shown) return { status: 'unknown_tool', suggestions: [], text: `The tool ${quoted} is no longer available.` };

  const visible = registry.visibleTo(caller);
  if (registry.deferral && visible.some((tool) => tool.name === name && !tool.alwaysLoaded)) {
    return {
      status: 'unknown_tool',
      suggestions: [CALL_TOOL],
      text: `${quoted} can only be run through ${CALL_TOOL}.`,
    };
  }
  const names = visible.flatMap((tool) => (compiledList ? (compiledList.wireNameOf(tool.name) ?? []) : tool.name));
  const otherwise = registry.deferral && `Find one with ${SEARCH_TOOLS}.`;
  return { status: 'unknown_tool', ...unknownTool(clip(name, MAX_NAME), names, otherwise) };
}
