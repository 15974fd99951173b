import type { JsonObject } from '../../schema/json.ts';
import type { RequestHead, ToolChoice } from '../request.ts';

function choiceOf(choice: ToolChoice): JsonObject {
  if (typeof choice === 'object') return { type: 'tool', name: choice.name };
  return { type: choice === 'required' ? 'any' : choice };
}

/** With `cache`, one mark ends the tools, which conversations share, and one moves along with the history. */
export function anthropicRequest(
  { model, system, tools, toolChoice, stream }: RequestHead,
  cache: boolean,
): JsonObject {
  const mark = cache && { cache_control: { type: 'ephemeral' } };
  return {
    model,
    max_tokens: 8192,
    ...mark,
    ...(stream && { stream }),
    ...(system && { system }),
    ...(tools.length > 0 && { tools: tools.with(-1, { ...tools.at(-1), ...mark }), tool_choice: choiceOf(toolChoice) }),
  };
}
