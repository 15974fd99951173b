import type { JsonObject } from '../../schema/json.ts';
import type { RequestHead } from '../request.ts';

/** These have no reasoning to encrypt, and some servers refuse to be asked for it. */
const NO_ENCRYPTED_REASONING = /gpt-[34]|gpt-oss|-chat|llama|qwen|deepseek|kimi|mistral|gemma|glm/i;

/** `body` holds the user's own fields, which are added afterwards. */
export function responsesRequest(
  { model, system, tools, toolChoice, stream }: RequestHead,
  body: JsonObject,
): JsonObject {
  // We send the whole history each time, so the server need keep nothing, unless the user asks for what relies on that.
  const stores = body.store ?? Boolean(body.background || body.conversation);
  const choice = typeof toolChoice === 'object' ? { type: 'function', name: toolChoice.name } : toolChoice;
  return {
    model,
    ...(!stores && { store: false }),
    ...(!stores && !NO_ENCRYPTED_REASONING.test(model) && { include: ['reasoning.encrypted_content'] }),
    ...(stream && { stream }),
    ...(system && { instructions: system }),
    ...(tools.length > 0 && { tools, tool_choice: choice }),
  };
}
