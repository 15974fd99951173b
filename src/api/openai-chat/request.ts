import type { JsonObject } from '../../schema/json.ts';
import type { RequestHead } from '../request.ts';

export function chatRequest({ model, system, tools, toolChoice, stream }: RequestHead): JsonObject {
  const choice = typeof toolChoice === 'object' ? { type: 'function', function: toolChoice } : toolChoice;
  return {
    model,
    ...(stream && { stream, stream_options: { include_usage: true } }),
    ...(system && { messages: [{ role: 'system', content: system }] }),
    ...(tools.length > 0 && { tools, tool_choice: choice }),
  };
}
