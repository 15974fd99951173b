import { isObject, type JsonObject } from '../../schema/json.ts';
import { asObject, asObjects } from '../fields.ts';
import { outputLimitOf, withRoomToThink } from '../model-traits.ts';
import type { RequestHead, ToolChoice } from '../request.ts';

const CACHE_POINT = { cachePoint: { type: 'default' } };
/** What Bedrock allows Claude when no limit is sent, and what nearly every other model takes. */
const OTHER_OUTPUT_LIMIT = 4096;

/** There is no `none`, and a history with calls needs the tools. The loop refuses the calls instead. */
function choiceOf(choice: ToolChoice): JsonObject | undefined {
  if (typeof choice === 'object') return { toolChoice: { tool: choice } };
  return choice === 'required' ? { toolChoice: { any: {} } } : undefined;
}

function withoutStatus(block: JsonObject): JsonObject {
  if (!isObject(block.toolResult)) return block;
  const { status: _, ...toolResult } = block.toolResult;
  return { toolResult };
}

/** `body` holds the user's own fields, which are added afterwards. */
export function bedrockRequest(
  head: RequestHead,
  history: readonly JsonObject[],
  body: JsonObject,
  cache: boolean,
): JsonObject {
  const { model, system, tools, toolChoice } = head;
  const takesStatus = /claude|nova/.test(model);
  const marks = cache ? [CACHE_POINT] : [];
  // Roles must alternate, so results and a new prompt share a message.
  const messages: { role: string; content: JsonObject[] }[] = [];
  for (const message of history) {
    const role = message.role === 'user' ? 'user' : 'assistant';
    const blocks = asObjects(message.content);
    const content = takesStatus || role === 'assistant' ? blocks : blocks.map(withoutStatus);
    const last = messages.at(-1);
    if (last?.role === role) last.content.push(...content);
    else messages.push({ role, content });
  }
  messages.at(-1)?.content.push(...marks);
  // Nova refuses a cache point among the tools.
  const [afterSystem, afterTools] = /nova/.test(model) ? [marks, []] : [[], marks];
  const { thinking } = asObject(body.additionalModelRequestFields);
  return {
    inferenceConfig: { maxTokens: withRoomToThink(outputLimitOf(model) ?? OTHER_OUTPUT_LIMIT, asObject(thinking)) },
    modelId: model,
    messages,
    ...(system && { system: [{ text: system }, ...afterSystem] }),
    ...(tools.length > 0 && { toolConfig: { tools: [...tools, ...afterTools], ...choiceOf(toolChoice) } }),
  };
}
