import type { JsonObject } from '../../schema/json.ts';
import type { RequestHead } from '../request.ts';

export function responsesRequest({ model, system, tools, toolChoice, stream }: RequestHead): JsonObject {
  const choice = typeof toolChoice === 'object' ? { type: 'function', name: toolChoice.name } : toolChoice;
  return {
    model,
    ...(stream && { stream }),
    ...(system && { instructions: system }),
    ...(tools.length > 0 && { tools, tool_choice: choice }),
  };
}
