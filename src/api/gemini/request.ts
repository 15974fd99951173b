import type { JsonObject } from '../../schema/json.ts';
import { asObjects } from '../fields.ts';
import type { RequestHead } from '../request.ts';

const modes = { none: 'NONE', required: 'ANY' };

function callingConfig({ toolChoice, hasLooseTool }: RequestHead, withBuiltIns: boolean): JsonObject {
  if (typeof toolChoice === 'object') return { mode: 'ANY', allowedFunctionNames: [toolChoice.name] };
  if (toolChoice !== 'auto') return { mode: modes[toolChoice] };
  // VALIDATED holds every call to its schema, so one tool can't be exempt. Built-in tools don't work with AUTO.
  return { mode: hasLooseTool && !withBuiltIns ? 'AUTO' : 'VALIDATED' };
}

/** `body` holds the user's own fields, which are added afterwards. */
export function geminiRequest(head: RequestHead, body: JsonObject, isVertex: boolean): JsonObject {
  const { model, system, tools } = head;
  const withBuiltIns = asObjects(body.tools).some((tool) => !tool.functionDeclarations);
  // From Gemini 3 on, built-in tools beside functions need this field. Earlier models and Vertex don't know it.
  const needsFlag = withBuiltIns && !isVertex && !/gemini-[12]\b/.test(model);
  const toolConfig = {
    functionCallingConfig: callingConfig(head, withBuiltIns),
    ...(needsFlag && { includeServerSideToolInvocations: true }),
  };
  return {
    ...(system && { systemInstruction: { parts: [{ text: system }] } }),
    ...(tools.length > 0 && { tools, toolConfig }),
  };
}
