import { isObject, type JsonObject } from '../../schema/json.ts';
import { claimId, echoObject, withoutRepeats } from '../echo.ts';
import { asCount, asObject, asObjects, asText, optionalId, stopOf } from '../fields.ts';
import { readToolCalls } from '../tool-calls-field.ts';
import { toolNameOf } from '../tool-name.ts';
import type { Call, Format, Stop } from '../turn.ts';

const stops: Record<string, Stop> = { stop: 'complete', tool_calls: 'complete', '': 'complete', length: 'cut_off' };

function callOf(call: JsonObject): Call {
  const { name, arguments: args } = asObject(call.function);
  return { ...optionalId(call.id), name: asText(name), arguments: args ?? {} };
}

export const ollamaFormat: Format = {
  user: (text) => ({ role: 'user', content: text }),

  read(response, ids, isTool) {
    if (!isObject(response.message)) return undefined;
    const { tool_calls, ...message } = response.message;
    const listed = readToolCalls(tool_calls);
    const calls: Call[] = [];
    const echoed = withoutRepeats(listed ?? [], callOf).map((given) => {
      const each = given.id ? { ...given, id: claimId(ids, given.id) } : given;
      const call = callOf(each);
      call.name = toolNameOf(call.name, isTool);
      calls.push(call);
      return {
        ...each,
        function: { ...asObject(each.function), name: call.name, arguments: echoObject(call.arguments) },
      };
    });
    const reason = response.done === false ? 'not done' : asText(response.done_reason);
    return {
      id: '',
      messages: [{ role: 'assistant', ...message, ...(calls.length > 0 && { tool_calls: echoed }) }],
      calls,
      text: asText(message.content),
      stop: stopOf(stops, reason),
      reason,
      thinking: asText(message.thinking),
      hasOtherCall: !listed,
      hasOtherContent: Array.isArray(message.images) && message.images.length > 0,
      usage: {
        inputTokens: asCount(response.prompt_eval_count),
        outputTokens: asCount(response.eval_count),
        cacheReadTokens: 0,
        cacheWriteTokens: 0,
      },
    };
  },

  results: (calls) =>
    calls.map(({ id, name, reply }) => ({
      role: 'tool',
      tool_name: name,
      ...(id && { tool_call_id: id }),
      content: reply.text,
      ...(reply.images && { images: reply.images.map((image) => image.data) }),
    })),

  takeImages: ({ images, ...message }, note) => ({
    rest: { ...message, content: `${asText(message.content)}\n${note}` },
    images: message.role === 'tool' && Array.isArray(images) ? images : [],
  }),

  callsIn: (message) => asObjects(message.tool_calls).map(callOf),
  answersIn: (message) =>
    message.role === 'tool' ? [{ ...optionalId(message.tool_call_id), name: asText(message.tool_name) }] : [],
};
