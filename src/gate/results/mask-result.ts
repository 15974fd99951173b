import type { Json } from '../../schema/json.ts';
import type { Tool } from '../../tool/tool.ts';
import type { GateState } from '../state.ts';
import { changeBlock } from './blocks.ts';
import { isToolContent, toolContent } from './content.ts';
import { type Part, type Result, unusableAfter } from './result.ts';

/** Masks what the model reads, and what the handler returned, which goes on to MCP clients, browsers and the store. */
export function maskResult(result: Result, { gate: { masker }, tool }: { gate: GateState; tool: Tool }): Result {
  if (masker.isEmpty) return result;
  const { status, parts, returned } = result;
  if (status !== 'ok' || !returned) {
    return { ...result, parts: maskParts(parts, (value) => masker.apply(value)), returned: undefined };
  }
  try {
    const data = masker.applyOrThrow(returned.data);
    // The data may be large, so it is masked only once.
    const mask = (value: Json) => (value === returned.data ? (data as Json) : masker.applyOrThrow(value));
    const own = maskParts(returned.parts, mask);
    const unchanged = data === returned.data && own.every((part, i) => part === returned.parts[i]);
    const blocks = own.filter((part) => part.type !== 'data');
    const value = unchanged ? returned.value : isToolContent(returned.value) ? toolContent(blocks, data) : data;
    return {
      ...result,
      parts: parts === returned.parts ? own : maskParts(parts, mask),
      returned: { ...returned, value, parts: own, data },
    };
  } catch (error) {
    return unusableAfter(tool, error);
  }
}

function maskParts(parts: readonly Part[], mask: (value: Json) => Json): Part[] {
  return parts.map((part) => {
    if (part.type !== 'data') return changeBlock(part, mask);
    const data = mask(part.data);
    return data === part.data ? part : { ...part, data };
  });
}
