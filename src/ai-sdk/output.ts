import type { ToolResultPart } from 'ai';
import type { Reply } from '../api/turn.ts';
import type { FrameworkCall } from '../frameworks/history.ts';
import type { Outcome } from '../gate/outcome.ts';
import { replyOf } from '../toolbox/turn-calls.ts';

/**
 * What the SDK stores and shows of a call.
 *
 * It is sent to the browser too, so it has the status and only what the model may read.
 */
export type GatedOutput = Reply & { status: Outcome['status'] };

export const outputOf = (outcome: Outcome): GatedOutput => ({ status: outcome.status, ...replyOf(outcome) });

export function modelOutputOf({ text, isError, images }: Reply): ToolResultPart['output'] {
  if (!images) return { type: isError ? 'error-text' : 'text', value: text };
  const files = images.map(({ mimeType, data }) => ({
    type: 'file' as const,
    mediaType: mimeType,
    data: { type: 'data' as const, data },
  }));
  return { type: 'content', value: [{ type: 'text', text }, ...files] };
}

export function resultPart({ id, name }: FrameworkCall, outcome: Outcome): ToolResultPart {
  return { type: 'tool-result', toolCallId: id, toolName: name, output: modelOutputOf(replyOf(outcome)) };
}
