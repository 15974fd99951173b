import type { JsonObject } from '../../schema/json.ts';
import type { RequestHead } from '../request.ts';

// Unlike AUTO, VALIDATED holds calls to their schemas.
const modes = { auto: 'VALIDATED', none: 'NONE', required: 'ANY' };

export function geminiRequest({ system, tools, toolChoice }: RequestHead): JsonObject {
  const functionCallingConfig: JsonObject =
    typeof toolChoice === 'object'
      ? { mode: 'ANY', allowedFunctionNames: [toolChoice.name] }
      : { mode: modes[toolChoice] };
  return {
    ...(system && { systemInstruction: { parts: [{ text: system }] } }),
    ...(tools.length > 0 && { tools, toolConfig: { functionCallingConfig } }),
  };
}
